import { TerminalError } from "../../definitions/terminal-error.js";
import { hasCode, isKindLeaving, leavingNamespace, ResourcePendingError } from "../../kube/errors.js";
import type { Key } from "../../kube/objects.js";
import type { Step } from "./step.js";

/** With backoff, this many take about five seconds. */
export const QUICK_RETRIES = 10;

export interface FailedStep {
  readonly step: Step;
  readonly error: unknown;
  readonly key: Key;
  /** The plural of the reconciled kind. */
  readonly plural: string;
  /** The key's failures in a row before this one. */
  readonly failures: number;
  readonly maxRetries: number;
  /** It began during a stop, so no retry can follow. */
  readonly isLast: boolean;
}

export interface FailureVerdict {
  readonly givesUp: boolean;
  /** It comes of a deletion or a first list that is under way, and is no fault of the controller's. */
  readonly expected: boolean;
  readonly message: string;
}

/** What to make of a step that threw. */
export function judgeFailure(failed: FailedStep): FailureVerdict {
  const { step, error, key, plural, failures, maxRetries, isLast } = failed;
  const errors: unknown[] =
    error instanceof AggregateError && error.errors.length > 0 ? error.errors : [error];
  const isEarly = !isLast && errors.every((each) => each instanceof ResourcePendingError);
  // Giving up on a finalizer would strand its object.
  const mayGiveUp = step === "reconcile" || step === "deleted";
  const givesUp =
    mayGiveUp && !isEarly && (isLast || error instanceof TerminalError || failures >= maxRetries);
  // Its object goes with its namespace however long that takes, unless a failing `finalize` is what holds it.
  const isDoomed = (each: unknown): boolean =>
    step === "reconcile" && key.namespace !== undefined && leavingNamespace(each) === key.namespace;
  // An uninstall deletes what a controller owns, and the repairs that this sets off fail for a moment.
  const isPassing = (each: unknown): boolean =>
    isKindLeaving(each) ||
    (leavingNamespace(each) !== undefined && hasCode(each, 403)) ||
    (hasCode(each, 404) && each.details?.kind === plural && each.details.name === key.name);
  const what =
    step === "addFinalizer" ? "adding the finalizer" : step === "finalizeStray" ? "finalize" : step;
  return {
    givesUp,
    expected:
      isEarly ||
      errors.every((each) => isDoomed(each) || (isPassing(each) && !givesUp && failures < QUICK_RETRIES)),
    message: `${what} failed${givesUp ? ", and will not be retried" : ""}`,
  };
}
