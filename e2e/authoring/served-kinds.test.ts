import { defineController, ResourceUnavailableError, resource } from "oncrd";
import { waitFor } from "oncrd/testing";
import { describe, expect } from "vitest";
import { parse } from "yaml";
import { REAL_CRDS, realCRD } from "../support/crds.js";
import { faults, isListOf } from "../support/proxy.js";
import { count, eventually, gate, noting, outcome, ownedBy, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

describe.concurrent("a required kind", () => {
  test("starts its controller once the CRD is Established, however late", async ({ scope }) => {
    // A CRD whose kind is taken is not Established until the other has gone.
    const rival = await scope.installed("rivals", { kind: "Widget" });
    const widgets = scope.kind("widgets");
    await cluster.apply(widgets.crd);
    const seen = [];
    const run = await scope.run(
      defineController({ name: "c", requiresCRD: widgets.name, reconcile: noting(seen) }),
    );
    await run.waitForState("c", "waiting", { reason: "CRDNotEstablished" });
    await eventually(() => expect(run.row("c").message).toContain("already in use"));

    await rival.uninstall();
    await run.waitForState("c", "running", { starts: 1 });
    await widgets.create("a");
    await waitFor(() => seen.includes("a"));
  });

  test("is not taken for another of its group, and its absence holds up no other controller", async ({
    scope,
  }) => {
    const classes = await scope.installed("gatewayclasses", { kind: "GatewayClass" });
    const routes = scope.kind("httproutes");
    const run = await scope.run([
      defineController({ name: "classes", requiresCRD: classes.name, reconcile() {} }),
      defineController({ name: "routes", requiresCRD: routes.name, reconcile() {} }),
    ]);
    await run.waitForState("classes", "running");
    expect(await run.waitForState("routes", "waiting", { reason: "CRDNotFound" })).toMatchObject({
      message: `${routes.name} is not installed`,
      starts: 0,
    });
    expect(run.complaints()).toEqual([]);
  });

  test("is suggested when a controller asks for a name close to it", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    const run = await scope.run([
      defineController({ name: "custom", requiresCRD: `widget.${scope.group}`, reconcile() {} }),
      defineController({ name: "built-in", for: "configmaps", owns: ["deployment.apps"], reconcile() {} }),
    ]);
    await eventually(() => {
      expect(run.row("custom")).toMatchObject({ state: "waiting", reason: "CRDNotFound" });
      expect(run.row("custom").message).toContain(`Did you mean ${widgets.name}?`);
      expect(run.row("built-in")).toMatchObject({ state: "waiting", reason: "CRDNotFound" });
      expect(run.row("built-in").message).toContain("Did you mean deployments.apps?");
    });
  });

  test("is not asked for or logged about once its CRD has gone, and works after each reinstall", async ({
    scope,
  }) => {
    const widgets = scope.kind("widgets");
    const proxy = await scope.proxy();
    const [seen, markers] = [[], []];
    const run = await scope.run(
      [
        defineController({ name: "c", requiresCRD: widgets.name, reconcile: noting(seen) }),
        defineController({ name: "marker", for: "configmaps", reconcile: noting(markers) }),
      ],
      { kubeconfig: proxy.kubeconfig },
    );
    const requests = () => proxy.matching(`/apis/${scope.group}/`);
    async function roundTrip(name) {
      await scope.configMaps.create(name);
      await waitFor(() => markers.includes(name));
    }
    for (const cycle of ["one", "two", "three"]) {
      await widgets.install();
      await widgets.create(cycle);
      await waitFor(() => seen.includes(cycle));
      await widgets.uninstall();
      await run.waitForState("c", "waiting", { reason: "CRDNotFound" });
      // A request that was sent before the stop may still be on its way.
      await roundTrip(`${cycle}-before`);
      await waitFor(() => requests().every(({ open }) => !open));
      const before = requests().length;
      await roundTrip(`${cycle}-after`);
      expect(requests()).toHaveLength(before);
      expect(run.logs.findLast(({ controller }) => controller === "c")).toMatchObject({ state: "waiting" });
    }
    expect(seen).toEqual(["one", "two", "three"]);
    expect(run.row("c").starts).toBe(3);
    expect(run.complaints()).toEqual([]);
  });

  test("need not have synced, or still exist, for its controller to stop", async ({ scope }) => {
    const [widgets, gadgets] = await Promise.all([scope.installed("widgets"), scope.installed("gadgets")]);
    const proxy = await scope.proxy();
    const held = proxy.inject(isListOf("gadgets"), faults.hold());
    const requiresCRD = [widgets.name, gadgets.name];
    const run = await scope.run(
      defineController({ name: "c", requiresCRD, owns: [gadgets.name], reconcile() {} }),
      {
        kubeconfig: proxy.kubeconfig,
      },
    );
    await waitFor(() => held.hits.length > 0);
    await Promise.all([gadgets.uninstall(), run.manager.remove("c")]);
    expect(run.manager.status()).toMatchObject({ controllers: [], informers: [] });
    await waitFor(() => held.hits.every(({ open }) => !open));
    expect(run.complaints()).toEqual([]);
  });
});

