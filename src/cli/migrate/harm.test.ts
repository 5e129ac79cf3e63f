import { expect, test } from "vitest";
import { schemaChanges } from "../crds/schema-changes.js";
import { harmTo } from "./harm.js";

const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const list = (items) => ({ type: "array", items });
const map = (additionalProperties) => ({ type: "object", additionalProperties });
const [integer, string] = [{ type: "integer" }, { type: "string" }];
const OPEN = { "x-kubernetes-preserve-unknown-fields": true };

// biome-ignore format: one case on each line
test.each([
  ["a removed field", object({ a: string, ab: string }), object({ ab: string }), { a: "" }, { ab: "x" }],
  ["a field with a dot in its name", object({ "a.b": string }), object({}), { "a.b": "x" }, {}],
  ["a removed field of an item", list(object({ a: string })), list(object({})), [{}, { a: "x" }], [{}]],
  ["a removed field of a map's value", map(object({ a: string })), map(object({})), { k: { a: "x" } }, { k: {} }],
  ["unknown fields", object({ a: string }, OPEN), object({ a: string }), { b: 1 }, { a: "x" }],
  ["a new type for an unknown field", object({}, OPEN), object({ a: string }, OPEN), { a: 1 }, { a: "x", b: 1 }],
  ["a first schema, which prunes", OPEN, object({ a: string }), { b: 1 }, { a: "x" }],
  ["a first schema, which refuses", OPEN, list(object({ a: string })), [{ a: 1 }], [{ a: "x" }]],
  ["a first schema, which requires", OPEN, object({ a: string }, { required: ["a"] }), {}, { a: "x" }],
  ["a first schema for an unknown field", object({}, OPEN), object({ a: object({}) }, OPEN), { a: { b: 1 } }, { a: {}, ab: { b: 1 } }],
  ["a type without null", { "x-kubernetes-int-or-string": true, nullable: true }, integer, null, 1],
  ["null", { ...string, nullable: true }, string, null, "x"],
  ["a required field", object({ a: string }), object({ a: string }, { required: ["a"] }), {}, { a: "" }],
  ["a type", { "x-kubernetes-int-or-string": true }, integer, "1", 2n ** 60n],
  ["a bound", integer, { ...integer, maximum: 5 }, 6, 5],
  ["an enum", { ...string, enum: ["a", "b"] }, { ...string, enum: ["a"] }, "b", "a"],
  ["a pattern", string, { ...string, pattern: "^a" }, "b", "ab"],
  ["a list's length", list(object({ a: string })), { ...list(object({ a: string })), maxItems: 1 }, [{}, {}], [{ a: "x" }]],
  ["a rule", string, { ...string, "x-kubernetes-validations": [{ rule: "self != ''" }] }, "x", undefined],
])("%s concerns only the objects that it may harm", (_, before, after, harmed, unharmed) => {
  const [old, now] = [before, after].map((spec) => object({ spec }));
  const changes = schemaChanges(old, now).map((change) => ({ ...change, field: change.path }));
  const hits = (spec) => [...harmTo({ metadata: { name: "a" }, ...(spec !== undefined && { spec }) }, old, now, changes)];
  expect(changes).toHaveLength(1);
  expect([hits(harmed), hits(unharmed)]).toEqual([changes, []]);
});
