import { once } from "node:events";
import { generationChanged, resource, TerminalError, watch } from "oncrd";
import { waitFor } from "oncrd/testing";
import { describe, expect } from "vitest";
import { faults, isWatchOf } from "../support/proxy.js";
import { define, start } from "./one-controller.js";
import { count, eventually, gate, noting, outcome, ownedBy, startSuite } from "./support.js";

const { test } = await startSuite();

const labelled = (labels) => ({ metadata: { labels } });
const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();

describe.concurrent("the queue", () => {
  test("gives a key to one worker at a time, and changes meanwhile cause exactly one more call", async ({
    scope,
  }) => {
    const { configMaps } = scope;
    await configMaps.create("a", { data: { n: "0" } });
    const busy = gate();
    const calls = [];
    async function reconcile({ metadata, data }) {
      calls.push(`${metadata.name} ${data.n}`);
      if (metadata.name === "a") await busy.opened;
    }
    await start(scope, { concurrency: 3, reconcile });
    await waitFor(() => calls.length > 0);
    for (const n of ["1", "2", "3"]) await configMaps.patch("a", { data: { n } });
    await configMaps.create("b", { data: { n: "0" } });
    await eventually(() => expect(calls).toEqual(["a 0", "b 0"]));
    busy.open();
    await configMaps.create("c", { data: { n: "0" } });
    await eventually(() => expect(calls).toEqual(["a 0", "b 0", "a 3", "c 0"]));
  });

  test("puts a fresh change ahead of the first list", async ({ scope }) => {
    const { configMaps } = scope;
    for (const name of ["a", "b", "c"]) await configMaps.create(name);
    const busy = gate();
    const seen = [];
    const reconcile = ({ metadata }) => seen.push(metadata.name) && busy.opened;
    const { ctx } = await start(scope, { reconcile });
    await configMaps.create("fresh");
    await waitFor(() => ctx.cache.get("configmaps", scope.key("fresh")));
    busy.open();
    await eventually(() => expect(seen).toEqual(["a", "fresh", "b", "c"]));
  });

  test("retries a throw, and logs it with its object", async ({ scope }) => {
    await scope.configMaps.create("a");
    let calls = 0;
    const reconcile = () => (++calls < 4 ? Promise.reject(new Error("not yet")) : undefined);
    const run = await start(scope, { reconcile });
    await waitFor(() => calls === 4);
    const line = { level: "error", controller: "c", ...scope.key("a"), reconcileID: expect.any(String) };
    await eventually(() => expect(run.complaints()).toMatchObject([line, line, line]));
    expect(new Set(run.complaints().map(({ reconcileID }) => reconcileID)).size).toBe(3);
    expect(JSON.stringify(run.complaints()[0])).toContain("not yet");
  });

  test.for([
    ["after maxRetries", new Error("no"), 3],
    ["on a TerminalError", new TerminalError("no"), 1],
  ])("gives up %s, until the object changes", async ([, error, attempts], { scope }) => {
    await scope.configMaps.create("a");
    const seen = [];
    function reconcile({ metadata }) {
      seen.push(metadata.name);
      if (metadata.name === "a") throw error;
      // Longer than the backoff that a further retry would have.
      if (count(seen, "clock") < 3) return { requeueAfterMs: 40 };
    }
    const run = await start(scope, { reconcile }, { maxRetries: 2 });
    const gaveUp = () => run.logs.filter(({ message }) => message.includes("will not be retried")).length;
    await waitFor(() => gaveUp() === 1);
    await scope.configMaps.create("clock");
    await waitFor(() => count(seen, "clock") === 3);
    expect(count(seen, "a")).toBe(attempts);
    await scope.configMaps.patch("a", labelled({ changed: "yes" }));
    await waitFor(() => gaveUp() === 2);
    expect(count(seen, "a")).toBe(2 * attempts);
  });

  test("requeues after a delay, and does not take one beyond a timer's range for none", async ({ scope }) => {
    const delays = { far: 2 ** 32, never: Number.POSITIVE_INFINITY, soon: 5 };
    for (const name of Object.keys(delays)) await scope.configMaps.create(name);
    const seen = [];
    const reconcile = ({ metadata: { name } }) => seen.push(name) && { requeueAfterMs: delays[name] };
    await start(scope, { reconcile });
    await waitFor(() => count(seen, "soon") > 5);
    expect([count(seen, "far"), count(seen, "never")]).toEqual([1, 1]);
  });

  test("resyncs every object, past the filter and with no request", async ({ scope }) => {
    await scope.configMaps.create("a");
    const proxy = await scope.proxy();
    const seen = [];
    await start(
      scope,
      { filter: () => false, reconcile: noting(seen) },
      { resyncPeriodMs: 10, kubeconfig: proxy.kubeconfig },
    );
    await waitFor(() => seen.length > 3);
    expect(proxy.matching(({ path, watch }) => path.endsWith("/configmaps") && !watch)).toHaveLength(1);
  });

  test("lets a burst through a rateLimit and holds the rest, without delaying a stop", async ({ scope }) => {
    for (const name of ["a", "b", "c"]) await scope.configMaps.create(name);
    const [slow, fast] = [[], []];
    const run = await scope.run([
      define({
        name: "slow",
        concurrency: 3,
        rateLimit: { perSecond: 0.001, burst: 2 },
        reconcile: noting(slow),
      }),
      define({ name: "fast", rateLimit: { perSecond: 50 }, reconcile: noting(fast) }),
    ]);
    await waitFor(() => fast.length === 3);
    await run.manager.remove("slow");
    expect(slow).toEqual(["a", "b"]);
    expect(run.complaints()).toEqual([]);
  });

  test("ends a reconcile at timeoutMs: its signal fires, its client refuses, and it is retried", async ({
    scope,
  }) => {
    await scope.configMaps.create("a");
    const contexts = [];
    const reconcile = (_, ctx) => (contexts.push(ctx) === 1 ? new Promise(() => {}) : undefined);
    const run = await start(scope, { timeoutMs: 20, reconcile });
    await waitFor(() => contexts.length === 2);
    const [{ signal, stopping, client }] = contexts;
    expect([signal.aborted, stopping.aborted]).toEqual([true, false]);
    await expect(client.patch("configmaps", scope.key("a"), { data: { late: "yes" } })).rejects.toThrow();
    expect((await run.ctx.client.get("configmaps", scope.key("a"))).data).toBeUndefined();
    expect(JSON.stringify(run.complaints())).toContain("timeoutMs");
  });

  test("takes keys and objects from ctx.enqueue, and passes over those that do not exist", async ({
    scope,
  }) => {
    const object = await scope.configMaps.create("a");
    const [seen, gone] = [[], []];
    const { ctx } = await start(scope, { reconcile: noting(seen), deleted: noting(gone) });
    await waitFor(() => seen.length === 1);
    ctx.enqueue(scope.key("absent"));
    ctx.enqueue(scope.key("a"));
    await waitFor(() => seen.length === 2);
    ctx.enqueue(object);
    await waitFor(() => seen.length === 3);
    expect([seen, gone]).toEqual([["a", "a", "a"], []]);
    expect(() => ctx.enqueue({ name: "a" })).toThrow("needs a namespace");
  });
});

