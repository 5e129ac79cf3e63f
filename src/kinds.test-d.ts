import { expectTypeOf, test } from "vitest";
import type { Client, ObjectOf } from "./index.js";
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
