import { nextTurn, sleep } from "./time.js";
import { TokenBucket } from "./token-bucket.js";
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
  const tokens = rateLimit && new TokenBucket(rateLimit.perSecond, rateLimit.burst ?? 1);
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
      const delayMs = tokens?.take();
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
