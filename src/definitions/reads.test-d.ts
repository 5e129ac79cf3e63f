import { expectTypeOf, test } from "vitest";
import { type Context, defineController, resource } from "../index.js";
import { Deployments, Secrets } from "../kinds.js";

interface Role {
  spec: { server: string; size?: number; tier?: "web" | "db"; grants?: { on: string }[]; tags?: string[] };
}
const Roles = resource<Role>("roles.example.com");
const { get, list, need, wait } = {} as Context;

test("a read has its resource's type, and only need's is always there", async () => {
  expectTypeOf((await get(Roles, "a"))?.spec.server).toEqualTypeOf<string | undefined>();
  expectTypeOf((await list(Roles)).map(({ spec }) => spec.server)).toEqualTypeOf<string[]>();
  const role = await need(Roles, { namespace: "a", name: "b" }, { ready: ({ spec }) => spec.size === 1 });
  expectTypeOf(role.spec.server).toEqualTypeOf<string>();
  expectTypeOf((await need("anything.example.com", role)).spec).toBeUnknown();
  // @ts-expect-error It is shared.
  role.spec.server = "other";
  // @ts-expect-error An optional name must be checked first.
  await get(Secrets, role.spec.tier);
});

test("the paths and values of fields are checked", async () => {
  await list(Roles, { namespace: "a", labels: { a: "b" }, fields: { "spec.server": "a", "spec.size": 1 } });
  await list(Roles, { fields: { "spec.grants.on": "a", "spec.tags": "a", "metadata.labels.app": "a" } });
  await list(Deployments, { fields: { "spec.template.spec.containers.image": "a" } });
  await list("anything.example.com", { fields: { "any.path": true } });
  // @ts-expect-error No such field.
  await list(Roles, { fields: { "spec.sever": "a" } });
  // @ts-expect-error Not its type.
  await list(Roles, { fields: { "spec.size": "1" } });
  // @ts-expect-error Not one of its values.
  await list(Roles, { fields: { "spec.tier": "cache" } });
  // @ts-expect-error It would match nothing.
  await list(Roles, { fields: { "spec.size": undefined } });
  // @ts-expect-error No single value.
  await list(Roles, { fields: { "spec.grants": "a" } });
});

test("both hooks can return wait", () => {
  defineController({
    name: "role",
    requiresCRD: Roles,
    reads: [Secrets, "anything.example.com"],
    condition: "Ready",
    finalizer: "example.com/role",
    reconcile: async ({ spec }) => (spec.size ? { requeueAfterMs: 1 } : wait("Later")),
    finalize: () => wait("InUse", "it is in use", { requeueAfterMs: 1 }),
  });
});
