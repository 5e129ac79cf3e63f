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
  return { stop, queue: new WorkQueue(stop.signal, observer) };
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

test("a closed queue is empty, takes no more and wakes those who wait", async () => {
  const { queue, stop } = open();
  queue.add("a");
  queue.add("b", "low");
  const waiting = [queue.changed(), queue.changed()];
  stop.abort();
  queue.add("c");
  await Promise.all(waiting);
  expect(queue.take()).toBeUndefined();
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
