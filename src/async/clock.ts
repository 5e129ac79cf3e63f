import { after } from "./time.js";

/** The time of `ctx.now`, and of the controllers' requeues, backoffs and resyncs. A test can move it. */
export interface Clock {
  /** The time of day, as `Date.now()` gives it. */
  now(): number;
  /** Milliseconds from some start, as `performance.now()` gives them. Setting the date does not change them. */
  elapsed(): number;
  /** Returns a function that cancels the timer. */
  after(ms: number, callback: () => void): () => void;
}

export const REAL_CLOCK: Clock = { now: () => Date.now(), elapsed: () => performance.now(), after };
