import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { beforeEach, expect, test, vi } from "vitest";
import { REAL_CLOCK } from "../../async/clock.js";
import { WorkQueue } from "../../async/work-queue.js";
import { Histories } from "../explain/histories.js";
import { HistoryBudget } from "../explain/history-budget.js";
import { Ledger } from "../writes/ledger.js";
import { UnshownWrites } from "../writes/unshown-writes.js";
import { Keys } from "./keys.js";
import { nextStep } from "./step.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const FAILED = { type: "failed", error: { error: "no" }, givesUp: false };
const DONE = { type: "done" };
const at = (resourceVersion, uid = "first") => ({ metadata: { name: "a", uid, resourceVersion } });

function open(unshownWrites = new UnshownWrites(), budget = new HistoryBudget()) {
  const stop = new AbortController();
  const queue = new WorkQueue(stop.signal);
  const cache = new Map();
  const primary = {
    resource: {},
    served: { namespaced: false, incarnation: "1" },
    stubOf() {},
    revision: 0,
    get: (id) => cache.get(id),
    informerFor: () => primary,
  };
  const keys = new Keys(queue, primary, REAL_CLOCK);
  const ledger = new Ledger(
    { primary, owned: [], sources: [primary], sourcesOf: () => [primary] },
    keys,
    unshownWrites,
  );
  const histories = new Histories(keys, budget);
  const begin = (id) => keys.begin(id, histories.lastTurnOf(id));
  function end(working, outcome) {
    keys.end(working, outcome);
    histories.turnEnded(working);
  }
  /** Gives the next key a turn that ends so, or that waits if it must. Returns the key. */
  function turn(outcome = DONE) {
    const id = queue.take();
    if (!id) return undefined;
    const record = begin(id);
    const step = nextStep(record, cache.get(id), ledger.unshownWrite(primary, id), { mode: "running" });
    if (step !== "awaitWrite") record.turn.step = "reconcile";
    end(record.turn, step === "awaitWrite" ? { type: "awaitsWrite" } : outcome);
    queue.done(id);
    return step === "awaitWrite" ? `${id} waits` : id;
  }
  return { stop, queue, cache, primary, keys, ledger, histories, begin, end, turn };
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

const byOthers = () => ({ type: "changed", event: "changed" });
/** The event of a write that was made in this turn. */
const echoOf = ({ id, ownInARow }) => ({
  ...byOthers(),
  origin: { write: {}, id, ownInARow, at: performance.now() },
});

test("a key's own write does not cut its backoff short, and anyone else's change does", () => {
  const { keys, turn } = open();
  keys.enqueue("a", "created");
  turn(FAILED);
  keys.changed("a", echoOf({ id: "a" }));
  expect(turn()).toBeUndefined();
  for (const cause of [byOthers(), echoOf({ id: "b" }), echoOf({})]) {
    keys.changed("a", cause);
    expect(turn(FAILED)).toBe("a");
  }
});

test.for([
  ["its own writes", 0, undefined],
  ["its own writes and another's change", 1, "a"],
])("whether a failing turn is followed at once by another, after hundreds of %s", ([, others, next]) => {
  const { keys, queue, turn } = open();
  keys.enqueue("a", "created");
  const working = keys.begin(queue.take()).turn;
  for (let n = 0; n < 500; n++) {
    // Each event overtakes its write's answer.
    const cause = byOthers();
    keys.changed("a", cause);
    if (n !== 300 || others === 0) cause.origin = echoOf(working).origin;
  }
  keys.end(working, FAILED);
  queue.done("a");
  expect(turn()).toBe(next);
});

test("after a success, its own write is a change like any other", () => {
  const { keys, queue, turn } = open();
  keys.enqueue("a", "created");
  const working = keys.begin(queue.take()).turn;
  keys.changed("a", echoOf(working));
  keys.end(working, DONE);
  queue.done("a");
  expect([turn(), turn()]).toEqual(["a", undefined]);
});

test.for(["during", "after"])(
  "a key that is given up on still gets the event of a write from before it failed, %s that turn",
  (when) => {
    const { keys, queue, turn } = open();
    const late = echoOf({ id: "a" });
    vi.advanceTimersByTime(1);
    keys.enqueue("a", "changed");
    const working = keys.begin(queue.take()).turn;
    if (when === "during") keys.changed("a", late);
    keys.end(working, { ...FAILED, givesUp: true });
    queue.done("a");
    if (when === "after") keys.changed("a", late);
    expect(turn()).toBe("a");
  },
);

/** Runs turns of which each one's write sets off `next(id)`, and returns the keys that are then looping. */
function chain({ keys, queue, begin, end }, turns, next) {
  for (let n = 0; n < turns; n++) {
    const working = begin(queue.take()).turn;
    working.step = "reconcile";
    end(working, DONE);
    queue.done(working.id);
    for (const id of [next(working.id)].flat()) keys.changed(id, echoOf(working));
  }
  return [...keys.records].filter(([, { trouble }]) => trouble?.type === "looping").map(([id]) => id);
}

test("a key loops from the 50th turn in a row that only own writes cause, until anything else causes one", () => {
  const opened = open();
  opened.keys.enqueue("a", "created");
  expect(chain(opened, 1 + 49, () => "a")).toEqual([]);
  expect(chain(opened, 1, () => "a")).toEqual(["a"]);
  opened.keys.changed("a", byOthers());
  expect(chain(opened, 1, () => "a")).toEqual([]);
});

test("a loop is over 5 s after its last turn, but not while the key waits for a worker", () => {
  const opened = open();
  opened.keys.enqueue("a", "created");
  chain(opened, 60, () => "a");
  vi.advanceTimersByTime(60_000);
  expect(chain(opened, 0)).toEqual(["a"]);
  expect(chain(opened, 1, () => [])).toEqual(["a"]);
  vi.advanceTimersByTime(5000);
  expect(chain(opened, 0)).toEqual([]);
});

test("keys that loop are found although there is no room for their histories", () => {
  const opened = open(undefined, new HistoryBudget(2));
  for (let n = 0; n < 20; n++) opened.keys.enqueue(`o${n}`, "created");
  expect(chain(opened, 20 * 51, (id) => id)).toHaveLength(20);
});

test("two keys that set each other off loop, and a change that passes once through many keys does not", () => {
  const pair = open();
  pair.keys.enqueue("a", "created");
  expect(chain(pair, 102, (id) => (id === "a" ? "b" : "a")).sort()).toEqual(["a", "b"]);
  const row = open();
  row.keys.enqueue("0", "created");
  expect(chain(row, 200, (id) => `${Number(id) + 1}`)).toEqual([]);
});

test("two keys loop although each one's turn begins before the other's write is answered", () => {
  const { keys, queue, begin, end } = open();
  keys.enqueue("a", "created");
  let working = begin(queue.take()).turn;
  for (let n = 0; n < 102; n++) {
    const cause = byOthers();
    keys.changed(working.id === "a" ? "b" : "a", cause);
    const next = begin(queue.take()).turn;
    cause.origin = echoOf(working).origin;
    working.step = "reconcile";
    end(working, DONE);
    queue.done(working.id);
    working = next;
  }
  expect([...keys.records.values()].map(({ trouble }) => trouble?.type)).toEqual(["looping", "looping"]);
});

test("a key that only ever follows another's occasional write does not loop", () => {
  const opened = open();
  for (let n = 0; n < 100; n++) {
    opened.keys.changed("a", byOthers());
    expect(chain(opened, 2, (id) => (id === "a" ? "b" : []))).toEqual([]);
  }
});

const historiesIn = ({ entries }) => Object.fromEntries([...entries].map(([id, { length }]) => [id, length]));

test("a key keeps 10 turns and 3 dropped changes, and a busy one pushes out no other's", () => {
  const { keys, histories, turn } = open(undefined, new HistoryBudget(14));
  keys.enqueue("quiet", "created");
  turn();
  for (let n = 0; n < 100; n++) {
    keys.enqueue("busy", "changed");
    turn();
    histories.dropped("busy", byOthers());
  }
  expect(historiesIn(histories)).toEqual({ quiet: 1, busy: 13 });
});

test("the first failure of a streak outlasts its retries, and those of other keys", () => {
  const { keys, histories, turn } = open(undefined, new HistoryBudget(12));
  const fail = (id, cause) => {
    vi.advanceTimersByTime(1);
    keys.enqueue(id, cause);
    turn({ ...FAILED, givesUp: true });
  };
  const causesOf = (id) => histories.entries.get(id).map(({ causes }) => causes[0].type);
  fail("a", "changed");
  for (let n = 0; n < 20; n++) fail("a", "resync");
  expect(causesOf("a")).toEqual(["changed", ...Array(9).fill("resync")]);
  for (let round = 0; round < 10; round++) for (const id of "bcdef") fail(id, "resync");
  expect(causesOf("a")).toEqual(["changed"]);
});

test("own writes that the filter drops before they are known as such push out no other's change", () => {
  const { histories } = open();
  const theirs = byOthers();
  histories.dropped("a", theirs);
  for (let n = 0; n < 5; n++) {
    const early = byOthers();
    histories.dropped("a", early);
    early.origin = { id: "a" };
  }
  expect(histories.entries.get("a")[0].cause).toBe(theirs);
});

test("a deletion during a stop is the cause of its call", () => {
  const { keys, stop } = open();
  stop.abort();
  keys.owe("a", "owedDeleted");
  keys.enqueue("a", "deleted");
  expect(keys.begin("a").turn.causes).toEqual([{ type: "deleted" }]);
});

test("all runs share one bound, under which keys in trouble keep their histories longest", () => {
  const budget = new HistoryBudget(3);
  const [first, second] = [open(undefined, budget), open(undefined, budget)];
  const play = ({ keys, turn }, ids, outcome) => {
    for (const id of ids) {
      keys.enqueue(id, "created");
      turn(outcome);
    }
  };
  play(first, "ab", FAILED);
  play(first, "cd", DONE);
  play(second, "efghi", DONE);
  expect([historiesIn(first.histories), historiesIn(second.histories)]).toEqual([
    { a: 1, b: 1 },
    { g: 1, h: 1, i: 1 },
  ]);
  play(second, "jklmn", FAILED);
  expect(historiesIn(first.histories)).toEqual({ b: 1 });
  expect(first.keys.records.get("a").failure).toMatchObject({ error: { error: "no" }, count: 1 });
});

test("the newest 1,900 entries are always kept, and never more than 2,000", () => {
  const { keys, histories, turn } = open();
  const sizes = [];
  for (let n = 0; n < 2500; n++) {
    keys.enqueue(`o${n}`, "created");
    turn();
    if (n >= 2000) sizes.push(histories.entries.size);
  }
  expect([Math.min(...sizes), Math.max(...sizes)]).toEqual([1900, 2000]);
  expect([...histories.entries.keys()][0]).toBe(`o${2500 - histories.entries.size}`);
});

test("a run that has ended leaves nothing under that bound", () => {
  const budget = new HistoryBudget(1);
  const [ended, next] = [open(undefined, budget), open(undefined, budget)];
  const forget = vi.spyOn(ended.histories, "forget");
  for (const { keys, turn, stop } of [ended, next]) {
    keys.enqueue("a", "created");
    turn();
    stop.abort();
  }
  expect(forget).not.toHaveBeenCalled();
});

test("a key whose write was lost has another turn, and waits only for what the server has", () => {
  const { ledger, cache, primary, turn } = open();
  cache.set("a", at("9"));
  ledger.expect(at("600"), false);
  ledger.lost(ledger.settle()[0], at("10"));
  expect([turn(), turn()]).toEqual(["a waits", undefined]);
  cache.set("a", at("10"));
  ledger.cacheChanged(primary, "a");
  expect(turn()).toBe("a");
});

test("once the queue has closed no timer is left, or set", () => {
  const { keys, queue, stop, turn } = open();
  for (const id of "ab") keys.enqueue(id, "created");
  turn(FAILED);
  const working = keys.begin(queue.take()).turn;
  stop.abort();
  keys.end(working, { type: "done", requeueAfterMs: 1 });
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
])("whether a cached object that is %s is kept from its hooks", ([, cached, written, gone, waits]) => {
  const { keys, ledger, cache, turn } = open();
  cache.set("a", cached);
  ledger.expect(written, gone);
  keys.enqueue("a", "enqueued");
  expect(turn()).toBe(waits ? "a waits" : "a");
});

test("the newest write counts when answers arrive out of order, and is awaited once", () => {
  const { keys, ledger, cache, primary, turn } = open();
  cache.set("a", at("9"));
  for (const version of ["12", "10"]) ledger.expect(at(version), false);
  cache.set("a", at("10"));
  keys.enqueue("a", "enqueued");
  expect(turn()).toBe("a waits");
  const turns = ["11", "12", "13"].map((version) => {
    cache.set("a", at(version));
    ledger.cacheChanged(primary, "a");
    return turn();
  });
  expect(turns).toEqual([undefined, "a", undefined]);
});

test("writes that no event will ever show are forgotten once the cache has passed them", () => {
  const { ledger, primary } = open();
  for (let n = 1; n <= 10_000; n++) {
    ledger.expect({ metadata: { name: `o${n}`, resourceVersion: `${n}` } }, false);
    primary.revision = n;
  }
  expect(ledger.settle()).toEqual([]);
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

test("a long pass keeps only the turns that have something to tell, and its last ones", () => {
  const { keys, histories, primary, turn } = open(undefined, new HistoryBudget(4));
  const withHistory = () => [...histories.entries].flatMap(([id, history]) => history.map(() => id)).join("");
  primary.ids = () => [..."abcdefgh"];
  keys.enqueue("b", "changed");
  turn();
  keys.enqueueAll("resync");
  for (const outcome of [DONE, DONE, FAILED, DONE]) turn(outcome);
  expect(withHistory()).toBe("bbc");
  while (turn());
  expect(withHistory()).toBe("cefgh");
});

test("a healthy key's record takes at most 150 bytes while it is queued, and none afterwards", () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const heapUsed = () => collect() ?? process.memoryUsage().heapUsed;
  // Just past a power of two, where a Map has the most room to spare.
  const ids = Array.from({ length: 2 ** 16 + 1 }, (_, n) => `${n}`);
  const keys = new Keys({ closed: new AbortController().signal, add() {} }, {}, REAL_CLOCK);
  const before = heapUsed();
  for (const id of ids) keys.enqueue(id, "created");
  const queued = heapUsed();
  for (const id of ids) keys.end(keys.begin(id).turn, DONE);
  const rested = heapUsed();
  expect((queued - before) / ids.length).toBeLessThanOrEqual(150);
  expect((rested - before) / ids.length).toBeLessThan(10);
  expect(keys.active.size).toBe(0);
});
