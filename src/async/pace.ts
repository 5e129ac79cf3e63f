/** The event loop has stalled if it was busy for this long with no call starting or resuming. */
const STALL_MS = 500;
/** However long a stall was, this much idle time ends its effect. */
const MOST_OWED_MS = 10_000;
/** Up to this many calls may start together before anything is known of what they cost. */
const TRUSTED_CALLS = 16;
const UNTRIED_GAP_MS = 4;

/** What is known of how many calls the event loop can take. */
export interface Pace {
  /** The length of the last stall, less the time that the event loop has been idle since. */
  readonly owedMs: number;
  /** How many calls were in progress during that stall. */
  readonly crowd: number;
  /** The most calls that have been in progress at once. */
  readonly tried: number;
}

/** The time from the beginning of one slice to that of the next. */
export interface Period {
  readonly busyMs: number;
  readonly idleMs: number;
  /** The most calls that were in progress at once. */
  readonly calls: number;
}

export const FIRST_PACE: Pace = { owedMs: 0, crowd: 1, tried: TRUSTED_CALLS };

export function paceAfter(pace: Pace, { busyMs, idleMs, calls }: Period): Pace {
  // Spacing out starts does nothing for a stall that one call has caused alone.
  const isWorse = calls > 1 && busyMs >= STALL_MS && busyMs - idleMs > pace.owedMs;
  return {
    owedMs: Math.max(0, isWorse ? Math.min(busyMs - idleMs, MOST_OWED_MS) : pace.owedMs - idleMs),
    crowd: isWorse ? calls : pace.crowd,
    tried: Math.max(pace.tried, calls),
  };
}

/**
 * The least time from one start to the next. Calls that start together, wait and then compute all compute in one
 * turn of the event loop, where nothing can come between them. So after a stall, starts are as far apart as each
 * call's share of it. That gap shrinks while the event loop is idle, so it settles where no time is wasted.
 */
export function gapMs({ owedMs, crowd, tried }: Pace, running: number): number {
  const shareMs = owedMs / crowd;
  // No timer is shorter than a millisecond.
  return Math.max(shareMs < 1 ? 0 : shareMs, running >= tried ? UNTRIED_GAP_MS : 0);
}
