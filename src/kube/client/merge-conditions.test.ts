import { expect, test } from "vitest";
import { conditionsIn, editedTypes, mergeConditions } from "./merge-conditions.js";

/** "a1 b2" is the condition a with the reason 1, and b with 2. */
const list = (text) =>
  text
    .split(" ")
    .filter(Boolean)
    .map(([type, reason]) => ({ type, reason }));

test.for([
  ["nothing else has changed", "a1 b1", "b1 a2 c1", "a1 b1", "b1 a2 c1"],
  ["another's has changed", "a1 b1", "a2 b1", "a1 b2", "a2 b2"],
  ["another's has come", "a1", "a2", "b1 a1", "a2 b1"],
  ["another's has gone", "a1 b1", "a2 b1", "a1", "a2"],
  ["both have changed the same", "a1", "a2", "a3", "a2"],
  ["the caller removes one", "a1 b1", "b1", "a2 b2", "b2"],
  ["both begin the list", "", "a1", "b1", "a1 b1"],
])("conditions are merged when %s", ([, ...texts]) => {
  const [base, wanted, stored, expected] = texts.map(list);
  expect(mergeConditions(wanted, editedTypes(wanted, base), stored)).toEqual(expected);
});

test.for([[null], ["Ready"], [[null]], [[{ status: "True" }]], [list("a1 a2")]])(
  "%j cannot be merged by type",
  ([conditions]) => {
    expect(conditionsIn({ conditions })).toBeUndefined();
  },
);
