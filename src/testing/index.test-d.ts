import { expectTypeOf, test } from "vitest";
import { type DeepPartial, type ObjectOf, resource, type UntypedObject } from "../index.js";
import { type Cluster, type StoredObject, waitFor } from "./index.js";

declare const cluster: Cluster;

test("apply returns one object for one, and an array for YAML", () => {
  const object = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "a" }, data: { a: "b" } };
  expectTypeOf(cluster.apply(object)).resolves.toEqualTypeOf<StoredObject>();
  expectTypeOf(cluster.apply("")).resolves.toEqualTypeOf<StoredObject[]>();
});

test("waitFor returns the check's value without its falsy cases", () => {
  expectTypeOf(waitFor(() => cluster.get(""))).resolves.toEqualTypeOf<StoredObject>();
  expectTypeOf(waitFor(() => [new Date()].at(0))).resolves.toEqualTypeOf<Date>();
});

test("a stored object, or one of a user's interface, serves as a manifest", async () => {
  interface Widget {
    apiVersion: string;
    kind: string;
    metadata: { name: string };
  }
  expectTypeOf(cluster.waitForCondition).toBeCallableWith(await cluster.apply({} as Widget), "Ready");
  // @ts-expect-error: it has no kind.
  cluster.delete({ apiVersion: "v1", metadata: { name: "a" } });
});

test("get is typed by a resource", async () => {
  const Widgets = resource<{ spec: { size: number } }>("widgets.example.com");
  const widget = await cluster.get(Widgets, { name: "a" });
  expectTypeOf(widget?.spec.size).toEqualTypeOf<number | undefined>();
  expectTypeOf(widget).toExtend<DeepPartial<ObjectOf<typeof Widgets>> | undefined>();
  expectTypeOf(cluster.get("secrets", { name: "a" })).resolves.toEqualTypeOf<UntypedObject | undefined>();
});
