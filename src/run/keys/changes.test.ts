import { expect, test } from "vitest";
import { changeOf, differencesToShow, fieldsOf } from "./changes.js";

const object = ({ metadata, ...fields }) => ({ metadata: { name: "a", ...metadata }, ...fields });
const nested = (depth, leaf) => Array.from({ length: depth }).reduce((inner) => ({ a: inner }), leaf);
const numbered = (count, value) =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`k${n}`, value]));

// biome-ignore format: one case on each line
const CASES = [
  ["a value", { spec: { replicas: 1, image: "a" } }, { spec: { replicas: 2, image: "a" } }, ["spec.replicas"]],
  ["what came and what went", { spec: { old: { a: 1 } } }, { spec: { new: { a: 1 } } }, ["spec.new", "spec.old"]],
  ["items of a list", { list: [{ a: 1 }, 2] }, { list: [{ a: 2 }, 2, 3] }, ["list[0].a", "list[2]"]],
  ["a change of type", { a: [], b: null, c: 1 }, { a: {}, b: {}, c: "1" }, ["a", "b", "c"]],
  ["keys that are no words", { data: {} }, { data: { "tls.crt": "", "a\nb": "" } }, ['data["tls.crt"]', 'data["a\\nb"]']],
  ["keys that every object inherits", { data: {} }, { data: JSON.parse('{"__proto__":{},"constructor":1}') }, ["data.__proto__", "data.constructor"]],
  ["no bookkeeping", { metadata: { resourceVersion: "1", generation: 1 } }, { metadata: { resourceVersion: "2", generation: 2 } }, []],
  ["nothing for another order", { a: 1, b: 2 }, { b: 2, a: 1 }, []],
  ["the first eight of many", { d: numbered(5000, 1) }, { d: numbered(5000, 2) }, [...Object.keys(numbered(8)).map((key) => `d.${key}`), "…"]],
  ["the start of a long path", { d: {} }, { d: { ["k".repeat(9000)]: 1 } }, [`d.${"k".repeat(115)}…`]],
  ["the ancestor of a deep change", nested(500, 1), nested(500, 2), [Array(32).fill("a").join(".")]],
];

test.for(CASES)("a change names %s", ([, before, after, fields]) => {
  expect(fieldsOf(differencesToShow(changeOf(object(before), object(after))))).toEqual(fields);
});

test("a change holds no value", () => {
  const change = changeOf(
    object({ data: { password: "old-secret" } }),
    object({ data: { password: "new-secret" } }),
  );
  expect(JSON.stringify(change)).not.toContain("-secret");
});
