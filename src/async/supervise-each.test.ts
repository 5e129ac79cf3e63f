import { getEventListeners } from "node:events";
import fc from "fast-check";
import { BehaviorSubject, of } from "rxjs";
import { expect, test, vi } from "vitest";
import { superviseEach } from "./supervise-each.js";

fc.configureGlobal({ seed: 1 });

const settle = () => new Promise(setImmediate);

/** Its children end only when the test says so. */
function start(initial) {
  const stop = new AbortController();
  const wanted$ = new BehaviorSubject(new Map(Object.entries(initial)));
  const children = [];
  const outcome = vi.fn();
  const run = (key, value, signal) =>
    new Promise((resolve, reject) => {
      const child = { key, value, signal, reject, over: false };
      children.push(Object.assign(child, { end: () => resolve(Object.assign(child, { over: true })) }));
    });
  superviseEach(wanted$, run, stop.signal).then(() => outcome("resolved"), outcome);
  return { stop, wanted$, children, outcome, want: (next) => wanted$.next(new Map(Object.entries(next))) };
}

test("a key that goes is stopped as Removed, and a value that is deeply equal stops nothing", () => {
  const { children, want } = start({ a: { n: 1 }, b: 1 });
  want({ a: { n: 1 } });
  expect(children.map(({ signal }) => signal.reason)).toEqual([undefined, "Removed"]);
});

test("a changed value starts only when the old child has ended, and then as the latest", async () => {
  const { children, want } = start({ a: 1 });
  want({ a: 2 });
  want({ a: 3 });
  await settle();
  expect(children.map(({ signal }) => signal.reason)).toEqual(["Changed"]);
  children[0].end();
  await settle();
  expect(children.map(({ value }) => value)).toEqual([1, 3]);
});

test("a key that goes and comes back while it is stopping gets a new child", async () => {
  const { children, want } = start({ a: 1 });
  want({});
  want({ a: 1 });
  children[0].end();
  await settle();
  expect(children.map(({ signal }) => signal.aborted)).toEqual([true, false]);
});

test("a child that returns is not run again until its value changes", async () => {
  const { children, want } = start({ a: 1 });
  children[0].end();
  await settle();
  want({ a: 1 });
  want({ a: 2 });
  expect(children.map(({ value }) => value)).toEqual([1, 2]);
});

test.for(["a child", "the map"])(
  "when %s fails, the error is thrown once the others have ended",
  async (what) => {
    const { children, outcome, wanted$ } = start({ a: 1, b: 1 });
    const error = new Error("broken");
    if (what === "a child") children[0].reject(error);
    else wanted$.error(error);
    await settle();
    expect([children[1].signal.reason, outcome.mock.calls]).toEqual(["Shutdown", []]);
    for (const child of children) child.end();
    await settle();
    expect(outcome).toHaveBeenCalledWith(error);
  },
);

test("a child that throws at once rejects it too", async () => {
  const run = () => {
    throw new Error("at once");
  };
  await expect(superviseEach(of(new Map([["a", 1]])), run, new AbortController().signal)).rejects.toThrow(
    "at once",
  );
});

test("nothing starts under a signal that has fired", async () => {
  const run = vi.fn();
  await superviseEach(of(new Map([["a", 1]])), run, AbortSignal.abort());
  expect(run).not.toHaveBeenCalled();
});

test("a child may change the map as it starts", () => {
  const wanted$ = new BehaviorSubject(new Map());
  const signals = {};
  const run = (key, _, signal) => {
    signals[key] = signal;
    if (key === "a") wanted$.next(new Map([["c", 1]]));
    return new Promise(() => {});
  };
  void superviseEach(wanted$, run, new AbortController().signal);
  wanted$.next(new Map(Object.entries({ a: 1, b: 1 })));
  expect(Object.entries(signals).map(([key, { aborted }]) => `${key} ${aborted}`)).toEqual([
    "a true",
    "c false",
  ]);
});

test("however maps and ends interleave, children never overlap, match the map, and leave nothing", async () => {
  const maps = fc.dictionary(fc.constantFrom(..."abc"), fc.nat(1));
  await fc.assert(
    fc.asyncProperty(fc.array(fc.oneof(maps, fc.nat(2)), { maxLength: 30, size: "max" }), async (steps) => {
      const { children, want, wanted$, stop, outcome } = start({});
      const living = () => children.filter(({ over }) => !over);
      const stopping = () => living().filter(({ signal }) => signal.aborted);
      for (const step of steps) {
        if (typeof step === "number") stopping()[step]?.end();
        else want(step);
        await settle();
        expect(new Set(living().map(({ key }) => key)).size).toBe(living().length);
      }
      for (const child of stopping()) child.end();
      await settle();
      expect(new Map(living().map(({ key, value }) => [key, value]))).toEqual(wanted$.value);
      stop.abort("Shutdown");
      for (const child of stopping()) child.end();
      await settle();
      expect([outcome.mock.calls, wanted$.observed]).toEqual([[["resolved"]], false]);
      expect(getEventListeners(stop.signal, "abort")).toEqual([]);
    }),
  );
});
