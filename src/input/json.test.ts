import fc from "fast-check";
import { expect, test } from "vitest";
import { fromJson, throughJson, toJson } from "./json.js";

const ID = "9007199254740993";

test.for([
  ["one that no number holds", `{"a":${ID}}`, { a: BigInt(ID) }],
  ["the least and the most", "[-9223372036854775808,9223372036854775807]", [-(2n ** 63n), 2n ** 63n - 1n]],
  ["one that a number holds but prints otherwise", "[1152921504606846976]", [2n ** 60n]],
  ["two that round to one number", `[${ID},9007199254740992]`, [BigInt(ID), 2 ** 53]],
  ["one among spaces", `{\n  "a": ${ID}\n}`, { a: BigInt(ID) }],
  ["one after escapes", String.raw`["\"é\\",${ID}]`, ['"é\\', BigInt(ID)]],
  ["one after the same digits in a string", `["[${ID}]",${ID}]`, [`[${ID}]`, BigInt(ID)]],
  ["one under __proto__", `{"__proto__":${ID}}`, { ["__proto__"]: BigInt(ID) }],
])("an integer keeps its digits: %s", ([, text, value]) => {
  expect(fromJson(text)).toEqual(value);
  expect(toJson(value)).toBe(text.replace(/\s/g, ""));
});

test.for([
  ["digits that are a string", `{"a":"${ID}"}`],
  ["JSON in a string", JSON.stringify({ a: `{"b":${ID},"c":${ID}}` })],
  ["fractions and exponents", `[0.${ID},${ID}.5,${ID}e2,1e-${ID}]`],
  ["integers that print as they were read", "[1000000000000000000,9223372036854776000]"],
  ["an integer that is too long for the server", `[${ID}${ID}]`],
])("the rest is read as JSON.parse reads it: %s", ([, text]) => {
  expect(fromJson(text)).toEqual(JSON.parse(text));
});

test.for([`[0${ID}]`, `[${ID}`, `["a,${ID}]`, `[${ID}-]`])("%s is not JSON", (text) => {
  expect(() => fromJson(text)).toThrow(SyntaxError);
});

test("any content comes back unchanged beside any 64-bit integer", () => {
  const int64 = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n });
  const property = fc.property(fc.json(), int64, (json, id) => {
    const content = JSON.parse(json);
    const [before, read, after] = throughJson([content, id, `${json},${id}`]);
    expect([before, String(read), after]).toEqual([content, String(id), `${json},${id}`]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("an integer may lie as deep as the API server allows", () => {
  let value = fromJson(`${"[".repeat(10_000)}${ID}${"]".repeat(10_000)}`);
  while (Array.isArray(value)) [value] = value;
  expect(value).toBe(BigInt(ID));
});

test("a bigint stays an integer in a program that has given it a toJSON", ({ onTestFinished }) => {
  BigInt.prototype.toJSON = () => "text";
  onTestFinished(() => void delete BigInt.prototype.toJSON);
  expect(toJson({ id: 5n, at: new Date(0) })).toBe('{"id":5,"at":"1970-01-01T00:00:00.000Z"}');
});