describe.concurrent("triggers", () => {
  test("generationChanged drops changes of metadata, but neither a new spec nor a deletion", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a", { metadata: { finalizers: ["example.com/theirs"] }, spec: { size: 1 } });
    const calls = [];
    const reconcile = ({ metadata, spec }) =>
      void calls.push(metadata.deletionTimestamp ? "deleting" : spec.size);
    const { ctx } = await start(scope, { for: widgets.name, filter: generationChanged, reconcile });
    await widgets.patch("a", labelled({ changed: "yes" }));
    await waitFor(() => ctx.cache.get(widgets.name, scope.key("a")).metadata.labels);
    await widgets.patch("a", { spec: { size: 2 } });
    await waitFor(() => calls.includes(2));
    await widgets.delete("a");
    await eventually(() => expect(calls).toEqual([1, 2, "deleting"]));
  });

  test("a filter that refuses everything drops no creation or deletion, and one that throws nothing", async ({
    scope,
  }) => {
    const { configMaps } = scope;
    const calls = [];
    const filter = (_, { data }) => (data?.broken ? JSON.parse("{") : false);
    const run = await start(scope, {
      filter,
      reconcile: noting(calls),
      deleted: () => calls.push("deleted"),
    });
    await configMaps.create("a", { metadata: { finalizers: ["example.com/theirs"] } });
    await waitFor(() => calls.length === 1);
    await configMaps.patch("a", { data: { broken: "yes" } });
    await waitFor(() => calls.length === 2);
    await configMaps.patch("a", { data: null });
    await configMaps.delete("a");
    await waitFor(() => calls.length === 3);
    await configMaps.patch("a", { metadata: { finalizers: null } });
    await eventually(() => expect(calls).toEqual(["a", "a", "a", "deleted"]));
    expect(run.complaints()).toMatchObject([{ message: "filter failed", name: "a" }]);
  });

  test("an owned object reconciles its controlling owner, the old and the new one, and no other", async ({
    scope,
  }) => {
    const { configMaps, secrets } = scope;
    const [a, b] = [await configMaps.create("a"), await configMaps.create("b")];
    const seen = [];
    await start(scope, { owns: ["secrets"], reconcile: noting(seen) });
    const next = (...names) => eventually(() => expect(seen).toEqual(names)).then(() => seen.splice(0));
    await next("a", "b");
    await secrets.create("merely-owned", ownedBy(b, false));
    await secrets.create("other-kind", ownedBy({ ...b, kind: "Service" }));
    await secrets.create("other-group", ownedBy({ ...b, apiVersion: "example.com/v1" }));
    await secrets.create("child", ownedBy(a));
    await next("a");
    await secrets.patch("child", ownedBy(b));
    await next("a", "b");
    await secrets.delete("child");
    await next("b");
  });

  test("a namespaced object reconciles its cluster-scoped owner", async ({ scope }) => {
    const widgets = await scope.installed("widgets", { scope: "Cluster" });
    const owner = await widgets.create("a");
    const seen = [];
    await start(scope, { for: widgets.name, owns: ["secrets"], reconcile: noting(seen) });
    await waitFor(() => seen.length === 1);
    await scope.secrets.create("child", ownedBy(owner));
    await eventually(() => expect(seen).toEqual(["a", "a"]));
  });

  test("a map is called for the old and the new object, can use an index, and may throw", async ({
    scope,
  }) => {
    const { configMaps, secrets } = scope;
    for (const name of ["a", "b"]) await configMaps.create(name, { data: { team: `team-${name}` } });
    const seen = [];
    const run = await start(scope, {
      indexes: { team: ({ data }) => [data.team] },
      watches: [
        watch("secrets", ({ metadata }, { cache }) =>
          cache.list("configmaps", { index: ["team", metadata.labels.team] }),
        ),
      ],
      reconcile: noting(seen),
    });
    const next = (...names) => eventually(() => expect(seen).toEqual(names)).then(() => seen.splice(0));
    await next("a", "b");
    await secrets.create("unlabelled");
    await secrets.create("s", labelled({ team: "team-b" }));
    await next("b");
    await secrets.patch("s", labelled({ team: "team-a" }));
    await next("b", "a");
    expect(run.complaints()).toMatchObject([{ message: "map failed", name: "unlabelled" }]);
  });
});

