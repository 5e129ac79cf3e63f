import type { Clock } from "../async/clock.js";
import { after } from "../async/time.js";

interface Timer {
  readonly dueAt: number;
  readonly callback: () => void;
  cancelReal(): void;
}

/** A clock that runs in real time, and that a test can also move forward. */
export class MovableClock implements Clock {
  readonly #timers = new Set<Timer>();
  #movedMs = 0;
  /** Real time that has passed during the moves, and that a faked `Date` has not shown. */
  #unshownMs = 0;
  /** How far `now` was ahead of `elapsed` when the latest move began. */
  #leadMs = 0;

  now(): number {
    return Date.now() + this.#movedMs + this.#unshownMs;
  }

  elapsed(): number {
    return performance.now() + this.#movedMs;
  }

  after(ms: number, callback: () => void): () => void {
    const dueAt = this.elapsed() + Math.max(0, ms);
    const timer: Timer = { dueAt, callback, cancelReal: after(ms, () => this.#fire(timer)) };
    this.#timers.add(timer);
    return () => this.#remove(timer);
  }

  /** To be called before the first `step`. Returns the `limit` for a move by this much. */
  beginMove(ms: number): number {
    const elapsed = this.elapsed();
    this.#leadMs = this.now() - elapsed;
    return elapsed + ms;
  }

  /** Moves on to the next timer and fires it, or to `limit` if no timer is due by then. Returns whether one was. */
  step(limit: number): boolean {
    let next: Timer | undefined;
    for (const timer of this.#timers)
      if (timer.dueAt <= limit && (!next || timer.dueAt < next.dueAt)) next = timer;
    this.#movedMs += Math.max(0, Math.ceil((next?.dueAt ?? limit) - this.elapsed()));
    this.#unshownMs += Math.max(0, Math.ceil(this.elapsed() + this.#leadMs - this.now()));
    if (next) this.#fire(next);
    return next !== undefined;
  }

  /** To be called after the last `step`, so that each timer waits only for the real time that it has left. */
  resume(): void {
    for (const timer of this.#timers) {
      timer.cancelReal();
      timer.cancelReal = after(timer.dueAt - this.elapsed(), () => this.#fire(timer));
    }
  }

  #fire(timer: Timer): void {
    this.#remove(timer);
    timer.callback();
  }

  #remove(timer: Timer): void {
    timer.cancelReal();
    this.#timers.delete(timer);
  }
}
