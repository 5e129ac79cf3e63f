import { defineController, ResourceUnavailableError, resource } from "oncrd";
import { waitFor } from "oncrd/testing";
import { map } from "rxjs";
import { describe, expect } from "vitest";
import { faults, isListOf, isWatchOf } from "../support/proxy.js";
import { serveAggregatedApi } from "./aggregated-api.js";
import { eventually, noting, outcome, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

const READ = ["get", "list", "watch"];
const rule = (group, plural, verbs = READ) => ({ apiGroups: [group], resources: [plural], verbs });
const CRDS = rule("apiextensions.k8s.io", "customresourcedefinitions");
/** Gives the scope's account these rules in place of its earlier ones, and returns its kubeconfig. */
const allow = (scope, ...rules) => cluster.kubeconfigFor({ name: scope.namespace, rules });
const idle = (name, definition) => defineController({ name, reconcile() {}, ...definition });

describe.concurrent("a missing right", () => {
  test("to list shows on that controller alone, with verb and resource, and heals", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("w");
    const seen = [];
    const run = await scope.run(
      defineController({ name: "healthy", for: "configmaps", reconcile: noting(seen) }),
      {
        kubeconfig: await allow(scope, CRDS, rule("", "configmaps")),
      },
    );
    await run.waitForState("healthy", "running");
    run.manager.add(defineController({ name: "denied", requiresCRD: widgets.name, reconcile: noting(seen) }));
    const { message } = await run.waitForState("denied", "starting", { reason: "Forbidden" });
    expect(message).toContain(`cannot list ${widgets.name} in "${scope.namespace}" (403)`);
    await scope.configMaps.create("a");
    await waitFor(() => seen.includes("a"));

    await allow(scope, CRDS, rule("", "configmaps"), rule(scope.group, "widgets"));
    await waitFor(() => seen.includes("w"));
    expect(run.row("healthy")).toMatchObject({ state: "running", starts: 1 });
    expect(
      run.logs.filter(({ reason }) => reason === "Forbidden").map(({ controller }) => controller),
    ).toEqual(["denied"]);
  });

  test("to watch is shown, and changes are followed once it is granted", async ({ scope }) => {
    const seen = [];
    const run = await scope.run(defineController({ name: "c", for: "configmaps", reconcile: noting(seen) }), {
      kubeconfig: await allow(scope, CRDS, rule("", "configmaps", ["list"])),
    });
    await eventually(() =>
      expect(run.row("c")).toMatchObject({
        reason: "Forbidden",
        message: expect.stringContaining("cannot watch configmaps"),
      }),
    );
    await allow(scope, CRDS, rule("", "configmaps", ["watch", "list"]));
    await waitFor(() => run.row("c").state === "running" && !run.row("c").reason);
    await scope.configMaps.create("a");
    await waitFor(() => seen.includes("a"));
  });

  test("that was revoked stops nothing and empties no cache", async ({ scope }) => {
    await scope.configMaps.create("a");
    const proxy = await scope.proxy();
    const [seen, gone] = [[], []];
    const run = await scope.run(
      defineController({ name: "c", for: "configmaps", reconcile: noting(seen), deleted: noting(gone) }),
      { kubeconfig: proxy.reroute(await allow(scope, CRDS, rule("", "configmaps"))) },
    );
    await waitFor(() => seen.includes("a"));
    // Once the new rule is in force, the old one is not. A watch that is open goes on regardless.
    await allow(scope, CRDS, rule("", "secrets"));
    proxy.interrupt(isWatchOf("configmaps"), faults.end());
    await run.waitForState("c", "running", { reason: "Forbidden" });
    expect(run.manager.status().informers).toMatchObject([{ objects: 1 }]);

    await scope.configMaps.create("b");
    await allow(scope, CRDS, rule("", "configmaps"));
    await waitFor(() => seen.includes("b") && !run.row("c").reason);
    expect([gone, run.row("c").starts]).toEqual([[], 1]);
  });

  test("to an optional kind leaves it missing, and it attaches once granted", async ({ scope }) => {
    const monitors = await scope.installed("monitors");
    await scope.configMaps.create("a");
    const lists = [];
    const reconcile = (_, { cache, has }) =>
      void lists.push([outcome(() => has(monitors.name)), outcome(() => cache.list(monitors.name))]);
    const run = await scope.run(idle("c", { for: "configmaps", owns: [monitors.name], reconcile }), {
      kubeconfig: await allow(scope, CRDS, rule("", "configmaps")),
    });
    const unknown = expect.any(ResourceUnavailableError);
    await eventually(() => expect(lists).toEqual([[unknown, unknown]]));
    expect(run.row("c")).toMatchObject({ state: "running", reason: "Forbidden", missing: [monitors.name] });

    await allow(scope, CRDS, rule("", "configmaps"), rule(scope.group, "monitors"));
    await eventually(() => expect(lists.at(-1)).toEqual([true, []]));
    expect(run.row("c").starts).toBe(1);
  });

  test("to an observed object is shown, and heals", async ({ scope }) => {
    const when = ({ observe }) => observe("secrets", scope.key("licence")).pipe(map((licence) => !licence));
    const run = await scope.run(idle("c", { for: "configmaps", when }), {
      kubeconfig: await allow(scope, CRDS, rule("", "configmaps")),
    });
    const { message } = await run.waitForState("c", "waiting", { reason: "Forbidden", starts: 0 });
    expect(message).toContain("cannot list secrets");
    await allow(scope, CRDS, rule("", "configmaps"), { ...rule("", "secrets"), resourceNames: ["licence"] });
    await run.waitForState("c", "running");
  });
});

