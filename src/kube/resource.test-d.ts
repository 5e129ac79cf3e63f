import type {
  V1ConfigMap,
  V1CustomResourceDefinition,
  V1Deployment,
  V1LimitRange,
  V1NetworkPolicy,
  V1Pod,
  V1Service,
} from "@kubernetes/client-node";
import { describe, expectTypeOf, test } from "vitest";
import {
  type Client,
  type KubeObject,
  type ObjectOf,
  type ResourceRef,
  resource,
  type StatusCondition,
  setCondition,
  type Wire,
} from "../index.js";

declare const client: Client;
const key = { namespace: "default", name: "a" };

describe("a model on the wire", () => {
  test("has strings for dates, and a name", () => {
    const pod = {} as Wire<V1Pod>;
    expectTypeOf(pod.metadata.name).toEqualTypeOf<string>();
    expectTypeOf(pod.metadata.creationTimestamp).toEqualTypeOf<string | undefined>();
    expectTypeOf(pod.status?.startTime).toEqualTypeOf<string | undefined>();
    expectTypeOf(pod.status?.conditions?.[0]?.lastTransitionTime).toEqualTypeOf<string | undefined>();
  });

  test("has its fields under their own names", () => {
    const rule = ({} as Wire<V1NetworkPolicy>).spec?.ingress?.[0];
    expectTypeOf(rule?.from?.[0]?.ipBlock?.cidr).toEqualTypeOf<string | undefined>();
    // @ts-expect-error: client-node's name for it
    rule?._from;
    expectTypeOf(({} as Wire<V1LimitRange>).spec?.limits[0]?.default?.cpu).toEqualTypeOf<
      string | undefined
    >();
  });

  test("keeps the names of a user's own fields", () => {
    type Spec = { ref: string; schema: string; snake_case: string; extra: Record<string, { ref: string }> };
    expectTypeOf<Wire<{ spec: Spec }>["spec"]>().toEqualTypeOf<Spec>();
  });

  test("may be recursive, and keeps unions and maps", () => {
    const schema = ({} as Wire<V1CustomResourceDefinition>).spec.versions[0]?.schema?.openAPIV3Schema;
    expectTypeOf(schema?.properties?.spec?.properties?.size?.type).toEqualTypeOf<string | undefined>();
    expectTypeOf(schema?.["x-kubernetes-preserve-unknown-fields"]).toEqualTypeOf<boolean | undefined>();
    expectTypeOf(schema?.$ref).toEqualTypeOf<string | undefined>();
    expectTypeOf(({} as Wire<V1Service>).spec?.ports?.[0]?.targetPort).toEqualTypeOf<
      number | string | undefined
    >();
    expectTypeOf(({} as Wire<V1ConfigMap>).data?.key).toEqualTypeOf<string | undefined>();
  });
});

describe("resource", () => {
  test("without a type is like its name", () => {
    const Widgets = resource("widgets.example.com", { versions: ["v1"] });
    expectTypeOf<ObjectOf<typeof Widgets>["spec"]>().toBeUnknown();
    expectTypeOf<ObjectOf<typeof Widgets>["metadata"]["name"]>().toEqualTypeOf<string>();
  });

  test("with metadataOnly has metadata alone", () => {
    const Names = resource<V1Pod>("pods", { metadataOnly: true });
    expectTypeOf<ObjectOf<typeof Names>>().toEqualTypeOf<KubeObject>();
  });

  test("of any type is a ResourceRef, and has no unknown option", () => {
    expectTypeOf(resource<V1Pod>("pods")).toExtend<ResourceRef>();
    // @ts-expect-error: it is called `versions`
    resource("pods", { version: "v1" });
  });
});

describe("the client", () => {
  interface Widget {
    spec: { size: number; colour: string };
    status?: { ready: boolean; conditions?: StatusCondition[] };
  }
  const Widgets = resource<Widget>("widgets.example.com");
  const Deployments = resource<V1Deployment>("deployments.apps");

  test("returns the resource's type", () => {
    expectTypeOf(client.get(Widgets, key)).resolves.toEqualTypeOf<Wire<Widget> | undefined>();
    expectTypeOf(client.list(Deployments)).resolves.toEqualTypeOf<Wire<V1Deployment>[]>();
  });

  test("creates whole objects, and applies and patches parts", async () => {
    await client.create(Widgets, { metadata: { generateName: "a-" }, spec: { size: 1, colour: "red" } });
    await client.apply(Widgets, { metadata: key, spec: { size: 1 } });
    await client.patch(Widgets, key, { metadata: { labels: { old: null } }, spec: { colour: null } });
    await client.apply(Deployments, {
      metadata: key,
      spec: { template: { spec: { containers: [{ name: "a" }] } } },
    });
    // @ts-expect-error: no colour
    await client.create(Widgets, { metadata: key, spec: { size: 1 } });
    // @ts-expect-error: no name
    await client.apply(Widgets, { metadata: {}, spec: { size: 1 } });
    // @ts-expect-error: misspelt
    await client.apply(Widgets, { metadata: key, spec: { color: "red" } });
    // @ts-expect-error: a number
    await client.patch(Widgets, key, { spec: { size: "1" } });
  });

  test("takes the status itself in status calls, with conditions from setCondition", async () => {
    const ready = { type: "Ready", status: "True", reason: "Done" } as const;
    const [widget, deployment] = [{} as Wire<Widget>, {} as Wire<V1Deployment>];
    await client.applyStatus(Widgets, widget, { conditions: setCondition(widget.status?.conditions, ready) });
    await client.patchStatus(Deployments, key, {
      conditions: setCondition(deployment.status?.conditions, ready),
    });
    // @ts-expect-error: one level too many
    await client.patchStatus(Widgets, key, { status: { ready: true } });
  });

  test("takes any fields for a plain name", async () => {
    await client.create("configmaps", { metadata: key, data: { a: "b" } });
    await client.apply("widgets.example.com", { metadata: key, spec: { size: 1 } });
    await client.patch("widgets.example.com", key, { spec: { size: null } });
    await client.applyStatus("widgets.example.com", key, { ready: true, conditions: [{ type: "Ready" }] });
    await client.patchStatus("widgets.example.com", key, { ready: null, phase: "Done" });
  });
});

test("fields beside an index signature keep their names", () => {
  type Open = { max_size: number; ref: string; [other: string]: unknown };
  const Things = resource<{ spec: Open }>("things.example.com");
  expectTypeOf<ObjectOf<typeof Things>["spec"]["max_size"]>().toEqualTypeOf<number>();
  expectTypeOf<ObjectOf<typeof Things>["spec"]["ref"]>().toEqualTypeOf<string>();
});
