import fc from "fast-check";
import { z } from "zod";
import { unlessThrows } from "../../src/input/unless-throws.js";

const { constant, constantFrom: any } = fc;
const NAMES = ["a", "b", "kind", "metadata"];

/** An object with `always`, and now and then one of the keywords in `sometimes`. */
const node = (always, sometimes = {}) =>
  fc.record({
    ...always,
    ...Object.fromEntries(
      Object.entries(sometimes).map(([keyword, values]) => [
        keyword,
        fc.oneof({ arbitrary: constant(undefined), weight: 4 }, { arbitrary: values, weight: 1 }),
      ]),
    ),
  });

const PIECES = String.raw`a z . - - \w \d \S \b \B \- \/ \0 \x41 \u00e4 \p{L} [ [ [^ ] ] ( (?: ) | * +? { } {2} {1,} ^ $ :`;
const source = fc
  .array(any(...PIECES.split(" ")), { minLength: 1, maxLength: 6 })
  .map((pieces) => pieces.join(""));
const inClass = source.map((text) => `[${text}]`);
const bound = any(0, 1, -1, 0.5, 2 ** 31, 2 ** 63, -1e30, 1e39);
const nullable = constant(true);

const scalar = fc.oneof(
  node(
    { type: constant("string") },
    { nullable, pattern: source, enum: any(["a"], ["a", "b"]), default: any("a", ""), minLength: any(1) },
  ),
  node(
    { type: any("integer", "number") },
    {
      nullable,
      minimum: bound,
      maximum: bound,
      exclusiveMaximum: constant(true),
      multipleOf: any(1, 2),
      format: any("int32", "int64", "float", "double"),
      enum: any([1], [1, 0.5]),
      default: any(1, 0, 0.5),
    },
  ),
  node({ type: constant("boolean") }, { nullable, default: any(true) }),
  node({ "x-kubernetes-int-or-string": constant(true) }, { nullable, default: any(1, "a"), minimum: bound }),
  node({}, { description: any("Anything."), default: any(1, {}) }),
);

const names = fc.subarray(NAMES, { maxLength: 2 });
const objectDefault = any({}, { a: "a" }, { a: 1, b: {} }, { kind: "a", metadata: {} });

function schemaOf(depth) {
  if (depth === 0) return scalar;
  const inner = schemaOf(depth - 1);
  const ofObjects = {
    nullable,
    default: objectDefault,
    "x-kubernetes-embedded-resource": fc.boolean(),
    "x-kubernetes-preserve-unknown-fields": fc.boolean(),
    "x-kubernetes-map-type": any("atomic", "granular"),
  };
  const properties = fc.dictionary(any(...NAMES), inner, { maxKeys: 3, noNullPrototype: true });
  const object = node(
    { type: constant("object"), properties },
    { ...ofObjects, additionalProperties: fc.boolean() },
  ).chain((each) => fc.subarray(Object.keys(each.properties)).map((required) => ({ ...each, required })));
  const ofLists = {
    nullable,
    default: any([], ["a"], ["a", "a"], [{}], [{ a: "a" }]),
    uniqueItems: fc.boolean(),
  };
  const listType = {
    "x-kubernetes-list-type": any("atomic", "set", "map"),
    "x-kubernetes-list-map-keys": names,
  };
  const choices = fc.oneof(...[object, inner].map((each) => fc.array(each, { minLength: 2, maxLength: 2 })));
  return fc.oneof(
    scalar,
    object,
    node({ type: constant("object"), additionalProperties: inner }, ofObjects),
    node({ type: constant("array"), items: inner }, { ...ofLists, ...listType }),
    node({ type: constant("array"), items: object, ...listType }, ofLists),
    ...["anyOf", "oneOf", "allOf"].map((keyword) =>
      node({ [keyword]: choices }, { default: fc.oneof(objectDefault, any(1, "a")) }),
    ),
    fc.tuple(inner, inner).map(([each, not]) => ({ ...each, not })),
  );
}

/** Specs with one field, many of which no CRD can have: in JSON Schema, or a pattern of JavaScript's in Zod. */
export const randomSpecs = fc.oneof(
  {
    weight: 3,
    arbitrary: schemaOf(2).map((value) =>
      JSON.parse(JSON.stringify({ type: "object", properties: { value } })),
    ),
  },
  {
    weight: 1,
    arbitrary: fc
      .oneof(source, inClass)
      .map((text) => unlessThrows(() => new RegExp(text)))
      .filter(Boolean)
      .map((pattern) => z.object({ value: z.string().regex(pattern) })),
  },
);
