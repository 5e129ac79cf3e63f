import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import * as v from "valibot";
import { expectTypeOf, test } from "vitest";
import { z } from "zod";
import type { ObjectOf } from "../../kube/resource.js";
import type { StatusCondition } from "../conditions.js";
import { defineController } from "../define.js";
import type { Controller } from "../types.js";
import { defineWebhook } from "../webhook.js";
import { defineCRD } from "./define.js";

const names = { group: "example.com", kind: "App" };

test("a field with a default is always there, in each library", () => {
  const zod = z.object({ image: z.string(), replicas: z.int().default(1), host: z.string().optional() });
  const ark = type({ image: "string", replicas: "number.integer = 1", "host?": "string" });
  const valibot = toStandardJsonSchema(
    v.object({ image: v.string(), replicas: v.optional(v.number(), 1), host: v.optional(v.string()) }),
  );
  const Zod = defineCRD({ ...names, versions: { v1: { spec: zod } } });
  const Ark = defineCRD({ ...names, versions: { v1: { spec: ark } } });
  const Valibot = defineCRD({ ...names, versions: { v1: { spec: valibot } } });
  type Spec = { image: string; replicas: number; host?: string };
  expectTypeOf<ObjectOf<typeof Zod>["spec"]>().toEqualTypeOf<Spec>();
  expectTypeOf<ObjectOf<typeof Ark>["spec"]>().toEqualTypeOf<Spec>();
  expectTypeOf<ObjectOf<typeof Valibot>["spec"]>().toEqualTypeOf<Spec>();
});

test("plain JSON Schema is typed too", () => {
  const Apps = defineCRD({
    ...names,
    versions: {
      v1: {
        spec: {
          type: "object",
          required: ["tier"],
          properties: {
            tier: { type: "string", enum: ["web", "db"] },
            replicas: { type: "integer", default: 1 },
            hosts: { type: "array", items: { type: "string" }, nullable: true },
            env: { type: "object", additionalProperties: { type: "string" } },
          },
        },
        status: { type: "object", properties: { url: { type: "string" } } },
      },
    },
  });
  expectTypeOf<ObjectOf<typeof Apps>["spec"]>().toEqualTypeOf<{
    tier: "web" | "db";
    replicas: number;
    hosts?: string[] | null;
    env?: Record<string, string>;
  }>();
  expectTypeOf<NonNullable<ObjectOf<typeof Apps>["status"]>["url"]>().toEqualTypeOf<string | undefined>();
});

test("a transform's output is not what the server returns", () => {
  const spec = z.object({ size: z.string().transform(Number) });
  const Apps = defineCRD({ ...names, versions: { v1: { spec } } });
  expectTypeOf<ObjectOf<typeof Apps>["spec"]>().toEqualTypeOf<{ size: string }>();
});

test("the status has conditions, with or without a schema", () => {
  const spec = z.object({});
  const Bare = defineCRD({ ...names, versions: { v1: { spec } } });
  const Full = defineCRD({ ...names, versions: { v1: { spec, status: z.object({ url: z.string() }) } } });
  expectTypeOf<ObjectOf<typeof Bare>["status"]>().toEqualTypeOf<
    { conditions?: StatusCondition[]; observedGeneration?: number } | undefined
  >();
  const conditions = [{ type: "Ready", status: "True", reason: "Done" }] as const;
  const bare = defineController({
    name: "bare",
    requiresCRD: Bare,
    async reconcile(_, { setStatus }) {
      await setStatus({ conditions });
      // @ts-expect-error the status has no such field
      await setStatus({ url: "x" });
    },
  });
  const full = defineController({
    name: "full",
    requiresCRD: Full,
    async reconcile(_, { setStatus }) {
      await setStatus({ conditions, url: "x" });
      // @ts-expect-error it is a string
      await setStatus({ url: 1 });
    },
  });
  expectTypeOf([bare, full]).toExtend<Controller[]>();
});

test("up and down are typed, and controllers see the stored version", () => {
  const old = z.object({ size: z.int().default(1) });
  const spec = z.object({ replicas: z.int(), tier: z.enum(["web", "db"]) });
  const Apps = defineCRD({
    ...names,
    storage: "v2",
    versions: {
      v1: {
        spec: old,
        status: z.object({ up: z.boolean().optional() }),
        up(app) {
          expectTypeOf(app.spec).toEqualTypeOf<{ size: number }>();
          expectTypeOf(app.status?.up).toEqualTypeOf<boolean | undefined>();
          return { ...app, spec: { replicas: app.spec.size, tier: "web" } };
        },
        down: (app) => ({ ...app, spec: { size: app.spec.replicas } }),
      },
      v2: { spec },
    },
  });
  expectTypeOf<ObjectOf<typeof Apps>["spec"]>().toEqualTypeOf<{ replicas: number; tier: "web" | "db" }>();
  defineCRD({
    ...names,
    storage: "v2",
    // @ts-expect-error it lacks the stored version's fields
    versions: { v1: { spec: old, up: (app) => app }, v2: { spec } },
  });
  // @ts-expect-error there is no such version
  defineCRD({ ...names, storage: "v3", versions: { v1: { spec: old }, v2: { spec } } });
});

test("with a hub, controllers and webhooks see that, and the stored version converts to it", () => {
  const Apps = defineCRD({
    ...names,
    storage: "v1",
    hub: "v2",
    versions: {
      v1: {
        spec: z.object({ size: z.int() }),
        up: ({ spec }) => ({ spec: { replicas: spec.size } }),
        down({ spec }) {
          expectTypeOf(spec).toEqualTypeOf<{ replicas: number; tier: string }>();
          return { spec: { size: spec.replicas } };
        },
      },
      v2: { spec: z.object({ replicas: z.int(), tier: z.string().default("web") }) },
    },
  });
  expectTypeOf<ObjectOf<typeof Apps>["spec"]>().toEqualTypeOf<{ replicas: number; tier: string }>();
  defineWebhook({ name: "w", for: Apps, validate: ({ spec }) => void expectTypeOf(spec.tier).toBeString() });
  const spec = z.object({});
  // @ts-expect-error there is no such version
  defineCRD({ ...names, storage: "v1", hub: "v3", versions: { v1: { spec }, v2: { spec } } });
});
