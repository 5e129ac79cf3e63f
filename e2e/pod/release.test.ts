import { readFileSync } from "node:fs";
import type { V1Pod } from "@kubernetes/client-node";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { parse } from "yaml";
import { makeCertificate } from "../../src/servers/webhooks/certificate/make.js";
import type { Cluster } from "../../src/testing/index.js";
import { project, runCli } from "../support/cli.js";
import { helm, IMAGE, oneNodeCluster, podsIn, printDiagnosis, statusOf } from "./support.js";

// One Helm release with every feature on, taken through its life in order.

const NAMESPACE = "operators";
const TTL = "dist/controllers/ttl.js";
const MODULE = `
  import { defineController, defineWebhook } from "oncrd";
  export default [
    defineWebhook({ path: "/admit", admit: () => ({ allowed: false, message: "not today" }) }),
    defineController({ name: "remote", clusters: "members", for: "configmaps", reconcile(): void {} }),
  ];`;

let cluster: Cluster;
let values: object;
let pod: V1Pod;

const kubectl = (...args) => cluster.kubectl("--namespace", NAMESPACE, ...args);
const core = (kind, metadata, fields = {}) => ({ apiVersion: "v1", kind, metadata, ...fields });
const { ca, cert, key } = await makeCertificate([`mine-webhook.${NAMESPACE}.svc`]);

beforeAll(async () => {
  cluster = await oneNodeCluster();
});
beforeEach(({ onTestFailed }) => onTestFailed(() => printDiagnosis(cluster, NAMESPACE)));
afterAll(() => cluster.stop());

test("a release runs on Roles alone, where the restricted level is enforced", async () => {
  const disabled = ["--disable=mirror", "--disable=service-monitors", "--disable=certificate-expiry"];
  const paths = ["dist/controllers", TTL, project({ "index.ts": MODULE })];
  const flags = ["--rules", "--namespace=team", "--member-secret-selector=member=true", ...disabled];
  const { stdout, stderr, code } = await runCli(["rbac", ...paths, ...flags]);
  expect(code, stderr).toBe(0);
  values = {
    ...parse(stdout),
    image: IMAGE,
    args: [TTL, "extra/index.ts", ...disabled],
    metrics: { enabled: true },
    webhook: { enabled: true, certificateSecret: "issued" },
    volumes: [{ name: "extra", configMap: { name: "extra" } }],
    volumeMounts: [{ name: "extra", mountPath: "/app/extra" }],
  };
  await cluster.apply([
    core("Namespace", { name: "team" }),
    core("Namespace", { name: NAMESPACE, labels: { "pod-security.kubernetes.io/enforce": "restricted" } }),
    core("ConfigMap", { namespace: NAMESPACE, name: "extra" }, { data: { "index.ts": MODULE } }),
    core(
      "Secret",
      { namespace: NAMESPACE, name: "issued" },
      { stringData: { "tls.crt": cert, "tls.key": key } },
    ),
  ]);
  await helm("install", "mine", values, "--namespace", NAMESPACE);
  await kubectl("rollout", "status", "deployment/mine", "--timeout=90s");
  [pod] = await podsIn(cluster, NAMESPACE);

  expect(await kubectl("get", "clusterroles", "--selector=app.kubernetes.io/instance=mine")).toBe("");
  const expiry = { labels: { "oncrd.dev/expires": "true" }, annotations: { "oncrd.dev/ttl": "1ms" } };
  const brief = await cluster.apply(core("ConfigMap", { namespace: "team", name: "brief", ...expiry }));
  await expect.poll(() => cluster.get(brief)).toBeUndefined();
});

test("the metrics Service leads to the metrics", async () => {
  const path = `/apis/discovery.k8s.io/v1/namespaces/${NAMESPACE}/endpointslices`;
  const { items } = await cluster.request(
    "GET",
    `${path}?labelSelector=kubernetes.io/service-name=mine-metrics`,
  );
  const [{ endpoints, ports }] = items;
  const response = await fetch(`http://${endpoints[0].addresses[0]}:${ports[0].port}/metrics`);
  expect(await response.text()).toContain('controller="ttl"');
});

test("the API server reaches a webhook through the Service, with a certificate of the user's", async () => {
  const configuration = await cluster.apply({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "mine" },
    webhooks: [
      {
        name: "admit.example.com",
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        rules: [
          { apiGroups: [""], apiVersions: ["v1"], resources: ["resourcequotas"], operations: ["CREATE"] },
        ],
        clientConfig: {
          service: { namespace: NAMESPACE, name: "mine-webhook", path: "/admit" },
          caBundle: btoa(ca),
        },
      },
    ],
  });
  const create = () => kubectl("create", "quota", "any", "--dry-run=server").catch(String);
  await expect.poll(create).toContain("denied the request: not today");
  await cluster.delete(configuration);
});

test("a Secret beside the pod becomes a member cluster", async () => {
  const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["list", "watch"] }];
  const stringData = { kubeconfig: readFileSync(await cluster.kubeconfigFor({ rules }), "utf8") };
  const metadata = { namespace: NAMESPACE, name: "east", labels: { member: "true" } };
  await cluster.apply(core("Secret", metadata, { stringData }));
  await expect
    .poll(async () => (await statusOf(pod)).controllers)
    .toContainEqual(expect.objectContaining({ name: "remote", cluster: "east", state: "running" }));
});

test("an upgrade to no replicas ends the pod", async () => {
  await helm("upgrade", "mine", { ...values, replicas: 0 }, "--namespace", NAMESPACE);
  await expect.poll(() => podsIn(cluster, NAMESPACE)).toEqual([]);
});