describe.concurrent("the cache", () => {
  test("holds only what the selectors pick, while client.get ignores them", async ({ scope }) => {
    const { secrets } = scope;
    await secrets.create("both", { ...labelled({ on: "yes" }), type: "example.com/a" });
    await secrets.create("label", labelled({ on: "yes" }));
    await secrets.create("field", { type: "example.com/a" });
    const Selected = resource("secrets", {
      labelSelector: "on in (yes)",
      fieldSelector: "type=example.com/a",
    });
    const { ctx } = await start(scope, { for: Selected });
    expect(namesOf(ctx.cache.list("secrets"))).toEqual(["both"]);
    expect(namesOf(await ctx.client.list(Selected))).toEqual(["both"]);
    expect(ctx.cache.get(Selected, scope.key("label"))).toBeUndefined();
    expect(await ctx.client.get(Selected, scope.key("label"))).toBeDefined();
  });

  test("holds metadata alone or managedFields as asked, and tells two declarations apart", async ({
    scope,
  }) => {
    const Whole = resource("secrets", { keepManagedFields: true });
    const Bare = resource("secrets", { metadataOnly: true });
    await scope.configMaps.create("a", { data: { key: "value" } });
    await scope.secrets.create("listed", { stringData: { key: "value" } });
    const { ctx } = await start(scope, { watches: [watch(Whole), watch(Bare)] });
    await scope.secrets.create("watched", { stringData: { key: "value" } });
    await waitFor(() => [Whole, Bare].every((each) => ctx.cache.list(each).length === 2));
    for (const key of [scope.key("listed"), scope.key("watched")]) {
      expect(ctx.cache.get(Bare, key)).toEqual({
        apiVersion: "v1",
        kind: "Secret",
        metadata: expect.objectContaining(key),
      });
      expect(ctx.cache.get(Whole, key)).toMatchObject({
        data: {},
        metadata: { managedFields: [{ manager: "test" }] },
      });
    }
    expect(ctx.cache.get("configmaps", scope.key("a")).metadata).not.toHaveProperty("managedFields");
    expect(() => ctx.cache.list("secrets")).toThrow("declared more than once");
  });

  test("lists by namespace, labels, owner and index, and keeps those in step", async ({ scope }) => {
    const { configMaps, namespace } = scope;
    const other = await scope.otherNamespace("b");
    const owner = await configMaps.create("owner");
    await configMaps.create("a", { ...ownedBy(owner), data: { tags: "x,y" } });
    await configMaps.in(other).create("b", { ...labelled({ tier: "web" }), data: { tags: "y" } });
    const indexes = { tag: ({ data }) => data?.tags.split(",") ?? [] };
    const { ctx } = await start(scope, { indexes }, { namespace: undefined });
    const list = (options) => namesOf(ctx.cache.list("configmaps", options));
    expect(list({ namespace })).toEqual(["a", "owner"]);
    expect(list({ namespace: other, labels: { tier: "web" } })).toEqual(["b"]);
    expect(list({ namespace, labels: "tier" })).toEqual([]);
    expect(list({ owner })).toEqual(["a"]);
    expect(list({ index: ["tag", "y"] })).toEqual(["a", "b"]);
    expect(list({ index: ["tag", "y"], namespace: other })).toEqual(["b"]);
    expect(() => list({ index: ["colour", "y"] })).toThrow('no index "colour"');

    await configMaps.patch("a", { metadata: { ownerReferences: null }, data: { tags: "z" } });
    await configMaps.in(other).delete("b");
    await eventually(() => expect(list({ namespace: other })).toEqual([]));
    expect([list({ owner }), list({ index: ["tag", "y"] }), list({ index: ["tag", "z"] })]).toEqual([
      [],
      [],
      ["a"],
    ]);
  });

  test("is frozen, while a reconcile may change its own copy", async ({ scope }) => {
    await scope.configMaps.create("a", { data: { key: "value" } });
    const seen = [];
    const reconcile = ({ data }) => {
      seen.push(data.key);
      data.key = "changed";
    };
    const { ctx, manager } = await start(scope, { reconcile });
    await waitFor(() => seen.length === 1);
    for (const cached of [ctx.cache.get("configmaps", scope.key("a")), ...ctx.cache.list("configmaps")]) {
      expect(() => (cached.data.key = "changed")).toThrow(TypeError);
    }
    manager.add(define({ name: "neighbour", reconcile }));
    ctx.enqueue(scope.key("a"));
    await eventually(() => expect(seen).toEqual(["value", "value", "value"]));
  });

  test("refuses an undeclared resource, and starts no informer for it", async ({ scope }) => {
    const { ctx, cached } = await start(scope, {});
    expect(() => ctx.cache.list("secrets")).toThrow('Add it to "watches"');
    expect(() => ctx.has("secrets")).toThrow("is not declared");
    expect(cached()).toEqual(["configmaps"]);
  });
});

