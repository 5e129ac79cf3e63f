import { defineController, defineGroup, resource } from "oncrd";
import { waitFor } from "oncrd/testing";
import { BehaviorSubject, combineLatest, map, NEVER } from "rxjs";
import { describe, expect } from "vitest";
import { faults, isListOf } from "../support/proxy.js";
import { count, eventually, gate, noting, outcome, startSuite } from "./support.js";

const { test } = await startSuite();

/** A controller that notes its starts and stops. */
const noteRuns = (calls, definition) =>
  defineController({
    name: "c",
    onStart: ({ resource }) => calls.push(`start ${resource.kind}`),
    reconcile() {},
    onStop: ({ resource, stopping }) => calls.push(`stop ${resource.kind} ${stopping.reason}`),
    ...definition,
  });

describe.concurrent("an array", () => {
  test("needs all of its kinds, reconciles the first and caches no other", async ({ scope }) => {
    const [widgets, gadgets] = [await scope.installed("widgets"), scope.kind("gadgets")];
    await widgets.create("a");
    const [calls, seen] = [[], []];
    const run = await scope.run(
      noteRuns(calls, {
        requiresCRD: [widgets.name, gadgets.name],
        reconcile: ({ kind }, { has, cache }) =>
          void seen.push([kind, has(gadgets.name), outcome(() => cache.list(gadgets.name)).message]),
      }),
    );
    const { message } = await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
    expect(message).toContain(`${gadgets.name} is not installed`);
    expect(run.cached()).toEqual([]);

    await gadgets.install();
    await eventually(() =>
      expect(seen).toEqual([["Widget", true, expect.stringContaining('Add it to "watches"')]]),
    );
    expect(run.cached()).toEqual([widgets.name]);

    await gadgets.uninstall();
    await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
    expect(calls).toEqual(["start Widget", "stop Widget CRDDeleted"]);
  });

  test("can gate a controller for a built-in kind", async ({ scope }) => {
    const widgets = scope.kind("widgets");
    await scope.configMaps.create("a");
    const seen = [];
    const run = await scope.run(
      defineController({
        name: "c",
        requiresCRD: [widgets.name],
        for: "configmaps",
        reconcile: noting(seen),
      }),
    );
    await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
    expect(seen).toEqual([]);
    await widgets.install();
    await eventually(() => expect(seen).toEqual(["a"]));
  });
});

describe.concurrent("anyOf", () => {
  test("runs on the first kind that is served, and switches as they come and go", async ({ scope }) => {
    const [widgets, gadgets] = [scope.kind("widgets"), scope.kind("gadgets")];
    const [calls, seen] = [[], []];
    const requiresCRD = { anyOf: [widgets.name, gadgets.name] };
    const run = await scope.run(noteRuns(calls, { requiresCRD, reconcile: noting(seen) }));
    const { message } = await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
    for (const { name } of [widgets, gadgets]) expect(message).toContain(name);

    await gadgets.install();
    await gadgets.create("gadget");
    await waitFor(() => seen.includes("gadget"));
    await widgets.install();
    await widgets.create("widget");
    await waitFor(() => seen.includes("widget"));
    expect(run.cached()).toEqual([widgets.name]);
    await widgets.uninstall();
    await waitFor(() => count(seen, "gadget") === 2);
    expect(calls).toEqual([
      "start Gadget",
      "stop Gadget CRDChanged",
      "start Widget",
      "stop Widget CRDDeleted",
      "start Gadget",
    ]);
  });

  test("restarts nothing when a later choice comes or goes, and `has` tells which are there", async ({
    scope,
  }) => {
    const [widgets, gadgets] = [await scope.installed("widgets"), scope.kind("gadgets")];
    const started = gate();
    const run = await scope.run(
      defineController({
        name: "c",
        for: "configmaps",
        requiresCRD: [{ anyOf: [widgets.name, gadgets.name] }],
        onStart: started.open,
        reconcile() {},
      }),
    );
    await run.waitForState("c", "running");
    const ctx = await started.opened;
    expect([ctx.has(widgets.name), ctx.has(gadgets.name)]).toEqual([true, false]);
    await gadgets.install();
    await waitFor(() => ctx.has(gadgets.name));
    await gadgets.uninstall();
    await waitFor(() => !ctx.has(gadgets.name));
    expect(run.row("c")).toMatchObject({ state: "running", starts: 1 });
  });
});

