import { expect, test } from "vitest";
import { changesOf, patchOf } from "./status-changes.js";

const ready = { type: "Ready", status: "True", reason: "Done" };
const stored = (observedGeneration, fields) => ({
  ...ready,
  message: "",
  observedGeneration,
  lastTransitionTime: "then",
  ...fields,
});
const other = stored(1, { type: "Other" });
const only = (...conditions) => ({ conditions });
const WITHOUT = { hasStatusSubresource: false };
const DEFINED = { isDefinedHere: true };

test.for([
  ["the same value", { a: { b: [1] } }, { a: { b: [1] } }, {}],
  ["null for an absent field", {}, { a: null }, {}],
  ["null for a field", { a: 1, b: 1 }, { a: null }, { a: null }],
  ["nested keys", { a: { b: 1, c: 1, d: 1 } }, { a: { b: 1, c: 2 } }, { a: { c: 2, d: null } }],
  ["a list", { a: [1, 2] }, { a: [1] }, { a: [1] }],
  ["the same condition", only(stored(5)), only(ready), {}],
  ["a new generation", only(stored(4), other), only(ready), only(stored(5), other)],
  [
    "a transition",
    only(stored(5, { status: "False" })),
    only(ready),
    only(stored(5, { lastTransitionTime: expect.stringMatching(/Z$/) })),
  ],
  ["a generation that its own write raised", only(stored(4)), only(ready), {}, WITHOUT],
  [
    "a generation that another's write raised",
    only(stored(2), { ...other, observedGeneration: 4 }),
    only(ready),
    {},
    WITHOUT,
  ],
  ["a generation that something else raised", only(stored(3)), only(ready), only(stored(5)), WITHOUT],
  [
    "a new reason after its own write",
    only(stored(4, { reason: "Old" })),
    only(ready),
    only(stored(5)),
    WITHOUT,
  ],
  ["a kind from defineCRD", { observedGeneration: 4 }, { a: 1 }, { a: 1, observedGeneration: 5 }, DEFINED],
  ["its recorded generation", { observedGeneration: 5 }, {}, {}, DEFINED],
  ["a generation that is given", {}, { observedGeneration: 3 }, { observedGeneration: 3 }, DEFINED],
  ["such a kind without the subresource", {}, { a: 1 }, { a: 1 }, { ...DEFINED, ...WITHOUT }],
])("the patch for %s", ([, status, fields, expected, more]) => {
  const facts = { status, generation: 5, hasStatusSubresource: true, ...more };
  expect(patchOf(changesOf(fields, facts), facts, Date.now())).toEqual(expected);
});
