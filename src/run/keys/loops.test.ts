import { beforeEach, expect, test, vi } from "vitest";
import { REAL_CLOCK } from "../../async/clock.js";
import { WorkQueue } from "../../async/work-queue.js";
import { Ledger } from "../writes/ledger.js";
import { UnshownWrites } from "../writes/unshown-writes.js";
import { Keys } from "./keys.js";
import { ownInARow } from "./loops.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const EDIT = { type: "changed" };
const echo = (ownInARow, id = "a") => ({ type: "owned", origin: { id, ownInARow, at: performance.now() } });
const overwrite = (ownInARow) => ({
  type: "owned",
  reaction: { type: "overwrite", origin: echo(ownInARow).origin },
});

test.for([
  ["its own write", [echo(7)], 8],
  ["a reaction to its write", [overwrite(7)], 8],
  ["its own write and an edit", [echo(49), EDIT], 0],
  ["an edit during a loop", [echo(50), EDIT], 40],
  ["an edit soon after that one", [echo(45), EDIT], 0],
])("the count of a turn that follows %s", ([, causes, count]) => {
  expect(ownInARow("a", causes, 0)).toBe(count);
});

/** The key `a`, whose 50th turn in a row has just ended so. */
function inLoop(outcome = { type: "done" }) {
  const stop = new AbortController();
  const queue = new WorkQueue(stop.signal);
  const cache = new Map();
  const primary = {
    resource: {},
    served: { incarnation: "1" },
    stubOf() {},
    get: (id) => cache.get(id),
    informerFor: () => ({ revision: 0n }),
  };
  const keys = new Keys(queue, primary, REAL_CLOCK);
  const ledger = new Ledger(
    { primary, owned: [], sources: [primary], sourcesOf: () => [primary] },
    keys,
    new UnshownWrites(),
  );
  keys.enqueue("a", overwrite(49));
  keys.end(keys.begin(queue.take()).turn, outcome);
  queue.done("a");
  /** Advances the clock until the key is queued, and returns how far. */
  function waitMs() {
    const from = performance.now();
    while (queue.depth === 0 && vi.getTimerCount() > 0) vi.advanceTimersToNextTimer();
    return performance.now() - from;
  }
  return { stop, queue, cache, primary, keys, ledger, waitMs };
}

test.for([
  ["its own write", [echo(50)], 2000],
  ["a reaction to its write", [overwrite(50)], 2000],
  [
    "its writes to many children, and the reactions",
    Array.from({ length: 30 }, (_, n) => (n % 2 ? echo : overwrite)(50)),
    2000,
  ],
  ["the write of another key in the loop", [echo(49, "b")], 2000],
  ["the write of another key that someone has edited", [echo(0, "b")], 0],
  ["an edit", [EDIT], 0],
  ["an edit while it is slowed", [echo(50), EDIT], 0],
  ["its own write after an edit", [EDIT, echo(50)], 0],
])("how long a looping key waits after %s", ([, causes, ms]) => {
  const { keys, waitMs } = inLoop();
  for (const cause of causes) keys.changed("a", cause);
  expect(waitMs()).toBe(ms);
});

test("many children do not crowd out what tells that the loop goes on", () => {
  const { keys } = inLoop();
  for (let n = 0; n < 30; n++) keys.changed("a", (n < 15 ? echo : overwrite)(50));
  expect(keys.begin("a").turn.ownInARow).toBe(51);
});

test("a requeue does not cut the wait short, and nor does the cache showing a write", () => {
  const { keys, ledger, cache, primary, waitMs } = inLoop({ type: "done", requeueAfterMs: 100 });
  const object = { metadata: { name: "a", resourceVersion: "2" } };
  keys.changed("a", echo(50));
  ledger.expect(object, false);
  cache.set("a", object);
  ledger.cacheChanged(primary, "a");
  expect(waitMs()).toBe(2000);
});

test("a key that fails in a loop with another writer is slowed too", () => {
  const { keys, waitMs } = inLoop({ type: "failed", error: {}, givesUp: true });
  keys.changed("a", overwrite(50));
  expect(waitMs()).toBe(2000);
});

test("a change that proves to be the loop's only once its key is queued is put off, and only once", () => {
  const { keys, queue, waitMs } = inLoop();
  const early = { type: "changed" };
  keys.changed("a", early);
  early.origin = echo(50, "b").origin;
  expect(keys.putOff(queue.take())).toBe(true);
  queue.done("a");
  expect([waitMs(), keys.putOff(queue.take())]).toEqual([2000, false]);
});

test("a stop leaves no timer of a loop", () => {
  const { keys, stop } = inLoop();
  keys.changed("a", echo(50));
  stop.abort();
  expect(vi.getTimerCount()).toBe(0);
});
