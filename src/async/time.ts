import { onAbort } from "./signals.js";

/** Node runs a timer that is longer than this, about 25 days, at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** `setTimeout` for any length of time. Returns a function that cancels it. */
export function after(ms: number, callback: () => void): () => void {
  let timer: NodeJS.Timeout;
  const wait = (left: number): void => {
    if (left > LONGEST_TIMER_MS) timer = setTimeout(wait, LONGEST_TIMER_MS, left - LONGEST_TIMER_MS);
    else timer = setTimeout(callback, Math.max(0, left));
  };
  wait(ms);
  return () => clearTimeout(timer);
}

/** Resolves after `ms`, or as soon as `signal` fires. */
export function sleep(ms: number, signal: AbortSignal, timers = { after }): Promise<void> {
  return new Promise((resolve) => {
    let stopListening: (() => void) | undefined;
    const wake = (): void => {
      cancel();
      stopListening?.();
      resolve();
    };
    const cancel = timers.after(ms, wake);
    stopListening = onAbort(signal, wake);
  });
}

/** Resolves once pending I/O has had its turn. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => setImmediate(resolve));
}

export interface Backoff {
  readonly firstMs: number;
  readonly longestMs: number;
}

/** The delay after this many earlier failures. */
export function backoffMs({ firstMs, longestMs }: Backoff, failures: number): number {
  return Math.min(longestMs, firstMs * 2 ** failures);
}

/** Counts failures in a row, and gives the delay after each. */
export class BackoffCounter {
  readonly #backoff: Backoff;
  readonly #steadyMs: number;
  #count = 0;
  #retriedAt = 0;

  /** A failure that comes more than `steadyMs` after the last retry counts as the first. */
  constructor(backoff: Backoff, steadyMs = Number.POSITIVE_INFINITY) {
    this.#backoff = backoff;
    this.#steadyMs = steadyMs;
  }

  get count(): number {
    return this.#count;
  }

  /** Counts one more failure, and returns the delay before the retry. */
  nextMs(): number {
    if (performance.now() - this.#retriedAt > this.#steadyMs) this.reset();
    const delayMs = backoffMs(this.#backoff, this.#count++);
    this.#retriedAt = performance.now() + delayMs;
    return delayMs;
  }

  reset(): void {
    this.#count = 0;
  }
}

/** Up to a fifth less, so that clients that failed together do not return together. */
export function jittered(ms: number): number {
  return ms * (1 - Math.random() / 5);
}
