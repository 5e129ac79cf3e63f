import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { scope, type } from "arktype";
import * as v from "valibot";
import { expect, test } from "vitest";
import { z } from "zod";
import { defineCRD } from "./define.js";
import { definitionOf } from "./definition.js";
import { crdManifest } from "./manifest.js";

const manifestOf = (definition, webhook) =>
  crdManifest(definitionOf(defineCRD({ group: "example.com", kind: "App", ...definition })), webhook);
const versionOf = (v1) => manifestOf({ versions: { v1 } }).spec.versions[0];
const schemaOf = (v1) => versionOf(v1).schema.openAPIV3Schema;

const zod = (a) => z.object({ a });
const ark = (a) => type({ a });
const valibot = (a) => toStandardJsonSchema(v.object({ a }));
const plain = (a) => ({ type: "object", properties: { a } });
const yes = () => true;
const same = (value) => value;
const zodTree = z.object({ next: z.lazy(() => zodTree).optional() });
const valibotTree = v.object({ next: v.optional(v.lazy(() => valibotTree)) });
const plainTree = { type: "object", properties: {} };
plainTree.properties.next = plainTree;
const keyedBy = (key, item) =>
  z.array(z.object(item)).meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": [key] });
const tagged = (tag, fields) => z.object({ tag: z.literal(tag), ...fields });

