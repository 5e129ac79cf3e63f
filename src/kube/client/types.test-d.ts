import type { V1Scale } from "@kubernetes/client-node";
import { expectTypeOf, test } from "vitest";
import { Deployments, Pods } from "../../kinds.js";
import { resource } from "../resource.js";
import type { Client } from "./types.js";

declare const client: Client;
const key = { namespace: "shop", name: "web" };

test("a log is text, and another subresource's answer has the type that is asked for", async () => {
  expectTypeOf(await client.subresource(Pods, key, "log")).toEqualTypeOf<string>();
  expectTypeOf((await client.subresource(Deployments, key, "scale")).spec).toBeUnknown();
  const scale = await client.subresource<V1Scale>(Deployments, key, "scale");
  expectTypeOf(scale.spec?.replicas).toEqualTypeOf<number | undefined>();
  await client.subresource(Deployments, key, "scale", { method: "PUT", body: scale, dryRun: true });
});

test("a conditional write has the resource's type, and resolves with what was decided", async () => {
  const result = await client.conditionally(Deployments, key, async (current, write) => {
    expectTypeOf(current?.spec?.replicas).toEqualTypeOf<number | undefined>();
    // @ts-expect-error: it may be absent
    current.spec;
    // @ts-expect-error: no such field
    await write.patch({ spec: { replica: 1 } });
    await write.create({});
    if (current) await write.update(current);
    return (await write.apply({ spec: { paused: true } })).spec?.paused;
  });
  expectTypeOf(result).toEqualTypeOf<boolean | undefined>();
  // @ts-expect-error: the first call would get an object that lacks the resource's fields
  await client.conditionally(resource<{ spec: object }>("widgets.example.com"), { metadata: key }, () => {});
});

test("a JSON Patch answers with the resource's type", async () => {
  const { spec } = await client.jsonPatch(Deployments, key, [{ op: "remove", path: "/spec/paused" }]);
  expectTypeOf(spec?.paused).toEqualTypeOf<boolean | undefined>();
  // @ts-expect-error: the API's own spelling
  await client.delete(Pods, key, { propagation: "orphan" });
});
