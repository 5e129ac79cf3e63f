import { type Backoff, backoffMs, jittered } from "../async/time.js";

const BACKOFF: Backoff = { firstMs: 250, longestMs: 300_000 };
/** What throws after this long is not failing in a loop. */
const STEADY_MS = 60_000;

/** Returns a function that gives the delay after each throw of one hook, condition or task. */
export function startBackoff(): () => number {
  let failures = 0;
  let retriedAt = performance.now();
  return () => {
    const now = performance.now();
    if (now - retriedAt > STEADY_MS) failures = 0;
    const delayMs = jittered(backoffMs(BACKOFF, failures++));
    retriedAt = now + delayMs;
    return delayMs;
  };
}