describe.concurrent("deleted", () => {
  test("is called for an object that went or left the selector, and retried if it throws", async ({
    scope,
  }) => {
    const { configMaps } = scope;
    for (const name of ["a", "b"]) await configMaps.create(name, labelled({ on: "yes" }));
    const keys = [];
    const deleted = (key) => (keys.push(key) === 1 ? Promise.reject(new Error("busy")) : undefined);
    await start(scope, { for: resource("configmaps", { labelSelector: "on" }), deleted });
    await configMaps.delete("a");
    await waitFor(() => keys.length === 2);
    await configMaps.patch("b", labelled(null));
    await eventually(() => expect(keys).toEqual(["a", "a", "b"].map(scope.key)));
  });

  test("comes before the reconcile of a namesake", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a");
    const busy = gate();
    const calls = [];
    const reconcile = () => calls.push("reconcile") && busy.opened;
    const { ctx } = await start(scope, { reconcile, deleted: () => calls.push("deleted") });
    await configMaps.delete("a");
    await configMaps.create("a", { data: { second: "yes" } });
    await waitFor(() => ctx.cache.get("configmaps", scope.key("a"))?.data);
    busy.open();
    await eventually(() => expect(calls).toEqual(["reconcile", "deleted", "reconcile"]));
  });

  test("is called for objects that go with their CRD, even if their own events never come", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets");
    for (const name of ["a", "b"]) await widgets.create(name);
    const proxy = await scope.proxy();
    proxy.inject(isWatchOf("widgets"), faults.holdResponse());
    const calls = [];
    const run = await start(
      scope,
      { for: widgets.name, deleted: noting(calls), onStop: () => calls.push("onStop") },
      { kubeconfig: proxy.kubeconfig },
    );
    await widgets.uninstall();
    await run.waitForState("c", "waiting");
    expect(calls).toEqual(["a", "b", "onStop"]);
  });

  test("is made at a stop if it was queued, but not for objects whose informer is dropped", async ({
    scope,
  }) => {
    const { configMaps } = scope;
    for (const name of ["a", "b"]) await configMaps.create(name);
    const gone = [];
    const reconcile = (_, { stopping }) => once(stopping, "abort").then(() => {});
    const { ctx, manager, cached } = await start(scope, { reconcile, deleted: noting(gone) });
    await configMaps.delete("b");
    await waitFor(() => ctx.cache.list("configmaps").length === 1);
    await manager.remove("c");
    expect([gone, cached()]).toEqual([["b"], []]);
  });

  test("is held to timeoutMs at a stop too, so that one that hangs does not cost the others their call", async ({
    scope,
  }) => {
    const { configMaps } = scope;
    for (const name of ["a", "b", "c"]) await configMaps.create(name);
    const reasons = [];
    const deleted = (_, { signal }) =>
      once(signal, "abort").then(() => reasons.push(signal.reason) && gate().opened);
    // The one token goes to the first reconcile, so the calls are still queued at the stop.
    const run = await start(scope, { timeoutMs: 20, rateLimit: { perSecond: 0.001 }, deleted });
    for (const name of ["b", "c"]) await configMaps.delete(name);
    await waitFor(() => run.ctx.cache.list("configmaps").length === 1);
    await run.manager.remove("c");
    expect(reasons).toEqual(["Timeout", "Timeout"]);
    expect(run.logs.filter(({ message }) => message.includes("abandoned"))).toEqual([]);
  });
});

