import { expect, test } from "vitest";
import { movedClaims } from "./claims.js";

const object = (properties) => ({ type: "object", properties });
const fields = object({
  colour: { type: "string" },
  ends: { type: "array", items: object({ name: { type: "string" } }) },
  tags: { type: "object", additionalProperties: { type: "string" } },
  knots: { type: "object", additionalProperties: object({ colour: { type: "string" } }) },
  open: { "x-kubernetes-preserve-unknown-fields": true },
});
const schema = { openAPIV3Schema: object({ metadata: { type: "object" }, spec: fields }) };
const spec = {
  group: "g",
  versions: [
    { name: "v2", served: true, storage: true, schema },
    { name: "v3", served: true, schema },
  ],
};
const entry = (version, inSpec, more = {}) => ({
  manager: "m",
  operation: "Apply",
  apiVersion: `g/${version}`,
  fieldsV1: { "f:spec": inSpec },
  ...more,
});
const KEY = 'k:{"name":"secret"}';
const [colour, metres] = [{ "f:colour": {} }, { "f:metres": {} }];
const update = { operation: "Update" };
const finalizers = { fieldsV1: { "f:metadata": { "f:finalizers": { ".": {}, 'v:"a"': {} } } } };
const unnamed = { "f:tags": { "f:a": {} }, "f:open": { "f:b": { [KEY]: {} } } };

// biome-ignore format: one case on each line
test.each([
  ["a field of both versions", [entry("v1", colour)], [entry("v2", colour)], []],
  ["a renamed field", [entry("v1", { ...colour, ...metres })], [entry("v2", colour)], ["spec.metres"]],
  ["a renamed field of an update", [entry("v1", { ".": {}, ...metres }, update)], [entry("v2", {}, update)], []],
  ["a field of a list's item", [entry("v1", { "f:ends": { [KEY]: { ".": {}, "f:name": {}, "f:knot": {} } } })],
    [entry("v2", { "f:ends": { [KEY]: { ".": {}, "f:name": {} } } })], ["spec.ends[].knot"]],
  ["a field of a map's value", [entry("v1", { "f:knots": { "f:secret": { ...colour, ...metres } } })],
    [entry("v2", { "f:knots": { "f:secret": colour } })], ["spec.knots.*.metres"]],
  ["fields that the schema does not name", [entry("v1", unnamed)], [entry("v2", unnamed)], []],
  ["metadata", [entry("v1", {}, finalizers)], [entry("v2", {}, finalizers)], []],
  ["entries that collide", [entry("v1", colour, update), entry("v2", unnamed, update)], [entry("v2", { ...colour, ...unnamed }, update)], []],
  ["an entry of a version that stays", [entry("v1", colour, update), entry("v3", metres, update)],
    [entry("v3", metres, update), entry("v2", colour, update)], []],
  ["an entry with nothing left", [entry("v1", metres), entry("v2", colour, update)], [entry("v2", colour, update)], ["spec.metres"]],
  ["the last entry with nothing left", [entry("v1", metres)], [entry("v2", {}, { fieldsV1: { "f:metadata": { "f:name": {} } } })], ["spec.metres"]],
])("%s", (_, before, entries, lost) => {
  expect(movedClaims(before, spec)).toEqual({ entries, lost: lost.map((field) => ({ manager: "m", version: "v1", field })) });
});