// biome-ignore format: one schema on each line
test.for([
  [zod(z.string().refine(yes)), 'spec.a: the API server cannot run refine. Write it as CEL in "rules"'],
  [zod(z.string().refine(yes).min(1).describe("A").nullable().optional()), "spec.a: the API server cannot run refine"],
  [zod(z.string().nullable().refine(yes)), "spec.a: the API server cannot run refine"],
  [zod(z.array(z.record(z.string(), zod(z.int().superRefine(yes))))), "spec.a[*].*.a: the API server cannot run refine"],
  [zod(z.string()).refine(yes), "spec: the API server cannot run refine"],
  [zod(z.union([z.string().refine(yes), z.number()])), "spec.a: the API server cannot run refine"],
  [zod(zod(z.string()).refine(yes).and(z.object({ b: z.int() }))), "spec.a: the API server cannot run refine"],
  [zod(zod(z.string()).and(z.object({ b: z.int() })).refine(yes)), "spec.a: the API server cannot run refine"],
  [zod(z.record(z.string().refine(yes), z.int())), "spec.a: the API server cannot run refine"],
  [zod(z.lazy(() => z.string().refine(yes).meta({ id: "Refined" }))), "spec.a: the API server cannot run refine"],
  [zod(z.custom(Boolean)), "spec.a: the API server cannot run z.custom's function"],
  [zod(z.custom().refine(Boolean)), "spec.a: the API server cannot run refine"],
  [zod(z.string().transform(Number)), "spec.a: a transform or pipe changes the value"],
  [zod(z.preprocess(same, z.string())), "spec.a: a transform or pipe changes the value"],
  [zod(z.string().trim()), "spec.a: trim, toLowerCase or the like changes the value"],
  [zod(z.coerce.number()), "spec.a: z.coerce changes the value"],
  [zod(z.string().catch("a")), "spec.a: catch changes the value"],
  [zod(z.date()), "spec.a: JSON has no date"],
  [zod(z.bigint()), "spec.a: JSON has no bigint"],
  [zod(z.set(z.string())), "spec.a: JSON has no set"],
  [zod(z.httpUrl()), "spec.a: the API server cannot check a URL's protocol"],
  [zod(z.jwt()), 'spec.a: the API server cannot run the check of the format "jwt"'],
  [zod(z.stringFormat("email", yes)), 'spec.a: the API server cannot run the check of the format "email"'],
  [zod(z.string().regex(/a/i)), "spec.a: a CRD's pattern has no flags, as /a/i has"],
  [zod(z.templateLiteral(["a", z.string().regex(/(?!b)/)])), "have no lookahead"],
  [zod(z.string().regex(/(?<!a)b/)), "spec.a: the API server's patterns (RE2) have no lookahead or lookbehind"],
  [zod(z.string().regex(/(a)\1/)), "have no backreferences"],
  [zod(z.string().regex(/a{1001}/)), "have no counts above 1000"],
  [zod(z.string().regex(/(a{1,63}\.){1,20}/)), "have no counts above 1000"],
  [zod(z.string().regex(/\p{Emoji}/u)), "have no \\p{Emoji}"],
  [zod(z.number().multipleOf(0.5)), "spec.a: the API server checks multiples of whole numbers alone"],
  [zod(z.union([z.string(), z.array(z.string())])), "spec.a: a field of a CRD has one type, or is an integer or a string, but this is array or string"],
  [zod(z.union([z.string(), z.number()])), "but this is number or string. Make the number an integer"],
  [zod(z.union([tagged("x", { b: z.int() }), tagged("y", { b: z.string() })])), 'spec.a.b: the choices of a union differ in "type"'],
  [zod(z.union([tagged("x", { b: z.int().default(1) }), tagged("y")])), "spec.a.b: the API server would give this default to every choice"],
  [zod(z.tuple([z.string(), z.int()])), "spec.a: all items of a CRD's list have one schema"],
  [zod(z.record(z.string().max(3), z.int())), "spec.a: a CRD's schema cannot check the keys of a map"],
  [zod(zod(z.string()).catchall(z.int())), "spec.a: a CRD's object has either named fields or any keys"],
  [zod(z.never()), "spec.a: it can hold no value"],
  [zod(z.null()), "spec.a: it can hold no value"],
  [zod(z.string().nullable().default(null)), "spec.a: the API server takes a default of null for none"],
  [zod(z.int().min(1).default(0)), 'spec.a: its default breaks "minimum"'],
  [zod(zod(z.array(z.string().regex(/a/))).prefault({ a: ["b"] })), 'spec.a: its default breaks "pattern" at .a[0]'],
  [zod(zod(z.string()).default({})), "spec.a: its default lacks .a"],
  [zod(z.number().default(Math.random)), "spec.a: its default differs each time"],
  [zod(z.string().default(() => new Date().toISOString())), "spec.a: its default differs each time"],
  [zod(keyedBy("b", { b: z.string().optional() })), "spec.a[*].b: it is a key of the list, so it cannot be optional"],
  [zod(keyedBy("b", { c: z.string() })), "spec.a[*].b: it is a key of the list, but no field"],
  [zod(z.array(z.object({})).meta({ "x-kubernetes-list-type": "set" })), "spec.a: the items of a set must be scalars or atomic"],
  [zod(z.object({}).meta({ "x-kubernetes-embedded-resource": true })), "spec.a: an embedded resource needs named fields"],
  [zod(z.union([tagged("x", { metadata: zod(z.string()) }), tagged("y", { metadata: z.object({}) })])), "spec.a.metadata: the API server lets no choice of a union check"],
  [zod(z.union([tagged("x", { b: z.int() }), tagged("y")]).default({ tag: "x" })), 'spec.a: its default breaks "anyOf"'],
  [plain({ type: "string", pattern: "(a" }), "spec.a: /(a/ is no valid pattern"],
  [plain({ type: "string", pattern: "a[]" }), "have no empty class"],
  [plain({ type: "string", pattern: "^[\\w-.]\\-]$", default: "a" }), 'spec.a: its default breaks "pattern"'],
  [zodTree, "spec.next: a CRD's schema cannot contain itself"],
  [zod(zodTree), "spec.a.next: a CRD's schema cannot contain itself"],
  [z.string(), "spec: it must be an object"],
  [ark(type("string").narrow(yes)), "spec.a: the API server cannot run narrow"],
  [ark("string").narrow(yes), "spec: the API server cannot run narrow"],
  [ark(type("string").narrow(yes).or("null")), "spec.a: the API server cannot run narrow"],
  [ark("string.trim"), "spec.a: a morph changes the value"],
  [ark(/a/i), "spec.a: a CRD's pattern has no flags"],
  [ark("Date"), "spec.a: JSON has no date"],
  [ark(["unknown", "=", () => new Date()]), "spec.a: its default is no JSON"],
  [ark("bigint"), "spec.a: JSON has no bigint"],
  [ark("string.json"), 'spec.a: a CRD\'s schema has no "contentMediaType"'],
  [ark({ "[/^a/]": "string" }), "spec.a: a CRD's schema cannot check the keys of a map"],
  [scope({ tree: { "next?": "tree" } }).export().tree, "spec.next: a CRD's schema cannot contain itself"],
  [valibot(v.pipe(v.string(), v.check(yes), v.minLength(1))), 'spec.a: the API server cannot run "check"'],
  [valibot(v.optional(v.nullable(v.pipe(v.string(), v.check(yes))))), 'spec.a: the API server cannot run "check"'],
  [toStandardJsonSchema(v.pipe(v.object({}), v.check(yes))), 'spec: the API server cannot run "check"'],
  [valibot(v.pipe(v.string(), v.transform(same))), 'spec.a: "transform" changes the value'],
  [valibot(v.pipe(v.string(), v.trim())), 'spec.a: "trim" changes the value'],
  [valibot(v.fallback(v.pipe(v.string(), v.nonEmpty()), "a")), "spec.a: fallback changes the value"],
  [valibot(v.array(v.fallback(v.string(), "a"))), "spec.a: fallback changes the value"],
  [valibot(v.pipe(v.object({ a: v.string() }), v.object({}))), "spec.a: a pipe of several schemas"],
  [valibot(v.pipe(v.string(), v.regex(/a/i))), "spec.a: a CRD's pattern has no flags"],
  [valibot(v.custom(Boolean)), "spec.a: the API server cannot run v.custom's function"],
  [valibot(v.nonOptional(v.optional(v.string()))), "spec.a: Valibot has no JSON Schema for non_optional"],
  [valibot(v.date()), "spec.a: JSON has no date"],
  [valibot(valibotTree), "a CRD's schema cannot contain itself"],
  [plain({ type: "string", maxLenght: 1 }), 'spec.a: a CRD\'s schema has no "maxLenght". Did you mean "maxLength"?'],
  [plain({ type: "object", dependentRequired: {} }), 'spec.a: a CRD\'s schema has no "dependentRequired". Write it as CEL'],
  [plain({ type: "int" }), 'spec.a: type must be "object" or'],
  [plain({ type: "string", required: true }), "spec.a: required must be an array"],
  [plain({ type: "integer", format: "uint8" }), 'spec.a: the API server does not check the format "uint8"'],
  [plain({ minLength: 1 }), 'spec.a: it has "minLength" but no type'],
  [plain({ type: "string", format: "uri-reference" }), 'spec.a: the API server does not check the format "uri-reference"'],
  [plain({ type: "object", properties: {}, required: ["b"] }), 'spec.a: it requires "b", which is none of its fields'],
  [plain({ type: "array", items: { type: "object" }, uniqueItems: true }), "spec.a: only a list of scalars can be a set"],
  [plain({ allOf: [{ type: "string" }, { type: "object" }] }), 'spec.a: its parts disagree about "type"'],
  [plain({ $ref: "other.json" }), 'spec.a: "other.json" is not in this schema'],
  [plain(z.string()), "spec.a: a library's schema cannot be part of plain JSON Schema"],
  [plainTree, "a CRD's schema cannot contain itself"],
].map(([spec, message]) => ({ spec, message })))("a schema is refused: $message", ({ spec, message }) => {
  expect(() => schemaOf({ spec })).toThrow(message);
  expect(() => schemaOf({ spec })).toThrow(/^apps\.example\.com v1: spec/);
});

