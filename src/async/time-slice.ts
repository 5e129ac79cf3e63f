import { FIRST_PACE, gapMs, paceAfter } from "./pace.js";
import { nextTurn } from "./time.js";

const SLICE_MS = 4;

interface Waiter {
  /** Set for a call that has yet to start. Once it fires, that call waits for no gap. */
  readonly closed: AbortSignal | undefined;
  proceed(): void;
}

/**
 * The share of each turn of the event loop that all workers of a Manager have together. The rest of the turn is for
 * the lease, the watches and the probes. Calls proceed one at a time, in the order in which they asked.
 */
export class TimeSlice {
  readonly #idleMs: () => number;
  readonly #waiters: Waiter[] = [];
  #isServing = false;
  #pace = FIRST_PACE;
  #beganAt = performance.now();
  /** What `idleMs` gave at that time. */
  #idleThen: number;
  #lastStartAt = Number.NEGATIVE_INFINITY;
  #running = 0;
  /** The highest `running` since this slice began. */
  #mostRunning = 0;

  constructor(idleMs = totalIdleMs) {
    this.#idleMs = idleMs;
    this.#idleThen = idleMs();
  }

  /** Resolves when one call may start, which is then to be given to `run`. A call that is alone need not wait. */
  untilStart(closed: AbortSignal): Promise<void> | undefined {
    const isAlone = this.#running === 0 && !this.#isServing;
    return isAlone && this.#hasTime() && this.#hasGapPassed() ? undefined : this.#wait(closed);
  }

  /** Resolves when a call that has been waiting for something may go on. */
  untilResume(): Promise<void> {
    return this.#wait(undefined);
  }

  /** Counts a call while it is in progress. It must not reject. */
  async run(call: () => Promise<void>): Promise<void> {
    this.#lastStartAt = performance.now();
    this.#mostRunning = Math.max(this.#mostRunning, ++this.#running);
    await call();
    this.#running--;
  }

  #wait(closed: AbortSignal | undefined): Promise<void> {
    return new Promise((proceed) => {
      this.#waiters.push({ closed, proceed });
      if (!this.#isServing) void this.#serve();
    });
  }

  async #serve(): Promise<void> {
    this.#isServing = true;
    while (this.#waiters.length > 0) {
      if (!this.#hasTime()) {
        await nextTurn();
        this.#beginSlice();
      }
      const mayStart = this.#hasGapPassed();
      const next = this.#waiters.findIndex(({ closed }) => mayStart || !closed || closed.aborted);
      if (next < 0) {
        await new Promise((resolve) => setTimeout(resolve, 1));
      } else {
        this.#waiters.splice(next, 1)[0]?.proceed();
        await afterMicrotasks();
      }
    }
    this.#isServing = false;
  }

  /** An event loop that has been idle since the slice began has had its turn, so a new slice begins. */
  #hasTime(): boolean {
    if (performance.now() - this.#beganAt <= SLICE_MS) return true;
    if (this.#idleMs() === this.#idleThen) return false;
    this.#beginSlice();
    return true;
  }

  #hasGapPassed(): boolean {
    return performance.now() - this.#lastStartAt >= gapMs(this.#pace, this.#running);
  }

  #beginSlice(): void {
    const [now, idleNow] = [performance.now(), this.#idleMs()];
    const idleMs = idleNow - this.#idleThen;
    const busyMs = now - this.#beganAt - idleMs;
    this.#pace = paceAfter(this.#pace, { busyMs, idleMs, calls: this.#mostRunning });
    this.#beganAt = now;
    this.#idleThen = idleNow;
    this.#mostRunning = this.#running;
  }
}

/** How long the event loop has waited for events so far. A test's fake clock cannot tell, and never runs otherwise. */
function totalIdleMs(): number {
  return performance.nodeTiming?.idleTime ?? performance.now();
}

/** Resolves once the code that has just been let in is waiting for an event, or has ended. */
function afterMicrotasks(): Promise<void> {
  // A tick that is asked for from a microtask comes after all other microtasks.
  return Promise.resolve().then(() => new Promise((resolve) => process.nextTick(resolve)));
}
