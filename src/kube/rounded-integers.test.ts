import { expect, test } from "vitest";
import { RoundedIntegers } from "./rounded-integers.js";

const ID = "9007199254740993";

function after(json, limit) {
  const rounded = new RoundedIntegers(limit);
  rounded.notice(Buffer.from(json));
  return (value) => () => rounded.check({ spec: { items: [0, { id: value }] } }, "/widgets/a");
}

test.for([
  ["one that no number holds", `{"a":${ID}}`, ID],
  ["a negative one", `{"a":-${ID}}`, `-${ID}`],
  ["one that a number holds but prints otherwise", '{"a":1152921504606846976}', "1152921504606846976"],
  ["one in a list", `[1,${ID},2]`, ID],
  ["one among spaces", `{\n  "a": ${ID}\n}`, ID],
  ["one after escapes", String.raw`{"a":"\"é\\","b":${ID}}`, ID],
  ["one after the same digits in a string", `{"a":"[${ID}]","b":${ID}}`, ID],
  ["the second of two", `[9223372036854775807,${ID}]`, ID],
])("refuses %s, wherever in the text it is", ([, json, literal]) => {
  for (let offset = 0; offset < 32; offset++) {
    expect(after(" ".repeat(offset) + json)(Number(literal))).toThrow(
      "/widgets/a: spec.items[1].id is an integer",
    );
  }
});

test.for([
  ["digits that are a string", `{"a":"${ID}"}`, ID],
  ["JSON in a string", JSON.stringify({ a: `{"b":${ID},"c":${ID}}` }), ID],
  ["a fraction", `{"a":0.${ID},"b":${ID}.5}`, ID],
  ["one that prints as it was read", '{"a":1000000000000000000}', "1e18"],
  ["another large number", `{"a":${ID}}`, "1e18"],
])("passes %s", ([, json, literal]) => {
  expect(after(json)(Number(literal))).not.toThrow();
});

test("past its limit, refuses every integer that may have been rounded", () => {
  const write = after(`[${ID},9007199254740995,9007199254740999]`, 1);
  expect(write(1e18)).toThrow("may have been rounded");
  expect(write(Number.MAX_SAFE_INTEGER)).not.toThrow();
});