describe.concurrent("versions", () => {
  /** Notes each start, reconcile and stop with its version. */
  const noteVersions = (requiresCRD, calls) =>
    defineController({
      name: "c",
      requiresCRD,
      onStart: ({ resource }) => calls.push(`start ${resource.version}`),
      reconcile: ({ apiVersion, metadata }) =>
        void calls.push(`${metadata.name} ${apiVersion.split("/")[1]}`),
      deleted: ({ name }) => calls.push(`deleted ${name}`),
      onStop: ({ stopping }) => calls.push(`stop ${stopping.reason}`),
    });

  test("a controller waits, naming its version, while the CRD only lists it; the process is ready", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets", {
      versions: ["v1", { name: "v1alpha2", served: false }],
    });
    const requiresCRD = resource(widgets.name, { versions: ["v1alpha2"] });
    const run = await scope.run(defineController({ name: "c", requiresCRD, reconcile() {} }), {
      healthProbeBindAddress: "127.0.0.1:0",
    });
    const { message } = await run.waitForState("c", "waiting", { reason: "VersionNotServed" });
    expect(message).toBe(`${widgets.name} serves v1, not v1alpha2`);
    const { address } = await waitFor(() => run.logs.find(({ server }) => server === "probes"));
    await waitFor(async () => (await fetch(`http://${address}/readyz`)).ok);

    await widgets.install({ versions: ["v1", "v1alpha2"] });
    await run.waitForState("c", "running");
    expect(run.manager.status().informers).toMatchObject([{ resource: widgets.name, version: "v1alpha2" }]);
  });

  test("a controller moves to its best served version, back again, and stops with the last", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets");
    await widgets.create("a");
    const calls = [];
    const run = await scope.run(noteVersions(resource(widgets.name, { versions: ["v2", "v1"] }), calls));
    await waitFor(() => calls.includes("a v1"));
    await widgets.install({ versions: ["v1", "v2", "v3"] });
    await waitFor(() => calls.includes("a v2"));
    await widgets.install({ versions: ["v1", "v3"] });
    await waitFor(() => count(calls, "a v1") === 2);
    await widgets.install({ versions: [{ name: "v1", served: false }, "v3"] });
    await run.waitForState("c", "waiting", { reason: "VersionNotServed" });

    expect(calls).toEqual(
      ["v1", "v2", "v1"].flatMap((version) => [`start ${version}`, `a ${version}`, "stop CRDChanged"]),
    );
    expect(run.cached()).toEqual([]);
  });

  test("the default is the storage version if it is served, and else the preferred one", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets", { versions: ["v1beta1", "v2alpha1", "v1"] });
    const calls = [];
    await scope.run(noteVersions(widgets.name, calls));
    await waitFor(() => calls.length > 0);
    await widgets.install({ versions: [{ name: "v1beta1", served: false }, "v2alpha1", "v1"] });
    await eventually(() => expect(calls).toEqual(["start v1beta1", "stop CRDChanged", "start v1"]));
  });

  describe.concurrent("an edit of the schema restarts nothing", () => {
    const schemaWith = (properties) => ({
      type: "object",
      properties: { spec: { type: "object", properties } },
    });

    async function editSchema(scope, size) {
      const widgets = await scope.installed("widgets", { schema: schemaWith({}) });
      const calls = [];
      const run = await scope.run(
        defineController({
          name: "c",
          requiresCRD: widgets.name,
          reconcile: ({ metadata, spec }) => void calls.push(`${metadata.name} ${spec.size}`),
          deleted: () => calls.push("deleted"),
        }),
      );
      await run.waitForState("c", "running");
      await widgets.create("old", { spec: {} });
      await waitFor(() => calls.length > 0);
      await widgets.install({ schema: schemaWith({ size }), labels: { edited: "yes" } });
      async function expectReconciled(call) {
        await eventually(() => expect(calls).toContain(call));
        expect(calls).not.toContain("deleted");
        expect(run.row("c")).toMatchObject({ state: "running", starts: 1 });
      }
      return { widgets, expectReconciled };
    }

    test("and a new field is seen in an object that uses it at once", async ({ scope }) => {
      const { widgets, expectReconciled } = await editSchema(scope, { type: "integer" });
      // The old watch stays open for a second, and prunes what it delivers by the old schema.
      await waitFor(() => widgets.create("new", { spec: { size: 3 } }));
      await expectReconciled("new 3");
    });

    test("and a new default is seen in an object that has not changed", async ({ scope }) => {
      const { expectReconciled } = await editSchema(scope, { type: "integer", default: 3 });
      await expectReconciled("old 3");
    });
  });

  test("a resolved resource serves in a definition, and keeps its version", async ({ scope }) => {
    const widgets = await scope.installed("widgets", { versions: ["v1", "v2"] });
    const started = gate();
    const requiresCRD = resource(widgets.name, { versions: ["v2"] });
    const run = await scope.run(
      defineController({ name: "first", requiresCRD, onStart: started.open, reconcile() {} }),
    );
    const calls = [];
    run.manager.add(noteVersions((await started.opened).resource, calls));
    await eventually(() => expect(calls).toEqual(["start v2"]));
  });

  test("a plain name in a client call means the version that the controller runs on", async ({ scope }) => {
    const widgets = await scope.installed("widgets", { versions: ["v1", "v2"] });
    await widgets.create("a");
    const read = [];
    await scope.run(
      defineController({
        name: "c",
        requiresCRD: resource(widgets.name, { versions: ["v2"] }),
        async reconcile(widget, { client }) {
          const refs = [widgets.name, resource(widgets.name, { versions: ["v1"] })];
          for (const ref of refs) read.push((await client.get(ref, widget)).apiVersion);
        },
      }),
    );
    await eventually(() => expect(read).toEqual([`${scope.group}/v2`, `${scope.group}/v1`]));
  });
});

