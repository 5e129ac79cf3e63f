import { defineController, defineGroup, generationChanged, resource, TerminalError } from "oncrd";
import { waitFor } from "oncrd/testing";
import { BehaviorSubject } from "rxjs";
import { describe, expect } from "vitest";
import { standInCRD } from "../support/crds.js";
import { faults, isListOf, isWatchOf } from "../support/proxy.js";
import { count, eventually, gate, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

const OURS = "example.com/ours";
const THEIRS = "example.com/theirs";
const holding = (...finalizers) => ({ metadata: { finalizers } });
const finalizersOf = async (kind, name) => (await kind.get(name)).metadata.finalizers ?? [];
const untilGone = (kind, name) => waitFor(async () => !(await kind.get(name)));

/** A controller with a finalizer, which notes its calls. */
const finalizing = (calls, definition) =>
  defineController({
    name: "c",
    finalizer: OURS,
    reconcile: ({ metadata }) => void calls.push(`reconcile ${metadata.name}`),
    finalize: ({ metadata }) => void calls.push(`finalize ${metadata.name}`),
    ...definition,
  });

// These come first, as they wait longest: the server looks at a Terminating CRD's objects every 5 s.
describe.concurrent("while its CRD is Terminating", () => {
  test("a controller keeps running, so that kubectl delete crd ends", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a");
    const calls = [];
    const run = await scope.run(
      finalizing(calls, {
        requiresCRD: widgets.name,
        // The object's event and the CRD's come on separate streams.
        finalize: (_, { resource }) => (resource.terminating ? undefined : { requeueAfterMs: 10 }),
        deleted: ({ name }) => calls.push(`deleted ${name}`),
      }),
    );
    await waitFor(() => calls.length > 0);
    await cluster.kubectl("delete", "crd", widgets.name);
    await run.waitForState("c", "waiting", { reason: "CRDNotFound", starts: 1 });
    expect(calls).toEqual(["reconcile a", "deleted a"]);
  });

  test("a controller starts, and clears what an earlier process left", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a", holding(OURS));
    await cluster.delete(widgets.crd);
    await waitFor(async () => (await widgets.get("a")).metadata.deletionTimestamp);
    const calls = [];
    const run = await scope.run(finalizing(calls, { requiresCRD: widgets.name }));
    await run.waitForState("c", "waiting", { reason: "CRDNotFound", starts: 1 });
    expect(calls).toEqual(["finalize a"]);
  });

  test("a controller finalizes although its other CRD was deleted first", async ({ scope }) => {
    const [widgets, gadgets] = await Promise.all([scope.installed("widgets"), scope.installed("gadgets")]);
    await widgets.create("a");
    const calls = [];
    const run = await scope.run(
      finalizing(calls, { requiresCRD: [widgets.name, gadgets.name], owns: [gadgets.name] }),
    );
    await waitFor(() => calls.length > 0);
    await gadgets.uninstall();
    await run.waitForState("c", "finalizing");
    // If it saw the gadgets terminating, it has reconciled once more.
    expect(new Set(calls.splice(0))).toEqual(new Set(["reconcile a"]));
    await widgets.uninstall();
    await run.waitForState("c", "waiting", { reason: "CRDNotFound", starts: 1 });
    expect(calls).toEqual(["finalize a"]);
    expect(run.cached()).toEqual([]);
  });

  test.for([
    ["another version", ["v1", { name: "v1beta2", served: false }], "2 objects wait"],
    ["no version", ["v1", "v1beta2"].map((name) => ({ name, served: false })), "Objects may wait"],
  ])(
    "and serves %s, the row says what waits and how to release it",
    async ([, versions, count], { scope }) => {
      const widgets = await scope.installed("widgets", { versions: ["v1", "v1beta2"] });
      for (const name of ["a", "b"]) await widgets.create(name);
      const calls = [];
      const run = await scope.run(
        finalizing(calls, { requiresCRD: resource(widgets.name, { versions: ["v1beta2"] }) }),
      );
      await waitFor(() => calls.length === 2);
      const serve = (all) => cluster.apply(standInCRD(widgets.name, { versions: all }));
      await serve(versions);
      const { message } = await run.waitForState("c", "waiting", { reason: "VersionNotServed" });
      expect(message).not.toContain("finalizer");

      await cluster.delete(widgets.crd);
      const advice = `${count} for its finalizer "${OURS}". To release them, have the CRD serve v1beta2 again`;
      await eventually(() => expect(run.row("c").message).toContain(advice));
      expect(run.complaints()).toMatchObject([{ level: "warn", message: expect.stringContaining(OURS) }]);

      await serve(["v1", "v1beta2"]);
      await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
      // With no version served, the server may mark the objects only after the controller has seen them again.
      const finalized = calls.filter((call) => call.startsWith("finalize"));
      expect([finalized.sort(), run.cached()]).toEqual([["finalize a", "finalize b"], []]);
    },
  );
});

