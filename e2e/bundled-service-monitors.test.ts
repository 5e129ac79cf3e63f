import { serviceMonitors } from "oncrd/controllers";
import { type Cluster, type RunningManager, startCluster, waitFor } from "oncrd/testing";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { REAL_CRDS, realCRD } from "./support/crds.js";
import { type FaultProxy, faults, startProxy } from "./support/proxy.js";

const NAME = "servicemonitors.monitoring.coreos.com";
const SCRAPE = { "prometheus.io/scrape": "true" };

let cluster: Cluster;
let proxy: FaultProxy;
beforeAll(async () => {
  cluster = await startCluster();
  proxy = await startProxy(cluster);
});
afterAll(async () => {
  await proxy?.stop();
  await cluster?.stop();
});

describe.for([
  ["stand-in", () => new URL("../demo/crds/servicemonitors.yaml", import.meta.url)],
  ["real", REAL_CRDS && (() => realCRD("prometheus-operator/monitoring.coreos.com_servicemonitors.yaml"))],
])("with the %s CRD", ([namespace, crd]) => {
  const it = test.skipIf(!crd);
  const service = (
    name,
    annotations,
    ports = [{ name: "web", port: 80, targetPort: 8080 }],
    labels = { app: name },
  ) => ({
    apiVersion: "v1",
    kind: "Service",
    metadata: { namespace, name, annotations, labels },
    spec: { ports },
  });
  const monitor = (name) => ({
    apiVersion: "monitoring.coreos.com/v1",
    kind: "ServiceMonitor",
    metadata: { namespace, name },
  });
  const made = (name) => waitFor(() => cluster.get(monitor(name)));
  const endpointOf = (name) => expect.poll(async () => (await cluster.get(monitor(name)))?.spec.endpoints[0]);
  const warningOn = (name) =>
    waitFor(async () => {
      // The API server records Events of its own on Services.
      const path = `/api/v1/namespaces/${namespace}/events?fieldSelector=involvedObject.name=${name},source=service-monitors,type=Warning`;
      return (await cluster.request("GET", path)).items[0];
    });

  let running: RunningManager;
  beforeAll(async () => {
    if (!crd) return;
    await cluster.apply([
      { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
      service("early", SCRAPE),
    ]);
    running = await cluster.runManager({
      controllers: [serviceMonitors],
      namespace,
      kubeconfig: proxy.kubeconfig,
    });
    await running.waitForState("service-monitors", "waiting", { reason: "CRDNotFound" });
    await cluster.installCRD(crd());
    return async () => {
      await running.stop();
      await cluster.uninstallCRD(NAME);
    };
  });

  it("a Service from before the CRD gets a monitor that it owns and that picks it alone", async () => {
    const { metadata, spec } = await made("early");
    expect(metadata.ownerReferences).toMatchObject([{ kind: "Service", name: "early", controller: true }]);
    expect(spec).toEqual({
      selector: { matchLabels: { app: "early" } },
      endpoints: [
        {
          port: "web",
          path: "/metrics",
          scheme: "http",
          relabelings: [{ action: "keep", sourceLabels: ["__meta_kubernetes_service_name"], regex: "early" }],
        },
      ],
    });
  });

  it("a Service without labels or a port name gets a monitor too", async () => {
    await cluster.apply(service("bare", SCRAPE, [{ port: 80, targetPort: 8080 }], {}));
    expect((await made("bare")).spec).toMatchObject({ selector: {}, endpoints: [{ targetPort: 8080 }] });
  });

  it("the monitor follows the Service's annotations and labels, and goes with the annotation", async () => {
    await cluster.apply(service("edit", SCRAPE));
    await made("edit");
    const annotations = { ...SCRAPE, "prometheus.io/path": "/stats", "prometheus.io/scheme": "https" };
    await cluster.apply(service("edit", annotations, undefined, { tier: "back" }));
    await endpointOf("edit").toMatchObject({ path: "/stats", scheme: "https" });
    expect((await made("edit")).spec.selector).toEqual({ matchLabels: { tier: "back" } });
    await cluster.apply(service("edit", {}));
    await endpointOf("edit").toBeUndefined();
  });

  it("a monitor that is edited or deleted is repaired", async () => {
    await cluster.apply(service("drift", SCRAPE));
    await made("drift");
    await cluster.apply({ ...monitor("drift"), spec: { endpoints: [{ port: "other" }] } });
    await endpointOf("drift").toMatchObject({ port: "web" });
    await cluster.delete(monitor("drift"));
    await endpointOf("drift").toMatchObject({ port: "web" });
  });

  it("an unusable port is reported on the Service, and the last good monitor stays", async () => {
    await cluster.apply(service("typo", SCRAPE));
    const before = await made("typo");
    await cluster.apply(service("typo", { ...SCRAPE, "prometheus.io/port": "9999" }));
    expect(await warningOn("typo")).toMatchObject({
      reason: "UnusablePort",
      message: expect.stringContaining('"9999"'),
    });
    expect(await made("typo")).toEqual(before);
  });

  it("somebody else's monitor is neither overwritten nor deleted, and is replaced once it goes", async () => {
    const theirs = await cluster.apply({
      ...monitor("taken"),
      metadata: { namespace, name: "taken", labels: { "oncrd.dev/service": "taken" } },
      spec: { selector: {}, endpoints: [{ port: "theirs" }] },
    });
    await cluster.apply(service("taken", SCRAPE));
    expect((await warningOn("taken")).reason).toBe("ServiceMonitorExists");
    // With one worker, a later Service being done shows that this one is.
    await cluster.apply([service("taken", {}), service("later", SCRAPE)]);
    await made("later");
    expect(await made("taken")).toEqual(theirs);

    await cluster.apply([service("taken", SCRAPE), service("latest", SCRAPE)]);
    await made("latest");
    await cluster.delete(theirs);
    await endpointOf("taken").toMatchObject({ port: "web" });
  });

  const holdWriteOf = (name) =>
    proxy.inject(
      ({ method, path }) => method !== "GET" && path.endsWith(`/servicemonitors/${name}`),
      faults.hold(),
    );

  it("a monitor that appears just before ours is written survives", async () => {
    const held = holdWriteOf("race");
    await cluster.apply(service("race", SCRAPE));
    await waitFor(() => held.hits.length);
    const theirs = await cluster.apply({
      ...monitor("race"),
      spec: { selector: {}, endpoints: [{ port: "theirs" }] },
    });
    held.remove();
    expect((await warningOn("race")).reason).toBe("ServiceMonitorExists");
    expect(await made("race")).toEqual(theirs);
  });

  it.for([
    ["deleted", {}],
    ["updated", { ...SCRAPE, "prometheus.io/path": "/stats" }],
  ])("a monitor that loses our label just before it is %s stays as it is", async ([name, annotations]) => {
    // With one worker, a later Service being done shows that this one is.
    const catchUp = (later) => cluster.apply(service(later, SCRAPE)).then(() => made(later));
    await catchUp(name);
    await catchUp(`before-${name}`);
    const held = holdWriteOf(name);
    await cluster.apply(service(name, annotations));
    await waitFor(() => held.hits.length);
    const path = `/apis/monitoring.coreos.com/v1/namespaces/${namespace}/servicemonitors/${name}`;
    const theirs = await cluster.request("PATCH", path, { metadata: { labels: null } });
    held.remove();
    await catchUp(`after-${name}`);
    expect(await cluster.get(theirs)).toEqual(theirs);
  });

  it("an uninstall logs no error, and a reinstall brings the monitors back", async () => {
    const from = running.logs.length;
    await cluster.uninstallCRD(NAME);
    await running.waitForState("service-monitors", "waiting");
    await cluster.installCRD(crd());
    await endpointOf("early").toMatchObject({ port: "web" });
    expect(running.logs.slice(from).filter(({ level }) => level !== "info")).toEqual([]);
  });
});