describe.concurrent("an optional kind", () => {
  test("attaches and detaches live, and every object is reconciled again each time", async ({ scope }) => {
    const monitors = scope.kind("monitors");
    await Promise.all(["a", "b"].map((name) => scope.configMaps.create(name)));
    const calls = [];
    const run = await scope.run(
      defineController({
        name: "c",
        for: "configmaps",
        owns: [monitors.name],
        reconcile({ metadata }, { has, availability }) {
          // An uninstall passes through this, often too quickly to be seen.
          if (availability(monitors.name) !== "terminating")
            calls.push(`${metadata.name} ${has(monitors.name)}`);
        },
      }),
    );
    // In any order, as a pass can begin while the last has a key left.
    const next = (...expected) =>
      eventually(() => expect(calls.toSorted()).toEqual(expected)).then(() => calls.splice(0));
    await next("a false", "b false");
    expect(run.row("c")).toMatchObject({ state: "running", missing: [monitors.name] });

    for (let cycle = 0; cycle < 2; cycle++) {
      await monitors.install();
      await next("a true", "b true");
      expect(run.row("c").missing).toBeUndefined();
      expect(run.cached()).toContain(monitors.name);

      await monitors.uninstall();
      await next("a false", "b false");
      expect(run.row("c")).toMatchObject({ state: "running", missing: [monitors.name], starts: 1 });
      expect(run.cached()).toEqual(["configmaps"]);
    }
    expect(run.complaints()).toEqual([]);
  });

  test("triggers its owner and its map once it has attached", async ({ scope }) => {
    const [monitors, policies] = [scope.kind("monitors"), scope.kind("policies")];
    const owner = await scope.configMaps.create("owner");
    await scope.configMaps.create("target");
    const calls = [];
    const run = await scope.run(
      defineController({
        name: "c",
        for: "configmaps",
        owns: [monitors.name],
        watches: [{ resource: policies.name, map: ({ spec }) => [scope.key(spec.target)] }],
        reconcile({ metadata }, { cache, has }) {
          const found = [monitors, policies]
            .filter(({ name }) => has(name))
            .flatMap(({ name }) => cache.list(name));
          calls.push(`${metadata.name} ${found.length}`);
        },
      }),
    );
    await run.waitForState("c", "running");
    await Promise.all([monitors.install(), policies.install()]);
    await waitFor(() => !run.row("c").missing);
    await monitors.create("m", ownedBy(owner));
    await waitFor(() => calls.includes("owner 1"));
    await policies.create("p", { spec: { target: "target" } });
    await waitFor(() => calls.includes("target 2"));
    expect(calls).not.toContain("owner 2");
  });

  test("throws from the cache and the client while absent, and never reads as empty", async ({ scope }) => {
    const monitors = scope.kind("monitors");
    const started = gate();
    await scope.run(
      defineController({
        name: "c",
        for: "configmaps",
        watches: [{ resource: monitors.name }],
        onStart: started.open,
        reconcile() {},
      }),
    );
    const ctx = await started.opened;
    async function expectUnavailable() {
      const errors = [
        outcome(() => ctx.cache.list(monitors.name)),
        outcome(() => ctx.cache.get(monitors.name, scope.key("a"))),
        await ctx.client.list(monitors.name).catch((error) => error),
        await ctx.client.get(monitors.name, scope.key("a")).catch((error) => error),
      ];
      for (const error of errors) {
        expect(error).toBeInstanceOf(ResourceUnavailableError);
        expect(error.resource).toBe(monitors.name);
      }
    }
    await expectUnavailable();
    await monitors.install();
    await waitFor(() => ctx.has(monitors.name));
    expect(ctx.cache.list(monitors.name)).toEqual([]);
    await monitors.uninstall();
    await waitFor(() => !ctx.has(monitors.name));
    await expectUnavailable();
  });

  test("that is served at the start is synced before the first reconcile", async ({ scope }) => {
    const monitors = await scope.installed("monitors");
    await Promise.all([monitors.create("m"), scope.configMaps.create("a")]);
    const proxy = await scope.proxy();
    const held = proxy.inject(isListOf("monitors"), faults.hold());
    const counts = [];
    const run = await scope.run(
      defineController({
        name: "c",
        for: "configmaps",
        watches: [{ resource: monitors.name }],
        reconcile: (_, { cache, has }) =>
          void counts.push(has(monitors.name) && cache.list(monitors.name).length),
      }),
      { kubeconfig: proxy.kubeconfig },
    );
    await waitFor(
      () => held.hits.length > 0 && run.manager.status().informers.some(({ objects }) => objects),
    );
    expect(run.row("c")).toMatchObject({ state: "starting", reason: "Syncing" });
    held.remove();
    await eventually(() => expect(counts).toEqual([1]));
  });

  test("whose CRD cannot be read holds up no start, and attaches once it can", async ({ scope }) => {
    const monitors = await scope.installed("monitors");
    const proxy = await scope.proxy();
    const failing = proxy.inject(`/customresourcedefinitions/${monitors.name}`, faults.status(500));
    const controller = defineController({
      name: "c",
      for: "configmaps",
      owns: [monitors.name],
      reconcile() {},
    });
    const run = await scope.run(controller, { kubeconfig: proxy.kubeconfig });
    expect((await run.waitForState("c", "running")).missing).toEqual([monitors.name]);
    failing.remove();
    await waitFor(() => !run.row("c").missing);
  });

  test("is missing while its version is not served, and follows a change of version", async ({ scope }) => {
    const monitors = await scope.installed("monitors", { versions: ["v1alpha1"] });
    await Promise.all([monitors.create("m"), scope.configMaps.create("a")]);
    const Monitors = resource(monitors.name, { versions: ["v2", "v1"] });
    const versions = [];
    const run = await scope.run(
      defineController({
        name: "c",
        for: "configmaps",
        watches: [{ resource: Monitors }],
        reconcile: (_, { availability, cache }) =>
          void versions.push(availability(Monitors) === "available" && cache.list(Monitors)[0].apiVersion),
      }),
    );
    await eventually(() => expect(versions).toEqual([false]));
    expect(run.row("c").missing).toEqual([monitors.name]);
    expect(run.row("c").message).toContain("not v2 or v1");
    await monitors.install({ versions: ["v1alpha1", "v1"] });
    await waitFor(() => versions.at(-1) === `${scope.group}/v1`);
    await monitors.install({ versions: ["v1alpha1", "v1", "v2"] });
    await waitFor(() => versions.at(-1) === `${scope.group}/v2`);
    expect(run.row("c").starts).toBe(1);
  });

  test("may be in a group under k8s.io, and is suggested when misspelt", async ({ scope }) => {
    const routes = await scope.installed(`routes.${scope.namespace}.networking.k8s.io`);
    const misspelt = routes.name.replace("routes", "route");
    const run = await scope.run(
      defineController({ name: "c", for: "configmaps", owns: [misspelt], reconcile() {} }),
    );
    const row = await run.waitForState("c", "running");
    expect(row.missing).toEqual([misspelt]);
    expect(row.message).toContain(`Did you mean ${routes.name}?`);
  });
});

