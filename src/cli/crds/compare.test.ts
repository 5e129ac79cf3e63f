import { expect, test } from "vitest";
import { z } from "zod";
import { defineCRD } from "../../definitions/crd/define.js";
import { definitionOf } from "../../definitions/crd/definition.js";
import { crdManifest } from "../../definitions/crd/manifest.js";
import { compareCrds, lostBetweenVersions } from "./compare.js";
import { writtenSchema } from "./written-schema.js";

const spec = z.object({ a: z.string() });
const other = z.object({ b: z.string().optional() });
const same = (object) => object;
const crd = (definition) =>
  crdManifest(
    definitionOf(defineCRD({ group: "example.com", kind: "App", versions: { v1: { spec } }, ...definition })),
    {
      url: "https://127.0.0.1",
    },
  );
const withField = (a) =>
  crd({
    versions: { v1: { spec: "~standard" in a ? z.object({ a }) : { type: "object", properties: { a } } } },
  });
const breaking = (old, now) =>
  compareCrds([old], [now]).breaking.map(({ text }) => text.replace("apps.example.com", "").trim());

const text = z.string();
const list = (more) => ({ type: "array", items: { type: "string" }, ...more });
const keyed = (...keys) =>
  list({
    items: {
      type: "object",
      required: ["x", "y"],
      properties: { x: { type: "string" }, y: { type: "string" } },
    },
    "x-kubernetes-list-type": "map",
    "x-kubernetes-list-map-keys": keys,
  });
const variant = (tag, fields) => z.object({ tag: z.literal(tag), ...fields });
const tagged = (...variants) => z.discriminatedUnion("tag", variants);
const [x, y] = [variant("x", { n: z.number() }), variant("y", { n: z.number().optional() })];
const EMBEDDED = { "x-kubernetes-embedded-resource": true };
const either = (keyword) => ({
  type: "object",
  properties: { x: { type: "string" }, y: { type: "string" } },
  [keyword]: [{ required: ["x"] }, { required: ["y"] }],
});

// biome-ignore format: one change on each line
test.for([
  [z.int(), z.number(), ": its type changes from number to integer"],
  [text, z.union([z.int(), text]), ": its type changes from integer or string to string"],
  [z.object({ b: text }), z.unknown(), ": its type changes from any to object"],
  [text, text.optional(), ": it becomes required"],
  [text, text.nullable(), ": it can no longer be null"],
  [z.enum(["a"]), z.enum(["a", "b"]), ': it no longer accepts "b"'],
  [z.enum(["a"]), text, ': its enum changes from none to ["a"]'],
  [z.enum(["a"]).nullable(), z.enum(["a", "b"]).nullable(), ': it gains the check {"enum":["a"]}'],
  [text.max(3), text.max(4), ": its maxLength changes from 4 to 3"],
  [text.min(1), text, ": its minLength changes from none to 1"],
  [z.number().gt(0), z.number().min(0), ": its minimum changes from 0 to 0 (exclusive)"],
  [z.number().max(-1), z.number(), ": its maximum changes from none to -1"],
  [z.int().multipleOf(4), z.int().multipleOf(2), ": its multipleOf changes from 2 to 4"],
  [text.regex(/a/), text, ': its pattern changes from none to "a"'],
  [text.regex(/a/).regex(/b/), text.regex(/a/), ': it gains the check {"pattern":"b"}'],
  [{ type: "string", format: "date" }, { type: "string" }, ': its format changes from none to "date"'],
  [z.array(text).max(1), z.array(text), ": its maxItems changes from none to 1"],
  [z.array(text.max(1)), z.array(text), "[*]: its maxLength changes from none to 1"],
  [list({ uniqueItems: true }), list(), ": its items must now be unique"],
  [keyed("x"), keyed("x", "y"), ": its items must now be unique by x"],
  [list({ "x-kubernetes-validations": [{ rule: "false" }] }), list(), ': it gains the rule "false"'],
  [z.object({}), z.object({ b: text.optional() }), ".b: the field is removed"],
  [z.object({}), z.looseObject({}), ": fields that it does not name are no longer kept"],
  [z.looseObject({ b: text.optional() }), z.looseObject({}), ".b: its type changes from any to string"],
  [z.record(text, text.min(1)), z.record(text, text), ".*: its minLength changes from none to 1"],
  [z.object({ b: text.optional() }), z.record(text, text), ": fields that it does not name are no longer kept"],
  [tagged(x, variant("y", { n: z.number().min(0).optional() })), tagged(x, y), ": its choices (oneOf) no longer cover all that it accepted"],
  [x, tagged(x, variant("y", { n: z.number() })), '.tag: it no longer accepts "y"'],
  [{ type: "string", not: { enum: ["a"] } }, { type: "string" }, ': it now forbids {"enum":["a"]}'],
  [z.looseObject({}).meta(EMBEDDED), z.looseObject({}), ": it must now have an apiVersion and a kind"],
  [z.int(), z.union([z.int(), z.literal("auto")]), ": its type changes from integer or string to integer"],
  [z.int(), z.union([z.int(), text.regex(/%$/)]), ": its type changes from integer or string to integer"],
  [text, z.union([z.int().min(1), text]), ": its type changes from integer or string to string"],
  [either("oneOf"), either("anyOf"), ": its choices (oneOf) no longer cover all that it accepted"],
].map(([narrow, wide, change]) => ({ narrow, wide, change })))("narrowing a field is named, and widening it is not: $change", ({ narrow, wide, change }) => {
  expect(breaking(withField(wide), withField(narrow))).toEqual([`v1: spec.a${change}`]);
  expect(breaking(withField(narrow), withField(wide))).toEqual([]);
  for (const each of [narrow, wide]) expect(compareCrds([withField(each)], [withField(each)])).toEqual({ breaking: [], notes: [] });
});

