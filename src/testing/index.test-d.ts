import { expectTypeOf, test } from "vitest";
import type { UntypedObject } from "../kube/objects.js";
import { type Cluster, waitFor } from "./index.js";

declare const cluster: Cluster;

test("apply returns one object for one, and an array for YAML", () => {
  const object = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, data: { a: "b" } };
  expectTypeOf(cluster.apply(object)).resolves.toEqualTypeOf<UntypedObject>();
  expectTypeOf(cluster.apply("")).resolves.toEqualTypeOf<UntypedObject[]>();
});

test("waitFor returns the check's value without its falsy cases", () => {
  expectTypeOf(waitFor(() => cluster.get(""))).resolves.toEqualTypeOf<UntypedObject>();
  expectTypeOf(waitFor(() => [new Date()].at(0))).resolves.toEqualTypeOf<Date>();
});