describe("real CRDs", () => {
  const FILES = {
    application: "argo-cd/application-crd.yaml",
    certificate: "cert-manager/cert-manager.io_certificates.yaml",
    issuer: "cert-manager/cert-manager.io_issuers.yaml",
    volumesnapshot: "external-snapshotter/snapshot.storage.k8s.io_volumesnapshots.yaml",
    gatewayclass: "gateway-api/gateway.networking.k8s.io_gatewayclasses.yaml",
    httproute: "gateway-api/gateway.networking.k8s.io_httproutes.yaml",
    referencegrant: "gateway-api/gateway.networking.k8s.io_referencegrants.yaml",
    podmonitor: "prometheus-operator/monitoring.coreos.com_podmonitors.yaml",
    prometheus: "prometheus-operator/monitoring.coreos.com_prometheuses.yaml",
    servicemonitor: "prometheus-operator/monitoring.coreos.com_servicemonitors.yaml",
  };

  test.skipIf(!REAL_CRDS).for(Object.keys(FILES))(
    "the %s CRD is followed through install, use and uninstall",
    async (sample, { scope }) => {
      const crd = parse(realCRD(FILES[sample]));
      const object = parse(realCRD(`samples/${sample}.yaml`));
      const { name } = object.metadata;
      const gone = [];
      const controller = defineController({
        name: "c",
        requiresCRD: crd.metadata.name,
        async reconcile(seen, { client, resource }) {
          await client.patch(resource, seen, { metadata: { labels: { seen: resource.version } } });
        },
        deleted: noting(gone),
      });
      const run = await scope.run(controller, { namespace: undefined });
      await run.waitForState("c", "waiting", { reason: "CRDNotFound" });

      // A POST, unlike an apply, passes over the fields of a CRD that an older server does not know.
      await cluster.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd);
      await run.waitForState("c", "running");
      await cluster.apply(object);
      const stored = crd.spec.versions.find(({ storage }) => storage).name;
      await eventually(async () => expect((await cluster.get(object)).metadata.labels.seen).toBe(stored));

      await cluster.uninstallCRD(crd.metadata.name);
      await run.waitForState("c", "waiting", { reason: "CRDNotFound", starts: 1 });
      expect(gone).toEqual([name]);
      expect(run.cached()).toEqual([]);
    },
  );
});
