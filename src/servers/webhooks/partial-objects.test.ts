import { expect, test } from "vitest";
import { convertPartial } from "./partial-objects.js";

const text = { type: "string" };
const withSpec = (spec) => ({ type: "object", properties: { spec: { type: "object", ...spec } } });

test.for([
  ["a quantity", { pattern: "^(\\d+)(Mi|Gi)$" }],
  ["a host and a port", { pattern: "^([a-z.]+):(80|443)$" }],
  ["a schedule", { pattern: "^(\\*|[0-5]?\\d) (\\*|1?\\d) \\* \\* \\*$" }],
  ["a long string", { minLength: 12 }, /^(.{6})(.{6,})$/],
])("nothing that was made from a placeholder for %s stays in the result", async ([, limits, regex]) => {
  const from = withSpec({ properties: { value: { ...text, ...limits }, note: text }, required: ["value"] });
  const to = withSpec({ properties: { first: text, second: text, remark: text } });
  const convert = async ({ metadata, spec }) => {
    const [, first, second] = new RegExp(regex ?? limits.pattern).exec(spec.value);
    return { metadata, spec: { first, second, remark: spec.note } };
  };
  const { spec } = await convertPartial({ metadata: {}, spec: { note: "n" } }, { from, to, convert });
  expect(spec).toEqual({ remark: "n" });
});

test("a throw on a whole object is not hidden by the fields of a union's other choice", async () => {
  const oneOf = [{ required: ["a"] }, { required: ["b"] }];
  const schema = withSpec({ properties: { a: text, b: text }, oneOf });
  const convert = async ({ metadata, spec }) => ({ metadata, spec: { b: spec.b.trim() } });
  const converted = convertPartial({ metadata: {}, spec: { a: "x" } }, { from: schema, to: schema, convert });
  await expect(converted).rejects.toThrow(TypeError);
});
