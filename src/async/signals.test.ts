import { getEventListeners } from "node:events";
import { BehaviorSubject, Subject } from "rxjs";
import { expect, test } from "vitest";
import { childOf, first, subscribe, unlessAborted } from "./signals.js";

const listeners = ({ signal }) => getEventListeners(signal, "abort").length;

test("a child aborts with any parent, for its reason, and lets go of the others", () => {
  const [one, other] = [new AbortController(), new AbortController()];
  const child = childOf(one.signal, other.signal);
  other.abort("LeaseLost");
  expect([child.signal.reason, listeners(one)]).toEqual(["LeaseLost", 0]);
});

test("a child of a parent that has aborted is born aborted, and holds on to nothing", () => {
  const [before, after] = [new AbortController(), new AbortController()];
  const child = childOf(before.signal, AbortSignal.abort("Removed"), after.signal);
  expect([child.signal.reason, listeners(before), listeners(after)]).toEqual(["Removed", 0, 0]);
});

test("an abandoned promise may still reject", async () => {
  const stop = new AbortController();
  let reject = (_) => {};
  const abandoned = new Promise((_, fail) => {
    reject = fail;
  });
  const result = unlessAborted(abandoned, stop.signal);
  stop.abort();
  expect(await result).toBeUndefined();
  reject(new Error("too late"));
  await new Promise(setImmediate);
});

test("first skips undefined and false but not 0, and leaves no listener", async () => {
  const [stop, values] = [new AbortController(), new BehaviorSubject(undefined)];
  const result = first(values, stop.signal);
  for (const value of [false, 0, 1]) values.next(value);
  expect([await result, values.observed, listeners(stop)]).toEqual([0, false, 0]);
});

test("first gives nothing once the signal has fired, even if a value is ready", async () => {
  expect(await first(new BehaviorSubject(1), AbortSignal.abort())).toBeUndefined();
});

test("a subscription ends with its signal, even when its first value is what fires it", () => {
  const [stop, values] = [new AbortController(), new BehaviorSubject(1)];
  subscribe(values, stop.signal, () => stop.abort());
  const late = new Subject();
  subscribe(late, stop.signal, () => {});
  expect([values.observed, late.observed]).toEqual([false, false]);
});
