import { join } from "node:path";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { ROOT } from "./support/cli.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const MANIFESTS = join(ROOT, "manifests");

test("kubectl delete -k removes the operator, and leaves its namespace, the CRD and what users put in them", async () => {
  await cluster.kubectl("apply", "-f", join(MANIFESTS, "namespace.yaml"), "-f", join(MANIFESTS, "crds"));
  await cluster.kubectl("apply", "-k", MANIFESTS);
  await cluster.kubectl("wait", "--for=condition=Established", "crd/mirrors.oncrd.dev");
  const theirs = await cluster.apply([
    { apiVersion: "v1", kind: "Secret", metadata: { namespace: "oncrd-system", name: "member" } },
    {
      apiVersion: "oncrd.dev/v1",
      kind: "Mirror",
      metadata: { name: "theme" },
      spec: { source: { namespace: "default", name: "theme" }, namespaceSelector: {} },
    },
  ]);
  const containers = () =>
    cluster.kubectl("get", "namespace/oncrd-system", "crd/mirrors.oncrd.dev", "--output=yaml");
  const kinds = "deployments,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings";
  const ours = () =>
    cluster.kubectl("get", kinds, "--all-namespaces", "--selector=app.kubernetes.io/name=oncrd", "-o=name");
  expect(await ours()).toContain("deployment.apps/oncrd");

  await cluster.kubectl("delete", "-k", MANIFESTS, "--wait=false");
  expect(await ours()).toBe("");
  expect(await containers()).not.toContain("deletionTimestamp");
  expect(await Promise.all(theirs.map((each) => cluster.get(each)))).toEqual(theirs);
});