// biome-ignore format: one version on each line
test.for([
  [{ status: z.object({ conditions: z.string() }) }, "status.conditions: it is always a list of conditions"],
  [{ status: z.object({ observedGeneration: z.string() }) }, "status.observedGeneration: it is always an integer"],
  [{ status: z.record(z.string(), z.int()) }, "status: a map has no room for conditions"],
  [{ status: zod(z.date()) }, "status.a: JSON has no date"],
  [{ columns: [{ name: "B", jsonPath: ".spec.b" }] }, 'the column "B" would stay empty: the schema has no .spec.b'],
  [{ scale: { specReplicasPath: ".spec.a", statusReplicasPath: ".status.a" } }, "scale.statusReplicasPath: the schema has no integer at .status.a"],
])("a version is refused: %#", ([version, message]) => {
  expect(() => schemaOf({ spec: zod(z.int()), ...version })).toThrow(message);
});

test("Kubernetes' own keywords and descriptions pass through each library's metadata", () => {
  const meta = {
    description: "Names.",
    "x-kubernetes-list-type": "set",
    "x-kubernetes-validations": [{ rule: "size(self) < 3" }],
  };
  for (const spec of [
    zod(z.array(z.string()).meta(meta)),
    ark(type("string[]").configure(meta, "self")),
    valibot(v.pipe(v.array(v.string()), v.metadata(meta))),
  ]) {
    expect(schemaOf({ spec }).properties.spec.properties.a).toEqual({
      type: "array",
      items: { type: "string" },
      ...meta,
    });
  }
});

