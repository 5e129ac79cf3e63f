import fc from "fast-check";
import { beforeEach, expect, test, vi } from "vitest";
import { WorkQueue } from "./work-queue.js";

fc.configureGlobal({ seed: 1 });

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

function open(observer?) {
  const stop = new AbortController();
  return { stop, queue: new WorkQueue({ firstMs: 5, longestMs: 1_000_000 }, stop.signal, observer) };
}

const drain = (queue) => Array.from({ length: queue.depth }, () => queue.take());

test("a key that is added twice waits once, in its first place", () => {
  const { queue } = open();
  for (const key of "abab") queue.add(key);
  expect(drain(queue)).toEqual(["a", "b"]);
});

test("a fresh change goes before the first list, and takes its key along", () => {
  const { queue } = open();
  for (const key of "abc") queue.add(key, "low");
  queue.add("c");
  queue.add("c", "low");
  expect(drain(queue)).toEqual(["c", "a", "b"]);
});

test("any number of changes during the work on a key cause exactly one more turn", () => {
  const { queue } = open();
  queue.add("a");
  queue.take();
  for (const key of "aaa") queue.add(key);
  expect(queue.take()).toBeUndefined();
  queue.done("a");
  expect(drain(queue)).toEqual(["a"]);
  queue.done("a");
  expect(queue.depth).toBe(0);
});

test("retries wait 5 ms, twice as long each time up to 1000 s, and 5 ms again once forgotten", () => {
  const { queue } = open();
  const retry = () => {
    const from = performance.now();
    queue.retry("a");
    vi.advanceTimersToNextTimer();
    expect(queue.take()).toBe("a");
    queue.done("a");
    return performance.now() - from;
  };
  const delays = Array.from({ length: 1100 }, retry);
  expect(delays.slice(0, 4)).toEqual([5, 10, 20, 40]);
  expect(delays[17]).toBe(655_360);
  expect(new Set(delays.slice(18))).toEqual(new Set([1_000_000]));
  queue.forget("a");
  expect(retry()).toBe(5);
});

test("the earliest of several delays wins, and the others are dropped", () => {
  const { queue } = open();
  for (const ms of [300, 100, 200]) queue.addAfter("a", ms);
  vi.advanceTimersByTime(99);
  expect(queue.depth).toBe(0);
  vi.advanceTimersByTime(1);
  expect([queue.depth, vi.getTimerCount()]).toEqual([1, 0]);
});

test("a change does not wait for a delay, and its turn cancels the delay", () => {
  const { queue } = open();
  queue.addAfter("a", 1000);
  queue.add("a");
  expect([queue.take(), vi.getTimerCount()]).toEqual(["a", 0]);
});

test("a closed queue is empty, holds no timer, takes no more and wakes those who wait", async () => {
  const { queue, stop } = open();
  queue.add("a");
  queue.retry("b");
  const waiting = [queue.changed(), queue.changed()];
  stop.abort();
  queue.add("c");
  queue.addAfter("d", 1);
  await Promise.all(waiting);
  expect([queue.take(), vi.getTimerCount()]).toEqual([undefined, 0]);
});

test("a key that moves up is counted once, and has waited since it first came", () => {
  const observer = { added: vi.fn(), taken: vi.fn() };
  const { queue } = open(observer);
  queue.add("a", "low");
  vi.advanceTimersByTime(30);
  queue.add("a");
  queue.take();
  expect([observer.added.mock.calls, observer.taken.mock.calls]).toEqual([[[]], [[30]]]);
});

test("under any order of calls it hands out the same keys as a plain list would", () => {
  const calls = fc.array(
    fc.tuple(fc.constantFrom("normal", "low", "take", "done"), fc.constantFrom(..."abcd")),
    {
      maxLength: 200,
      size: "max",
    },
  );
  fc.assert(
    fc.property(calls, (all) => {
      const { queue } = open();
      let waiting = [];
      const active = new Map();
      const add = (key, priority) => {
        if (active.has(key)) return active.get(key).push(priority);
        if (priority === "normal")
          waiting = waiting.filter((each) => each.key !== key || each.priority !== "low");
        if (!waiting.some((each) => each.key === key)) waiting.push({ key, priority });
      };
      for (const [call, key] of all) {
        if (call === "take") {
          const next = waiting.find(({ priority }) => priority === "normal") ?? waiting[0];
          waiting = waiting.filter((each) => each !== next);
          if (next) active.set(next.key, []);
          expect(queue.take()).toBe(next?.key);
        } else if (call === "done") {
          const meanwhile = active.get(key) ?? [];
          if (active.delete(key)) queue.done(key);
          for (const priority of meanwhile) add(key, priority);
        } else {
          add(key, call);
          queue.add(key, call);
        }
        expect(queue.depth).toBe(waiting.length);
      }
    }),
  );
});
