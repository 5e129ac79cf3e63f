import { expect, test } from "vitest";
import { pathOf, targetOf } from "./target.js";

// biome-ignore format: a table
test.for([
  ["/api/v1/namespaces", { resource: "namespaces" }],
  ["/api/v1/namespaces/shop", { resource: "namespaces", name: "shop" }],
  ["/api/v1/namespaces/shop/status", { resource: "namespaces", name: "shop", subresource: "status" }],
  ["/api/v1/namespaces/shop/pods", { resource: "pods", namespace: "shop" }],
  ["/apis/apps/v1/namespaces/shop/deployments/web/scale", { resource: "deployments.apps", namespace: "shop", name: "web", subresource: "scale" }],
  ["/apis/rbac.authorization.k8s.io/v1/clusterroles/system%3Anode", { resource: "clusterroles.rbac.authorization.k8s.io", name: "system:node" }],
])("%s", ([path, expected]) => {
  const target = targetOf(path);
  expect(target).toEqual({ ...expected, root: expect.stringMatching(/\/v1$/) });
  expect(pathOf(target)).toBe(path);
});
