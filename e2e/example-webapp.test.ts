import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Deployments, Ingresses, Services } from "oncrd/kinds";
import { type Cluster, type RunningManager, startCluster } from "oncrd/testing";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import webapp, { WebApps } from "../examples/webapp/controllers/webapp.js";
import { HTTPRoutes, ServiceMonitors } from "../examples/webapp/types/index.js";
import { ROOT, runCli } from "./support/cli.js";
import { REAL_CRDS, realCRD } from "./support/crds.js";

const EXAMPLE = join(ROOT, "examples/webapp");
const read = (file) => readFileSync(join(EXAMPLE, file), "utf8");

const standIns = () => [read("crds/httproutes.yaml"), read("crds/servicemonitors.yaml")];
const real = () => [
  realCRD("gateway-api/gateway.networking.k8s.io_httproutes.yaml"),
  realCRD("prometheus-operator/monitoring.coreos.com_servicemonitors.yaml"),
];

let cluster: Cluster;
let operator: RunningManager;

beforeAll(async () => {
  cluster = await startCluster();
  operator = await cluster.runManager({ controllers: [webapp] });
  await cluster.installCRD(WebApps);
});
afterAll(() => cluster?.stop());

test("its types are what oncrd types writes for its CRDs", async () => {
  const { stdout } = await runCli(["types", "crds"], { cwd: EXAMPLE });
  expect(read("types/index.ts")).toBe(stdout);
});

test("its sample is a WebApp", async () => {
  await cluster.apply(read("sample.yaml"));
  await operator.settled();
  expect((await cluster.get(Ingresses, { name: "shop" })).spec.rules[0].host).toBe("shop.example.com");
});

test("a WebApp waits for its ConfigMap, and its pods follow each edit", async () => {
  const metadata = { name: "configured" };
  const spec = { image: "a", config: "configured" };
  const app = await cluster.apply({ apiVersion: "example.com/v1", kind: "WebApp", metadata, spec });
  await cluster.waitForCondition(app, "Ready", { status: "False", reason: "ReferenceNotFound" });
  expect(await cluster.get(Deployments, app)).toBeUndefined();

  for (const value of ["red", "blue"]) {
    await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { COLOR: value } });
    await operator.settled();
    const [container] = (await cluster.get(Deployments, app)).spec.template.spec.containers;
    expect(container.env).toEqual([{ name: "COLOR", value }]);
  }
});

test.for([
  ["stand-in", standIns],
  ["real", REAL_CRDS && real],
])("a WebApp's children follow the %s CRDs as they come and go", async ([name, crds], { skip }) => {
  if (!crds) skip();
  const uninstall = () =>
    Promise.all([HTTPRoutes, ServiceMonitors].map((kind) => cluster.uninstallCRD(kind)));
  onTestFinished(uninstall);

  const get = (resource) => cluster.get(resource, { name });
  const setHost = (host) =>
    cluster.apply({
      apiVersion: "example.com/v1",
      kind: "WebApp",
      metadata: { name },
      spec: { image: "a", host },
    });
  const setStatus = (path, status) => cluster.request("PATCH", `/apis/${path}/${name}/status`, { status });
  const judgeRoute = (status, observedGeneration) => {
    const lastTransitionTime = "2026-01-01T00:00:00Z";
    const conditions = [
      { type: "Accepted", status, observedGeneration, reason: "Test", message: "", lastTransitionTime },
    ];
    const parentRef = { namespace: "gateways", name: "public" };
    const parents = [{ parentRef, controllerName: "example.com/gateway", conditions }];
    return setStatus("gateway.networking.k8s.io/v1/namespaces/default/httproutes", { parents });
  };
  async function childKinds() {
    await operator.settled();
    const children = await Promise.all(
      [Deployments, Services, ServiceMonitors, Ingresses, HTTPRoutes].map(get),
    );
    return children.flatMap((child) => child?.kind ?? []).join(" ");
  }
  const ready = async () => (await get(WebApps)).status.conditions[0];

  await setHost("old.example.com");
  expect(await childKinds()).toBe("Deployment Service Ingress");
  expect(await ready()).toMatchObject({ status: "False", message: expect.stringMatching(/deployment/i) });

  await cluster.installCRD(crds());
  expect(await childKinds()).toBe("Deployment Service ServiceMonitor Ingress HTTPRoute");
  const [service, { spec }] = await Promise.all([Services, ServiceMonitors].map(get));
  expect(spec).toMatchObject({ selector: { matchLabels: { "example.com/webapp": name } } });
  expect(service).toMatchObject({
    metadata: { labels: spec.selector.matchLabels },
    spec: { ports: [{ name: spec.endpoints[0].port }] },
  });

  // Neither a refusal nor the acceptance of an earlier spec lets the Ingress go.
  await judgeRoute("False", 1);
  expect(await childKinds()).toContain("Ingress");
  await setHost("new.example.com");
  await operator.settled();
  await judgeRoute("True", 1);
  expect(await childKinds()).toContain("Ingress");
  expect((await get(Ingresses)).spec.rules[0].host).toBe("new.example.com");
  expect((await get(HTTPRoutes)).spec).toMatchObject({
    parentRefs: [{ namespace: "gateways", name: "public" }],
    hostnames: ["new.example.com"],
    rules: [{ backendRefs: [{ name, port: 8080 }] }],
  });

  await judgeRoute("True", 2);
  await setStatus("apps/v1/namespaces/default/deployments", {
    observedGeneration: 1,
    replicas: 1,
    updatedReplicas: 1,
    readyReplicas: 1,
    availableReplicas: 1,
    conditions: [
      { type: "Available", status: "True" },
      { type: "Progressing", status: "True", reason: "NewReplicaSetAvailable" },
    ],
  });
  expect(await childKinds()).toBe("Deployment Service ServiceMonitor HTTPRoute");
  expect(await ready()).toMatchObject({ type: "Ready", status: "True" });

  await uninstall();
  expect(await childKinds()).toBe("Deployment Service Ingress");
  await setHost(undefined);
  expect(await childKinds()).toBe("Deployment Service");
  expect(operator.manager.status().controllers).toMatchObject([{ name: "webapp", starts: 1 }]);
});