describe.concurrent("a finalizer", () => {
  test("is on before the first reconcile, comes off after finalize, and touches nothing else", async ({
    scope,
  }) => {
    const { configMaps } = scope;
    const fields = { metadata: { finalizers: [THEIRS], labels: { a: "b" } }, data: { key: "value" } };
    await configMaps.create("a", fields);
    const calls = [];
    const note = (hook) => (object) => {
      calls.push([hook, object.metadata.name, object.metadata.finalizers]);
      // Its own copy, so none of this may reach the server.
      object.metadata.finalizers = [];
      object.data = {};
    };
    await scope.run(
      finalizing([], {
        for: "configmaps",
        filter: () => false,
        reconcile: note("reconcile"),
        finalize: note("finalize"),
      }),
    );
    await waitFor(() => calls.length > 0);
    await configMaps.delete("a");
    await eventually(async () => expect(await configMaps.get("a")).toMatchObject(fields));

    await configMaps.create("marker");
    await eventually(() =>
      expect(calls).toEqual([
        ["reconcile", "a", [THEIRS, OURS]],
        ["finalize", "a", [THEIRS, OURS]],
        ["reconcile", "marker", [OURS]],
      ]),
    );
  });

  test("keeps another that was added while the cache was behind", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a");
    const proxy = await scope.proxy();
    const write = proxy.inject(({ method }) => method === "PATCH", faults.hold(), { times: 1 });
    const calls = [];
    const run = await scope.run(finalizing(calls, { for: "configmaps" }), { kubeconfig: proxy.kubeconfig });
    await waitFor(() => write.hits.length > 0);
    await configMaps.patch("a", holding(THEIRS));
    write.remove();
    await waitFor(() => calls.length > 0);
    expect(await finalizersOf(configMaps, "a")).toEqual([THEIRS, OURS]);
    expect(run.complaints()).toEqual([]);
  });

  test("does not bring back another that was removed during finalize", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a", holding(THEIRS, OURS, "example.com/third"));
    await configMaps.delete("a");
    let calls = 0;
    async function finalize() {
      calls++;
      await configMaps.patch("a", holding(THEIRS, OURS));
    }
    await scope.run(finalizing([], { for: "configmaps", finalize }));
    await eventually(async () => expect(await finalizersOf(configMaps, "a")).toEqual([THEIRS]));
    expect(calls).toBe(1);
  });

  test("is not taken from a namesake that appeared during finalize", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a", holding(OURS));
    await configMaps.delete("a");
    const calls = [];
    const replaced = gate();
    async function finalize() {
      await configMaps.patch("a", holding());
      replaced.open(await configMaps.create("a", holding(OURS)));
    }
    const run = await scope.run(finalizing(calls, { for: "configmaps", finalize }));
    await waitFor(() => calls.includes("reconcile a"));
    expect(await configMaps.get("a")).toEqual(await replaced.opened);
    expect(run.complaints()).toEqual([]);
  });

  test("is put back when someone removes it, whatever the filter says", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a");
    const calls = [];
    await scope.run(finalizing(calls, { requiresCRD: widgets.name, filter: generationChanged }));
    await waitFor(() => calls.length > 0);
    await widgets.patch("a", holding());
    await eventually(async () => expect(await finalizersOf(widgets, "a")).toEqual([OURS]));
  });

  test("stays through throws and requeues, whatever maxRetries says", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a", holding(OURS));
    await configMaps.delete("a");
    const attempts = [
      () => Promise.reject(new Error("busy")),
      () => Promise.reject(new TerminalError("never")),
      () => ({ requeueAfterMs: 1 }),
      () => Promise.reject(new Error("busy")),
      () => undefined,
    ];
    await scope.run(finalizing([], { for: "configmaps", finalize: () => attempts.shift()() }), {
      maxRetries: 0,
    });
    await untilGone(configMaps, "a");
    expect(attempts).toEqual([]);
  });

  test("stays when finalize outlasts timeoutMs, even if that call returns later", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a", holding(OURS));
    await configMaps.delete("a");
    const slow = gate();
    let calls = 0;
    const finalize = () => (++calls === 1 ? slow.opened : { requeueAfterMs: 5 });
    await scope.run(finalizing([], { for: "configmaps", timeoutMs: 50, finalize }));
    await waitFor(() => calls > 1);
    slow.open();
    const before = calls;
    await waitFor(() => calls > before + 10);
    expect(await finalizersOf(configMaps, "a")).toEqual([OURS]);
  });

  test("finalizes an object once, although the cache has yet to show that it went", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a", holding(OURS));
    await configMaps.delete("a");
    await configMaps.create("marker", holding(OURS));
    const proxy = await scope.proxy();
    const watch = proxy.inject(isWatchOf("configmaps"), faults.holdResponse());
    const calls = [];
    const started = gate();
    await scope.run(finalizing(calls, { for: "configmaps", onStart: started.open }), {
      kubeconfig: proxy.kubeconfig,
    });
    await waitFor(() => calls.includes("reconcile marker"));
    const ctx = await started.opened;
    for (const name of ["a", "marker"]) ctx.enqueue(scope.key(name));
    await waitFor(() => count(calls, "reconcile marker") === 2);
    expect(count(calls, "finalize a")).toBe(1);
    watch.remove();
  });

  test("works on metadata alone, and on a cluster-scoped kind", async ({ scope }) => {
    const widgets = await scope.installed("widgets", { scope: "Cluster" });
    await widgets.create("a", { spec: { size: 1 } });
    const calls = [];
    await scope.run(finalizing(calls, { requiresCRD: resource(widgets.name, { metadataOnly: true }) }));
    await waitFor(() => calls.length > 0);
    expect(await widgets.get("a")).toMatchObject({ ...holding(OURS), spec: { size: 1 } });
    await widgets.delete("a");
    await untilGone(widgets, "a");
    expect(calls).toEqual(["reconcile a", "finalize a"]);
  });
});

