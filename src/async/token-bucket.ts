import { type Clock, REAL_CLOCK } from "./clock.js";

/** So that rounding does not refuse whoever comes back just when a token is due. */
const NEARLY_ONE = 0.99999;

/** Lets a burst through at once, and from then on a steady rate. */
export class TokenBucket {
  readonly #perSecond: number;
  readonly #burst: number;
  readonly #clock: Clock;
  #tokens: number;
  #countedAt: number;

  constructor(perSecond: number, burst: number, clock = REAL_CLOCK) {
    this.#perSecond = perSecond;
    this.#burst = burst;
    this.#clock = clock;
    this.#tokens = burst;
    this.#countedAt = clock.elapsed();
  }

  /** Takes a token and returns 0, or else returns the milliseconds until there is one. */
  take(): number {
    const now = this.#clock.elapsed();
    this.add(((now - this.#countedAt) * this.#perSecond) / 1000);
    this.#countedAt = now;
    if (this.#tokens < NEARLY_ONE) return Math.ceil(((1 - this.#tokens) * 1000) / this.#perSecond);
    this.#tokens -= 1;
    return 0;
  }

  add(tokens: number): void {
    this.#tokens = Math.min(this.#burst, this.#tokens + tokens);
  }
}
