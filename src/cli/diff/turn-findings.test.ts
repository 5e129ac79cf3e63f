import { expect, test } from "vitest";
import { findingsOf } from "./turn-findings.js";

test.for([
  ["a call that got to its end", { step: "reconcile" }, false, []],
  ["a call whose deletions are still put off", { step: "reconcile" }, true, ["failed"]],
  ["a finalizer that is still missing", { step: "addFinalizer" }, false, ["failed"]],
  ["a wait", { step: "reconcile", wait: { reason: "Later" } }, false, ["unknown"]],
  ["no call", undefined, false, ["failed"]],
])("%s", ([, turn, isPutOff, expected]) => {
  expect(findingsOf(turn, isPutOff).map(({ type }) => type)).toEqual(expected);
});