describe.concurrent("with finalizeOnLeave, an object that leaves the selector", () => {
  const Selected = resource("configmaps", { labelSelector: "on" });
  const following = { for: Selected, finalizeOnLeave: true };
  const select = (on) => ({ metadata: { labels: { on } } });

  test("is finalized and lives on, and is taken up again when it returns", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a", select("yes"));
    const calls = [];
    await scope.run(
      finalizing(calls, { ...following, deleted: ({ name }) => calls.push(`deleted ${name}`) }),
    );
    await waitFor(() => calls.length > 0);
    await configMaps.patch("a", select(null));
    await waitFor(() => calls.includes("deleted a"));
    expect(await finalizersOf(configMaps, "a")).toEqual([]);

    await configMaps.patch("a", select("yes"));
    await eventually(() => expect(calls).toEqual(["reconcile a", "finalize a", "deleted a", "reconcile a"]));
    expect(await finalizersOf(configMaps, "a")).toEqual([OURS]);
  });

  test("while no process ran is found at the next start, living or being deleted", async ({ scope }) => {
    const { configMaps } = scope;
    for (const name of ["living", "dying"]) await configMaps.create(name, holding(OURS));
    await configMaps.delete("dying");
    await configMaps.create("selected", { metadata: { finalizers: [OURS], labels: { on: "yes" } } });
    await configMaps.create("foreign", holding(THEIRS));
    const calls = [];
    await scope.run(finalizing(calls, following));
    await untilGone(configMaps, "dying");
    await eventually(async () => expect(await finalizersOf(configMaps, "living")).toEqual([]));
    expect(calls.sort()).toEqual(["finalize dying", "finalize living", "reconcile selected"]);
    expect(await finalizersOf(configMaps, "selected")).toEqual([OURS]);
  });

  test("keeps the finalizer until finalize succeeds", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a", holding(OURS));
    const attempts = [
      () => Promise.reject(new Error("busy")),
      () => ({ requeueAfterMs: 1 }),
      () => undefined,
    ];
    await scope.run(finalizing([], { ...following, finalize: () => attempts.shift()() }), { maxRetries: 0 });
    await eventually(async () => expect(await finalizersOf(configMaps, "a")).toEqual([]));
    expect(attempts).toEqual([]);
  });

  test("by the controller's own write is finalized too", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a", select("yes"));
    const calls = [];
    async function reconcile(object, { client }) {
      await client.patch(Selected, object, select(null));
    }
    await scope.run(finalizing(calls, { ...following, reconcile }));
    await waitFor(() => calls.includes("finalize a"));
    await eventually(async () => expect(await finalizersOf(configMaps, "a")).toEqual([]));
  });
});

