import { nextTurn, sleep } from "./time.js";
import type { WorkQueue } from "./work-queue.js";

/** Work that never awaits I/O would otherwise keep every other controller from its events. */
const TIME_SLICE_MS = 4;

export interface WorkerOptions {
  readonly concurrency?: number | undefined;
  readonly rateLimit?: { readonly perSecond: number; readonly burst?: number } | undefined;
}

/** Works on keys until the queue closes, and resolves when work in progress has ended. `work` must not reject. */
export async function runWorkers(
  queue: WorkQueue,
  { concurrency = 1, rateLimit }: WorkerOptions,
  work: (key: string) => Promise<void>,
): Promise<void> {
  const takeToken = rateLimit && tokenBucket(rateLimit.perSecond, rateLimit.burst ?? 1);
  let sliceEndsAt = 0;
  // Shared, so that a pool has one slice in a turn however many workers it has.
  let turn: Promise<void> | undefined;

  async function giveWay(): Promise<void> {
    await nextTurn();
    sliceEndsAt = performance.now() + TIME_SLICE_MS;
    turn = undefined;
  }

  async function worker(): Promise<void> {
    while (!queue.closed.aborted) {
      if (queue.depth === 0) {
        await queue.changed();
        continue;
      }
      const delayMs = takeToken?.();
      if (delayMs) {
        await sleep(delayMs, queue.closed);
        continue;
      }
      const key = queue.take() as string;
      await work(key);
      queue.done(key);
      if (queue.depth > 0 && performance.now() > sliceEndsAt) {
        turn ??= giveWay();
        await turn;
      }
    }
  }

  await Promise.all(Array.from({ length: concurrency }, worker));
}

/** Returns a function that takes a token and gives 0, or else gives the time until there is one. */
function tokenBucket(perSecond: number, burst: number): () => number {
  let tokens = burst;
  let countedAt = performance.now();
  return () => {
    const now = performance.now();
    tokens = Math.min(burst, tokens + ((now - countedAt) * perSecond) / 1000);
    countedAt = now;
    if (tokens < 1) return Math.ceil(((1 - tokens) * 1000) / perSecond);
    tokens -= 1;
    return 0;
  };
}
