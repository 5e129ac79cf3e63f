import { messageOf } from "../../telemetry/logger.js";

/** A hook's failure in oncrd's own words. Its `message`, which is for the log, adds the text of its cause. */
export class HookError extends Error {
  readonly publicMessage: string;

  constructor(own: string, options?: { readonly cause: unknown }) {
    super(options ? `${own}: ${messageOf(options.cause)}` : own, options);
    this.publicMessage = options ? `${own}: ${publicMessageOf(options.cause)}` : own;
  }
}

/**
 * What an answer to a review may say of an error. Any pod can send a review, and Kubernetes' controllers copy
 * the answer into Events, so the text of what a hook threw stays in the log.
 */
export function publicMessageOf(error: unknown): string {
  return error instanceof HookError
    ? error.publicMessage
    : "the hook threw an error, which is in the operator's log";
}