test("a failing list shows with its cause, and heals", async ({ scope }) => {
  const proxy = await scope.proxy();
  const failing = proxy.inject(
    isListOf("secrets"),
    faults.status(500, { message: "conversion webhook failed" }),
  );
  const run = await scope.run(
    [idle("c", { for: "configmaps", owns: ["secrets"] }), idle("other", { for: "configmaps" })],
    {
      kubeconfig: proxy.kubeconfig,
    },
  );
  const { message } = await run.waitForState("c", "starting", { reason: "ListFailed" });
  expect(message).toMatch(/cannot list secrets.*conversion webhook failed/);
  await run.waitForState("other", "running");
  failing.remove();
  await run.waitForState("c", "running");
});

describe.concurrent("without the right to watch CRDs", () => {
  test("controllers follow their kinds through discovery, which is said once", async ({ scope }) => {
    const [widgets, monitors] = [scope.kind("widgets"), scope.kind("monitors")];
    const seen = [];
    const run = await scope.run(
      idle("c", { requiresCRD: widgets.name, owns: [monitors.name], reconcile: noting(seen) }),
      {
        kubeconfig: await allow(scope, rule(scope.group, "*")),
      },
    );
    await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
    await widgets.install();
    await widgets.create("a");
    await waitFor(() => seen.includes("a"));
    expect(run.row("c").missing).toEqual([monitors.name]);
    await monitors.install();
    await waitFor(() => !run.row("c").missing);
    await widgets.uninstall();
    await run.waitForState("c", "waiting", { reason: "CRDNotFound", starts: 1 });
    expect(run.logs.filter(({ message }) => message.includes("discovery"))).toHaveLength(1);
    expect(run.cached()).toEqual([]);
  });

  test("a controller still clears its finalizers while its CRD is Terminating", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    const finalizer = "example.com/ours";
    await widgets.create("a", { metadata: { finalizers: [finalizer] } });
    await cluster.delete(widgets.crd);
    await waitFor(async () => (await widgets.get("a")).metadata.deletionTimestamp);
    const finalized = [];
    const run = await scope.run(
      idle("c", { requiresCRD: widgets.name, finalizer, finalize: noting(finalized) }),
      {
        kubeconfig: await allow(scope, rule(scope.group, "*", ["*"])),
      },
    );
    await run.waitForState("c", "waiting", { reason: "CRDNotFound", starts: 1 });
    expect(finalized).toEqual(["a"]);
  });

  test("`each` works by group, and by label says what it lacks until that is granted", async ({ scope }) => {
    const labels = { owner: scope.namespace };
    const widgets = await scope.installed("widgets", { labels });
    const run = await scope.run(
      [
        idle("group", { requiresCRD: { each: { group: scope.group } } }),
        idle("label", { requiresCRD: { each: { labels } } }),
      ],
      { kubeconfig: await allow(scope, rule(scope.group, "*")) },
    );
    await run.waitForState("group", "running", { instance: widgets.name });
    const { message } = await run.waitForState("label", "waiting", { reason: "Forbidden" });
    expect(message).toContain("cannot list customresourcedefinitions");

    await allow(scope, CRDS, rule(scope.group, "*"));
    await run.waitForState("label", "running", { instance: widgets.name });
    expect(run.rows("group")).toMatchObject([{ state: "running", starts: 1 }]);
  });

  test.for([
    ["list", "watch"],
    ["get", "list"],
  ])("in full, with only %s and %s, a new CRD is still followed", async (verbs, { scope }) => {
    const widgets = scope.kind("widgets");
    const run = await scope.run(idle("c", { requiresCRD: widgets.name }), {
      kubeconfig: await allow(scope, { ...CRDS, verbs }, rule(scope.group, "*")),
    });
    await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
    await widgets.install();
    await run.waitForState("c", "running");
    await widgets.uninstall();
    await run.waitForState("c", "waiting", { reason: "CRDNotFound", starts: 1 });
  });

  test("an aggregated API is followed as it comes and goes, as it is with that right", async ({
    scope,
    onTestFinished,
  }) => {
    const name = `readings.${scope.group}`;
    const start = async (kubeconfig) => {
      const seen = [];
      return {
        seen,
        ...(await scope.run(idle("c", { requiresCRD: name, reconcile: noting(seen) }), { kubeconfig })),
      };
    };
    const restricted = await start(await allow(scope, rule(scope.group, "*")));
    await restricted.waitForState("c", "waiting", { reason: "CRDNotFound" });
    const api = await serveAggregatedApi(cluster, scope);
    onTestFinished(api.close);
    await waitFor(() => restricted.seen.includes("first"));
    const administrator = await start(cluster.kubeconfig);
    await waitFor(() => administrator.seen.includes("first"));

    await api.unregister();
    for (const run of [restricted, administrator]) {
      await run.waitForState("c", "waiting", { reason: "CRDNotFound", starts: 1 });
    }
  });
});