describe.concurrent("a run", () => {
  test("goes from onStart, on a synced cache, through reconciles with its state to one onStop", async ({
    scope,
  }) => {
    await scope.configMaps.create("a");
    const calls = [];
    let runs = 0;
    const run = await scope.run(
      define({
        async onStart({ cache }) {
          await scope.configMaps.get("a");
          calls.push(`onStart ${cache.list("configmaps").length}`);
          return { run: ++runs };
        },
        reconcile: (_, { state }) => void calls.push(`reconcile ${state.run}`),
        onStop: ({ state, stopping }) => calls.push(`onStop ${state.run} ${stopping.reason}`),
      }),
    );
    await waitFor(() => calls.includes("reconcile 1"));
    await run.manager.restart("c");
    await waitFor(() => calls.includes("reconcile 2"));
    await run.stop();
    expect(calls).toEqual([
      "onStart 1",
      "reconcile 1",
      "onStop 1 Restart",
      "onStart 1",
      "reconcile 2",
      "onStop 2 Shutdown",
    ]);
  });

  test("whose onStart throws gets no onStop, and is tried again", async ({ scope }) => {
    const calls = [];
    let broken = true;
    const onStart = () => (broken ? Promise.reject(new Error("no database")) : calls.push("onStart"));
    const run = await scope.run(define({ onStart, onStop: () => calls.push("onStop") }));
    const { message } = await run.waitForState("c", "failed", { reason: "StartFailed", starts: 0 });
    expect(message).toContain("no database");
    broken = false;
    await run.waitForState("c", "running", { starts: 1 });
    await run.stop();
    expect(calls).toEqual(["onStart", "onStop"]);
  });

  test.for([
    ["within the graceful timeout", 30_000],
    ["after it was abandoned", 0],
  ])(
    "whose onStart resolves during a stop, %s, gets its onStop",
    async ([, gracefulShutdownTimeoutMs], { scope }) => {
      await scope.configMaps.create("a");
      const calls = [];
      async function onStart({ stopping, signal }) {
        calls.push("onStart");
        await once(gracefulShutdownTimeoutMs ? stopping : signal, "abort");
        return "state";
      }
      const onStop = ({ state }) => calls.push(`onStop ${state}`);
      const run = await scope.run(define({ onStart, onStop, reconcile: noting(calls) }), {
        gracefulShutdownTimeoutMs,
      });
      await waitFor(() => calls.length > 0);
      await run.manager.remove("c");
      await eventually(() => expect(calls).toEqual(["onStart", "onStop state"]));
    },
  );

  test("that loses its CRD starts nothing new, and finishes with a working client and cache", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets");
    for (const name of ["a", "b"]) await scope.configMaps.create(name);
    const calls = [];
    async function reconcile(object, { stopping, signal, client, cache }) {
      await once(stopping, "abort");
      await client.patch("configmaps", object, { data: { reason: stopping.reason } });
      calls.push([object.metadata.name, signal.aborted, cache.list("configmaps").length]);
    }
    const run = await start(scope, { requiresCRD: widgets.name, reconcile });
    await widgets.uninstall();
    await run.waitForState("c", "waiting");
    expect(calls).toEqual([["a", false, 2]]);
    expect((await scope.configMaps.get("a")).data).toEqual({ reason: "CRDDeleted" });
    expect(run.ctx.signal.aborted).toBe(true);
    await expect(run.ctx.client.list("configmaps")).rejects.toThrow();
    expect(outcome(() => run.ctx.cache.list("configmaps"))).toBeInstanceOf(Error);
  });

  test("that outlasts the graceful timeout is abandoned: onStop is not awaited and it can write no more", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets");
    await scope.configMaps.create("a");
    const hung = gate();
    const calls = [];
    let starts = 0;
    const run = await scope.run(
      define({
        requiresCRD: widgets.name,
        onStart: () => ++starts,
        async reconcile(object, { state, client }) {
          calls.push(`reconcile ${state}`);
          if (state > 1) return;
          await hung.opened;
          await client
            .patch("configmaps", object, { data: { late: "yes" } })
            .catch(() => calls.push("refused"));
        },
        onStop: ({ state, signal }) =>
          calls.push(`onStop ${state} ${signal.aborted}`) && state === 1 && hung.opened,
      }),
      { gracefulShutdownTimeoutMs: 1000 },
    );
    await waitFor(() => calls.length > 0);
    await widgets.uninstall();
    await run.waitForState("c", "waiting");
    await widgets.install();
    await waitFor(() => calls.includes("reconcile 2"));
    hung.open();
    await eventually(() => expect(calls).toEqual(["reconcile 1", "onStop 1 true", "reconcile 2", "refused"]));
    expect((await scope.configMaps.get("a")).data).toBeUndefined();
    expect(run.complaints()).toHaveLength(1);
    await run.manager.remove("c");
  });
});

