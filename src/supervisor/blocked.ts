import type { Report } from "../definitions/report.js";

/** A report from one of our own loops. */
export interface OwnReport extends Report {
  /** Set where the state and the reason do not tell whether it is blocked. */
  readonly blocked?: boolean | undefined;
}

/** Trouble with reading the cluster, which may hold up one replica and not the others. */
export const UNREADABLE = ["ClusterUnknown", "Forbidden", "ListFailed"];

/**
 * Whether a row waits for something that should take only moments, and so is stalled if that lasts. A CRD, a
 * false condition or the lease may rightly keep it waiting for ever, and a failure is trouble at once.
 */
export function isBlocked({ state, reason = "", blocked }: OwnReport): boolean {
  return blocked ?? (state === "starting" || UNREADABLE.includes(reason));
}