describe.concurrent("a list of namespaces", () => {
  test("works with Roles alone, for reconciling, finalizing, Events and lists", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    const [second, outside] = [await scope.otherNamespace("b"), await scope.otherNamespace("c")];
    const namespaces = [scope.namespace, second];
    const rules = [
      rule(scope.group, "*", ["*"]),
      rule("", "configmaps", ["*"]),
      rule("", "events", ["create"]),
    ];
    const kubeconfig = await cluster.kubeconfigFor({ name: "operator", namespace: scope.namespace, rules });
    const rbac = {
      apiVersion: "rbac.authorization.k8s.io/v1",
      metadata: { name: "operator", namespace: second },
    };
    await cluster.apply([
      { ...rbac, kind: "Role", rules },
      {
        ...rbac,
        kind: "RoleBinding",
        roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "Role", name: "operator" },
        subjects: [{ kind: "ServiceAccount", name: "operator", namespace: scope.namespace }],
      },
    ]);
    const selected = { metadata: { labels: { on: "yes" } } };
    for (const each of [...namespaces, outside]) await widgets.in(each).create("a", selected);

    const Widgets = resource(widgets.name, { labelSelector: "on" });
    const run = await scope.run(
      defineController({
        name: "c",
        requiresCRD: Widgets,
        owns: ["configmaps"],
        finalizer: "example.com/ours",
        finalize() {},
        async reconcile(widget, { client, cache, event }) {
          await client.apply("configmaps", { metadata: { name: "child" } }, { owner: widget });
          await event(widget, { reason: "Seen", message: "seen" });
          const counts = { live: (await client.list(Widgets)).length, cached: cache.list(Widgets).length };
          await client.patchStatus(Widgets, widget, counts);
        },
      }),
      { kubeconfig, namespace: namespaces },
    );
    for (const each of namespaces) {
      await eventually(async () =>
        expect((await widgets.in(each).get("a")).status).toEqual({ live: 2, cached: 2 }),
      );
      expect(await scope.configMaps.in(each).get("child")).toBeDefined();
      expect(await scope.events.in(each).list()).toHaveLength(1);
    }
    expect((await widgets.in(outside).get("a")).metadata.finalizers).toBeUndefined();
    expect(
      run.manager
        .status()
        .informers.map(({ namespace }) => namespace)
        .sort(),
      // In each: the widgets, their children, and the deletions outside the selector.
    ).toEqual([...namespaces, ...namespaces, ...namespaces].sort());
    await widgets.in(second).delete("a");
    await waitFor(async () => !(await widgets.in(second).get("a")));
  });

  test("names the one in which a right is missing", async ({ scope }) => {
    const other = await scope.otherNamespace("b");
    const kubeconfig = await cluster.kubeconfigFor({
      namespace: scope.namespace,
      rules: [rule("", "configmaps")],
    });
    const run = await scope.run(idle("c", { for: "configmaps" }), {
      kubeconfig,
      namespace: [scope.namespace, other],
    });
    const { message } = await run.waitForState("c", "starting", { reason: "Forbidden" });
    expect(message).toContain(`cannot list configmaps in "${other}"`);
  });
});