test("a default gets the defaults of the fields that it requires, and bounds fit their format", () => {
  const field = (spec) => schemaOf({ spec }).properties.spec.properties.a;
  const properties = { b: { type: "string", default: "x" }, c: { type: "string", default: "y" } };
  expect(field(plain({ type: "object", required: ["b"], properties, default: {} })).default).toEqual({
    b: "x",
  });
  expect(field(zod(z.int().min(0).meta({ format: "int32" })))).toMatchObject({
    minimum: 0,
    maximum: 2 ** 31 - 1,
  });
});

test("a status's own conditions keep their fields, and get the usual ones", () => {
  const status = z.object({ conditions: z.array(z.object({ severity: z.string().optional() })).optional() });
  const { conditions } = schemaOf({ spec: z.object({}), status }).properties.status.properties;
  expect(conditions["x-kubernetes-list-map-keys"]).toEqual(["type"]);
  expect(Object.keys(conditions.items.properties)).toEqual(expect.arrayContaining(["severity", "reason"]));
});

test("a column takes the type of its field", () => {
  const paths = [
    ".spec.a",
    ".spec.at",
    ".metadata.creationTimestamp",
    '.status.conditions[?(@.type=="Ready")].status',
  ];
  const columns = paths.map((jsonPath) => ({ name: "A", jsonPath }));
  const { additionalPrinterColumns } = versionOf({
    spec: z.object({ a: z.int(), at: z.iso.datetime() }),
    columns,
  });
  expect(additionalPrinterColumns.map(({ type }) => type)).toEqual(["integer", "date", "date", "string"]);
});

test("a conversion needs an address, and adds its path to it", () => {
  const spec = z.object({});
  const converting = { storage: "v2", versions: { v1: { spec, up: same, down: same }, v2: { spec } } };
  const configOf = (webhook) => manifestOf(converting, webhook).spec.conversion.webhook.clientConfig;
  const path = "/convert/apps.example.com";
  expect(() => configOf()).toThrow("--webhook-service");
  expect(configOf({ service: { namespace: "a", name: "b" } })).toEqual({
    service: { namespace: "a", name: "b", path },
  });
  expect(configOf({ url: "https://127.0.0.1:1/", caBundle: "Y2E=" })).toEqual({
    url: `https://127.0.0.1:1${path}`,
    caBundle: "Y2E=",
  });
});
