import { defineController, generationChanged, resource, setCondition } from "oncrd";
import { waitFor } from "oncrd/testing";
import { describe, expect } from "vitest";
import { faults } from "../support/proxy.js";
import { eventually, gate, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

const ANY = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const withStatus = (properties) => ({
  type: "object",
  properties: { spec: ANY, status: { type: "object", properties } },
});
const KEYED = withStatus({
  conditions: {
    type: "array",
    "x-kubernetes-list-type": "map",
    "x-kubernetes-list-map-keys": ["type"],
    items: { ...ANY, required: ["type"], properties: { type: { type: "string" } } },
  },
});

const condition = (type, reason, status = "True") => ({ type, status, reason });
const reasonsOf = ({ status }) =>
  Object.fromEntries((status?.conditions ?? []).map(({ type, reason }) => [type, reason]));

/** Runs a controller as far as its first reconcile, which lasts until the Manager stops. The test acts for it. */
async function inReconcile(scope, kind, { name = "c", rules, watches } = {}) {
  const proxy = await scope.proxy();
  // So that the cache knows no more than the call.
  proxy.inject(({ watch, path }) => watch && path.includes("/namespaces/"), faults.holdResponse());
  const called = gate();
  const reconcile = (object, ctx) =>
    new Promise((resolve) => {
      called.open({ ...ctx, object });
      ctx.stopping.addEventListener("abort", () => resolve());
    });
  const kubeconfig = proxy.reroute(rules ? await cluster.kubeconfigFor({ rules }) : cluster.kubeconfig);
  await scope.run(defineController({ name, for: kind, watches, reconcile }), { kubeconfig });
  const writes = () => proxy.matching(({ method, status }) => method === "PATCH" && status === 200).length;
  return { ...(await called.opened), proxy, writes };
}

const WRITERS = {
  "setStatus of the whole list": (object, { setStatus }, next) =>
    setStatus({ conditions: setCondition(object.status?.conditions, next) }),
  applyStatus: (object, { client, resource }, next) =>
    client.applyStatus(resource, object, { conditions: setCondition(object.status?.conditions, next) }),
  patchStatus: (object, { client, resource }, next) =>
    client.patchStatus(resource, object, { conditions: setCondition(object.status?.conditions, next) }),
  "applyStatus of a changed copy"(object, { client, resource }, next) {
    object.status = { conditions: setCondition(object.status?.conditions, next) };
    return client.applyStatus(resource, object, object.status);
  },
  setStatus: (_, { setStatus }, next) => setStatus({ conditions: [next] }),
};

describe.concurrent.for([
  ["a status subresource", {}],
  ["keyed conditions", { schema: KEYED }],
  ["no status subresource", { status: false }],
])("with %s", ([, crd]) => {
  test.for(Object.keys(WRITERS))(
    "two controllers each keep a condition current by %s",
    async (method, { scope }) => {
      const widgets = await scope.installed("widgets", crd);
      await widgets.create("a", { spec: { step: "One" } });
      const [slowHasRead, fastHasWritten, slowHasWritten] = [gate(), gate(), gate()];
      const filter = (previous, current) => previous.spec.step !== current.spec.step;
      const define = (name, reconcile) =>
        defineController({ name, requiresCRD: widgets.name, filter, reconcile });
      await scope.run([
        define("fast", async (widget, ctx) => {
          const { step } = widget.spec;
          if (step === "Two") await slowHasRead.opened;
          await WRITERS[method](widget, ctx, condition("Fast", step));
          if (step === "Two") fastHasWritten.open();
        }),
        define("slow", async (widget, ctx) => {
          const { step } = widget.spec;
          if (step === "Two") slowHasRead.open();
          if (step === "Two") await fastHasWritten.opened;
          await WRITERS[method](widget, ctx, condition("Slow", step));
          if (step === "Two") slowHasWritten.open();
        }),
      ]);
      await eventually(async () =>
        expect(reasonsOf(await widgets.get("a"))).toEqual({ Fast: "One", Slow: "One" }),
      );
      await widgets.patch("a", { spec: { step: "Two" } });
      await slowHasWritten.opened;
      expect(reasonsOf(await widgets.get("a"))).toEqual({ Fast: "Two", Slow: "Two" });
    },
  );

  describe.concurrent.for(["applyStatus", "patchStatus"])("%s", (method) => {
    /** Ours and Theirs are "Old" in the reconcile's copy. Since then Theirs has become "New". */
    async function stale(scope) {
      const widgets = await scope.installed("widgets", crd);
      await widgets.create("a");
      const theirs = await inReconcile(scope, widgets.name, { name: "other" });
      await theirs.setStatus({ conditions: [condition("Ours", "Old"), condition("Theirs", "Old")] });
      const ctx = await inReconcile(scope, widgets.name);
      const { client, object } = ctx;
      const fetched = await client.get(widgets.name, object);
      const setTheirs = (reason) => theirs.setStatus({ conditions: [condition("Theirs", reason)] });
      await setTheirs("New");
      const write = (key, reason, from = key) =>
        client[method](widgets.name, key, {
          conditions: setCondition(from.status.conditions, condition("Ours", reason)),
        });
      return { ...ctx, widgets, fetched, write, setTheirs };
    }

    test("keeps another's condition through any copy, and can set its own back", async ({ scope }) => {
      const { object, fetched, cache, widgets, write, setTheirs, setStatus, client } = await stale(scope);
      await client.patch(widgets.name, object, { metadata: { labels: { seen: "yes" } } });
      for (const key of [object, fetched, cache.get(widgets.name, object)]) {
        expect(reasonsOf(await write(key, "Busy"))).toEqual({ Ours: "Busy", Theirs: "New" });
        expect(reasonsOf(await write(object, "Old"))).toEqual({ Ours: "Old", Theirs: "New" });
      }
      await setStatus({ conditions: [condition("Ours", "Set")] });
      const answer = await write(object, "Old");
      expect(reasonsOf(answer)).toEqual({ Ours: "Old", Theirs: "New" });
      await setTheirs("Newer");
      expect(reasonsOf(await write(object, "Last", answer))).toEqual({ Ours: "Last", Theirs: "Newer" });
    });

    test("writes the list as given through a plain key", async ({ scope }) => {
      const { object, write } = await stale(scope);
      expect(reasonsOf(await write(scope.key("a"), "Busy", object))).toEqual({ Ours: "Busy", Theirs: "Old" });
    });
  });

  test("setStatus comes to rest, and notes a new spec", async ({ scope }) => {
    const widgets = await scope.installed("widgets", crd);
    await widgets.create("a", { spec: { size: 1 } });
    const rested = {};
    const define = (name) =>
      defineController({
        name,
        requiresCRD: widgets.name,
        async reconcile({ metadata }, { setStatus }) {
          await setStatus({ conditions: [condition(name, "Done")] });
          rested[name] = metadata.resourceVersion;
        },
      });
    const atRest = () =>
      waitFor(async () => {
        const versions = Object.values(rested);
        const widget = await widgets.get("a");
        return (
          versions.length === 2 &&
          versions.every((each) => each === widget.metadata.resourceVersion) &&
          widget
        );
      });
    await scope.run([define("one"), define("two")]);
    expect(reasonsOf(await atRest())).toEqual({ one: "Done", two: "Done" });
    const { generation } = (await widgets.patch("a", { spec: { size: 2 } })).metadata;
    const observed = (await atRest()).status.conditions.map(({ observedGeneration }) => observedGeneration);
    expect(Math.max(...observed)).toBe(generation);
  });
});

test("applyStatus of one keyed condition does not come to manage another's", async ({ scope }) => {
  const widgets = await scope.installed("widgets", { schema: KEYED });
  await widgets.create("a");
  const [ours, theirs] = [
    await inReconcile(scope, widgets.name),
    await inReconcile(scope, widgets.name, { name: "other" }),
  ];
  const apply = ({ client, object }, conditions) => client.applyStatus(widgets.name, object, { conditions });
  await apply(theirs, [condition("Theirs", "Done")]);
  await apply(ours, [condition("Ours", "Done")]);
  expect(reasonsOf(await apply(theirs, []))).toEqual({ Ours: "Done" });
});

test("a watched object from the cache keeps another's condition too", async ({ scope }) => {
  const widgets = await scope.installed("widgets", { status: false });
  await scope.configMaps.create("a");
  await widgets.create("a", { status: { conditions: [condition("Theirs", "Old")] } });
  const { client, cache } = await inReconcile(scope, "configmaps", { watches: [{ resource: widgets.name }] });
  await widgets.patch("a", { status: { conditions: [condition("Theirs", "New")] } });
  const written = await WRITERS.patchStatus(
    cache.get(widgets.name, scope.key("a")),
    { client, resource: widgets.name },
    condition("Ours", "Done"),
  );
  expect(reasonsOf(written)).toEqual({ Ours: "Done", Theirs: "New" });
});

describe.concurrent.for([
  ["a status subresource", {}, {}],
  ["no status subresource", { status: false }, {}],
  ["metadata alone", {}, { metadataOnly: true }],
])("setStatus, with %s,", ([, crd, options]) => {
  async function started(scope, more) {
    const widgets = await scope.installed("widgets", crd);
    await widgets.create("a", { spec: { size: 1 } });
    const ctx = await inReconcile(scope, resource(widgets.name, options), more);
    return { ...ctx, widgets, stored: async () => (await widgets.get("a")).status };
  }

  test("sets the fields that it names, each whole, and writes only changes", async ({ scope }) => {
    const { setStatus, client, widgets, stored, writes } = await started(scope);
    await client.patchStatus(widgets.name, scope.key("a"), {
      other: 1,
      removed: 1,
      left: 1,
      at: { a: 1, b: { c: 1, d: 1 } },
    });
    const fields = {
      removed: null,
      left: undefined,
      at: { b: { c: 2 } },
      when: new Date(0),
      conditions: [condition("Ready", "Done")],
    };
    await expect(setStatus(fields)).resolves.toBeUndefined();
    expect(await stored()).toEqual({
      other: 1,
      left: 1,
      at: { b: { c: 2 } },
      when: "1970-01-01T00:00:00.000Z",
      conditions: [
        {
          ...condition("Ready", "Done"),
          message: "",
          observedGeneration: 1,
          lastTransitionTime: expect.stringMatching(/:\d\dZ$/),
        },
      ],
    });
    for (const same of [fields, {}, { conditions: [] }]) await setStatus(same);
    expect(writes()).toBe(2);
    await client.patchStatus(widgets.name, scope.key("a"), { removed: 1 });
    await setStatus(fields);
    expect(await stored()).not.toHaveProperty("removed");
  });

  test("takes concurrent calls in order, for the generation that it was handed", async ({ scope }) => {
    const { setStatus, object, widgets, stored } = await started(scope);
    await widgets.patch("a", { spec: { size: 2 } });
    object.metadata = { name: "other", generation: 7 };
    const types = Array.from({ length: 15 }, (_, index) => `Type${index}`);
    await Promise.all(types.map((type) => setStatus({ last: type, conditions: [condition(type, "Done")] })));
    expect(await stored()).toMatchObject({
      last: "Type14",
      conditions: types.map((type) => ({ type, observedGeneration: 1 })),
    });
  });

  test("never writes to a namesake", async ({ scope }) => {
    const { setStatus, widgets } = await started(scope);
    await widgets.delete("a");
    await expect(setStatus({ hit: true })).rejects.toMatchObject({ code: 404 });
    const namesake = await widgets.create("a");
    await expect(setStatus({ hit: true })).rejects.toThrow("deleted and made again");
    expect(await widgets.get("a")).toEqual(namesake);
  });

  test("needs no right to get the object", async ({ scope }) => {
    const resources = [crd.status === false ? "widgets" : "widgets/status"];
    const rules = [
      { apiGroups: [scope.group], resources: ["widgets"], verbs: ["list", "watch"] },
      { apiGroups: [scope.group], resources, verbs: ["patch"] },
    ];
    const { setStatus, widgets, stored } = await started(scope, { rules });
    await widgets.patch("a", { spec: { size: 2 } });
    await setStatus({ ready: true });
    expect(await stored()).toEqual({ ready: true });
  });
});

describe.concurrent("setStatus", () => {
  test("does not repeat what the server prunes or defaults, until the schema changes", async ({ scope }) => {
    const properties = { at: { type: "object", properties: { port: { type: "integer", default: 80 } } } };
    const widgets = await scope.installed("widgets", { schema: withStatus(properties) });
    await widgets.create("a");
    const proxy = await scope.proxy();
    const fields = { at: { pruned: 1 }, url: "here", conditions: [condition("Ready", "Done")] };
    let calls = 0;
    const reconcile = async (_, { setStatus }) => {
      await setStatus(fields);
      calls++;
      return { requeueAfterMs: 20 };
    };
    const run = await scope.run(defineController({ name: "c", for: widgets.name, reconcile }), {
      kubeconfig: proxy.kubeconfig,
    });
    await waitFor(() => calls > 5);
    expect(proxy.matching("/a/status")).toHaveLength(1);
    expect((await widgets.get("a")).status).toEqual({ at: { port: 80 } });
    await widgets.install({ schema: withStatus({ ...properties, url: { type: "string" } }) });
    await waitFor(async () => (await widgets.get("a")).status.url === "here");
    expect(run.complaints().filter(({ message }) => !message.includes("unknown field"))).toEqual([]);
  });

  test("works on a built-in kind, which leaves out a 0 but not a 3", async ({ scope }) => {
    const path = `/api/v1/namespaces/${scope.namespace}/replicationcontrollers`;
    const template = { metadata: { labels: { a: "b" } }, spec: { containers: [{ name: "a", image: "a" }] } };
    await cluster.request("POST", path, { metadata: { name: "a" }, spec: { template } });
    const { setStatus, writes } = await inReconcile(scope, "replicationcontrollers");
    const results = [];
    for (const readyReplicas of [0, 0, 3, 3, 0, 0]) {
      await setStatus({ replicas: 3, readyReplicas, conditions: [condition("Ready", "Done")] });
      results.push(`${(await cluster.request("GET", `${path}/a`)).status.readyReplicas} after ${writes()}`);
    }
    expect(results).toEqual([
      "undefined after 1",
      "undefined after 1",
      "3 after 2",
      "3 after 2",
      "undefined after 3",
      "undefined after 3",
    ]);
  });

  test("restores a field that the cache shows to have changed during the call", async ({ scope }) => {
    const widgets = await scope.installed("widgets", { status: false });
    await widgets.create("a", { status: { ready: true } });
    const done = gate();
    async function reconcile(widget, { setStatus, cache }) {
      await widgets.patch("a", { status: { ready: false } });
      await waitFor(() => !cache.get(widgets.name, widget).status.ready);
      done.open(await setStatus({ ready: true }));
    }
    await scope.run(defineController({ name: "c", for: widgets.name, filter: () => false, reconcile }));
    await done.opened;
    expect((await widgets.get("a")).status).toEqual({ ready: true });
  });

  test("works in finalize, and says what is wrong in hooks that have no object", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a", { metadata: { finalizers: ["example.com/held"] } });
    const errors = [];
    const attempt = ({ setStatus }) => setStatus({}).catch(({ message }) => errors.push(message));
    const run = await scope.run(
      defineController({
        name: "c",
        for: widgets.name,
        filter: generationChanged,
        finalizer: "example.com/ours",
        onStart: attempt,
        reconcile: (_, { setStatus }) => setStatus({ phase: "Living" }),
        finalize: (_, { setStatus }) => setStatus({ phase: "Leaving" }),
        deleted: (_, ctx) => attempt(ctx),
        onStop: attempt,
      }),
    );
    await waitFor(async () => (await widgets.get("a")).status?.phase === "Living");
    await widgets.delete("a");
    await eventually(async () =>
      expect(await widgets.get("a")).toMatchObject({
        status: { phase: "Leaving" },
        metadata: { finalizers: ["example.com/held"] },
      }),
    );
    await widgets.patch("a", { metadata: { finalizers: null } });
    await waitFor(() => errors.length === 2);
    await run.stop();
    expect(errors).toEqual(Array(3).fill(expect.stringContaining("this hook has none")));
  });

  test("names what is wrong with its argument", async ({ scope }) => {
    await scope.configMaps.create("a");
    const { setStatus } = await inReconcile(scope, "configmaps");
    await expect(setStatus("Ready")).rejects.toThrow("takes the status's fields");
    for (const conditions of [condition("Ready", "Done"), [{ type: "Ready", status: true }], null])
      await expect(setStatus({ conditions })).rejects.toThrow('"conditions" must be a list');
  });
});
