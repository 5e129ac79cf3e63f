import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { freeze } from "../kube/objects.js";
import { setCondition } from "./conditions.js";

const [THEN, GIVEN, NOW] = ["2020", "2021", "2022"].map((year) => `${year}-01-01T00:00:00Z`);
const ready = { type: "Ready", status: "True", reason: "Done", message: "done" };
const other = { ...ready, type: "Other", lastTransitionTime: THEN };
const at = (lastTransitionTime, fields) => ({ ...ready, ...fields, lastTransitionTime });

beforeEach(() => vi.setSystemTime("2022-01-01T00:00:00.999Z"));
afterEach(() => vi.useRealTimers());

test.for([
  ["starts a list, in whole seconds", undefined, ready, [at(NOW)]],
  ["appends a new type", [other], ready, [other, at(NOW)]],
  ["changes nothing for the same condition", [at(THEN)], ready, [at(THEN)]],
  ["keeps the time for a new reason", [at(THEN, { reason: "Old" })], ready, [at(THEN)]],
  [
    "moves the time with the status, in place",
    [at(THEN, { status: "False" }), other],
    ready,
    [at(NOW), other],
  ],
  ["takes a given time for a transition", [at(THEN, { status: "Unknown" })], at(GIVEN), [at(GIVEN)]],
  ["ignores a given time without one", [at(THEN)], at(GIVEN), [at(THEN)]],
  ["fills in a time that was missing", [ready], ready, [at(NOW)]],
  ["drops an observedGeneration that is not given", [at(THEN, { observedGeneration: 1 })], ready, [at(THEN)]],
  [
    "gives an empty message, as schemas require one",
    [],
    { ...ready, message: undefined },
    [at(NOW, { message: "" })],
  ],
])("setCondition %s", ([, conditions, condition, expected]) => {
  expect(setCondition(freeze(conditions), freeze(condition))).toEqual(expected);
});