test.for([
  ["a description", text, text.describe("A")],
  ["a bound in other words", z.int().gt(0), z.int().min(1)],
  ["a pattern that each value matches", z.enum(["a"]), text.regex(/a/)],
  ["the range of the safe integers", { type: "integer" }, z.int().optional()],
  ["the range of a format", { type: "integer", format: "int32" }, z.int32().optional()],
  [
    "a required field with a default",
    { type: "object", properties: {} },
    { type: "object", required: ["b"], properties: { b: { type: "string", default: "" } } },
  ],
])("%s breaks nothing", ([, old, now]) => {
  expect(breaking(withField(old), withField(now))).toEqual([]);
});

test("a union of strict objects may gain a choice or a field, but not forbid one that may be stored", () => {
  const [a, b] = [variant("a", { m: text }), variant("b", { n: text })];
  const strict = (...variants) => withField(tagged(...variants.map((each) => each.strict())));
  const oneField = (...names) => withField(z.union(names.map((name) => z.strictObject({ [name]: text }))));
  expect(breaking(strict(a, b), strict(a, b, variant("c", { o: text })))).toEqual([]);
  expect(breaking(strict(a, b), strict(a.extend({ o: text.optional() }), b))).toEqual([]);
  expect(breaking(oneField("m", "n"), oneField("m", "n", "o"))).toEqual([]);
  const narrowed = ["v1: spec.a: its choices (oneOf) no longer cover all that it accepted"];
  expect(breaking(withField(tagged(a, b)), strict(a, b))).toEqual(narrowed);
  expect(breaking(strict(a.extend({ n: text.optional() }), b), strict(a, b))).toEqual(narrowed);
});

test("what Kubernetes' own keywords keep or let pass counts too", () => {
  expect(breaking(withField(spec.meta(EMBEDDED)), withField(spec))).toEqual([
    expect.stringContaining("spec.a: it is no longer an embedded resource"),
  ]);
  const ruled = (more) => withField(list({ "x-kubernetes-validations": [{ rule: "false", ...more }] }));
  expect(breaking(ruled(), ruled({ message: "No." }))).toEqual([]);
  expect(breaking(ruled(), ruled({ optionalOldSelf: true }))).toEqual([
    'v1: spec.a: it gains the rule "false" with optionalOldSelf',
  ]);
});

