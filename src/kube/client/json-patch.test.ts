import { expect, test } from "vitest";
import { checkOperations, touchedBy } from "./json-patch.js";

const add = (path) => ({ op: "add", path, value: { a: 1 } });

test.each([
  [[add("/spec/size"), { op: "remove", path: "/spec/a/b" }], { spec: { size: true, a: { b: true } } }],
  [[add("/spec/items/-"), add("/spec/ports/0/name")], { spec: { items: true, ports: true } }],
  [[add("/metadata/labels/a~1b~01")], { metadata: { labels: { "a/b~1": true } } }],
  [[add("/spec"), add("/spec/a/b")], { spec: true }],
  [[add("/spec/a/b"), add("/spec")], { spec: true }],
  [[{ op: "move", from: "/a", path: "/b" }], { a: true, b: true }],
  [[{ op: "copy", from: "/a", path: "/b" }], { b: true }],
  [[{ op: "test", path: "/a", value: 1 }], {}],
  [[{ op: "test", path: "/metadata/resourceVersion", value: "7" }], { metadata: { resourceVersion: "7" } }],
  [[add("/__proto__/a")], JSON.parse('{ "__proto__": { "a": true } }')],
])("%j touches %j", (operations, fields) => {
  expect(JSON.stringify(touchedBy(operations))).toBe(JSON.stringify(fields));
});

test.each([
  [{ data: { a: "hunter2" } }, "operations must be an array. For a merge patch, use patch."],
  [["hunter2"], 'operations[0] must be an object with "op" and "path"'],
  [[{ op: "set", path: "/a", value: "hunter2" }], 'operations[0].op must be "add" or'],
  [[add("/a"), add("spec.size")], "operations[1].path must be a JSON Pointer"],
  [[add("/a~b")], "operations[0].path must be a JSON Pointer"],
  [[{ op: "move", path: "/a" }], "operations[0].from must be a JSON Pointer"],
  [[{ op: "replace", path: "/a" }], 'operations[0]: "replace" needs a "value"'],
])("%j is refused, and no value is shown", (operations, message) => {
  const check = () => checkOperations(operations, "operations");
  expect(check).toThrow(message);
  expect(check).not.toThrow("hunter2");
});