describe.concurrent("each", () => {
  const instancesOf = (run) =>
    run
      .rows("c")
      .map(({ instance, state }) => `${instance} ${state}`)
      .sort();

  test("by group has an instance for every CRD, and one waiting row with none", async ({ scope }) => {
    const [widgets, gadgets] = [scope.kind("widgets"), scope.kind("gadgets", { scope: "Cluster" })];
    await scope.installed(`others.below.${scope.group}`);
    const [calls, seen] = [[], []];
    const run = await scope.run(
      noteRuns(calls, {
        requiresCRD: { each: { group: scope.group } },
        reconcile: ({ metadata }, { resource }) =>
          void seen.push([metadata.name, resource.name, resource.namespaced]),
      }),
    );
    await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
    expect(instancesOf(run)).toEqual(["undefined waiting"]);

    await Promise.all([widgets.install(), gadgets.install()]);
    await Promise.all([widgets.create("w"), gadgets.create("g")]);
    await eventually(() =>
      expect(seen.sort()).toEqual([
        ["g", gadgets.name, false],
        ["w", widgets.name, true],
      ]),
    );
    expect(instancesOf(run)).toEqual([`${gadgets.name} running`, `${widgets.name} running`]);

    await widgets.uninstall();
    await eventually(() => expect(instancesOf(run)).toEqual([`${gadgets.name} running`]));
    expect(run.cached()).toEqual([gadgets.name]);
    await gadgets.uninstall();
    await eventually(() => expect(instancesOf(run)).toEqual(["undefined waiting"]));
    expect(calls.slice(2)).toEqual(["stop Widget CRDDeleted", "stop Gadget CRDDeleted"]);
  });

  test("by wildcard matches groups at any depth, but not the bare domain or a look-alike", async ({
    scope,
  }) => {
    const groups = [scope.group, `not${scope.group}`, `a.${scope.group}`, `b.a.${scope.group}`];
    await Promise.all(groups.map((group) => scope.installed(`widgets.${group}`)));
    const run = await scope.run(noteRuns([], { requiresCRD: { each: { group: `*.${scope.group}` } } }));
    await eventually(() =>
      expect(instancesOf(run)).toEqual(groups.slice(2).map((group) => `widgets.${group} running`)),
    );
  });

  test("by label follows the labels of CRDs", async ({ scope }) => {
    const labels = { owner: scope.namespace };
    const [widgets, gadgets] = await Promise.all([
      scope.installed("widgets", { labels }),
      scope.installed("gadgets"),
    ]);
    const calls = [];
    const run = await scope.run(noteRuns(calls, { requiresCRD: { each: { labels } } }));
    await eventually(() => expect(instancesOf(run)).toEqual([`${widgets.name} running`]));
    await gadgets.install({ labels });
    await run.waitForState("c", "running", { instance: gadgets.name });
    await widgets.install({ labels: {} });
    await eventually(() => expect(instancesOf(run)).toEqual([`${gadgets.name} running`]));
    await gadgets.uninstall();
    await eventually(() => expect(instancesOf(run)).toEqual(["undefined waiting"]));
    expect(calls).toEqual([
      "start Widget",
      "start Gadget",
      "stop Widget CRDChanged",
      "stop Gadget CRDDeleted",
    ]);
  });

  test("gives its resource options to every instance", async ({ scope }) => {
    const [widgets, gadgets] = await Promise.all([
      scope.installed("widgets"),
      scope.installed("gadgets", { versions: ["v2"] }),
    ]);
    await widgets.create("a-unselected");
    await widgets.create("b", { metadata: { labels: { on: "yes" } }, spec: {} });
    const each = { group: scope.group, versions: ["v1"], labelSelector: "on", metadataOnly: true };
    const seen = [];
    const run = await scope.run(
      noteRuns([], { requiresCRD: { each }, reconcile: (object) => void seen.push(object) }),
    );
    await run.waitForState("c", "waiting", { instance: gadgets.name, reason: "VersionNotServed" });
    await waitFor(() => seen.length > 0);
    expect(seen).toEqual([
      { apiVersion: `${scope.group}/v1`, kind: "Widget", metadata: expect.objectContaining({ name: "b" }) },
    ]);
  });

  test("gives each instance its own workers and state", async ({ scope }) => {
    const [widgets, gadgets] = await Promise.all([scope.installed("widgets"), scope.installed("gadgets")]);
    const hung = gate();
    const seen = [];
    await scope.run(
      defineController({
        name: "c",
        requiresCRD: { each: { group: scope.group } },
        onStart: ({ resource }) => resource.kind,
        async reconcile({ kind }, { state }) {
          seen.push(`${kind} ${state}`);
          if (kind === "Widget") await hung.opened;
        },
      }),
    );
    await widgets.create("a");
    await waitFor(() => seen.length > 0);
    await gadgets.create("a");
    await eventually(() => expect(seen).toEqual(["Widget Widget", "Gadget Gadget"]));
    hung.open();
  });
});

