import fc from "fast-check";
import { expect, test } from "vitest";
import { BodyCost } from "./body-cost.js";

const costOf = (...chunks: (string | Buffer)[]) => {
  const cost = new BodyCost();
  return chunks.map((chunk) => cost.add(Buffer.from(chunk))).at(-1);
};
/** What a text costs beyond as many spaces. */
const structureOf = (text: string) => costOf(text) - costOf(" ".repeat(Buffer.byteLength(text)));

const [OBJECT, ITEM, KEY, SHAPE, INDEX, DIGIT] = [112, 56, 24, 512, 768, 16];

test.each([
  ["[{},{}]", 3 * OBJECT + ITEM],
  ['{"a":1}{"a":"b"}', 2 * (OBJECT + KEY) + SHAPE + DIGIT],
  ['{"a":1}{"b":1}', 2 * (OBJECT + KEY + SHAPE) + 2 * DIGIT],
  ['{"a":1,"b":1}{"b":1,"a":1}', 2 * (OBJECT + ITEM) + 4 * (KEY + SHAPE) + 4 * DIGIT],
  ['{"a":{"a":1},"b":1}{"a":1,"b":1}', 3 * OBJECT + 2 * ITEM + 5 * KEY + 2 * SHAPE + 4 * DIGIT],
  ['{"34":1}', OBJECT + INDEX + SHAPE + DIGIT],
  ['{"\\u00334":1}', OBJECT + INDEX + SHAPE + DIGIT],
  ['{"a":"34","":1}', OBJECT + ITEM + 2 * (KEY + SHAPE) + DIGIT],
  ['"[{},{}]:"', 0],
  ['"\\"{"', 0],
  ['["\\\\",{}]', 2 * OBJECT + ITEM],
])("the structure of %s costs %i bytes", (text, bytes) => {
  expect(structureOf(text)).toBe(bytes);
});

test("where a body is cut into chunks makes no difference, but each chunk has a cost", () => {
  const property = fc.property(fc.json(), fc.nat(), (text, n) => {
    const body = Buffer.from(text);
    const at = n % body.length;
    expect(costOf(body.subarray(0, at), body.subarray(at))).toBe(costOf(body) + 512);
  });
  fc.assert(property, { numRuns: 500, seed: 1 });
});
