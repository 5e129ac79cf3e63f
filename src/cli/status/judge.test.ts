import { expect, test } from "vitest";
import { reportOf } from "../../manager/replica-report.js";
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

const other = (row, rest) => ({ identity: "web-1_2e", ageMs: 900, report: reportOf(statusOf(row)), ...rest });
const beside = (replica) =>
  statusOf({}, { replicas: [{ ...other({}), identity: "web-0_1f", self: true }, replica] });

test.for([
  ["is well", other(counts({ waiting: 4 })), undefined],
  ["has failing objects", other(counts({ failing: 3 })), "3 objects failing (c)"],
  ["has a failed controller", other({ state: "failed" }), "1 controller failed (c)"],
  ["has a stalled controller", other({ stalledSince: "then" }), "1 controller stalled (c)"],
  ["lost a promise", other({}, { report: reportOf(statusOf({}, rejections(2))) }), "2 unhandled rejections"],
  ["gives no report", { identity: "web-1_2e" }, "no report, so it may run an earlier release"],
  ["was well long ago", other({}, { stale: true }), "only a stale report"],
  [
    "was unwell long ago",
    other(counts({ stuck: 1 }), { stale: true }),
    "only a stale report, which had 1 object stuck (c)",
  ],
])("the check beside a replica that %s", ([, replica, trouble]) => {
  expect(complaintOf(beside(replica))).toBe(trouble && `the replica web-1 has ${trouble}`);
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
  ["a newer report", beside(other(counts())), beside(other(counts({ total: 1 }), { ageMs: 5 })), false],
  ["trouble at another replica", beside(other({})), beside(other({ state: "failed" })), true],
  ["a shutdown", statusOf({}), statusOf({}, { shuttingDown: true }), true],
  ["a first unhandled rejection", statusOf({}), statusOf({}, rejections(1)), true],
  ["more unhandled rejections", statusOf({}, rejections(1)), statusOf({}, rejections(2)), false],
  ["an outage", statusOf({}), statusOf({}, outage("refused")), true],
  ["another error of an outage", statusOf({}, outage("refused")), statusOf({}, outage("reset")), false],
])("whether there is news in %s", ([, before, after, expected]) => {
  expect(newsIn(before) !== newsIn(after)).toBe(expected);
});
