import type { ControllerStatus } from "../../supervisor/status.js";
import type { Finding } from "./findings.js";

export interface RowFacts extends Pick<ControllerStatus, "state" | "reason" | "message" | "stalledSince"> {
  /** It waits for an answer or a list that has not failed yet. */
  readonly isSyncing: boolean;
  /** It waits for something that should take only moments. */
  readonly isBlocked: boolean;
  /** The build brings the CRD of its objects, and that is not installed yet. */
  readonly hasNewCrd: boolean;
  /** Unset if it has no run. */
  readonly pass: "running" | "over" | undefined;
}

/** Whether a controller has done all that it is going to do, and what there is to tell if that is not all of its work. */
export function standingOf(row: RowFacts): "busy" | "done" | Finding {
  const { state, reason, message = reason ?? state, stalledSince, isSyncing, isBlocked, pass } = row;
  if (pass === "running" || state === "stopping") return "busy";
  if (state === "disabled") return { type: "idle", message: "it is disabled" };
  if (reason === "CRDNotFound" && row.hasNewCrd)
    return { type: "idle", message: "its CRD is not installed yet, so it has no objects" };
  // Its hooks may have taken a kind that they cannot read for one that is not there.
  if (state === "running") return reason ? { type: "failed", message } : "done";
  // Its `onStart` has thrown, which the pass has told.
  if (state === "starting" && pass) return "done";
  const isUnanswered =
    isSyncing || (isBlocked && (reason === "ConditionFalse" || reason === "GroupNotReady"));
  if (isUnanswered && !stalledSince) return "busy";
  if (isSyncing) return { type: "notRun", message: "the cluster had not answered within --stuck-after" };
  return { type: reason === "ConditionFalse" && !isBlocked ? "idle" : "notRun", message };
}
