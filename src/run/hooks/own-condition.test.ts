import { expect, test } from "vitest";
import { TerminalError } from "../../definitions/terminal-error.js";
import { conditionAfter } from "./own-condition.js";

const wait = { reason: "InUse", message: "in use" };
const failed = { type: "failed", givesUp: false };
const children = (reason) => ({
  status: reason === "ChildrenReady" ? "True" : "False",
  reason,
  message: "c",
});

// biome-ignore format: a table
test.for([
  ["a reconcile that returned", {}, "True Reconciled"],
  ["one that asks for a requeue", { outcome: { type: "done", requeueAfterMs: 1 } }, "True Reconciled"],
  ["ready children", { children: children("ChildrenReady") }, "True Reconciled"],
  ["children that are not ready", { children: children("ChildrenNotReady") }, "False ChildrenNotReady"],
  ["a wait beside those", { outcome: { type: "done", wait }, children: children("ChildrenNotReady") }, "False InUse"],
  ["a finalize that asks for a requeue", { hook: "finalize", outcome: { type: "done", requeueAfterMs: 1 } }, undefined],
  ["a finalize that waits", { hook: "finalize", outcome: { type: "done", wait } }, "False InUse"],
  ["a first error", { outcome: failed }, undefined],
  ["the last quick retry", { outcome: failed, failures: 9 }, undefined],
  ["the retry after it", { outcome: failed, failures: 10 }, "False ReconcileFailed"],
  ["the same in finalize", { hook: "finalize", outcome: failed, failures: 10 }, "False FinalizeFailed"],
  ["an error that is not retried", { outcome: { ...failed, givesUp: true } }, "False ReconcileFailed"],
  ["a TerminalError", { outcome: failed, error: new TerminalError("no") }, "False TerminalError"],
  ["a failed child", { outcome: failed, children: children("ChildFailed") }, "False ChildFailed"],
  ["one that keeps failing", { outcome: failed, failures: 20, children: children("ChildFailed") }, "False ChildFailed"],
  ["an error after ready children", { outcome: failed, children: children("ChildrenReady") }, undefined],
])("the condition after %s", ([, ending, expected]) => {
  const stated = conditionAfter({ hook: "reconcile", outcome: { type: "done" }, failures: 0, ...ending });
  expect(stated && `${stated.status} ${stated.reason}`).toBe(expected);
});