describe.concurrent("when", () => {
  test("follows an observed object, and caches only that one", async ({ scope }) => {
    await scope.configMaps.create("unrelated", { data: { on: "yes" } });
    const calls = [];
    const when = ({ observe }) =>
      observe("configmaps", scope.key("flags")).pipe(map((flags) => flags?.data?.on === "yes"));
    const run = await scope.run(noteRuns(calls, { for: "secrets", when }));
    await run.waitForState("c", "waiting", { reason: "ConditionFalse" });
    await scope.configMaps.create("flags", { data: { on: "yes" } });
    await run.waitForState("c", "running");
    expect(run.manager.status().informers).toContainEqual(
      expect.objectContaining({ resource: "configmaps", objects: 1 }),
    );

    await scope.configMaps.patch("flags", { data: { other: "change" } });
    await scope.configMaps.patch("flags", { data: { on: "no" } });
    await run.waitForState("c", "waiting", { reason: "ConditionFalse", starts: 1 });
    await scope.configMaps.patch("flags", { data: { on: "yes" } });
    await run.waitForState("c", "running", { starts: 2 });
    await scope.configMaps.delete("flags");
    await run.waitForState("c", "waiting", { reason: "ConditionFalse", starts: 2 });
    expect(count(calls, "stop Secret ConditionFalse")).toBe(2);

    await run.manager.remove("c");
    expect(run.cached()).toEqual([]);
  });

  test("observes an object of a kind that comes and goes", async ({ scope }) => {
    const features = scope.kind("features", { scope: "Cluster" });
    const when = ({ observe }) => observe(features.name, { name: "beta" }).pipe(map(Boolean));
    const run = await scope.run(noteRuns([], { for: "secrets", when }));
    await eventually(() => expect(run.row("c").message).toBe("its condition is false"));
    await features.install();
    await features.create("beta");
    await run.waitForState("c", "running");
    await features.uninstall();
    await run.waitForState("c", "waiting", { reason: "ConditionFalse" });
    await eventually(() => expect(run.cached()).toEqual([]));
  });

  test("shows that one observed object cannot be read, although another can", async ({ scope }) => {
    const proxy = await scope.proxy();
    const refused = proxy.inject(isListOf("secrets"), faults.status(403));
    const late = proxy.inject(isListOf("configmaps"), faults.hold());
    const when = ({ observe }) =>
      combineLatest([observe("secrets", scope.key("a")), observe("configmaps", scope.key("a"))]).pipe(
        map(() => true),
      );
    await scope.configMaps.create("a");
    const run = await scope.run(noteRuns([], { for: "services", when }), { kubeconfig: proxy.kubeconfig });
    await run.waitForState("c", "waiting", { reason: "Forbidden" });
    const lines = run.logs.length;
    late.remove();
    await waitFor(() => run.manager.status().informers.some(({ objects }) => objects > 0));
    expect(run.logs.slice(lines)).toEqual([]);
    expect(run.row("c")).toMatchObject({ state: "waiting", reason: "Forbidden" });
    refused.remove();
    await run.waitForState("c", "running");
  });

  test("takes a promise, an array or an async generator, and counts silence as false", async ({ scope }) => {
    const conditions = {
      promise: async () => true,
      array: () => [true],
      generator: async function* () {
        yield false;
        yield true;
      },
      silent: () => NEVER,
    };
    const run = await scope.run(
      Object.entries(conditions).map(([name, when]) => noteRuns([], { name, for: "secrets", when })),
    );
    await run.waitForState("silent", "waiting", { reason: "ConditionFalse" });
    for (const name of ["promise", "array", "generator"])
      await run.waitForState(name, "running", { starts: 1 });
  });

  test("that throws fails its controller, and is tried again", async ({ scope }) => {
    let broken = true;
    const when = () => {
      if (broken) throw new Error("no licence server");
      return [true];
    };
    const run = await scope.run(noteRuns([], { for: "secrets", when }));
    const { message } = await run.waitForState("c", "failed", { reason: "StartFailed" });
    expect(message).toContain("no licence server");
    broken = false;
    await run.waitForState("c", "running");
  });
});

