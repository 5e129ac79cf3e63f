import { expectTypeOf, test } from "vitest";
import type { Client, ObjectOf } from "./index.js";
import type * as kinds from "./kinds.js";
import { Deployments, NetworkPolicies, Secrets } from "./kinds.js";

declare const client: Client;
const metadata = { namespace: "shop", name: "web" };

test("a kind types what is read and what is written", async () => {
  expectTypeOf((await client.get(Secrets, metadata))?.data?.key).toEqualTypeOf<string | undefined>();
  expectTypeOf<ObjectOf<typeof Deployments>["metadata"]["name"]>().toEqualTypeOf<string>();
  await client.apply(Deployments, { metadata, spec: { replicas: 1 } });
  await client.apply(NetworkPolicies, { metadata, spec: { ingress: [{ from: [] }] } });
  // @ts-expect-error: not a number
  await client.apply(Deployments, { metadata, spec: { replicas: "1" } });
});

test("a narrowed copy keeps the type", async () => {
  const [secret] = await client.list({ ...Secrets, labelSelector: "app=web" });
  expectTypeOf(secret?.immutable).toEqualTypeOf<boolean | undefined>();
});

/** The type at a path, through lists and optional fields. */
type At<T, Path> = Path extends `${infer Head}.${infer Rest}`
  ? At<At<T, Head>, Rest>
  : NonNullable<T> extends (infer Item)[]
    ? At<Item, Path>
    : NonNullable<T>[Path & keyof NonNullable<T>];
type MayBeNull<Kind extends keyof typeof kinds, Path> =
  null extends At<ObjectOf<(typeof kinds)[Kind]>, Path> ? true : false;

test("a field that the API server sends as null may be null, and no other", () => {
  expectTypeOf<
    | MayBeNull<"EndpointSlices", "endpoints">
    | MayBeNull<"EndpointSlices", "ports">
    | MayBeNull<"Roles", "rules">
    | MayBeNull<"ClusterRoles", "rules">
    | MayBeNull<"LimitRanges", "spec.limits">
    | MayBeNull<"Events", "eventTime">
    | MayBeNull<"Events", "firstTimestamp">
    | MayBeNull<"Events", "lastTimestamp">
    | MayBeNull<"Nodes", "status.images.names">
    | MayBeNull<"PersistentVolumeClaims", "spec.dataSource.apiGroup">
    | MayBeNull<"PersistentVolumeClaims", "spec.dataSourceRef.apiGroup">
    | MayBeNull<"Jobs", "spec.podFailurePolicy.rules">
    | MayBeNull<"Jobs", "spec.template.metadata.creationTimestamp">
    | MayBeNull<"Jobs", "spec.template.spec.volumes.projected.sources">
    | MayBeNull<"Pods", "status.conditions.lastProbeTime">
    | MayBeNull<"HorizontalPodAutoscalers", "status.currentMetrics">
    | MayBeNull<"CustomResourceDefinitions", "status.conditions">
  >().toEqualTypeOf<true>();
  expectTypeOf<
    | MayBeNull<"Services", "spec.ports">
    | MayBeNull<"Ingresses", "spec.rules">
    | MayBeNull<"Pods", "status.conditions">
    | MayBeNull<"Pods", "metadata.creationTimestamp">
    | MayBeNull<"Pods", "spec.containers.resources.limits">
  >().toEqualTypeOf<false>();
  expectTypeOf<At<ObjectOf<typeof kinds.Events>, "eventTime">>().toEqualTypeOf<string | null | undefined>();
});
