import { getEventListeners } from "node:events";
import { beforeEach, expect, test, vi } from "vitest";
import { after, BackoffCounter, sleep } from "./time.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const DAY = 86_400_000;

test("a timer of 60 days, which is too long for setTimeout, fires after 60 days", () => {
  const callback = vi.fn();
  after(60 * DAY, callback);
  vi.advanceTimersByTime(60 * DAY - 1);
  expect(callback).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect(callback).toHaveBeenCalledOnce();
});

test("an endless timer can be cancelled at any time", () => {
  const cancel = after(Number.POSITIVE_INFINITY, () => {});
  vi.advanceTimersByTime(60 * DAY);
  expect(vi.getTimerCount()).toBe(1);
  cancel();
  expect(vi.getTimerCount()).toBe(0);
});

test.for(["its time", "an abort", "an earlier abort"])("a sleep ended by %s leaves nothing", async (end) => {
  const stop = new AbortController();
  if (end === "an earlier abort") stop.abort();
  const sleeping = sleep(1000, stop.signal);
  if (end === "its time") vi.advanceTimersByTime(1000);
  else stop.abort();
  await sleeping;
  expect([vi.getTimerCount(), getEventListeners(stop.signal, "abort")]).toEqual([0, []]);
});

test("a backoff doubles up to its longest delay, and begins again after a reset", () => {
  const backoff = new BackoffCounter({ firstMs: 10, longestMs: 50 });
  expect([1, 2, 3, 4].map(() => backoff.nextMs())).toEqual([10, 20, 40, 50]);
  expect(backoff.count).toBe(4);
  backoff.reset();
  expect([backoff.count, backoff.nextMs()]).toEqual([0, 10]);
});

test.for([
  [100, 2000],
  [101, 1000],
])(
  "a failure %i ms after the retry of a backoff that is steady after 100 ms waits %i ms",
  ([ms, delayMs]) => {
    const backoff = new BackoffCounter({ firstMs: 1000, longestMs: 5000 }, 100);
    vi.advanceTimersByTime(backoff.nextMs() + ms);
    expect(backoff.nextMs()).toBe(delayMs);
  },
);
