import { expect, onTestFinished, test, vi } from "vitest";
import { startBackoff } from "./start-backoff.js";

test("the delay doubles up to five minutes, and begins again after a steady minute", () => {
  vi.useFakeTimers();
  vi.spyOn(Math, "random").mockReturnValue(0);
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks());
  const nextDelayMs = startBackoff();
  const failAfter = (ms) => {
    vi.advanceTimersByTime(ms);
    const delayMs = nextDelayMs();
    vi.advanceTimersByTime(delayMs);
    return delayMs;
  };
  const delays = Array.from({ length: 13 }, () => failAfter(10));
  expect([...delays.slice(0, 3), ...delays.slice(-2)]).toEqual([250, 500, 1000, 300_000, 300_000]);
  expect(failAfter(61_000)).toBe(250);
});
