import { expect, test } from "vitest";
import { TerminalError } from "../../definitions/terminal-error.js";
import { ApiError, ResourcePendingError, ResourceUnavailableError } from "../../kube/errors.js";
import { judgeFailure } from "./verdict.js";

const plain = new Error("no");
const terminal = new TerminalError("no");
const uninstalled = new ResourceUnavailableError("gadgets.example.com");
const pending = new ResourcePendingError("gadgets.example.com");
const terminating = (namespace) =>
  new ApiError({
    code: 403,
    message: `unable to create new content in namespace ${namespace} because it is being terminated`,
  });
const notFound = (kind, name) => new ApiError({ code: 404, details: { kind, name } });

// biome-ignore format: one case on each line
test.for([
  ["a throw is logged and retried", "reconcile", plain, 0, "retried"],
  ["until the retries are used up", "reconcile", plain, 20, "given up"],
  ["a TerminalError is not retried", "deleted", terminal, 0, "given up"],
  ["finalize is, whatever it throws", "finalize", terminal, 20, "retried"],
  ["and so is adding the finalizer", "addFinalizer", plain, 20, "retried"],
  ["a kind that is leaving is no news", "reconcile", uninstalled, 9, "quietly retried"],
  ["unless it lasts", "reconcile", uninstalled, 10, "retried"],
  ["a first list may take its time", "deleted", pending, 20, "quietly retried"],
  ["but a stop cannot wait for it", "deleted", pending, 0, "given up", true],
  ["the object's own namespace may take its time", "reconcile", terminating("shop"), 15, "quietly retried"],
  ["and may have gone", "reconcile", notFound("namespaces", "shop"), 20, "quietly given up"],
  ["a finalize that this holds up is news in the end", "finalize", terminating("shop"), 10, "retried"],
  ["another namespace that is leaving is no news", "reconcile", terminating("lab"), 0, "quietly retried"],
  ["unless that lasts", "reconcile", terminating("lab"), 10, "retried"],
  ["one that does not exist is", "reconcile", notFound("namespaces", "lab"), 0, "retried"],
  ["the object itself may go during a call", "reconcile", notFound("widgets", "web"), 0, "quietly retried"],
  ["a missing namesake of another kind is news", "reconcile", notFound("secrets", "web"), 0, "retried"],
  ["as is any other refusal", "reconcile", new ApiError({ code: 403 }), 0, "retried"],
])("%s", ([, step, error, failures, verdict, isLast = false]) => {
  const key = { namespace: "shop", name: "web" };
  const { givesUp, expected } = judgeFailure({ step, error, key, plural: "widgets", failures, maxRetries: 20, isLast });
  expect(`${expected ? "quietly " : ""}${givesUp ? "given up" : "retried"}`).toBe(verdict);
});
