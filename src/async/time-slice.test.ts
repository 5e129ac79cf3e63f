import { beforeEach, expect, test, vi } from "vitest";
import { TimeSlice } from "./time-slice.js";

beforeEach(() => {
  vi.useFakeTimers();
  return () => vi.useRealTimers();
});

const OPEN = new AbortController().signal;

/** A slice whose event loop has just been busy for a second, with ten calls in progress, and is never idle. */
function afterStall() {
  const slice = new TimeSlice(() => 0);
  for (let n = 0; n < 10; n++) void slice.run(async () => {});
  vi.advanceTimersByTime(1000);
  const went = [];
  const note = (name) => async () => void went.push(`${name}@${Math.round(performance.now() / 100) * 100}`);
  const start = (name, closed = OPEN) => slice.untilStart(closed).then(() => slice.run(note(name)));
  return { went, start, resume: (name) => slice.untilResume().then(note(name)) };
}

test("after a stall calls start apart, and a call that resumes does not wait for them", async () => {
  const { went, start, resume } = afterStall();
  for (const name of "abc") void start(name);
  void resume("d");
  await vi.advanceTimersByTimeAsync(500);
  expect(went).toEqual(["a@1000", "d@1000", "b@1100", "c@1200"]);
});

test("a stop waits for no gap, and leaves no timer", async () => {
  const { went, start } = afterStall();
  const stop = new AbortController();
  for (const name of "abc") void start(name, stop.signal);
  await vi.advanceTimersByTimeAsync(10);
  stop.abort();
  await vi.advanceTimersByTimeAsync(10);
  expect([went, vi.getTimerCount()]).toEqual([["a@1000", "b@1000", "c@1000"], 0]);
});
