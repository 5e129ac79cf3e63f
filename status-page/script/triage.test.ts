import { expect, test } from "vitest";
import { byTrouble, countsOf, matches } from "./triage.js";

const rows = byTrouble({
  controllers: [
    { name: "absent", state: "waiting", reason: "CRDNotFound", message: "Widgets is not installed" },
    { name: "blind", state: "running", reason: "Forbidden" },
    { name: "calm", state: "running", cluster: "eu", objects: { total: 5, queued: 5, waiting: 2 } },
    { name: "db", state: "running", objects: { failing: 10_000, stuck: 1 } },
    { name: "retrying", state: "starting", reason: "StartFailed" },
    { name: "thrown", state: "failed" },
  ],
  departed: [{ name: "audit", state: "waiting", reason: "CRDDeleted" }],
});
const names = (some) => some.map(({ name }) => name).join(" ");

test("the worst rows come first, and those that have gone last", () => {
  expect(names(rows)).toBe("retrying thrown db blind absent calm audit");
});

test("the counts begin with trouble, and keep the chosen one at zero", () => {
  expect(countsOf(rows, "looping").map(({ text, tone }) => `${text}: ${tone}`)).toEqual([
    "all 6: calm",
    "2 failed: danger",
    "10,000 objects failing: danger",
    "1 object stuck: danger",
    "0 objects looping: calm",
    "1 degraded: warning",
    "3 running: calm",
    "1 controller waiting: calm",
    "2 objects waiting: calm",
    "1 gone: calm",
  ]);
});

test.for([
  ["failed", "", "retrying thrown"],
  ["stuck", "", "db"],
  ["waiting", "", "absent"],
  ["waiting-objects", "", "calm"],
  ["all", " widgets  INSTALLED ", "absent"],
  ["all", "@eu", "calm"],
  ["running", "forbidden", "blind"],
  ["all", ".*", ""],
])("the count %j and the text %j pick %j", ([tag, text, expected]) => {
  expect(names(rows.filter((row) => matches(row, { tag, text })))).toBe(expected);
});