describe.concurrent("operators that share a finalizer", () => {
  const inShard = (shard, ...finalizers) => ({ metadata: { labels: { shard }, finalizers } });
  const operator = (calls, shard, definition) =>
    finalizing(calls, {
      for: resource("configmaps", { labelSelector: `shard=${shard}` }),
      ...definition,
    });

  test("leave each other's objects alone, living or being deleted", async ({ scope }) => {
    const { configMaps } = scope;
    for (const name of ["living", "dying"]) await configMaps.create(name, inShard("a", OURS));
    await configMaps.delete("dying");
    await configMaps.create("moving", inShard("b"));
    const proxy = await scope.proxy();
    const calls = [];
    const deleted = ({ name }) => calls.push(`deleted ${name}`);
    const run = await scope.run(operator(calls, "b", { deleted }), { kubeconfig: proxy.kubeconfig });
    await waitFor(() => calls.includes("reconcile moving"));
    await configMaps.patch("moving", { metadata: { labels: { shard: "a" } } });
    await eventually(() => expect(calls).toEqual(["reconcile moving", "deleted moving"]));
    await run.stop();
    for (const name of ["living", "dying", "moving"])
      expect(await finalizersOf(configMaps, name)).toEqual([OURS]);
    for (const { url, headers } of proxy.matching(isListOf("configmaps")))
      expect(`${url} ${headers.accept}`).toMatch(/shard|PartialObjectMetadata/);
    expect(run.complaints()).toEqual([]);

    const theirs = [];
    await scope.run(operator(theirs, "a"));
    await untilGone(configMaps, "dying");
    await eventually(() =>
      expect(theirs.toSorted()).toEqual(["finalize dying", "reconcile living", "reconcile moving"]),
    );
  });

  test("leave the finalizer on an object that changes hands during finalize", async ({ scope }) => {
    const { configMaps } = scope;
    await configMaps.create("a", inShard("a", OURS));
    await configMaps.delete("a");
    const finalize = async () => void (await configMaps.patch("a", { metadata: { labels: { shard: "b" } } }));
    const left = gate();
    await scope.run(operator([], "a", { finalize, deleted: left.open }));
    await left.opened;
    expect(await finalizersOf(configMaps, "a")).toEqual([OURS]);
  });
});

