import { defineWebhook } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { define, start } from "./one-controller.js";
import { eventually, startSuite } from "./support.js";

const { test } = await startSuite();

const ROLES = "clusterroles.rbac.authorization.k8s.io";
const AGGREGATOR = "clusterrole-aggregation-controller";
const explained = (run, name = "a") => run.manager.explain({ name, controller: "c" }).objects[0];

/** Runs the controller `c` on one object, and notes the time of each call. */
async function looping(scope, { reconcile, ...definition }, kindOptions?) {
  const widgets = await scope.installed("widgets", kindOptions);
  await widgets.create("a");
  const calls = [];
  const run = await start(scope, {
    for: widgets.name,
    ...definition,
    async reconcile(owner, context) {
      calls.push(performance.now());
      await reconcile(owner, context);
    },
  });
  return { widgets, calls, run };
}

async function expectSlowed({ run, calls }, loop) {
  await eventually(() =>
    expect(explained(run)).toMatchObject({ problem: "looping", state: "delayed", loop }),
  );
  const from = calls.length;
  await waitFor(() => calls.length > from + 1);
  expect(calls[from + 1] - calls[from]).toBeGreaterThan(1000);
  await eventually(() => expect(explained(run)).toMatchObject({ problem: "looping", loop }));
}

const WAYS = {
  "ctx.children": (resource, object, _, { children }) => children([{ resource, object }]),
  "client.apply": (resource, object, owner, { client }) => client.apply(resource, object, { owner }),
};

test.for(Object.keys(WAYS))(
  "an aggregated ClusterRole from %s loops, and is slowed",
  async (way, { scope }) => {
    const name = scope.namespace;
    const rules = [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }];
    // What kube-controller-manager does.
    await scope.run(
      define({
        name: AGGREGATOR,
        for: ROLES,
        async reconcile(role, { client }) {
          if (role.metadata.name === name && !role.rules?.length)
            await client.apply(ROLES, { metadata: { name }, rules });
        },
      }),
    );
    const role = {
      metadata: { name },
      aggregationRule: { clusterRoleSelectors: [{ matchLabels: { a: "b" } }] },
      rules: [],
    };
    const reconcile = (owner, context) => WAYS[way](ROLES, role, owner, context);
    const subject = await looping(scope, { owns: [ROLES], reconcile }, { scope: "Cluster" });
    const write = { verb: "apply", resource: ROLES, name };
    await expectSlowed(subject, { write, fields: ["rules"], changedBy: "writer", manager: AGGREGATOR });
    await expect(subject.run.settled()).rejects.toThrow(
      `a is looping: its own write (apply ${ROLES} ${name}) keeps changing rules, which the field manager "${AGGREGATOR}" changes again`,
    );
  },
);

test.for(["owned", "watched"])(
  "an object loops and is slowed if a webhook stamps what it applies, which is %s",
  async (tie, { scope }) => {
    const parts = await scope.installed("parts");
    let serial = 0;
    function mutate(part) {
      part.metadata.annotations = { ...part.metadata.annotations, stamp: `${++serial}` };
    }
    await scope.run(defineWebhook({ name: `stamp-${tie}`, for: parts.name, mutate }));
    const subject = await looping(scope, {
      ...(tie === "owned"
        ? { owns: [parts.name] }
        : { watches: [{ resource: parts.name, map: () => [scope.key("a")] }] }),
      reconcile: (owner, { client }) =>
        client.apply(
          parts.name,
          { metadata: scope.key("child"), spec: { size: 1 } },
          tie === "owned" ? { owner } : {},
        ),
    });
    await expectSlowed(subject, { fields: ["metadata.annotations.stamp"], changedBy: "admission" });
    await expect(subject.run.settled()).rejects.toThrow(
      "keeps changing metadata.annotations.stamp, which a mutating webhook or the API server sets",
    );
  },
);

test("a child is found to loop although its own controller reports on each change", async ({ scope }) => {
  const parts = await scope.installed("parts");
  await scope.run([
    define({
      name: "scaler",
      for: parts.name,
      reconcile: (part, { client }) =>
        client.patch(parts.name, scope.key(part.metadata.name), { spec: { size: 2 } }).then(() => {}),
    }),
    define({
      name: "reporter",
      for: parts.name,
      reconcile: ({ metadata }, { setStatus }) => setStatus({ seen: metadata.generation }).then(() => {}),
    }),
  ]);
  const object = { metadata: { name: "child" }, spec: { size: 1 } };
  const reconcile = (_, { children }) => children([{ resource: parts.name, object }]);
  await expectSlowed(await looping(scope, { owns: [parts.name], reconcile }), {
    fields: ["spec.size"],
    manager: "scaler",
  });
});

test("an object whose own status loops is slowed, and an edit does not wait for that", async ({ scope }) => {
  let serial = 0;
  const reconcile = (_, { setStatus }) => setStatus({ serial: ++serial });
  const subject = await looping(scope, { reconcile });
  await expectSlowed(subject, { fields: ["status.serial"] });
  const { run, widgets } = subject;
  expect(explained(run).loop.changedBy).toBeUndefined();
  await widgets.patch("a", { spec: { size: 2 } });
  // The edit is a cause of the object's next call from the moment when the cache has it.
  await waitFor(() => run.ctx.cache.get(widgets.name, scope.key("a")).spec);
  const { state, nextCauses } = explained(run);
  const waiting = state === "delayed" ? nextCauses : [];
  expect(waiting.filter(({ own }) => !own)).toEqual([]);
  await expectSlowed(subject, { fields: ["status.serial"] });
});

test("two objects that set each other off are slowed", async ({ scope }) => {
  for (const name of ["a", "b"]) await scope.configMaps.create(name);
  const calls = [];
  let serial = 0;
  const run = await start(scope, {
    async reconcile({ metadata: { name } }, { client }) {
      if (name === "a") calls.push(performance.now());
      await client.patch("configmaps", scope.key(name === "a" ? "b" : "a"), {
        data: { serial: `${++serial}` },
      });
    },
  });
  await expectSlowed({ run, calls }, { fields: ["data.serial"] });
});

test.for([
  ["its spec", (n) => ["widgets", { spec: { size: n } }]],
  ["a field of its child that the controller does not write", (n) => ["child", { data: { theirs: `${n}` } }]],
])("an object is neither looping nor slowed while others keep changing %s", async ([, change], { scope }) => {
  let seen = 0;
  const { run, widgets } = await looping(scope, {
    owns: ["configmaps"],
    async reconcile(owner, { cache, client, setStatus }) {
      const size = owner.spec?.size ?? Number(cache.get("configmaps", scope.key("child"))?.data.theirs ?? 0);
      await client.apply(
        "configmaps",
        { metadata: scope.key("child"), data: { ours: `${size}` } },
        { owner },
      );
      await setStatus({ size });
      seen = size;
    },
  });
  await waitFor(() => scope.configMaps.get("child"));
  for (let n = 1; n <= 70; n++) {
    const [target, patch] = change(n);
    await (target === "child" ? scope.configMaps.patch("child", patch) : widgets.patch("a", patch));
    await waitFor(() => seen === n);
    expect(explained(run).problem).not.toBe("looping");
  }
});
