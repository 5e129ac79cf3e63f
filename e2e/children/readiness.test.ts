import { expect } from "vitest";
import { parse } from "yaml";
import { eventually, startSuite } from "../authoring/support.js";
import { installableCRD, REAL_CRDS, realCRD } from "../support/crds.js";
import { faults } from "../support/proxy.js";
import { child, map, namesOf, operatorIn } from "./support.js";

const { cluster, test } = await startSuite();

const anything = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
const status = { ...anything, properties: { conditions: { type: "array", items: anything } } };
const WITH_CONDITIONS = { schema: { ...anything, properties: { status } } };

const condition = (type, status, observedGeneration) => ({
  type,
  status,
  observedGeneration,
  reason: "Test",
  message: "",
  lastTransitionTime: "2026-01-01T00:00:00Z",
});

/** Answers for the controller of an operator's first child. */
async function report(operator, status, subresource = "/status") {
  const { resource, object } = operator.result().children[0];
  const { namespace, name } = object.metadata;
  const path = `/apis/${object.apiVersion}/namespaces/${namespace}/${resource.split(".")[0]}/${name}`;
  await cluster.request("PATCH", path + subresource, { status });
  await operator.settled();
}

test("the next wave waits for a report, and for another after each edit", async ({ scope }) => {
  const databases = await scope.installed("databases", WITH_CONDITIONS);
  const operator = await operatorIn(scope, { owns: ["configmaps", databases.name] });
  const list = (size) => [child(databases, "db", { spec: { size } }), map("app", { size }, { wave: 1 })];
  await operator.settle(list("1"));
  expect(operator.states()).toEqual(["db progressing", "app waiting"]);
  expect(operator.result().condition.message).toContain("ready: () => true");

  await report(operator, { conditions: [condition("NotReady", "True", 1)] });
  expect(operator.result().children[0].message).toBe("NotReady is True: Test");
  await report(operator, { conditions: [condition("Ready", "True", 1)] });
  expect(operator.states()).toEqual(["db ready", "app ready"]);

  await operator.settle(list("2"));
  expect(operator.result().children[0].message).toBe("its Ready condition is about an earlier spec");
  expect((await scope.configMaps.get("app")).data).toEqual({ size: "1" });
  await report(operator, { conditions: [condition("Ready", "True", 2)] });
  expect((await scope.configMaps.get("app")).data).toEqual({ size: "2" });
});

test("with no status subresource, a report is current until the next edit", async ({ scope }) => {
  const databases = await scope.installed("databases", { ...WITH_CONDITIONS, status: false });
  const operator = await operatorIn(scope, { owns: [databases.name] });
  await operator.settle([child(databases, "db", { spec: { size: 1 } })]);
  await report(operator, { observedGeneration: 1, conditions: [condition("Ready", "True", 1)] }, "");
  expect(operator.result().children).toMatchObject([
    { state: "ready", object: { metadata: { generation: 2 } } },
  ]);
  await operator.settle([child(databases, "db", { spec: { size: 2 } })]);
  expect(operator.states()).toEqual(["db progressing"]);
});

test("children are judged again when their CRD gains or loses status.conditions", async ({ scope }) => {
  const databases = await scope.installed("databases");
  const operator = await operatorIn(scope, { owns: [databases.name] });
  await operator.settle([child(databases, "db")]);
  expect(operator.states()).toEqual(["db ready"]);
  await databases.install(WITH_CONDITIONS);
  await eventually(() => expect(operator.states()).toEqual(["db progressing"]));
  await databases.install();
  await eventually(() => expect(operator.states()).toEqual(["db ready"]));
});

test("so are children of their owner's own kind", async ({ scope }) => {
  const apps = await scope.installed("apps");
  let result = null;
  const operator = await operatorIn(scope, {
    owners: apps,
    owns: [apps.name],
    async reconcile({ metadata }, { children }) {
      if (metadata.name === "a") result = await children([child(apps, "b")]);
    },
  });
  await operator.settle([]);
  expect(result.ready).toBe(true);
  await apps.install(WITH_CONDITIONS);
  await eventually(() => expect(result.ready).toBe(false));
});

test("where CRDs cannot be read, only reported trouble counts", async ({ scope }) => {
  const databases = await scope.installed("databases", WITH_CONDITIONS);
  const operator = await operatorIn(scope, { owns: [databases.name] });
  await operator.restart(() => operator.proxy.inject("/customresourcedefinitions", faults.status(403)));
  await operator.settle([child(databases, "db")]);
  expect(operator.states()).toEqual(["db ready"]);
  await report(operator, { conditions: [condition("Healthy", "False")] });
  expect(operator.states()).toEqual(["db progressing"]);
});