describe.concurrent("the finalizing state", () => {
  /** Shows that a deleted object is finalized, and that a new one is left alone. */
  async function expectOnlyFinalizing(kind, calls) {
    calls.length = 0;
    await kind.create("fresh");
    await kind.create("old", holding(OURS));
    await kind.delete("old");
    await untilGone(kind, "old");
    expect(calls).toEqual(["finalize old"]);
    expect(await finalizersOf(kind, "fresh")).toEqual([]);
  }

  test("lasts while another CRD is missing, with onStart and onStop around it", async ({ scope }) => {
    const widgets = scope.kind("widgets");
    const [calls, runs] = [[], []];
    const run = await scope.run(
      finalizing(calls, {
        for: "configmaps",
        requiresCRD: widgets.name,
        onStart: ({ has }) => runs.push(`start ${has(widgets.name)}`),
        onStop: () => runs.push("stop"),
      }),
    );
    await run.waitForState("c", "finalizing", { reason: "CRDNotFound", starts: 0 });
    await expectOnlyFinalizing(scope.configMaps, calls);

    await widgets.install();
    await waitFor(() => calls.includes("reconcile fresh"));
    await widgets.uninstall();
    await run.waitForState("c", "finalizing", { starts: 1 });
    await run.manager.remove("c");
    expect(runs).toEqual(["start false", "stop", "start true", "stop", "start false", "stop"]);
  });

  test("lasts while the condition is false", async ({ scope }) => {
    const on$ = new BehaviorSubject(true);
    const calls = [];
    const run = await scope.run(finalizing(calls, { for: "configmaps", when: () => on$ }));
    await run.waitForState("c", "running");
    on$.next(false);
    await run.waitForState("c", "finalizing", { reason: "ConditionFalse" });
    await expectOnlyFinalizing(scope.configMaps, calls);
  });

  test("lasts while the condition throws", async ({ scope }) => {
    const calls = [];
    const run = await scope.run(
      finalizing(calls, { for: "configmaps", when: () => Promise.reject(new Error("no")) }),
    );
    await run.waitForState("c", "finalizing");
    await expectOnlyFinalizing(scope.configMaps, calls);
  });

  test("lasts while the group is not ready", async ({ scope }) => {
    const calls = [];
    const other = defineController({
      name: "other",
      requiresCRD: scope.kind("widgets").name,
      reconcile() {},
    });
    const run = await scope.run(
      defineGroup({ name: "g", controllers: [finalizing(calls, { for: "configmaps" }), other] }),
    );
    await run.waitForState("c", "finalizing", { reason: "GroupNotReady" });
    await expectOnlyFinalizing(scope.configMaps, calls);
  });

  test("lasts while an owned kind may not be listed, and ends once it may", async ({ scope }) => {
    const account = { name: scope.namespace, namespace: scope.namespace };
    const allow = (...resources) =>
      cluster.kubeconfigFor({
        ...account,
        rules: resources.map((each) => ({ apiGroups: [""], resources: [each], verbs: ["*"] })),
      });
    const calls = [];
    const run = await scope.run(finalizing(calls, { for: "configmaps", owns: ["secrets"] }), {
      kubeconfig: await allow("configmaps"),
    });
    const { message } = await run.waitForState("c", "finalizing", { reason: "Forbidden" });
    expect(message).toContain("cannot list secrets");
    await expectOnlyFinalizing(scope.configMaps, calls);
    await allow("configmaps", "secrets");
    await waitFor(() => calls.includes("reconcile fresh"));
  });

  test("lasts while an owned kind's list fails", async ({ scope }) => {
    const proxy = await scope.proxy();
    proxy.inject(isListOf("secrets"), faults.status(500));
    const calls = [];
    const run = await scope.run(finalizing(calls, { for: "configmaps", owns: ["secrets"] }), {
      kubeconfig: proxy.kubeconfig,
    });
    await run.waitForState("c", "finalizing", { reason: "ListFailed" });
    await expectOnlyFinalizing(scope.configMaps, calls);
  });

  test("lasts while the server cannot say whether another CRD exists", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    const proxy = await scope.proxy();
    const failing = proxy.inject(`/customresourcedefinitions/${widgets.name}`, faults.status(500));
    const calls = [];
    const run = await scope.run(finalizing(calls, { for: "configmaps", requiresCRD: widgets.name }), {
      kubeconfig: proxy.kubeconfig,
    });
    await run.waitForState("c", "finalizing", { reason: "ClusterUnknown" });
    await expectOnlyFinalizing(scope.configMaps, calls);
    failing.remove();
    await run.waitForState("c", "running");
  });

  test("lasts for an instance whose CRD has lost its label, until it is labelled again", async ({
    scope,
  }) => {
    const labels = { owner: scope.namespace };
    const widgets = await scope.installed("widgets", { labels });
    const calls = [];
    const run = await scope.run(finalizing(calls, { requiresCRD: { each: { labels } } }));
    await run.waitForState("c", "running", { instance: widgets.name });
    await widgets.install({ labels: {} });
    await run.waitForState("c", "finalizing", { instance: widgets.name });
    await expectOnlyFinalizing(widgets, calls);

    await widgets.install();
    await waitFor(() => calls.includes("reconcile fresh"));
    await widgets.install({ labels: {} });
    await run.waitForState("c", "finalizing", { instance: widgets.name });
    await widgets.uninstall();
    await eventually(() => expect(run.rows("c").map(({ instance }) => instance)).toEqual([undefined]));
    expect(calls).toContain("finalize fresh");
  });
});

test("a `deleted` that keeps throwing does not strand a namesake's finalizer", async ({ scope }) => {
  const { configMaps } = scope;
  await configMaps.create("a");
  const calls = [];
  const deleted = () => Promise.reject(new Error("no"));
  const run = await scope.run(finalizing(calls, { for: "configmaps", deleted }));
  await waitFor(() => calls.includes("reconcile a"));
  await configMaps.delete("a");
  await waitFor(() => run.logs.some(({ message }) => message === "deleted failed"));

  await configMaps.create("a", holding(OURS));
  await configMaps.delete("a");
  await untilGone(configMaps, "a");
  expect(count(calls, "finalize a")).toBe(2);
});
