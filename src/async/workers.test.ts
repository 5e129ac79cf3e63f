import { beforeEach, expect, test, vi } from "vitest";
import { TimeSlice } from "./time-slice.js";
import { WorkQueue } from "./work-queue.js";
import { Workers } from "./workers.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function start(options, keys, work = async (_key, _queue) => {}, last = undefined) {
  const stop = new AbortController();
  const queue = new WorkQueue(stop.signal);
  const began = [];
  const ended = vi.fn();
  for (const key of keys) queue.add(key);
  const workers = new Workers(queue, { concurrency: 1, ...options }, async (key) => {
    // To the nearest 10 ms, as giving way to other work takes a fake millisecond.
    began.push(`${key}@${Math.round(performance.now() / 10) * 10}`);
    await work(key, queue);
  });
  workers.run(last).then(ended);
  return { stop, queue, began, ended, workers };
}

test("as many keys are worked on at once as there are workers", async () => {
  const { began } = start({ concurrency: 2 }, "abcde", () => pause(100));
  await vi.advanceTimersByTimeAsync(1000);
  expect(began).toEqual(["a@0", "b@0", "c@100", "d@100", "e@200"]);
});

test("an idle worker does not take a key that another is working on", async () => {
  const { began, queue } = start({ concurrency: 4 }, "a", () => pause(100));
  queue.add("a");
  queue.add("b");
  await vi.advanceTimersByTimeAsync(1000);
  expect(began).toEqual(["a@0", "b@0", "a@100"]);
});

test("a stop starts nothing more, and waits for the work in progress", async () => {
  const { began, stop, ended } = start({}, "ab", () => pause(100));
  stop.abort();
  await vi.advanceTimersByTimeAsync(99);
  expect(ended).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect([began, ended.mock.calls.length]).toEqual([["a@0"], 1]);
});

test("a rate limit lets a burst through and spaces the rest, across all workers", async () => {
  const { began } = start({ concurrency: 3, rateLimit: { perSecond: 10, burst: 2 } }, "abcde");
  await vi.advanceTimersByTimeAsync(1000);
  expect(began).toEqual(["a@0", "b@0", "c@100", "d@200", "e@300"]);
});

test("a long rest earns no more than one burst", async () => {
  const { began, queue } = start({ rateLimit: { perSecond: 1, burst: 2 } }, "");
  await vi.advanceTimersByTimeAsync(60_000);
  for (const key of "abc") queue.add(key);
  await vi.advanceTimersByTimeAsync(5000);
  expect(began).toEqual(["a@60000", "b@60000", "c@61000"]);
});

test("a stop does not wait for the rate limit", async () => {
  const { stop, ended } = start({ rateLimit: { perSecond: 0.001 } }, "ab");
  await vi.advanceTimersByTimeAsync(10);
  stop.abort();
  await vi.advanceTimersByTimeAsync(0);
  expect([ended.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
});

test.for([
  { work: "one key that adds itself", concurrency: 1, next: (key) => key },
  { work: "a chain of keys, each of which adds the next", concurrency: 1, next: (key) => `${key}+` },
  { work: "a chain of keys that idle workers take over", concurrency: 2, next: (key) => `${key}+` },
])("$work lets other events in, although it never waits", async ({ concurrency, next }) => {
  let spentMs = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => spentMs);
  const { began, stop } = start({ concurrency, slice: new TimeSlice(() => 0) }, "a", async (key, queue) => {
    if (++spentMs < 1000) queue.add(next(key));
  });
  // The fake setImmediate never comes, so this is all that runs within one turn of the event loop.
  for (let tick = 0; tick < 2000; tick++) await new Promise(process.nextTick);
  stop.abort();
  clock.mockRestore();
  expect(began).toHaveLength(5);
});

const NEVER = new Promise(() => {});

test("a stuck call keeps its key and gives up its worker, which still takes one key at a time", async () => {
  const { began, queue, workers } = start({ stuckAfterMs: 1000 }, "abc", (key) =>
    pause(key === "a" ? 5000 : 100),
  );
  queue.add("a");
  await vi.advanceTimersByTimeAsync(4000);
  expect(workers.busy).toBe(0);
  await vi.advanceTimersByTimeAsync(2000);
  expect(began).toEqual(["a@0", "b@1000", "c@1100", "a@5000"]);
});

test("ten stuck calls give up their workers, and the eleventh keeps its worker until one of them ends", async () => {
  const work = (key) => (key === "a" ? pause(60_000) : NEVER);
  const { began, workers } = start({ stuckAfterMs: 1000 }, "abcdefghijklm", work);
  await vi.advanceTimersByTimeAsync(59_000);
  expect([began.length, began.at(-1), workers.busy]).toEqual([11, "k@10000", 1]);
  await vi.advanceTimersByTimeAsync(60_000);
  expect(began.slice(11)).toEqual(["l@60000"]);
});

test("calls that are each quick are never taken for stuck, however long they last together", async () => {
  const { began } = start({ stuckAfterMs: 1000 }, "abcd", () => pause(600));
  await vi.advanceTimersByTimeAsync(5000);
  expect(began).toEqual(["a@0", "b@600", "c@1200", "d@1800"]);
});

test("the last work waits for a call that has a worker, and for a stuck one only if that has its key", async () => {
  const owed = new Set("abc");
  const last = { keys: () => [...owed], timeUp: new AbortController().signal };
  async function work(key, { closed }) {
    await pause(closed.aborted && owed.delete(key) ? 100 : 5000);
  }
  const { began, stop, ended } = start({ stuckAfterMs: 1000 }, "a", work, last);
  stop.abort();
  await vi.advanceTimersByTimeAsync(5100);
  expect(began).toEqual(["a@0", "b@1000", "c@1100", "a@5000"]);
  expect([ended.mock.calls.length, vi.getTimerCount()]).toEqual([1, 0]);
});

test("once the time is up, no last work starts and no timer is left", async () => {
  const timeUp = new AbortController();
  const last = { keys: () => ["b"], timeUp: timeUp.signal };
  const { began, stop } = start({ stuckAfterMs: 1000 }, "a", () => NEVER, last);
  stop.abort();
  await vi.advanceTimersByTimeAsync(500);
  timeUp.abort();
  expect(vi.getTimerCount()).toBe(0);
  await vi.advanceTimersByTimeAsync(5000);
  expect(began).toEqual(["a@0"]);
});

test("workers that have emptied their queue leave no timer", async () => {
  const { began } = start({ stuckAfterMs: 60_000 }, "abc", () => pause(100));
  await vi.advanceTimersByTimeAsync(300);
  expect([began.length, vi.getTimerCount()]).toEqual([3, 0]);
});
