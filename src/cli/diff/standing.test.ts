import { expect, test } from "vitest";
import { standingOf } from "./standing.js";

const stalledSince = "2030-01-01T00:00:00Z";

// biome-ignore format: a table
test.for([
  [{ state: "running", pass: "running" }, "busy"],
  [{ state: "running", pass: "over" }, "done"],
  [{ state: "running", reason: "Forbidden", pass: "over" }, "failed"],
  [{ state: "starting", pass: "over" }, "done"],
  [{ state: "stopping", pass: "over" }, "busy"],
  [{ state: "disabled" }, "idle"],
  [{ state: "starting", reason: "Syncing", isSyncing: true }, "busy"],
  [{ state: "starting", reason: "Syncing", isSyncing: true, stalledSince }, "notRun"],
  [{ state: "starting", reason: "Forbidden", isBlocked: true }, "notRun"],
  [{ state: "waiting", reason: "ClusterUnknown", isBlocked: true }, "notRun"],
  [{ state: "waiting", reason: "CRDNotFound" }, "notRun"],
  [{ state: "waiting", reason: "CRDNotFound", hasNewCrd: true }, "idle"],
  [{ state: "waiting", reason: "VersionNotServed" }, "notRun"],
  [{ state: "finalizing", reason: "CRDNotFound", pass: "running" }, "busy"],
  [{ state: "finalizing", reason: "CRDNotFound", pass: "over" }, "notRun"],
  [{ state: "waiting", reason: "ConditionFalse" }, "idle"],
  [{ state: "waiting", reason: "ConditionFalse", isBlocked: true }, "busy"],
  [{ state: "waiting", reason: "ConditionFalse", isBlocked: true, stalledSince }, "notRun"],
  [{ state: "failed", reason: "StartFailed" }, "notRun"],
])("%j is %s", ([row, expected]) => {
  const standing = standingOf(row);
  expect(standing.type ?? standing).toBe(expected);
});
