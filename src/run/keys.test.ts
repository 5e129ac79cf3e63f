import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { beforeEach, expect, test, vi } from "vitest";
import { WorkQueue } from "../async/work-queue.js";
import { Keys } from "./keys.js";
import { nextStep } from "./step.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const FAILED = { type: "failed", error: new Error("no"), givesUp: false };
const DONE = { type: "done" };
const at = (resourceVersion, uid = "first") => ({ metadata: { name: "a", uid, resourceVersion } });

function open(unshownWrites = new Map()) {
  const stop = new AbortController();
  const queue = new WorkQueue(stop.signal);
  const cache = new Map();
  const primary = { served: { namespaced: false }, revision: 0, get: (id) => cache.get(id) };
  const keys = new Keys(queue, primary, unshownWrites);
  /** Gives the next key a turn that ends so, or that is held if it must be. Returns the key. */
  function turn(outcome = DONE) {
    const id = queue.take();
    if (!id) return undefined;
    const step = nextStep(keys.begin(id), cache.get(id), { mode: "running" });
    keys.end(id, step === "awaitWrite" ? { type: "held" } : outcome);
    queue.done(id);
    return step === "awaitWrite" ? `${id} is held` : id;
  }
  return { stop, queue, cache, primary, keys, turn };
}

test("retries wait 5 ms, twice as long each time up to 1000 s, and 5 ms again after a success", () => {
  const { keys, turn } = open();
  const retry = () => {
    const from = performance.now();
    expect(turn(FAILED)).toBe("a");
    vi.advanceTimersToNextTimer();
    return performance.now() - from;
  };
  keys.enqueue("a", "created");
  const delays = Array.from({ length: 1100 }, retry);
  expect(delays.slice(0, 4)).toEqual([5, 10, 20, 40]);
  expect(delays[17]).toBe(655_360);
  expect(new Set(delays.slice(18))).toEqual(new Set([1_000_000]));
  turn();
  keys.enqueue("a", "changed");
  expect(retry()).toBe(5);
});

test("a key has one delay, that of its last turn", () => {
  const { keys, queue, turn } = open();
  for (const requeueAfterMs of [300, 200, 100]) {
    keys.enqueue("a", "changed");
    turn({ type: "done", requeueAfterMs });
  }
  vi.advanceTimersByTime(99);
  expect(queue.depth).toBe(0);
  vi.advanceTimersByTime(1);
  expect([queue.depth, vi.getTimerCount()]).toEqual([1, 0]);
});

test("a change does not wait for a delay, and its turn cancels the delay", () => {
  const { keys, turn } = open();
  keys.enqueue("a", "created");
  turn({ type: "done", requeueAfterMs: 1000 });
  keys.enqueue("a", "changed");
  expect([turn(), vi.getTimerCount()]).toEqual(["a", 0]);
});

test("a key's own write does not cut its backoff short, and anyone else's change does", () => {
  const { keys, queue, turn } = open();
  keys.enqueue("a", "created");
  keys.begin(queue.take());
  keys.sent("a", { object: at("2"), gone: false, body: {} });
  keys.end("a", FAILED);
  queue.done("a");
  keys.changed("a", "changed", { previous: at("1"), current: at("2") });
  expect(turn()).toBeUndefined();
  keys.changed("a", "changed", { previous: at("2"), current: at("3") });
  expect(turn()).toBe("a");
});

test("after a success, its own write is a change like any other", () => {
  const { keys, queue, turn } = open();
  keys.enqueue("a", "created");
  keys.begin(queue.take());
  keys.sent("a", { object: at("2"), gone: false, body: {} });
  keys.changed("a", "changed", { previous: at("1"), current: at("2") });
  keys.end("a", DONE);
  queue.done("a");
  expect([turn(), turn()]).toEqual(["a", undefined]);
});

test("a key whose write was lost has another turn, and waits only for what the server has", () => {
  const { keys, cache, turn } = open();
  cache.set("a", at("9"));
  keys.wrote(at("600"), false);
  keys.lostWrite("a", at("10"));
  expect([turn(), turn()]).toEqual(["a is held", undefined]);
  cache.set("a", at("10"));
  keys.cacheChanged("a");
  expect(turn()).toBe("a");
});

test("once the queue has closed no timer is left, or set", () => {
  const { keys, queue, stop, turn } = open();
  for (const id of "ab") keys.enqueue(id, "created");
  turn(FAILED);
  keys.begin(queue.take());
  stop.abort();
  keys.end("b", { type: "done", requeueAfterMs: 1 });
  expect(vi.getTimerCount()).toBe(0);
});