test("the ID of a field's first schema accepts no other schema", () => {
  const open = withField({ "x-kubernetes-preserve-unknown-fields": true });
  const ids = (fields) => compareCrds([open], [withField(z.object(fields))]).breaking.map(({ id }) => id);
  expect(ids({ b: text, c: text })).not.toEqual(ids({ b: text }));
});

test("a CRD that has kept every field may not begin to prune unasked", () => {
  const pruning = crd({});
  const keeping = { ...pruning, spec: { ...pruning.spec, preserveUnknownFields: true } };
  expect(breaking(keeping, pruning)).toEqual([expect.stringContaining("preserveUnknownFields ends")]);
  expect(breaking(keeping, keeping)).toEqual([]);
});

test("two changes never share an ID, even where they share their words", () => {
  const ids = (n) => {
    const now = withField(tagged(x, variant("y", { n: n.optional() })));
    return compareCrds([withField(tagged(x, y))], [now]).breaking.map(({ id }) => id);
  };
  expect(ids(z.number().min(0))).toEqual(ids(z.number().min(0)));
  expect(ids(z.number().min(0))).not.toEqual(ids(z.number().min(1)));
});

const two = (v1, v2, storage) => crd({ storage, versions: { v1: { spec, ...v1 }, v2: { spec, ...v2 } } });
const onlyV2 = crd({ versions: { v2: { spec } } });
const converted = two({ up: same, down: same }, { spec: other }, "v2");
const inCluster = (old, ...storedVersions) => ({ ...old, status: { storedVersions } });
const REMOVED = "v1: the version is removed, and objects may be stored in it";
const UNCONVERTED = "v1 as v2, unconverted: spec.a: the field is removed";

test.for([
  ["a new scope", crd(), crd({ scope: "Cluster" }), [": its scope changes from Namespaced to Cluster"]],
  [
    "a new kind",
    crd(),
    crd({ kind: "Application", plural: "apps" }),
    [": its kind changes from App to Application"],
  ],
  ["a new plural", crd({ plural: "appen" }), crd(), [": its plural changes from appen to apps"]],
  ["the stored version's removal", crd(), onlyV2, [REMOVED]],
  ["a served version's removal", two({}, {}, "v2"), onlyV2, []],
  ["an unserved version's removal", two({ served: false }, {}, "v2"), onlyV2, []],
  [
    "the removal of one that a cluster has stored",
    inCluster(two({ served: false }, {}, "v2"), "v1", "v2"),
    onlyV2,
    [REMOVED],
  ],
  ["the removal of one that a cluster has migrated", inCluster(two({}, {}, "v2"), "v2"), onlyV2, []],
  ["a new stored version", crd(), two({}, { spec: other }, "v2"), [UNCONVERTED]],
  ["a new stored version with a conversion", crd(), converted, []],
  ["the conversion's removal", converted, two({}, { spec: other }, "v2"), [UNCONVERTED]],
  [
    "a rule for the object",
    crd(),
    crd({ versions: { v1: { spec, rules: [{ rule: "false" }] } } }),
    ['v1: the object: it gains the rule "false"'],
  ],
])("%s", ([, old, now, expected]) => {
  expect(breaking(old, now)).toEqual(expected);
});

test("what breaks no stored data is a note, and other groups are passed over", () => {
  const old = [withField(text.default("a")), crd({ kind: "Old" }), crd({ group: "other.example" })];
  expect(compareCrds(old, [withField(text.default("b")), crd({ kind: "New" })])).toEqual({
    breaking: [],
    notes: [
      'apps.example.com v1: spec.a: its default changes from "a" to "b"',
      "news.example.com: it is new, so there is nothing to compare",
      "olds.example.com is not defined here. Deleting that CRD would delete its objects.",
    ],
  });
});

