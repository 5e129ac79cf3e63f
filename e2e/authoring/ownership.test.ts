import { defineController, resource } from "oncrd";
import { waitFor } from "oncrd/testing";
import { describe, expect } from "vitest";
import { CONTROLLER_MANAGER } from "../support/controller-manager.js";
import { faults, isWatchOf } from "../support/proxy.js";
import { eventually, gate, ownedBy, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

/** A controller of ConfigMaps that owns Secrets, behind a proxy. The test makes its calls for it. */
async function clientIn(scope, { owns = ["secrets"], rules, late = [] } = {}) {
  const proxy = await scope.proxy();
  const started = gate();
  const kubeconfig = proxy.reroute(rules ? await cluster.kubeconfigFor({ rules }) : cluster.kubeconfig);
  for (const plural of late) proxy.inject(isWatchOf(plural), faults.holdResponse());
  await scope.run(
    defineController({ name: "c", for: "configmaps", owns, onStart: started.open, reconcile() {} }),
    { kubeconfig },
  );
  const { client, cache } = await started.opened;
  const apply = (owner, options, metadata) =>
    client.apply(
      "secrets",
      { metadata: { name: "child", labels: { by: owner.metadata.name }, ...metadata } },
      { owner, ...options },
    );
  const requests = () => proxy.matching("/secrets/child").map(({ method, status }) => `${method} ${status}`);
  return { client, cache, proxy, apply, requests };
}

const ownersOf = ({ metadata }) => (metadata.ownerReferences ?? []).map(({ uid }) => uid);
const conflict = (text) =>
  expect.objectContaining({ name: "ApiError", code: 409, message: expect.stringContaining(text) });
const twoOwners = ({ configMaps }) => Promise.all([configMaps.create("a"), configMaps.create("b")]);

test("the server ignores a resourceVersion in an apply that creates, and in no other", async ({ scope }) => {
  for (const objects of [scope.secrets, await scope.installed("widgets")]) {
    const apply = () => objects.create("a", { metadata: { resourceVersion: "1" } });
    expect(Number((await apply()).metadata.resourceVersion)).toBeGreaterThan(1);
    await expect(apply()).rejects.toMatchObject({ code: 409 });
  }
});

test("of two owners that want one child, the second is refused and told of the first", async ({ scope }) => {
  const widgets = await scope.installed("widgets");
  for (const name of ["a", "b"]) await widgets.create(name);
  const both = gate();
  let calls = 0;
  const applied = new Set();
  const run = await scope.run(
    defineController({
      name: "c",
      requiresCRD: widgets.name,
      owns: ["configmaps"],
      concurrency: 2,
      async reconcile(owner, { client }) {
        if (++calls === 2) both.open();
        await both.opened;
        const { name } = owner.metadata;
        await client.apply("configmaps", { metadata: { name: "child" }, data: { name } }, { owner });
        applied.add(name);
      },
    }),
  );
  const complaint = await waitFor(() => applied.size > 0 && run.complaints()[0]);
  const { data, metadata } = await scope.configMaps.get("child");
  expect([...applied]).toEqual([data.name]);
  expect(metadata.ownerReferences).toMatchObject([data]);
  expect(complaint.error).toContain(`is controlled by the Widget "${data.name}". Use another name`);
});

describe.concurrent.for([
  ["is cached", {}],
  ["is cached late", { late: ["secrets", "configmaps"] }],
  ["is outside the cache's selector", { owns: [resource("secrets", { labelSelector: "other" })] }],
  ["is not cached", { owns: [] }],
  [
    "may be patched but not read",
    {
      owns: [],
      rules: [
        { apiGroups: [""], resources: ["configmaps"], verbs: ["list", "watch"] },
        { apiGroups: [""], resources: ["secrets"], verbs: ["create", "patch"] },
      ],
    },
  ],
])("a child that %s", ([, setUp]) => {
  test("goes to one of two owners that race for it", async ({ scope }) => {
    const owners = await twoOwners(scope);
    const { apply, proxy } = await clientIn(scope, setUp);
    const held = proxy.inject(({ query }) => query.has("force"), faults.hold());
    const racing = Promise.allSettled(owners.map((owner) => apply(owner)));
    await waitFor(() => held.hits.length === 2);
    held.remove();
    const results = await racing;
    const child = await scope.secrets.get("child");
    const won = results.findIndex(({ status }) => status === "fulfilled");
    expect(results[1 - won].reason).toEqual(
      conflict(`controlled by the ConfigMap "${child.metadata.labels.by}"`),
    );
    expect(ownersOf(child)).toEqual([owners[won].metadata.uid]);
    expect(await apply(owners[won])).toEqual(child);
  });

  test("is refused if nobody controls it, unless adopt is true", async ({ scope }) => {
    const [a, b] = await twoOwners(scope);
    const { apply } = await clientIn(scope, setUp);
    const existing = await scope.secrets.create("child", ownedBy(b, false));
    await expect(apply(a)).rejects.toEqual(conflict('take it with "adopt: true"'));
    expect(await scope.secrets.get("child")).toEqual(existing);
    expect(ownersOf(await apply(a, { adopt: true })).sort()).toEqual([a.metadata.uid, b.metadata.uid].sort());
  });

  test.for(["the controller", "another manager"])(
    "is taken over by a namesake of its owner, if %s made it",
    async (maker, { scope }) => {
      const earlier = await scope.configMaps.create("a");
      const { apply } = await clientIn(scope, setUp);
      await (maker === "the controller" ? apply(earlier) : scope.secrets.create("child", ownedBy(earlier)));
      await scope.configMaps.delete("a");
      const later = await scope.configMaps.create("a");
      expect(ownersOf(await apply(later))).toEqual([later.metadata.uid]);
    },
  );
});

test("a settled child costs one request", async ({ scope }) => {
  const owner = await scope.configMaps.create("a");
  const { apply, cache, requests } = await clientIn(scope);
  const child = await apply(owner);
  await waitFor(() => cache.get("secrets", child));
  expect(await apply(owner)).toEqual(child);
  expect(requests()).toEqual(["PATCH 201", "PATCH 200"]);
});

test("a late cache neither refuses a child nor takes one back", async ({ scope }) => {
  const [a, b] = await twoOwners(scope);
  await scope.secrets.create("child", ownedBy(a));
  const { apply } = await clientIn(scope, { late: ["secrets"] });
  await scope.secrets.patch("child", { metadata: { ownerReferences: null } });
  await apply(b, { adopt: true });
  await expect(apply(a)).rejects.toEqual(conflict('controlled by the ConfigMap "b"'));
});

test("an owner of a kind that is not cached is asked after, before it takes a child from its namesake", async ({
  scope,
}) => {
  const widgets = await scope.installed("widgets");
  const first = await widgets.create("a");
  await widgets.delete("a");
  const second = await widgets.create("a");
  const { apply } = await clientIn(scope);
  await apply(second);
  await expect(apply(first)).rejects.toEqual(conflict('is controlled by the Widget "a"'));
  expect(ownersOf(await scope.secrets.get("child"))).toEqual([second.metadata.uid]);
});

test("an owner that has gone takes nothing back from its namesake", async ({ scope }) => {
  const earlier = await scope.configMaps.create("a");
  const { apply } = await clientIn(scope, { late: ["configmaps"] });
  await scope.configMaps.delete("a");
  await apply(await scope.configMaps.create("a"));
  await expect(apply(earlier)).rejects.toEqual(conflict("is controlled by"));
});

test("a child that changes before every write is written all the same", async ({ scope }) => {
  const owner = await scope.configMaps.create("a");
  await scope.secrets.create("child", ownedBy(owner));
  const { apply, proxy } = await clientIn(scope);
  const holds = Array.from({ length: 10 }, () =>
    proxy.inject(({ method }) => method === "PATCH", faults.hold(), { times: 1 }),
  );
  const applying = apply(owner);
  for (const [index, hold] of holds.entries()) {
    await waitFor(() => hold.hits.length > 0);
    await scope.secrets.patch("child", { metadata: { labels: { changes: `${index}` } } });
    hold.remove();
  }
  expect((await applying).metadata.labels).toEqual({ by: "a", changes: "9" });
});

test("a conflict over fields or over the caller's preconditions is the caller's", async ({ scope }) => {
  const [a, b] = await twoOwners(scope);
  const { metadata } = await scope.secrets.create("child", {
    metadata: { ...ownedBy(a).metadata, labels: { by: "test" } },
  });
  const { apply, requests } = await clientIn(scope, { late: ["secrets"] });
  await expect(apply(a, { force: false })).rejects.toEqual(conflict(".metadata.labels.by"));
  expect(requests()).toEqual(["PATCH 409", "GET 200"]);
  const { resourceVersion } = (await scope.secrets.patch("child", { metadata: { labels: { new: "yes" } } }))
    .metadata;
  await expect(apply(a, {}, { resourceVersion: metadata.resourceVersion })).rejects.toEqual(
    conflict("modified"),
  );
  await apply(a, {}, { resourceVersion });
  const given = await scope.secrets.patch("child", ownedBy(b));
  await expect(apply(a, {}, { resourceVersion: given.metadata.resourceVersion })).rejects.toEqual(
    conflict('by the ConfigMap "b"'),
  );
});

test("adopt needs an owner", async ({ scope }) => {
  const { client } = await clientIn(scope);
  await expect(client.apply("secrets", { metadata: scope.key("child") }, { adopt: false })).rejects.toThrow(
    '"adopt" needs an "owner"',
  );
});

describe.concurrent("an owner that is being deleted", () => {
  test("in the foreground updates a child but makes none, even from an older copy", async ({ scope }) => {
    const owner = await scope.configMaps.create("a");
    const ownerReferences = [{ ...ownedBy(owner).metadata.ownerReferences[0], blockOwnerDeletion: true }];
    await scope.secrets.create("child", { metadata: { ownerReferences } });
    const { apply, cache } = await clientIn(scope, { late: ["secrets"] });
    await cluster.request("DELETE", `/api/v1/namespaces/${scope.namespace}/configmaps/a`, {
      propagationPolicy: "Foreground",
    });
    await waitFor(() => cache.get("configmaps", owner).metadata.deletionTimestamp);
    await apply(owner);
    expect((await scope.secrets.get("child")).metadata).toMatchObject({
      labels: { by: "a" },
      ownerReferences: [{ blockOwnerDeletion: true }],
    });
    await scope.secrets.delete("child");
    expect((await apply(owner)).metadata).toMatchObject({ name: "child", labels: { by: "a" } });
    expect(await scope.secrets.get("child")).toBeUndefined();
  });

  test("still updates the child that it has orphaned, but writes to no stranger", async ({ scope }) => {
    const living = await scope.configMaps.create("a", { metadata: { finalizers: ["example.com/held"] } });
    const stranger = await scope.secrets.create("stranger");
    const { apply } = await clientIn(scope);
    await apply(living);
    await scope.secrets.patch("child", { metadata: { ownerReferences: null } });
    await expect(apply(living)).rejects.toEqual(conflict("no controlling owner"));

    await scope.configMaps.delete("a");
    const { metadata } = await apply(living, {}, { labels: { step: "last" } });
    expect([metadata.labels, metadata.ownerReferences]).toEqual([{ step: "last" }, undefined]);
    await expect(apply(living, {}, { name: "stranger" })).rejects.toEqual(conflict("no controlling owner"));
    expect(await scope.secrets.get("stranger")).toEqual(stranger);
  });

  test("in the background still makes a child", async ({ scope }) => {
    await scope.configMaps.create("a", { metadata: { finalizers: ["example.com/held"] } });
    const { apply } = await clientIn(scope);
    await scope.configMaps.delete("a");
    await apply(await scope.configMaps.get("a"));
    expect((await scope.secrets.get("child")).metadata.ownerReferences).toMatchObject([
      { blockOwnerDeletion: true },
    ]);
  });
});

describe.skipIf(!CONTROLLER_MANAGER)("under the garbage collector", async () => {
  // A server of its own, as the collector would remove the children that other tests leave without an owner.
  const { cluster, test } = await startSuite({ controllerManager: Boolean(CONTROLLER_MANAGER) });
  const cascade = ({ namespace }, how) =>
    cluster.kubectl("delete", "configmap", "a", "-n", namespace, `--cascade=${how}`, "--wait=false");

  test("a foreground deletion ends although the children go one by one, and reconcile sees it", async ({
    scope,
  }) => {
    const names = ["one", "two", "three"];
    const finalizers = ["example.com/slow"];
    await scope.configMaps.create("a");
    const seen = [];
    await scope.run(
      defineController({
        name: "c",
        for: "configmaps",
        owns: ["secrets"],
        async reconcile(owner, { client, cache }) {
          const children = cache.list("secrets").length;
          for (const name of names) await client.apply("secrets", { metadata: { name } }, { owner });
          if (owner.metadata.deletionTimestamp) seen.push(children);
        },
      }),
    );
    await waitFor(async () => (await scope.secrets.list()).length === 3);
    for (const name of names) await scope.secrets.patch(name, { metadata: { finalizers } });
    await cascade(scope, "foreground");
    for (const [gone, name] of names.entries()) {
      await waitFor(() => seen.includes(3 - gone));
      expect(await scope.secrets.list()).toHaveLength(3 - gone);
      await waitFor(async () => (await scope.secrets.get(name)).metadata.deletionTimestamp);
      await scope.secrets.patch(name, { metadata: { finalizers: null } });
    }
    await waitFor(async () => !(await scope.configMaps.get("a")));
  });

  test("finalize makes a child that does not hold up a foreground deletion", async ({ scope }) => {
    await scope.configMaps.create("a");
    const blocker = { metadata: { name: "blocker", finalizers: ["example.com/slow"] } };
    const job = { metadata: { name: "job", finalizers: ["example.com/slow"] } };
    await scope.run(
      defineController({
        name: "c",
        for: "configmaps",
        owns: ["secrets"],
        finalizer: "example.com/ours",
        reconcile: async (owner, { client }) => void (await client.apply("secrets", blocker, { owner })),
        async finalize(owner, { client }) {
          const { metadata } = await client.apply("secrets", job, { owner });
          if (!metadata.labels?.done) return { requeueAfterMs: 60_000 };
        },
      }),
    );
    await waitFor(() => scope.secrets.get("blocker"));
    await cascade(scope, "foreground");
    const made = await waitFor(() => scope.secrets.get("job"));
    expect(made.metadata.ownerReferences).toMatchObject([
      { name: "a", controller: true, blockOwnerDeletion: false },
    ]);
    await scope.secrets.patch("blocker", { metadata: { finalizers: null } });
    await eventually(async () =>
      expect((await scope.configMaps.get("a")).metadata.finalizers).toEqual(["example.com/ours"]),
    );
    await scope.secrets.patch("job", { metadata: { labels: { done: "yes" } } });
    await waitFor(async () => !(await scope.configMaps.get("a")));
  });

  test.for([
    ["knows of the deletion", ["example.com/held"], []],
    ["has yet to hear of the deletion", [], ["configmaps"]],
  ])("an orphan stays one if the controller %s", async ([, finalizers, late], { scope }) => {
    await scope.configMaps.create("a", { metadata: { finalizers } });
    const proxy = await scope.proxy();
    for (const plural of late) proxy.inject(isWatchOf(plural), faults.holdResponse());
    const afterOrphaning = gate();
    // An orphan is no child, so only `watches` keeps it in the cache.
    const watches = [{ resource: "secrets" }];
    const reconcile = async (owner, { client, cache }) => {
      const cached = cache.get("secrets", scope.key("child"));
      const labels = { orphaned: `${Boolean(cached && ownersOf(cached).length === 0)}` };
      const child = await client.apply("secrets", { metadata: { name: "child", labels } }, { owner });
      if (labels.orphaned === "true") afterOrphaning.open(child);
    };
    await scope.run(
      defineController({ name: "c", for: "configmaps", owns: ["secrets"], watches, reconcile }),
      {
        kubeconfig: proxy.kubeconfig,
      },
    );
    await waitFor(() => scope.secrets.get("child"));
    await cascade(scope, "orphan");
    const { metadata } = await afterOrphaning.opened;
    expect([metadata.labels, metadata.ownerReferences]).toEqual([{ orphaned: "true" }, undefined]);
  });
});