test("a replacement that is ready only for lack of news leaves its alternative in place", async ({
  scope,
}) => {
  const routes = scope.kind("routes");
  const operator = await operatorIn(scope, { owns: ["configmaps", routes.name] });
  const list = (host) => [{ anyOf: [child(routes, "route"), map("ingress", { host })] }];
  await operator.settle(list("one"));
  await routes.install();
  await eventually(() => expect(operator.states()).toEqual(["route ready"]));
  await operator.settle(list("two"));
  expect((await scope.configMaps.get("ingress")).data).toEqual({ host: "two" });
  expect(operator.explain().reconciles[0].children[1].message).toContain('a "ready" function');

  await report(operator, { conditions: [condition("Warning", "True")] });
  expect(await namesOf(scope.configMaps)).toEqual(["ingress"]);
  await report(operator, { conditions: [condition("Ready", "True")] });
  expect(await namesOf(scope.configMaps)).toEqual([]);
});

test("an HTTPRoute replaces an alternative only once its gateway has accepted it", async ({ scope }) => {
  const routes = scope.kind("httproutes.gateway.networking.k8s.io", { kind: "HTTPRoute" });
  const operator = await operatorIn(scope, { owns: ["configmaps", routes.name] });
  const parentRef = { name: "public" };
  await operator.settle([
    { anyOf: [child(routes, "route", { spec: { parentRefs: [parentRef] } }), map("ingress")] },
  ]);
  await (REAL_CRDS
    ? cluster.installCRD(installableCRD("gateway-api/gateway.networking.k8s.io_httproutes.yaml"))
    : routes.install());
  await eventually(() => expect(operator.states()).toEqual(["route progressing"]));
  const decide = (status) =>
    report(operator, {
      parents: [
        { parentRef, controllerName: "example.com/gateway", conditions: [condition("Accepted", status, 1)] },
      ],
    });
  await decide("False");
  expect(operator.result().ready).toBe(false);
  expect(await namesOf(scope.configMaps)).toEqual(["ingress"]);
  await decide("True");
  expect(operator.result().ready).toBe(true);
  expect(await namesOf(scope.configMaps)).toEqual([]);
});

const binding = { group: "monitoring.coreos.com", resource: "prometheuses", namespace: "a", name: "a" };
const having = (type) => (status) => ({ conditions: [condition(type, status, 1)] });
const bound = (status) => ({ bindings: [{ ...binding, ...having("Accepted")(status) }] });
const synced = (status, { source, destination }) => ({
  health: { status: status === "True" ? "Healthy" : "Degraded" },
  sync: { status: "Synced", comparedTo: { source, destination } },
});

test.skipIf(!REAL_CRDS).for([
  ["certificate", "cert-manager/cert-manager.io_certificates.yaml", "progressing", having("Ready")],
  ["issuer", "cert-manager/cert-manager.io_issuers.yaml", "progressing", having("Ready")],
  [
    "prometheus",
    "prometheus-operator/monitoring.coreos.com_prometheuses.yaml",
    "progressing",
    having("Available"),
  ],
  ["servicemonitor", "prometheus-operator/monitoring.coreos.com_servicemonitors.yaml", "ready", bound],
  ["podmonitor", "prometheus-operator/monitoring.coreos.com_podmonitors.yaml", "ready", bound],
  ["application", "argo-cd/application-crd.yaml", "progressing", synced, ""],
  [
    "volumesnapshot",
    "external-snapshotter/snapshot.storage.k8s.io_volumesnapshots.yaml",
    "ready",
    (status) => ({ readyToUse: status === "True" }),
  ],
])(
  "a real %s, when new, failing and healthy",
  async ([sample, file, whenNew, statusOf, subresource], { scope }) => {
    const crd = installableCRD(file);
    await cluster.installCRD(crd);
    const { spec } = parse(realCRD(`samples/${sample}.yaml`));
    const operator = await operatorIn(scope, { owns: [crd.metadata.name] });
    await operator.settle([child(crd.metadata.name, "one", { spec })]);
    expect(operator.states()).toEqual([`one ${whenNew}`]);
    await report(operator, statusOf("False", spec), subresource);
    expect(operator.states()).toEqual(["one progressing"]);
    await report(operator, statusOf("True", spec), subresource);
    expect(operator.states()).toEqual(["one ready"]);
  },
);
