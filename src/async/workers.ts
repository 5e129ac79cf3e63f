import type { Clock } from "./clock.js";
import { onAbort } from "./signals.js";
import { after, sleep } from "./time.js";
import type { TimeSlice } from "./time-slice.js";
import { TokenBucket } from "./token-bucket.js";
import type { WorkQueue } from "./work-queue.js";

/** This many stuck calls give up their workers. A further one keeps its worker, so that calls cannot pile up. */
const MOST_STUCK = 10;

export interface WorkerOptions {
  readonly concurrency: number;
  readonly rateLimit?: { readonly perSecond: number; readonly burst?: number } | undefined;
  /** What `rateLimit` goes by. */
  readonly clock?: Clock | undefined;
  /** A call that has run for this long gives up its worker. Unset, `concurrency` is a hard limit on calls. */
  readonly stuckAfterMs?: number | undefined;
  /** Needed unless the work computes next to nothing. */
  readonly slice?: TimeSlice | undefined;
}

/** What is still worked on after the queue has closed, one key at a time. It waits for no call without a worker. */
export interface LastWork {
  /** It is asked until it gives none. */
  keys(): readonly string[];
  /** Once it fires, no call starts and no timer is left. */
  readonly timeUp: AbortSignal;
}

/** Works on the keys of one queue, and on no key twice at once. `work` must not reject. */
export class Workers {
  readonly #queue: WorkQueue;
  readonly #options: WorkerOptions;
  readonly #work: (key: string) => Promise<void>;
  /** When each call in progress began, the oldest first. */
  readonly #calls = new Map<string, number>();
  #last: LastWork | undefined;
  #wake: (() => void) | undefined;
  #cancelTimer: (() => void) | undefined;

  constructor(queue: WorkQueue, options: WorkerOptions, work: (key: string) => Promise<void>) {
    this.#queue = queue;
    this.#options = options;
    this.#work = work;
  }

  /** How many workers have a call. */
  get busy(): number {
    return this.#calls.size - this.#stuck().count;
  }

  /** Works until the queue closes, and resolves when all calls have ended. */
  async run(last?: LastWork): Promise<void> {
    const stopListening = last && onAbort(last.timeUp, () => this.#stopTimer());
    this.#last = last;
    await this.#takeFromQueue();
    for (;;) {
      await this.#untilNoneIsBusy();
      const keys = last && !last.timeUp.aborted ? last.keys().filter((key) => !this.#calls.has(key)) : [];
      if (keys.length > 0) await this.#takeInOrder(keys);
      else if (this.#calls.size > 0) await this.#untilChange();
      else break;
    }
    stopListening?.();
    this.#stopTimer();
  }

  async #takeInOrder(keys: readonly string[]): Promise<void> {
    for (const key of keys) {
      await this.#options.slice?.untilStart(this.#queue.closed);
      if (this.#last?.timeUp.aborted) return;
      void this.#call(key);
      await this.#untilNoneIsBusy();
    }
  }

  async #takeFromQueue(): Promise<void> {
    const queue = this.#queue;
    const { concurrency, rateLimit, slice, clock } = this.#options;
    const tokens = rateLimit && new TokenBucket(rateLimit.perSecond, rateLimit.burst ?? 1, clock);
    onAbort(queue.closed, () => this.#wake?.());
    while (!queue.closed.aborted) {
      if (queue.depth === 0) {
        this.#stopTimer();
        await queue.changed();
      } else if (this.busy >= concurrency) {
        await this.#untilChange();
      } else {
        const waiting = slice?.untilStart(queue.closed);
        if (waiting) await waiting;
        if (queue.depth === 0) continue;
        const delayMs = tokens?.take();
        if (delayMs) await sleep(delayMs, queue.closed);
        else void this.#call(queue.take() as string);
      }
    }
  }

  async #call(key: string): Promise<void> {
    const { slice } = this.#options;
    this.#calls.set(key, performance.now());
    await (slice ? slice.run(() => this.#work(key)) : this.#work(key));
    this.#calls.delete(key);
    this.#queue.done(key);
    this.#wake?.();
  }

  async #untilNoneIsBusy(): Promise<void> {
    while (this.busy > 0) await this.#untilChange();
  }

  /** Resolves when a call ends or may have given up its worker, or when the queue closes. */
  #untilChange(): Promise<void> {
    const { nextInMs } = this.#stuck();
    // The timer outlives the call that it was set for, as setting one for each call would cost more.
    if (nextInMs !== undefined && !this.#last?.timeUp.aborted)
      this.#cancelTimer ??= after(nextInMs, () => {
        this.#stopTimer();
        this.#wake?.();
      });
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  #stopTimer(): void {
    this.#cancelTimer?.();
    this.#cancelTimer = undefined;
  }

  /** How many calls have given up their workers, and how soon another will. */
  #stuck(): { readonly count: number; readonly nextInMs?: number } {
    const { stuckAfterMs } = this.#options;
    let count = 0;
    if (stuckAfterMs === undefined) return { count };
    for (const startedAt of this.#calls.values()) {
      if (count === MOST_STUCK) break;
      const leftMs = startedAt + stuckAfterMs - performance.now();
      if (leftMs > 0) return { count, nextInMs: Math.ceil(leftMs) };
      count++;
    }
    return { count };
  }
}
