import type { Context } from "../../src/definitions/context.js";
import { type Actor, type Hook, MOST_STUCK, STUCK_MS } from "./cast.js";
import type { Use } from "./oracle.js";
import type { Stored } from "./state.js";
import type { Turns } from "./turns.js";

export interface Call {
  readonly hook: Hook;
  readonly key: string | undefined;
  readonly signal: AbortSignal;
  /** When its turn began. */
  readonly startedAt: number;
}

/** One run, as its hooks saw it. */
export interface Run {
  readonly actor: Actor;
  readonly context: Context;
  /** `uid` is the one that the server had last told of, if it had. */
  readonly primary: Use;
  readonly calls: Set<Call>;
  /** For each object, what its last successful reconcile saw. */
  readonly reconciled: Map<string, string>;
  readonly written: Map<string, number>;
  readonly turns: Turns | undefined;
  /** Until then its workers may be between one call and the next. */
  busyUntil: number;
  started: boolean;
  onStops: number;
  stoppingAt?: number;
  /** Set once its controller has been removed, or the shutdown has begun. */
  removed?: boolean;
}

/** Calls in progress that have not been abandoned or, with `orJustNow`, were so by the end of the run. */
export function liveCalls({ calls, context }: Run, orJustNow = false): Call[] {
  return [...calls].filter(
    ({ signal }) => !signal.aborted || (orJustNow && signal.reason === context.signal.reason),
  );
}

/** How many more calls may begin. With no `concurrency` given, a call that has run for `stuckMs` has no worker. */
export function freeWorkers(
  { role: { concurrency } }: Actor,
  calls: readonly Call[],
  stuckMs = STUCK_MS,
): number {
  if (concurrency) return concurrency - calls.length;
  const stuck = calls.filter(({ startedAt }) => performance.now() - startedAt >= stuckMs);
  return 1 + Math.min(stuck.length, MOST_STUCK) - calls.length;
}

/** What a reconcile depends on: its object and, if a second kind is available, its namesake there. */
export function viewOf(
  object: Stored,
  others: readonly (Pick<Stored, "metadata"> | object | undefined)[],
): string {
  const versions = others.map((other) => (other as Stored | undefined)?.metadata.resourceVersion ?? "none");
  return [object.metadata.resourceVersion, `value ${object.value}`, ...versions].join(", ");
}
