import { beforeEach, expect, test, vi } from "vitest";
import { FailureLog } from "./failure-log.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

function open() {
  const stop = new AbortController();
  const lines = [];
  const log = { error: (message, fields) => lines.push({ message, ...fields }), debug: vi.fn() };
  const failures = new FailureLog(log, stop.signal);
  const fail = (times, textOf = () => "no database") => {
    for (let n = 0; n < times; n++) {
      const name = `web-${[...`${n}`].map((digit) => "abcdefghij"[digit]).join("")}`;
      failures.add(log, { namespace: "shop", name }, "reconcile failed", new Error(textOf(name, n)));
    }
  };
  return { stop, lines, log, fail };
}

test.for([
  ["the same each time", () => "no database"],
  ["with the object's name", (name) => `no database for "shop/${name}".`],
  ["with a time or an ID", (_, n) => `request 7f${n}-ab took ${n}ms`],
])("an error that is %s is logged ten times, and then summed up every 10 s", ([, textOf]) => {
  const { lines, log, fail } = open();
  fail(1000, textOf);
  expect([lines.length, log.debug.mock.calls.length]).toEqual([10, 990]);
  vi.advanceTimersByTime(10_000);
  fail(1, textOf);
  vi.advanceTimersByTime(10_000);
  expect(lines.slice(10)).toMatchObject([
    {
      message: "reconcile failed (990 more times)",
      repeats: 990,
      latest: "shop/web-jjj",
      error: textOf("web-jjj", 999),
    },
    { message: "reconcile failed (1 more time)", repeats: 1 },
  ]);
});

test("another error is not lost among the repeats", () => {
  const { lines, fail } = open();
  fail(1000);
  fail(1, () => "the disk is full");
  expect(lines.at(-1).error.message).toBe("the disk is full");
});

test("errors that are all different are bounded too, and all counted", () => {
  const { lines, fail } = open();
  fail(1000, (name) => `no ${name}-config`);
  vi.advanceTimersByTime(10_000);
  expect([lines.length, lines.at(-1).repeats]).toEqual([31, 970]);
});

test("an error that has paused is logged in full again, and no timer is left meanwhile", () => {
  const { lines, fail } = open();
  fail(11);
  vi.advanceTimersByTime(20_000);
  expect(vi.getTimerCount()).toBe(0);
  fail(1);
  expect(lines.at(-1).message).toBe("reconcile failed");
});

test("the end of the run sums up what is left", () => {
  const { lines, fail, stop } = open();
  fail(15);
  stop.abort();
  expect([lines.at(-1).repeats, vi.getTimerCount()]).toEqual([5, 0]);
});

test.for([[["size must be positive"]], [undefined], [{ code: 4 }]])(
  "an Error whose message is %j is logged",
  ([message]) => {
    const log = { error: vi.fn() };
    const error = Object.assign(new Error("400"), { message });
    new FailureLog(log, new AbortController().signal).add(log, { name: "a" }, "reconcile failed", error);
    expect(log.error).toHaveBeenCalledWith("reconcile failed", { error });
  },
);
