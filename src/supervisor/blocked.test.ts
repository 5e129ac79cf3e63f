import { expect, test } from "vitest";
import { isBlocked } from "./blocked.js";
import { notReady } from "./plan.js";

test.for([
  ["a first list", { state: "starting", reason: "Syncing" }, true],
  ["onStart", { state: "starting" }, true],
  ["a cluster that has not answered", { state: "waiting", reason: "ClusterUnknown" }, true],
  ["a failing informer", { state: "running", reason: "ListFailed" }, true],
  ["a finalizer that may not list", { state: "finalizing", reason: "Forbidden" }, true],
  ["a silent condition", { state: "waiting", reason: "ConditionFalse", blocked: true }, true],
  ["a group that may not list", notReady("g", { state: "waiting", reason: "Forbidden" }), true],
  ["a group whose condition threw", notReady("g", { state: "failed", reason: "StartFailed" }), true],
  ["a group that lacks a CRD", notReady("g", { state: "waiting", reason: "CRDNotFound" }), false],
  ["an absent CRD", { state: "waiting", reason: "CRDNotFound" }, false],
  ["a false condition", { state: "waiting", reason: "ConditionFalse" }, false],
  ["having no member cluster", { state: "waiting", reason: "ClusterUnknown", blocked: false }, false],
  ["a stack's delay before it prunes", { state: "stopping", reason: "PrunePending" }, false],
  ["a standby", { state: "standby" }, false],
  ["a run", { state: "running" }, false],
])("whether %s blocks a row", ([, report, expected]) => {
  expect(isBlocked(report)).toBe(expected);
});
