import { Line } from "../async/line.js";
import { after } from "../async/time.js";
import { TokenBucket } from "../async/token-bucket.js";

const PER_SECOND = 10;
const BURST = 100;
/** So the limit holds only while fewer than one retry in this many succeeds. */
const EARNED_BY_RECOVERY = 10;

/** The limit on all retries of one run. Backoff alone lets many keys that fail together swamp what they call. */
export class RetryLimit {
  readonly #waiting = new Line();
  readonly #tokens = new TokenBucket(PER_SECOND, BURST);
  readonly #retry: (id: string) => void;
  #cancelTimer: (() => void) | undefined;

  constructor(retry: (id: string) => void) {
    this.#retry = retry;
  }

  /** Retries a key now, or when its turn comes. */
  add(id: string): void {
    this.#waiting.set(id, performance.now());
    if (!this.#cancelTimer) this.#admit();
  }

  delete(id: string): void {
    if (this.#waiting.delete(id) && this.#waiting.size === 0) this.#admit();
  }

  /** A key that was failing has succeeded. */
  recovered(): void {
    this.#tokens.add(EARNED_BY_RECOVERY);
    this.#admit();
  }

  #admit(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    while (this.#waiting.size > 0 && !this.#cancelTimer) {
      const delayMs = this.#tokens.take();
      if (delayMs > 0) this.#cancelTimer = after(delayMs, () => this.#admit());
      else this.#retry((this.#waiting.shift() as [string, number])[0]);
    }
  }
}
