import type { Clock } from "../../async/clock.js";
import { Line } from "../../async/line.js";
import { TokenBucket } from "../../async/token-bucket.js";

const PER_SECOND = 10;
const BURST = 100;
/** So the limit holds only while fewer than one retry in this many succeeds. */
const EARNED_BY_RECOVERY = 10;

/** The limit on all retries of one run. Backoff alone lets many keys that fail together swamp what they call. */
export class RetryLimit {
  readonly #urgent = new Line();
  readonly #others = new Line();
  #lastWasUrgent = false;
  readonly #tokens: TokenBucket;
  readonly #clock: Clock;
  readonly #retry: (id: string) => void;
  #cancelTimer: (() => void) | undefined;

  constructor(clock: Clock, retry: (id: string) => void) {
    this.#tokens = new TokenBucket(PER_SECOND, BURST, clock);
    this.#clock = clock;
    this.#retry = retry;
  }

  /** Retries a key now, or when its turn comes. One that is `urgent` does not wait behind all the others. */
  add(id: string, urgent: boolean): void {
    (urgent ? this.#urgent : this.#others).set(id, performance.now());
    if (!this.#cancelTimer) this.#admit();
  }

  delete(id: string): void {
    if ((this.#urgent.delete(id) || this.#others.delete(id)) && this.#isEmpty) this.#admit();
  }

  /** A key that was failing has succeeded. */
  recovered(): void {
    this.#tokens.add(EARNED_BY_RECOVERY);
    this.#admit();
  }

  get #isEmpty(): boolean {
    return this.#urgent.size + this.#others.size === 0;
  }

  /** The two lines take turns. */
  #shift(): string {
    this.#lastWasUrgent = this.#urgent.size > 0 && (!this.#lastWasUrgent || this.#others.size === 0);
    const [id] = (this.#lastWasUrgent ? this.#urgent : this.#others).shift() as [string, number];
    return id;
  }

  #admit(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
    while (!this.#isEmpty && !this.#cancelTimer) {
      const delayMs = this.#tokens.take();
      if (delayMs > 0) this.#cancelTimer = this.#clock.after(delayMs, () => this.#admit());
      else this.#retry(this.#shift());
    }
  }
}