test.for([
  ["older than the write", at("9"), at("10"), false, true],
  ["the one that was written", at("10"), at("10"), false, false],
  ["newer than the write", at("11"), at("10"), false, false],
  ["the one that was deleted", at("9"), at(undefined), true, true],
  ["a namesake of the one that was deleted", at("11", "second"), at(undefined), true, false],
  ["of a server whose versions are not numbers", at("abc"), at("xyz"), false, false],
  ["of a server that gives no versions", at(undefined), at(undefined), false, false],
])("whether a cached object that is %s is held back", ([, cached, written, gone, held]) => {
  const { keys, cache, turn } = open();
  cache.set("a", cached);
  keys.wrote(written, gone);
  keys.enqueue("a", "enqueued");
  expect(turn()).toBe(held ? "a is held" : "a");
});

test("the newest write counts when answers arrive out of order, and is awaited once", () => {
  const { keys, cache, turn } = open();
  cache.set("a", at("9"));
  for (const version of ["12", "10"]) keys.wrote(at(version), false);
  cache.set("a", at("10"));
  keys.enqueue("a", "enqueued");
  expect(turn()).toBe("a is held");
  const turns = ["11", "12", "13"].map((version) => {
    cache.set("a", at(version));
    keys.cacheChanged("a");
    return turn();
  });
  expect(turns).toEqual([undefined, "a", undefined]);
});

test("writes that no event will ever show are forgotten once the cache has passed them", () => {
  const { keys, primary } = open();
  for (let n = 1; n <= 10_000; n++) {
    keys.wrote({ metadata: { name: `o${n}`, resourceVersion: `${n}` } }, false);
    primary.revision = n;
  }
  expect(keys.unshownWrites).toEqual([]);
});

/** 600 keys that have failed once, and a way to work on them for a time. */
function outage() {
  const opened = open();
  const { keys, turn } = opened;
  function work(ms, outcomeOf) {
    let turns = 0;
    for (let spent = 0; spent < ms; spent += 10) {
      vi.advanceTimersByTime(10);
      while (turn(outcomeOf(turns))) turns++;
    }
    return turns;
  }
  for (let n = 0; n < 600; n++) keys.enqueue(`o${n}`, "listed");
  while (turn(FAILED));
  return { ...opened, work };
}

test("all retries together are held to a burst of 100 and then 10 a second", () => {
  const { work } = outage();
  expect(work(30_000, () => FAILED)).toBe(100 + 299);
});

test("that limit does not delay a fresh change, and is not lifted by keys that never failed", () => {
  const { keys, turn, work } = outage();
  work(1000, () => FAILED);
  keys.enqueue("o599", "changed");
  expect(turn(FAILED)).toBe("o599");
  keys.enqueue("healthy", "created");
  expect([turn(), turn()]).toEqual(["healthy", undefined]);
});

test("the first three retries of a fresh change do not wait behind the others, and leave them every other turn", () => {
  const { keys, turn, work } = outage();
  work(1000, () => FAILED);
  keys.enqueue("fresh", "created");
  const order = [];
  for (let ms = 0; ms < 2000; ms += 10) {
    vi.advanceTimersByTime(10);
    for (let id = turn(FAILED); id; id = turn(FAILED)) order.push(id === "fresh" ? "F" : ".");
  }
  expect(order.join("")).toMatch(/^F\.?F\.F\.F\.{12,}$/);
});

test.for([1, 5])("it lifts once one retry in %i succeeds", (every) => {
  const { work } = outage();
  work(1000, () => FAILED);
  expect(work(1000, (turns) => (turns % every === 0 ? DONE : FAILED))).toBeGreaterThanOrEqual(600);
});

test("retries that wait for the limit leave no timer at a stop", () => {
  const { work, stop } = outage();
  work(1000, () => FAILED);
  stop.abort();
  expect(vi.getTimerCount()).toBe(0);
});

test("a healthy key's record takes at most 150 bytes while it is queued, and none afterwards", () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const heapUsed = () => collect() ?? process.memoryUsage().heapUsed;
  // Just past a power of two, where a Map has the most room to spare.
  const ids = Array.from({ length: 2 ** 16 + 1 }, (_, n) => `${n}`);
  const keys = new Keys({ closed: new AbortController().signal, add() {} }, {}, new Map());
  const before = heapUsed();
  for (const id of ids) keys.enqueue(id, "created");
  const queued = heapUsed();
  for (const id of ids) keys.begin(id) && keys.end(id, DONE);
  const rested = heapUsed();
  expect((queued - before) / ids.length).toBeLessThanOrEqual(150);
  expect((rested - before) / ids.length).toBeLessThan(10);
  expect(keys.active.size).toBe(0);
});