describe.concurrent("a group", () => {
  test("runs its controllers only while all of them can", async ({ scope }) => {
    const widgets = scope.kind("widgets");
    const calls = [];
    const controllers = [
      noteRuns(calls, { name: "a", for: "secrets" }),
      noteRuns(calls, { name: "b", requiresCRD: widgets.name }),
    ];
    const run = await scope.run(defineGroup({ name: "both", controllers }));
    await run.waitForState("b", "waiting", { reason: "CRDNotFound" });
    const { message } = await run.waitForState("a", "waiting", { reason: "GroupNotReady" });
    expect(message).toContain(widgets.name);

    await widgets.install();
    for (const name of ["a", "b"]) await run.waitForState(name, "running");
    await widgets.uninstall();
    for (const name of ["a", "b"]) await run.waitForState(name, "waiting", { starts: 1 });
    expect(calls.slice(2).sort()).toEqual(["stop Secret GroupNotReady", "stop Widget CRDDeleted"]);
    expect(run.cached()).toEqual([]);
  });

  test("has requirements and a condition of its own", async ({ scope }) => {
    const widgets = scope.kind("widgets");
    const on$ = new BehaviorSubject(true);
    const calls = [];
    const controllers = [noteRuns(calls, { for: "secrets" })];
    const run = await scope.run(
      defineGroup({ name: "g", requiresCRD: widgets.name, when: () => on$, controllers }),
    );
    await run.waitForState("c", "waiting", { reason: "GroupNotReady" });
    await widgets.install();
    await run.waitForState("c", "running");
    on$.next(false);
    await run.waitForState("c", "waiting", { reason: "GroupNotReady" });
    expect(calls).toEqual(["start Secret", "stop Secret GroupNotReady"]);
    on$.next(true);
    await run.waitForState("c", "running", { starts: 2 });
  });

  test("starts none of its controllers while one cannot list", async ({ scope }) => {
    const proxy = await scope.proxy();
    const refused = proxy.inject(isListOf("configmaps"), faults.status(403));
    const calls = [];
    const controllers = [
      noteRuns(calls, { name: "a", for: "secrets" }),
      noteRuns(calls, { name: "b", for: "configmaps" }),
      noteRuns(calls, { name: "c", requiresCRD: { each: { group: scope.group } } }),
    ];
    await scope.installed("widgets");
    const run = await scope.run(defineGroup({ name: "g", controllers }), { kubeconfig: proxy.kubeconfig });
    await run.waitForState("b", "starting", { reason: "Forbidden" });
    for (const name of ["a", "c"]) await run.waitForState(name, "waiting", { reason: "GroupNotReady" });
    expect(calls).toEqual([]);
    refused.remove();
    for (const name of ["a", "b", "c"]) await run.waitForState(name, "running");
  });

  test("is not stopped by one controller's failing onStart", async ({ scope }) => {
    const seen = [];
    const controllers = [
      defineController({ name: "a", for: "configmaps", reconcile: noting(seen) }),
      noteRuns([], { name: "b", for: "secrets", onStart: () => Promise.reject(new Error("no")) }),
    ];
    const run = await scope.run(defineGroup({ name: "g", controllers }));
    await run.waitForState("b", "failed", { reason: "StartFailed" });
    await scope.configMaps.create("x");
    await waitFor(() => seen.includes("x"));
    expect(run.row("a")).toMatchObject({ state: "running", starts: 1 });
  });

  test("is followed by an `each` controller, which does not hold it back", async ({ scope }) => {
    const on$ = new BehaviorSubject(true);
    const controllers = [
      noteRuns([], { name: "a", for: "secrets", when: () => on$ }),
      noteRuns([], { name: "b", requiresCRD: { each: { group: scope.group } } }),
    ];
    const run = await scope.run(defineGroup({ name: "g", controllers }));
    await run.waitForState("a", "running");
    const widgets = await scope.installed("widgets");
    await run.waitForState("b", "running", { instance: widgets.name });
    on$.next(false);
    await run.waitForState("b", "waiting", { instance: widgets.name, reason: "GroupNotReady" });
  });
});

describe.concurrent("disable", () => {
  test("turns off a controller, or a whole group, and caches nothing for them", async ({ scope }) => {
    const calls = [];
    const on = (name, definition) => noteRuns(calls, { name, for: "secrets", ...definition });
    const run = await scope.run(
      [
        on("off", { finalizer: "example.com/off", finalize() {} }),
        defineGroup({ name: "group", controllers: [on("a"), on("b")] }),
        on("kept", { for: "configmaps" }),
      ],
      { disable: ["off", "group"] },
    );
    await run.waitForState("kept", "running");
    expect(["off", "a", "b"].map((name) => run.row(name).state)).toEqual([
      "disabled",
      "disabled",
      "disabled",
    ]);
    expect(calls).toEqual(["start ConfigMap"]);
    expect(run.cached()).toEqual(["configmaps"]);
  });

  test("of one controller in a group holds back the others", async ({ scope }) => {
    const controllers = ["a", "b"].map((name) => noteRuns([], { name, for: resource("secrets") }));
    const run = await scope.run(defineGroup({ name: "g", controllers }), { disable: "a" });
    const { message } = await run.waitForState("b", "waiting", { reason: "GroupNotReady" });
    expect(message).toBe("a is disabled");
  });
});
