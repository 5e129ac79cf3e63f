import { afterAll, expect, test } from "vitest";
import { CLUSTER_SCOPED, WITH_STATUS } from "../src/cli/rbac/built-ins.js";
import { isBuiltInGroup } from "../src/kube/built-in.js";
import { startCluster } from "../src/testing/index.js";

/** Their status subresource came after Kubernetes 1.34. A right to one that is not served does no harm. */
const LATER_STATUS = ["csinodes.storage.k8s.io", "devicetaintrules.resource.k8s.io"];

const cluster = await startCluster({
  apiServerArgs: ["--runtime-config=api/all=true", "--feature-gates=AllAlpha=true,AllBeta=true"],
});
afterAll(() => cluster.stop());
const { groups } = await cluster.request("GET", "/apis");

test("every group that the server can serve is known as built in", () => {
  const names = groups.map(({ name }) => name);
  expect(names).toContain("internal.apiserver.k8s.io");
  expect(names.filter((name) => !isBuiltInGroup(name))).toEqual([]);
});

test("the scope and the status of every kind, in every version, are as listed", async () => {
  const lists = groups.flatMap(({ name, versions }) =>
    versions.map(({ groupVersion }) => [`.${name}`, `/apis/${groupVersion}`]),
  );
  const [served, listed] = [{}, {}];
  for (const [suffix, path] of [["", "/api/v1"], ...lists]) {
    const { resources } = await cluster.request("GET", path);
    for (const { name: plural, namespaced } of resources.filter(({ name }) => !name.includes("/"))) {
      const name = plural + suffix;
      const status =
        LATER_STATUS.includes(name) || resources.some((other) => other.name === `${plural}/status`);
      served[`${path}/${plural}`] = { namespaced, status };
      listed[`${path}/${plural}`] = { namespaced: !CLUSTER_SCOPED.has(name), status: WITH_STATUS.has(name) };
    }
  }
  expect(served["/api/v1/nodes"]).toEqual({ namespaced: false, status: true });
  expect(listed).toEqual(served);
});
