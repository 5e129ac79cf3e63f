import { childOf, onAbort, unlessAborted } from "../async/signals.js";
import { after } from "../async/time.js";

/** A stretch of leadership. */
export interface Term {
  /** Fires with the reason `LeaseLost`. */
  readonly ended: AbortSignal;
  /** Throws, and ends the term, if the lease may have run out. A frozen process's timers are too late. */
  check(): void;
}

/** What bounds one run of a controller or task. */
export interface Limits {
  /** Asks the run to stop. */
  readonly stopping: AbortSignal;
  readonly term: Term;
  readonly graceMs: number;
  /** Fires when the whole process is out of time. */
  readonly deadline: AbortSignal;
}

/**
 * Runs `body` with the signal that says that time is up. Resolves with true once it has ended, or with
 * false if it had to be abandoned. Either way the signal has fired by then.
 */
export async function runWithin(
  { stopping, term, graceMs, deadline }: Limits,
  body: (signal: AbortSignal) => Promise<void>,
): Promise<boolean> {
  const timeUp = childOf(term.ended, deadline);
  let cancelTimer: (() => void) | undefined;
  const stopListening = onAbort(stopping, () => {
    cancelTimer = after(graceMs, () => timeUp.abort(stopping.reason));
  });
  try {
    return (
      (await unlessAborted(
        body(timeUp.signal).then(() => true),
        timeUp.signal,
      )) ?? false
    );
  } catch (error) {
    if (!stopping.aborted) timeUp.abort("StartFailed");
    throw error;
  } finally {
    stopListening();
    // Prevents: a timer that outlives its run.
    cancelTimer?.();
    timeUp.abort(stopping.reason);
  }
}
