import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { type } from "arktype";
import * as v from "valibot";
import { z } from "zod";

/** Stands for a field that is left out. */
export const ABSENT = Symbol("absent");

/** Makes a spec with the one field `value`. */
export const SPECS = {
  zod: (value) => z.object({ value }),
  arktype: (value) => type({ value }),
  valibot: (value) => toStandardJsonSchema(v.object({ value })),
  plain: (value) => ({ type: "object", required: ["value"], properties: { value } }),
};

const text = (...actions) => v.pipe(v.string(), ...actions);
const number = (...actions) => v.pipe(v.number(), ...actions);
const UUID = "123e4567-e89b-42d3-a456-426614174000";
const zodPort = z.object({ port: z.int() }).meta({ id: "Port" });
const valibotPort = v.object({ port: number(v.integer()) });

/** One meaning in each library that can say it, and values that it accepts and refuses. */
// biome-ignore format: one schema on each line
export const CASES = {
  "a string's length": {
    zod: z.string().min(2).max(3),
    arktype: "2 <= string <= 3",
    valibot: text(v.minLength(2), v.maxLength(3)),
    plain: { type: "string", minLength: 2, maxLength: 3, examples: ["ab"], $comment: "short" },
    good: ["ab", "äöü"], bad: ["a", "abcd", 1, null, ABSENT],
  },
  "a safe integer": {
    zod: z.int(),
    arktype: "number.integer & number.safe",
    valibot: number(v.safeInteger()),
    good: [0, -1, Number.MAX_SAFE_INTEGER], bad: [1.5, "1", 2 ** 53, -(2 ** 53)],
  },
  "exclusive bounds": {
    zod: z.number().gt(0).lt(10),
    arktype: "0 < number < 10",
    valibot: number(v.minValue(-5), v.gtValue(0), v.ltValue(10)),
    plain: { type: "number", minimum: 0, exclusiveMinimum: true, exclusiveMaximum: 10, maximum: 20 },
    good: [0.1, 9, 9.9], bad: [0, 10, -1],
  },
  "an inclusive bound that is the tighter": {
    valibot: number(v.minValue(5), v.gtValue(0)),
    good: [5], bad: [4],
  },
  "bounds with a fraction": {
    zod: z.number().min(0.5).lt(2.5),
    arktype: "0.5 <= number < 2.5",
    valibot: number(v.minValue(0.5), v.ltValue(2.5)),
    good: [0.5, 1, 2, 2.4], bad: [0, 0.4, 2.5, 3],
  },
  "negative bounds with a fraction": {
    zod: z.number().gt(-2.5).max(-0.5),
    good: [-0.5, -1, -2, -2.4], bad: [0, -0.4, -2.5, -3],
  },
  "an integer's bounds with a fraction": {
    zod: z.int().gt(-0.5).max(2.5),
    valibot: number(v.integer(), v.gtValue(-0.5), v.maxValue(2.5)),
    good: [0, 2], bad: [-1, 3],
  },
  "a 32-bit float": { zod: z.float32(), good: [3, -3, 0, 0.5, 1e30, -1e30], bad: [1e39, -1e39] },
  "bounds beyond 64 bits": {
    plain: { type: "integer", minimum: -1e19, maximum: 2 ** 63 },
    good: [3, -3], bad: [0.5],
  },
  "a least value beyond 64 bits": { zod: z.number().min(1e30), good: [1e30], bad: [3, 0.5] },
  "bounds beyond a format": {
    plain: { type: "integer", format: "int32", minimum: 0, maximum: Number.MAX_SAFE_INTEGER },
    good: [3, 2 ** 31 - 1], bad: [-1, 2 ** 31],
  },
  "a hyphen before a class": { zod: z.string().regex(/^[.-\w]+$/), good: ["a-b.c_"], bad: ["a/b", "a:b"] },
  "any float": { zod: z.float64(), valibot: number(v.finite()), good: [0, -3, 1e300], bad: ["0"] },
  multiples: {
    zod: z.int().multipleOf(2).multipleOf(3),
    arktype: "number % 6",
    valibot: number(v.multipleOf(2), v.multipleOf(3)),
    good: [0, 12], bad: [2, 3],
  },
  optional: {
    zod: z.boolean().optional(),
    arktype: "boolean | undefined?",
    valibot: v.optional(v.boolean()),
    good: [true, false, ABSENT], bad: ["true"],
  },
  nullable: {
    zod: z.string().min(1).nullable(),
    arktype: "string > 0 | null",
    valibot: v.nullable(text(v.nonEmpty())),
    plain: { type: ["string", "null"], minLength: 1 },
    good: ["a", null], bad: ["", 1, ABSENT],
  },
  "a nullable enum": {
    zod: z.enum(["a", "b"]).nullable(),
    arktype: "'a' | 'b' | null",
    valibot: v.nullable(v.picklist(["a", "b"])),
    plain: { type: "string", enum: ["a", "b"], nullable: true },
    good: ["a", null], bad: ["c"],
  },
  "a union of literals": {
    zod: z.union([z.literal(1), z.literal(2.5)]),
    arktype: "1 | 2.5",
    valibot: v.union([v.literal(1), v.literal(2.5)]),
    plain: { enum: [1, 2.5] },
    good: [1, 2.5], bad: [2, 1.5, "1"],
  },
  "one number": { zod: z.literal(1), valibot: v.picklist([1]), good: [1], bad: [1.5] },
  true: { zod: z.literal(true), arktype: "true", valibot: v.literal(true), good: [true], bad: [false] },
  "a word or a pattern": {
    zod: z.union([z.literal("auto"), z.string().regex(/^\d+$/)]),
    arktype: ["'auto'", "|", /^\d+$/],
    valibot: v.union([v.literal("auto"), text(v.regex(/^\d+$/u))]),
    good: ["auto", "12"], bad: ["x", 12],
  },
  "an integer or a string": {
    zod: z.union([z.int().min(1), z.string().regex(/%$/)]),
    arktype: ["number.integer >= 1", "|", /%$/],
    valibot: v.union([number(v.integer(), v.minValue(1)), text(v.endsWith("%"))]),
    plain: { "x-kubernetes-int-or-string": true, anyOf: [{ type: "integer" }, { type: "string" }], minimum: 1, pattern: "%$" },
    good: [1, "5%"], bad: [0, "5", 1.5, true, {}],
  },
  "an integer or a word": {
    zod: z.union([z.int().min(1), z.literal("auto")]),
    arktype: "number.integer >= 1 | 'auto'",
    valibot: v.union([number(v.integer(), v.minValue(1)), v.literal("auto")]),
    good: [1, "auto"], bad: [0, "other", "", 1.5],
  },
  "zero or any string, or null": {
    zod: z.union([z.literal(0), z.string()]).nullable(),
    good: [0, "", null], bad: [1, -1, false],
  },
  "a discriminated union": {
    zod: z.discriminatedUnion("type", [z.object({ type: z.literal("s3"), bucket: z.string(), size: z.int().max(5) }), z.object({ type: z.literal("disk"), path: z.string().optional(), size: z.int().gt(5) })]),
    arktype: [{ type: "'s3'", bucket: "string", size: "number.integer <= 5" }, "|", { type: "'disk'", "path?": "string", size: "number.integer > 5" }],
    valibot: v.variant("type", [v.object({ type: v.literal("s3"), bucket: v.string(), size: number(v.integer(), v.maxValue(5)) }), v.object({ type: v.literal("disk"), path: v.optional(v.string()), size: number(v.integer(), v.gtValue(5)) })]),
    good: [{ type: "s3", bucket: "b", size: 5 }, { type: "disk", size: 6 }, { type: "disk", path: "/", size: 6 }],
    bad: [{ type: "s3", size: 1 }, { type: "s3", bucket: "b", size: 6 }, { type: "disk", size: 5 }, { type: "nfs", size: 6 }, {}],
  },
  "exactly one of two fields": {
    zod: z.union([z.strictObject({ a: z.string() }), z.strictObject({ b: z.int() })]),
    arktype: [{ "+": "reject", a: "string" }, "|", { "+": "reject", b: "number.integer" }],
    valibot: v.union([v.strictObject({ a: v.string() }), v.strictObject({ b: number(v.integer()) })]),
    plain: { type: "object", properties: { a: { type: "string" }, b: { type: "integer" } }, oneOf: [{ required: ["a"] }, { required: ["b"] }] },
    good: [{ a: "" }, { b: 1 }], bad: [{}, { a: "", b: 1 }, { b: "" }],
  },
  "a union within a union": {
    zod: z.union([z.object({ a: z.union([z.int(), z.string().min(2)]), b: z.literal(1) }), z.object({ a: z.union([z.int().min(3), z.string()]), b: z.literal(2) })]).nullable(),
    good: [{ a: 1, b: 1 }, { a: "x", b: 2 }, null], bad: [{ a: "x", b: 1 }, { a: 1, b: 2 }],
  },
  "an intersection": {
    zod: z.object({ a: z.string().min(1) }).and(z.object({ a: z.string().max(2), b: z.boolean() })),
    arktype: [{ a: "string >= 1" }, "&", { a: "string <= 2", b: "boolean" }],
    valibot: v.intersect([v.object({ a: text(v.minLength(1)) }), v.object({ a: text(v.maxLength(2)), b: v.boolean() })]),
    good: [{ a: "a", b: true }], bad: [{ a: "", b: true }, { a: "abc", b: true }, { a: "a" }],
  },
  "all but some": {
    valibot: text(v.notValues(["a", "b"]), v.notValue("c")),
    plain: { type: "string", not: { enum: ["a", "b", "c"] } },
    good: ["d"], bad: ["a", "c"],
  },
  "a map": {
    zod: z.record(z.string(), z.object({ n: z.number() })),
    arktype: { "[string]": { n: "number" } },
    valibot: v.record(v.string(), v.object({ n: v.number() })),
    good: [{}, { "a.b/c": { n: 1 } }], bad: [{ a: {} }, { a: 1 }, "a"],
  },
  "a map with listed keys": {
    zod: z.partialRecord(z.enum(["cpu", "memory"]), z.string()),
    valibot: v.record(v.picklist(["cpu", "memory"]), v.string()),
    good: [{}, { cpu: "1" }], bad: [{ gpu: "1" }, { cpu: 1 }],
  },
  "any object": {
    zod: z.record(z.string(), z.unknown()),
    arktype: "object",
    valibot: v.record(v.string(), v.any()),
    plain: { type: "object" },
    good: [{}, { a: { b: [1, null] }, c: null }], bad: ["a"],
  },
  "a loose object": {
    zod: z.looseObject({ a: z.string() }),
    arktype: { a: "string", "[string]": "unknown" },
    valibot: v.looseObject({ a: v.string() }),
    good: [{ a: "", b: { c: 1 } }], bad: [{ b: 1 }],
  },
  "a strict object": {
    zod: z.strictObject({ constructor: z.string() }),
    valibot: v.strictObject({ constructor: v.string() }),
    good: [{ constructor: "" }], bad: [{ constructor: "", b: 1 }],
  },
  anything: {
    zod: z.unknown(),
    arktype: "unknown",
    valibot: v.unknown(),
    plain: true,
    good: [1, "a", null, [{ a: 1 }], { a: { b: 1 } }], bad: [ABSENT],
  },
  "a type with no check": {
    zod: z.custom(),
    valibot: v.custom(() => true),
    good: [{ spec: { containers: [{ name: "a" }] } }, 1], bad: [ABSENT],
  },
  "an object's type with no check": { zod: z.custom().meta({ type: "object" }), good: [{ a: { b: 1 } }], bad: [ABSENT] },
  "any JSON": { zod: z.json(), good: [1, null, [{ a: [1] }]], bad: [ABSENT] },
  "a list": {
    zod: z.array(z.any()).min(1).max(2),
    arktype: "1 <= unknown[] <= 2",
    valibot: v.pipe(v.array(v.any()), v.minLength(1), v.maxLength(2), v.readonly()),
    good: [[{ a: 1 }], [1, null]], bad: [[], [1, 2, 3], {}],
  },
  "a set": { plain: { type: "array", items: { type: "string" }, uniqueItems: true }, good: [["a", "b"]], bad: [["a", "a"]] },
  "a pair": {
    zod: z.tuple([z.number(), z.number()]),
    arktype: type(["number", "number"]),
    valibot: v.strictTuple([v.number(), v.number()]),
    good: [[1, 2]], bad: [[1], [1, 2, 3], [1, "a"]],
  },
  "a schema that is used twice": {
    zod: z.object({ a: zodPort, b: zodPort.describe("The other.") }),
    valibot: v.object({ a: v.lazy(() => valibotPort), b: v.lazy(() => valibotPort) }),
    good: [{ a: { port: 1 }, b: { port: 2 } }], bad: [{ a: { port: 1 }, b: {} }],
  },
  "a default": {
    zod: z.int().default(3),
    arktype: "number.integer = 3",
    valibot: v.optional(number(v.integer()), 3),
    good: [ABSENT, 0], bad: ["3"],
  },
  "a default in the place of null": { valibot: v.nullish(v.string(), "a"), good: [ABSENT, null, "b"], bad: [1] },
  "nested defaults": {
    zod: z.object({ a: z.string().default("a"), list: z.array(z.object({ b: z.boolean().default(false) })).default(() => []) }).prefault({}),
    arktype: type({ a: "string = 'a'", list: type({ b: "boolean = false" }).array().default(() => []) }).default(() => ({})),
    valibot: v.optional(v.object({ a: v.optional(v.string(), "a"), list: v.optional(v.array(v.object({ b: v.optional(v.boolean(), false) })), () => []) }), {}),
    good: [ABSENT, {}, { list: [{}, { b: true }] }], bad: [{ a: 1 }],
  },
  "several patterns": {
    zod: z.string().startsWith("a.").regex(/b/).endsWith("c"),
    arktype: type(/^a\./).and(/b/).and(/c$/),
    valibot: text(v.startsWith("a."), v.regex(/b/), v.regex(/c$/), v.brand("Name")),
    good: ["a.bc"], bad: ["axbc", "a.c", "a.b"],
  },
  "a beginning, a middle and an end": {
    valibot: text(v.startsWith("a"), v.includes("(/)"), v.endsWith(".z")),
    good: ["a(/).z"], bad: ["b(/).z", "a/.z", "a(/)-z", "a(/).z."],
  },
  "a pattern in JavaScript's spelling": {
    // biome-ignore lint/correctness/noEmptyCharacterClassInRegex: RE2 reads it in another way
    zod: z.string().regex(/^(?<a>[\u00e4[]\/)\u{1F600}\uD83D\uDE01\p{Lu}\p{Script=Greek}[^]$/u),
    good: ["ä/😀😁Aα\n", "[/😀😁Äβx"], bad: ["a/😀😁Aαx", "ä/😀😁aαx", "ä/😀😁Aax"],
  },
  "a pattern in RE2's spelling": { plain: { type: "string", pattern: "(?i)\\A[[:alpha:]]\\pN\\z" }, good: ["a1"], bad: ["11"] },
  "an email address": {
    zod: z.email(), arktype: "string.email", valibot: text(v.email()),
    good: ["a.b@example.com", "A@EXAMPLE.COM"], bad: ["a", "a@b", "A <a@example.com>"],
  },
  "a URL": {
    zod: z.url(), arktype: "string.url", valibot: text(v.url()),
    good: ["https://example.com/a?b#c", "s3://bucket", "mailto:a@example.com"], bad: ["example.com", "/path", ""],
  },
  "a UUID": {
    zod: z.uuid(), arktype: "string.uuid", valibot: text(v.uuid()),
    good: [UUID, UUID.toUpperCase()], bad: ["1", UUID.replaceAll("-", "")],
  },
  "a time": {
    zod: z.iso.datetime({ offset: true }), arktype: "string.date.iso", valibot: text(v.isoTimestamp()),
    plain: { type: "string", format: "date-time" },
    good: ["2030-01-02T03:04:05Z", "2030-01-02T03:04:05.678+01:00"], bad: ["yesterday", "2030-13-02T03:04:05Z"],
  },
  "a time without a zone": {
    zod: z.iso.datetime({ local: true }), arktype: "string.date.iso", valibot: text(v.isoDateTime()),
    good: ["2030-01-02T03:04"], bad: ["03:04"],
  },
  "a date": { zod: z.iso.date(), valibot: text(v.isoDate()), good: ["2030-01-02"], bad: ["2030-1-2"] },
  "an IP address": {
    zod: z.union([z.ipv4(), z.ipv6()]), arktype: "string.ip", valibot: text(v.ip()),
    good: ["10.0.0.1", "fd00::1", "::ffff:10.0.0.1"], bad: ["10.0.0.256", "fd00:::1"],
  },
  "a network": { zod: z.cidrv4(), good: ["10.0.0.0/8"], bad: ["10.0.0.0"] },
  "a host name": { zod: z.hostname(), good: ["a", "a.example.com"], bad: ["-a", "a_b", "a.".repeat(130)] },
  base64: { zod: z.base64(), arktype: "string.base64", valibot: text(v.base64()), good: ["", "YQ=="], bad: ["YQ", "?"] },
};
