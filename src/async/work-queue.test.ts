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
  for (const key of "abc") queue.add(key, "backlog");
  queue.add("c");
  queue.add("c", "backlog");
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
  queue.add("b", "backlog");
  const waiting = [queue.changed(), queue.changed()];
  stop.abort();
  queue.add("c");
  await Promise.all(waiting);
  expect(queue.take()).toBeUndefined();
});

test("a key that moves up is counted once, and has waited since it first came", () => {
  const observer = { added: vi.fn(), taken: vi.fn() };
  const { queue } = open(observer);
  queue.add("a", "backlog");
  vi.advanceTimersByTime(30);
  queue.add("a");
  queue.take();
  expect([observer.added.mock.calls, observer.taken.mock.calls]).toEqual([[[]], [[30]]]);
});

test("fresh keys go four at a time, and between them the due ones and the backlog take turns", () => {
  const { queue } = open();
  for (const key of "ABC") queue.add(key, "backlog");
  for (const key of "12") queue.add(key, "due");
  for (const key of "abcdefghij") queue.add(key);
  expect(drain(queue).join("")).toBe("abcd1efghAij2BC");
});

test("fresh keys that held nobody up do not count against later ones", () => {
  const { queue } = open();
  for (const key of "abcd") queue.add(key);
  drain(queue);
  queue.add("A", "backlog");
  queue.add("e");
  expect(drain(queue).join("")).toBe("eA");
});

test("a key that changes all the time gets every other turn", () => {
  const { queue } = open();
  for (const key of "ABC") queue.add(key, "backlog");
  const order = Array.from({ length: 6 }, () => {
    queue.add("h");
    const key = queue.take();
    queue.done(key);
    return key;
  });
  expect(order.join("")).toBe("hAhBhC");
});

test("under any order of calls each line is first in, first out, and none waits more than ten turns", () => {
  const ranks = ["fresh", "due", "backlog"];
  const calls = fc.array(
    fc.tuple(
      fc.constantFrom("fresh", ...ranks, "take", "take", "done", "done"),
      fc.constantFrom(..."abcdefgh"),
    ),
    { maxLength: 400, size: "max" },
  );
  fc.assert(
    fc.property(calls, (all) => {
      const { queue } = open();
      let waiting = [];
      const active = new Map();
      const passedOver = { fresh: 0, due: 0, backlog: 0 };
      const add = (key, priority) => {
        if (active.has(key)) return active.get(key).push(priority);
        const outranked = (each) =>
          each.key === key && ranks.indexOf(priority) < ranks.indexOf(each.priority);
        waiting = waiting.filter((each) => !outranked(each));
        if (!waiting.some((each) => each.key === key)) waiting.push({ key, priority });
      };
      for (const [call, key] of all) {
        if (call === "take") {
          const heads = ranks.flatMap((rank) => waiting.find(({ priority }) => priority === rank) ?? []);
          const taken = queue.take();
          const next = heads.find((each) => each.key === taken);
          expect(Boolean(next)).toBe(waiting.length > 0);
          for (const rank of ranks) {
            const waits = rank !== next?.priority && heads.some(({ priority }) => priority === rank);
            passedOver[rank] = waits ? passedOver[rank] + 1 : 0;
            expect(passedOver[rank]).toBeLessThan(rank === "fresh" ? 2 : 10);
          }
          waiting = waiting.filter((each) => each !== next);
          if (next) active.set(next.key, []);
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
