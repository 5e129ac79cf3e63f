import type { ChildrenResult } from "../../definitions/children.js";
import { MESSAGE_BYTES, type NewCondition } from "../../definitions/conditions.js";
import { TerminalError } from "../../definitions/terminal-error.js";
import { clip } from "../../input/text.js";
import { conditionsIn, statusOf } from "../../kube/client/merge-conditions.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Outcome } from "../keys/keys.js";
import { QUICK_RETRIES } from "../keys/verdict.js";

/** How a call of `reconcile` or `finalize` ended. */
export interface Ending {
  readonly hook: "reconcile" | "finalize";
  readonly outcome: Outcome;
  /** What it threw, if it failed. */
  readonly error: unknown;
  /** The key's failures in a row before this call. */
  readonly failures: number;
  readonly children: ChildrenResult["condition"] | undefined;
}

type Stated = Pick<NewCondition, "status" | "reason" | "message">;

/** What the controller's `condition` is to say. With nothing, it stays as it is. */
export function conditionAfter({ hook, outcome, error, failures, children }: Ending): Stated | undefined {
  const notReady = children?.status === "False" ? falseFor(children.reason, children.message) : undefined;
  if (outcome.type === "awaitsWrite") return undefined;
  if (outcome.type === "done") {
    if (outcome.wait) return falseFor(outcome.wait.reason, outcome.wait.message);
    if (hook === "finalize") return undefined;
    return notReady ?? { status: "True", reason: "Reconciled", message: "" };
  }
  if (error instanceof TerminalError) return falseFor("TerminalError", clip(error.message, MESSAGE_BYTES));
  if (notReady?.reason === "ChildFailed") return notReady;
  if (failures < QUICK_RETRIES && !outcome.givesUp) return undefined;
  // More people can read an object than a log, and an error can hold a secret.
  const reason = hook === "reconcile" ? "ReconcileFailed" : "FinalizeFailed";
  return falseFor(reason, `${hook} keeps failing. The error is in the operator's log.`);
}

/** Whether an object has this condition already, about its present generation. */
export function states(object: KubeObject, type: string, { status, reason, message }: Stated): boolean {
  const found = conditionsIn(statusOf(object))?.find((each) => each.type === type);
  const isSame = found?.status === status && found.reason === reason && (found.message ?? "") === message;
  return isSame && found.observedGeneration === object.metadata.generation;
}

function falseFor(reason: string, message: string): Stated {
  return { status: "False", reason, message };
}
