import { expect, test } from "vitest";
import { complaintOf, newsIn } from "./judge.js";

const counts = (fields) => ({
  objects: { total: 9, queued: 0, failing: 0, stuck: 0, looping: 0, ...fields },
});
const statusOf = (row, rest) => ({
  leader: true,
  controllers: [{ name: "c", state: "running", ...row }],
  ...rest,
});
const rejections = (count) => ({ unhandledRejections: { count } });
const outage = (message) => ({ outages: [{ message, since: "2026-01-01T00:00:00Z" }] });

test.for([
  ["healthy objects", counts({ queued: 5 }), undefined],
  ["a missing CRD", { state: "waiting", reason: "CRDNotFound" }, undefined],
  ["a first onStart", { state: "starting" }, undefined],
  ["a stalled start", { state: "starting", stalledSince: "2026-01-01T00:00:00Z" }, "c is stalled"],
  ["a failed instance", { state: "failed", instance: "a", cluster: "eu" }, "c/a@eu has failed"],
  ["an onStart that is tried again", { state: "starting", reason: "StartFailed" }, "c has failed"],
  ["a condition that threw", { state: "finalizing", reason: "StartFailed" }, "c has failed"],
  ["failing objects", counts({ failing: 3 }), "c has 3 failing"],
  ["stuck and looping objects", counts({ stuck: 1, looping: 2 }), "c has 1 stuck, 2 looping"],
])("the check of %s", ([, row, expected]) => {
  expect(complaintOf(statusOf(row))).toBe(expected);
});

test("the check names ten rows and counts the rest", () => {
  const controllers = Array.from({ length: 12 }, (_, index) => ({ name: `c${index}`, state: "failed" }));
  expect(complaintOf({ controllers })).toMatch(/; c9 has failed; and 2 more$/);
});

test.for([
  ["more objects", statusOf(counts()), statusOf(counts({ total: 10, queued: 3 })), false],
  ["more failures", statusOf(counts({ failing: 1 })), statusOf(counts({ failing: 2 })), false],
  ["a first failure", statusOf(counts()), statusOf(counts({ failing: 1 })), true],
  ["another problem", statusOf(counts({ failing: 1 })), statusOf(counts({ stuck: 1 })), true],
  ["another state", statusOf({}), statusOf({ state: "stopping" }), true],
  ["shards that moved", statusOf({}, { shards: { held: 64 } }), statusOf({}, { shards: { held: 32 } }), true],
  ["a first unhandled rejection", statusOf({}), statusOf({}, rejections(1)), true],
  ["more unhandled rejections", statusOf({}, rejections(1)), statusOf({}, rejections(2)), false],
  ["an outage", statusOf({}), statusOf({}, outage("refused")), true],
  ["another error of an outage", statusOf({}, outage("refused")), statusOf({}, outage("reset")), false],
])("whether there is news in %s", ([, before, after, expected]) => {
  expect(newsIn(before) !== newsIn(after)).toBe(expected);
});
