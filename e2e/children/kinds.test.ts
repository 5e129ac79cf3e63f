import { defineWebhook } from "oncrd";
import { expect } from "vitest";
import { parse } from "yaml";
import { startSuite } from "../authoring/support.js";
import { installableCRD, REAL_CRDS, realCRD } from "../support/crds.js";
import { child, failing, map, operatorIn } from "./support.js";

const { cluster, test } = await startSuite();

const labels = { app: "one" };
const template = (spec?) => ({
  metadata: { labels },
  spec: { containers: [{ name: "one", image: "one" }], ...spec },
});
const claim = {
  accessModes: ["ReadWriteOnce"],
  resources: { requests: { storage: "1024Mi" } },
};
const job = (spec?) => ({
  spec: {
    backoffLimit: 1,
    template: template({ restartPolicy: "Never", ...spec }),
  },
});
const user = (name) => ({ kind: "User", name });

/** Settled, it costs nothing. The drift is then repaired by one write, and it costs nothing again. */
async function check(scope, resource, fields, drift) {
  const operator = await operatorIn(scope, { owns: [resource] });
  await operator.settle([child(resource, "one", fields)]);
  const { method, path } = operator.proxy.requests.findLast(({ path }) => path.endsWith("/one"));
  expect(operator.writes()).toEqual([`${method} one`]);
  const read = async () => {
    const {
      metadata: { labels },
      status: _,
      ...content
    } = await cluster.request("GET", path);
    return { labels, ...content };
  };
  const before = await read();
  await operator.restart();
  expect(operator.requests()).toEqual([]);

  await cluster.request("PATCH", path, drift);
  await operator.settled();
  await operator.restart();
  expect(operator.requests()).toEqual(["PATCH one"]);
  expect(await read()).toEqual(before);
}

test.for([
  [
    "statefulsets.apps",
    {
      spec: {
        selector: { matchLabels: labels },
        template: template(),
        volumeClaimTemplates: [{ metadata: { name: "data" }, spec: claim }],
      },
    },
    {
      spec: {
        template: { spec: { containers: [{ name: "one", image: "two" }] } },
      },
    },
  ],
  ["jobs.batch", job(), { spec: { backoffLimit: 2 } }],
  ["persistentvolumeclaims", { metadata: { labels }, spec: claim }, { metadata: { labels: { app: null } } }],
  [
    "services",
    { spec: { clusterIP: "", ports: [{ port: 80, targetPort: "http" }] } },
    { spec: { ports: [{ port: 80, targetPort: 81 }] } },
  ],
  [
    "rolebindings.rbac.authorization.k8s.io",
    { roleRef: { kind: "ClusterRole", name: "view" }, subjects: [user("one")] },
    { subjects: [user("one"), user("two")] },
  ],
  [
    "networkpolicies.networking.k8s.io",
    { spec: { podSelector: {}, policyTypes: ["Ingress"], ingress: [] } },
    { spec: { ingress: [{}] } },
  ],
  [
    "networkpolicies.networking.k8s.io",
    { spec: { podSelector: {} } },
    { spec: { podSelector: { matchLabels: labels } } },
  ],
])("%s settle, and their drift is repaired", ([resource, fields, drift], { scope }) =>
  check(scope, resource, fields, drift),
);

test.skipIf(!REAL_CRDS).for([
  ["gateway-api/gateway.networking.k8s.io_httproutes.yaml", "httproute", { hostnames: ["other.invalid"] }],
  ["cert-manager/cert-manager.io_certificates.yaml", "certificate", { secretName: "other" }],
  [
    "prometheus-operator/monitoring.coreos.com_servicemonitors.yaml",
    "servicemonitor",
    { selector: { matchLabels: { more: "x" } } },
  ],
  ["argo-cd/application-crd.yaml", "application", { project: "other" }],
])("the same holds for %s", async ([file, sample, drift], { scope }) => {
  await cluster.installCRD(installableCRD(file));
  const { spec } = parse(realCRD(`samples/${sample}.yaml`));
  await check(scope, parse(realCRD(file)).metadata.name, { spec }, { spec: drift });
});

test("the same holds under a webhook that rewrites, removes and adds fields at each write", async ({
  scope,
}) => {
  let serial = 0;
  const webhook = defineWebhook({
    name: scope.namespace,
    for: "configmaps",
    namespaceSelector: {
      matchLabels: { "kubernetes.io/metadata.name": scope.namespace },
    },
    mutate(object) {
      object.data.image = object.data.image.replace(/^(mirror\/)?/, "mirror/");
      object.data.forbidden = undefined;
      object.metadata.annotations.serial = String(++serial);
    },
  });
  await (await scope.run(webhook)).settled();
  await check(scope, "configmaps", { data: { image: "one", forbidden: "x" } }, { data: { image: "two" } });
  expect((await scope.configMaps.get("one")).data).toEqual({
    image: "mirror/one",
  });
});

test("an edit of an immutable field fails its child, deletes nothing, and shows no value", async ({
  scope,
}) => {
  const operator = await operatorIn(scope, {
    owns: ["jobs.batch", "configmaps"],
  });
  const containers = (value) => [{ name: "one", image: "one", env: [{ name: "KEY", value }] }];
  await operator.settle([child("jobs.batch", "one", job({ containers: containers("sesame") })), map("old")]);
  operator.requests();
  await operator.list([child("jobs.batch", "one", job({ containers: containers("hunter2") }))]);
  await failing(operator, 'cannot apply jobs.batch "one"');
  expect(operator.explain().error).toContain("field is immutable");
  expect(JSON.stringify([operator.result().condition, operator.explain(), operator.run.logs])).not.toMatch(
    /hunter2|sesame/,
  );
  expect(operator.requests().join()).not.toContain("DELETE");
});
