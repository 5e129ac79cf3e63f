/** Every API server has seen a new `caBundle` by then. */
export const SETTLE_MS = 5000;
/** With nothing to serve, it waits no longer than this for a `caBundle` that cannot be written. */
export const PATIENCE_MS = 30_000;
/** How long an old CA stays trusted, for replicas that are cut off or of an earlier release. */
export const OVERLAP_MS = 3_600_000;

/** What a replica knows. Times are in milliseconds. */
export interface Facts {
  /** The certificate that is served, if it is usable. */
  readonly serving: { readonly renewInMs: number; readonly forMs: number } | undefined;
  /** Its successor, if there is a usable one, and how long this replica has known of it. */
  readonly next: { readonly forMs: number } | undefined;
  /** How many CAs the Secret wants trusted. */
  readonly cas: number;
  /** How long every `caBundle` has held those. `undefined` if one may not. */
  readonly trustedForMs: number | undefined;
}

export type Step =
  /** Store a successor, and add its CA to those that are trusted. */
  | { readonly action: "issue" }
  /** Serve the successor. */
  | { readonly action: "promote" }
  /** Stop trusting the older CAs. */
  | { readonly action: "retire" }
  | { readonly action: "wait"; readonly ms: number };

/** What the Secret needs next. Nothing is served under a CA before that is trusted everywhere. */
export function nextStep({ serving, next, cas, trustedForMs }: Facts): Step {
  if (next) {
    // With no other CA anywhere, no request works yet that haste could fail.
    const settleMs = cas === 1 ? 0 : SETTLE_MS;
    const ms = Math.min(
      trustedForMs === undefined ? Number.POSITIVE_INFINITY : settleMs - trustedForMs,
      // What blocks the write may be this very webhook.
      serving ? Number.POSITIVE_INFINITY : PATIENCE_MS - next.forMs,
    );
    return ms > 0 ? { action: "wait", ms } : { action: "promote" };
  }
  if (!serving || serving.renewInMs <= 0) return { action: "issue" };
  const retireInMs = cas > 1 ? OVERLAP_MS - serving.forMs : Number.POSITIVE_INFINITY;
  if (retireInMs <= 0) return { action: "retire" };
  return { action: "wait", ms: Math.min(retireInMs, serving.renewInMs) };
}