test("an update with a cached object of metadata alone is refused under its plain name too", async ({
  scope,
}) => {
  await scope.configMaps.create("a", { data: { kept: "yes" } });
  const { ctx } = await start(scope, { for: resource("configmaps", { metadataOnly: true }) });
  const partial = ctx.cache.get("configmaps", scope.key("a"));
  await expect(ctx.client.update("configmaps", partial)).rejects.toThrow("would erase the rest");
  await ctx.client.update("configmaps", await ctx.client.get("configmaps", partial));
  expect((await scope.configMaps.get("a")).data).toEqual({ kept: "yes" });
});

test("an Event whose first answer was lost goes on being counted", async ({ scope }) => {
  const object = await scope.configMaps.create("a");
  const proxy = await scope.proxy();
  const { ctx } = await start(scope, {}, { kubeconfig: proxy.kubeconfig });
  proxy.inject("/events", faults.cut(), { times: 1 });
  for (const _ of [1, 2]) await ctx.event(object, { reason: "Seen", message: "it" });
  expect((await scope.events.list()).map(({ count }) => count)).toEqual([2]);
});

describe.concurrent("a controller reads its own writes", () => {
  const WRITES = {
    patch: (client, name, object) => client.patch(name, object, { spec: { written: true } }),
    update: (client, name, object) => client.update(name, { ...object, spec: { written: true } }),
    apply: (client, name, { metadata }) =>
      client.apply(name, {
        metadata: { name: metadata.name, namespace: metadata.namespace },
        spec: { written: true },
      }),
    patchStatus: (client, name, object) => client.patchStatus(name, object, { written: true }),
    applyStatus: (client, name, object) => client.applyStatus(name, object, { written: true }),
    delete: (client, name, object) => client.delete(name, object),
  };

  test("whichever call made them, although the watch is late and the filter drops them", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets");
    const names = Object.keys(WRITES);
    for (const call of names) await widgets.create(call.toLowerCase(), { spec: { call } });
    await widgets.create("z-clock");
    const proxy = await scope.proxy();
    const late = proxy.inject(isWatchOf("widgets"), faults.holdResponse());
    const [stale, fresh] = [[], []];
    let ticks = 0;
    async function reconcile(widget, { client }) {
      if (widget.spec?.written || widget.status?.written) return void fresh.push(widget.metadata.name);
      if (!widget.spec) return ++ticks < 5 ? { requeueAfterMs: 5 } : undefined;
      stale.push(widget.spec.call);
      await WRITES[widget.spec.call](client, widgets.name, widget);
      return { requeueAfterMs: 0 };
    }
    await start(
      scope,
      { for: widgets.name, filter: () => false, reconcile },
      { kubeconfig: proxy.kubeconfig },
    );
    await waitFor(() => ticks === 5);
    expect([stale.toSorted(), fresh]).toEqual([names.toSorted(), []]);

    late.remove();
    await eventually(() =>
      expect(fresh.sort()).toEqual(["apply", "applystatus", "patch", "patchstatus", "update"]),
    );
    expect(stale).toHaveLength(names.length);
  });

  test("and a retry that has to wait for one still counts towards maxRetries", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    for (const name of ["a", "clock"]) await widgets.create(name);
    const proxy = await scope.proxy();
    const late = proxy.inject(isWatchOf("widgets"), faults.holdResponse());
    let [calls, ticks] = [0, 0];
    async function reconcile(widget, { client }) {
      if (widget.metadata.name === "clock") return ++ticks < 5 ? { requeueAfterMs: 5 } : undefined;
      await client.patchStatus(widgets.name, widget, { calls: ++calls });
      throw new Error(`call ${calls}`);
    }
    const definition = { for: widgets.name, filter: generationChanged, reconcile };
    const run = await start(scope, definition, { kubeconfig: proxy.kubeconfig, maxRetries: 1 });
    await waitFor(() => ticks === 5);
    late.remove();

    const last = await waitFor(() => run.logs.find(({ message }) => message.includes("will not be retried")));
    expect(last.error).toBe("call 2");
  });

  test("across a restart on a shared informer, and its neighbour is not held back", async ({ scope }) => {
    const { configMaps } = scope;
    for (const name of ["a", "marker"]) await configMaps.create(name);
    const proxy = await scope.proxy();
    const late = proxy.inject(isWatchOf("configmaps"), faults.holdResponse());
    const [calls, neighbour] = [[], []];
    async function reconcile(object, { client }) {
      const { name } = object.metadata;
      if (name === "a") await client.patch("configmaps", object, { data: { state: "written" } });
      calls.push(`${name} ${object.data?.state ?? "new"}`);
    }
    const { manager } = await start(scope, { reconcile }, { kubeconfig: proxy.kubeconfig });
    await waitFor(() => calls.length === 2);
    manager.add(define({ name: "neighbour", reconcile: noting(neighbour) }));
    await waitFor(() => neighbour.includes("a"));
    await manager.restart("c");
    await waitFor(() => count(calls, "marker new") === 2);
    late.remove();
    await eventually(() => expect(calls).toEqual(["a new", "marker new", "marker new", "a written"]));
  });
});

test("a write to one kind of anyOf holds back no namesake of the next", async ({ scope }) => {
  const [preferred, fallback] = [scope.kind("widgets"), await scope.installed("gadgets")];
  await fallback.create("x");
  const proxy = await scope.proxy();
  proxy.inject(isWatchOf("gadgets"), faults.holdResponse());
  const draining = gate();
  const calls = [];
  async function reconcile(object, { client, resource }) {
    calls.push(resource.kind);
    if (resource.name === preferred.name) return;
    await draining.opened;
    await client.patchStatus(resource, object, { written: true });
  }
  const requiresCRD = { anyOf: [preferred.name, fallback.name] };
  const run = await start(
    scope,
    { for: undefined, requiresCRD, reconcile },
    { kubeconfig: proxy.kubeconfig },
  );
  await waitFor(() => calls.length > 0);
  await preferred.install();
  await run.waitForState("c", "stopping");
  await preferred.create("x");
  draining.open();
  await eventually(() => expect(calls).toEqual(["Gadget", "Widget"]));
  // It was not held back and then asked after.
  expect(proxy.matching("metadata.name%3Dx")).toEqual([]);
});