test("a field that the stored version lacks is lost without a conversion", () => {
  expect(lostBetweenVersions(two({}, { spec: other }, "v2"))).toMatchObject([
    { text: `apps.example.com ${UNCONVERTED}. Add "up" and "down".` },
  ]);
  expect(lostBetweenVersions(converted)).toEqual([]);
});

test("without a conversion, another type is a finding too, and so is a default that only the hub has", () => {
  const lost = (a, storage) => lostBetweenVersions(two({}, { spec: z.object({ a }) }, storage), "v2");
  expect(lost(z.int(), "v2")).toMatchObject([{ text: expect.stringContaining("spec.a: its type changes") }]);
  expect(lost(text.default("a"), "v1")).toMatchObject([
    { text: expect.stringContaining("its default changes") },
  ]);
  expect(lost(text.default("a"), "v2")).toEqual([]);
});

test("the removal of a version that holds no objects is noted, with the way to do it", () => {
  for (const old of [converted, inCluster(converted, "v2")]) {
    expect(compareCrds([old], [crd({ versions: { v2: { spec: other } } })])).toEqual({
      breaking: [],
      notes: [expect.stringMatching(/v1: the version is removed.*"oncrd migrate".*managedFields/)],
    });
  }
});

test.for([
  [{ rule: "self == oldSelf" }, 0],
  [{ rule: "oldSelf.a.b <= self.a.b" }, 0],
  [{ rule: "self.defaulted == oldSelf.defaulted" }, 0],
  [{ rule: "self.a.optional == oldSelf.a.optional" }, 1],
  [{ rule: "has(self.a.optional) == has(oldSelf.a.optional)" }, 0],
  [{ rule: "has(self.a.optional) == has(oldSelf.a.b)" }, 1],
  [{ rule: "has(self.a.optional.c) == has(oldSelf.a.optional.c)" }, 1],
  [{ rule: "self > oldSelf" }, 1],
  [{ rule: "self.a == oldSelf.b" }, 1],
  [{ rule: "self == oldSelf && size(self) < 3" }, 1],
  [{ rule: "self == oldSelf", optionalOldSelf: true }, 1],
])("a new rule %j gives %i findings", ([rule, count]) => {
  const a = z.object({ b: text, optional: z.object({ c: text }).optional() });
  const plain = z.object({ a, defaulted: text.default("x") });
  const ruled = plain.meta({ "x-kubernetes-validations": [rule] });
  expect(breaking(withField(plain), withField(ruled))).toHaveLength(count);
});

test("a union within a union that has not changed is no finding", () => {
  const outer = (description) => ({
    ...either("oneOf"),
    description,
    oneOf: [either("oneOf"), { not: { anyOf: either("anyOf").anyOf } }],
  });
  const inner = z.xor([z.object({ m: text }), z.object({ n: text })]);
  const holding = (...more) =>
    tagged(variant("x", { inner }), variant("y", { inner: z.object({}) }), ...more);
  expect(breaking(withField(outer("Old.")), withField(outer("New.")))).toEqual([]);
  expect(breaking(withField(holding()), withField(holding().describe("New.")))).toEqual([]);
  expect(breaking(withField(holding()), withField(holding(variant("z", {}))))).toEqual([]);
});

test("an old schema may have keywords without a value, but none of the wrong form", () => {
  const holding = (a) => ({ properties: { list: { items: { anyOf: [a] } } } });
  expect(writtenSchema(holding({ properties: null, other: 1 }), "old")).toEqual(holding({ other: 1 }));
  expect(() => writtenSchema(holding({ enum: "a" }), "old")).toThrow(
    "old.properties.list.items.anyOf[0]: enum must be an array",
  );
});

test("an old schema's integers beyond 2^53 are numbers, as a definition's are", () => {
  const most = 2n ** 63n - 1n;
  expect(writtenSchema({ maximum: most, enum: [most] }, "old")).toEqual({
    maximum: 2 ** 63,
    enum: [2 ** 63],
  });
});
