import { type Backoff, BackoffCounter, jittered } from "../async/time.js";

const BACKOFF: Backoff = { firstMs: 250, longestMs: 300_000 };
/** What throws after this long is not failing in a loop. */
const STEADY_MS = 60_000;

/** Returns a function that gives the delay after each throw of one hook, condition or task. */
export function startBackoff(): () => number {
  const backoff = new BackoffCounter(BACKOFF, STEADY_MS);
  return () => jittered(backoff.nextMs());
}
