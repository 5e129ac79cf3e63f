import { ApiError, hasCode, isNetworkError, isWarmingUp } from "../kube/errors.js";
import { TooLargeError } from "../kube/responses.js";

/**
 * `check` is a watch with a look at the server's revision beside it. A server whose etcd was restored
 * accepts a watch from a revision that it has yet to reach, and then sends nothing, not even bookmarks.
 */
export type Step = "list" | "watch" | "check";

/** How a step ended. */
export type Outcome =
  | { readonly type: "listed" }
  /** The kind has no watch, which is no failure. */
  | { readonly type: "unwatchable" }
  /** The check found the server's revision behind ours. */
  | { readonly type: "wentBack" }
  /** The server ended the watch cleanly. It was `steady` if it had been open long enough to count as working. */
  | {
      readonly type: "ended";
      readonly steady: boolean;
      readonly delivered: boolean;
      readonly edited: boolean;
    }
  | { readonly type: "failed"; readonly error: unknown };

export interface Facts {
  readonly step: Step;
  readonly outcome: Outcome;
  /** Whether the server has ever accepted a watch. */
  readonly hasWatched: boolean;
  /** How many there have been since the last steady watch. */
  readonly hiccups: number;
}

/**
 * Why the next step waits. A hiccup is an error that is to be expected around a change of a CRD,
 * and is over within tens of milliseconds.
 */
export type Pause =
  | { readonly type: "poll" }
  | { readonly type: "hiccup" | "error"; readonly error: unknown; readonly isShown: boolean };

/** This many hiccups in a row take over two seconds, and are a failure. */
const HICCUPS = 8;

/** The watch cannot be resumed from where it was. */
export class StreamError extends ApiError {}

/** What a list and its watch do next, and after what pause. */
export function decideStep({ step, outcome, hasWatched, hiccups }: Facts): { step: Step; pause?: Pause } {
  const hiccup = (error: unknown): Pause => ({ type: "hiccup", error, isShown: hiccups >= HICCUPS });
  if (outcome.type === "listed") return { step: "watch" };
  if (outcome.type === "unwatchable") return { step: "list", pause: { type: "poll" } };
  if (outcome.type === "wentBack") return { step: "list" };
  if (outcome.type === "ended") {
    const { steady, delivered, edited } = outcome;
    if (steady) return { step: edited ? "list" : delivered ? "watch" : "check" };
    return {
      step: edited ? "list" : "check",
      pause: hiccup(new Error("the server ended the watch at once")),
    };
  }

  const { error } = outcome;
  // A server that is restarting refuses for a moment what it has always allowed.
  if (hasWatched && hasCode(error, 403) && hiccups < HICCUPS)
    return { step: step === "list" ? "list" : "check", pause: hiccup(error) };
  const pause: Pause = isHiccup(step, error) ? hiccup(error) : { type: "error", error, isShown: true };
  if (step === "list" || needsNewList(error)) return { step: "list", pause };
  // A cache that is warming up is the usual end of the first watch of a new CRD.
  return { step: isWarmingUp(error) ? step : "check", pause };
}

function needsNewList(error: unknown): boolean {
  if (error instanceof StreamError) return error.code !== 429;
  // A server that was down may be back with older data, and have passed our revision again before we ask.
  // Prevents: a watch resumed on a server that was down.
  if (isNetworkError(error, "ECONNREFUSED")) return true;
  // With no right to watch, listing again is the only way to learn of changes.
  return hasCode(error, 403, 404, 410, 504) || error instanceof TooLargeError;
}

function isHiccup(step: Step, error: unknown): boolean {
  if (error instanceof ApiError) return isWarmingUp(error) || hasCode(error, 404, 410);
  return step !== "list" && isNetworkError(error, "ECONNRESET");
}
