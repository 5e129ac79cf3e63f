import { explainError } from "../run/explain/error-text.js";
import type { UnhandledRejections } from "../supervisor/status.js";
import { type Logger, messageOf } from "../telemetry/logger.js";

/** The errors that no code in this process has handled. */
export interface StrayErrors {
  /** Fires at the first uncaught exception, with an error for the command to end on. */
  readonly uncaught: AbortSignal;
  /** Unset until the first. */
  rejections?: UnhandledRejections;
}

/**
 * Takes over from Node, which would exit at once, with no `onStop` and with the lease still held. An uncaught
 * exception may have left any code half done, so the caller must stop. A rejection has ended only its own chain
 * of promises, so it is counted and the other controllers go on.
 */
export function catchStrayErrors(log: Logger): StrayErrors {
  const uncaught = new AbortController();
  const strays: StrayErrors = { uncaught: uncaught.signal };
  process.on("uncaughtException", (error) => {
    log.error("uncaught exception", { error });
    // It may come after the command has returned.
    process.exitCode = 1;
    uncaught.abort(new Error(`stopped by an uncaught exception: ${messageOf(error)}`));
  });
  process.on("unhandledRejection", (error) => {
    log.error("unhandled rejection", { error });
    strays.rejections = {
      count: (strays.rejections?.count ?? 0) + 1,
      latestAt: new Date().toISOString(),
      message: explainError(error).error,
    };
  });
  // Logging the failure of the log would never end.
  process.stderr.on("error", () => {});
  return strays;
}
