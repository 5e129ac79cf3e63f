import { expect, test } from "vitest";
import { FIRST_PACE, gapMs, paceAfter } from "./pace.js";

const period = (busyMs, idleMs, calls) => ({ busyMs, idleMs, calls });
const STALL = period(6400, 0, 64);

// biome-ignore format: one case on each line
test.for([
  ["nothing", [], 0, 0],
  ["nothing, with more calls in progress than ever", [], 16, 4],
  ["as many cheap calls", [period(4, 0, 64)], 63, 0],
  ["a stall of many calls", [STALL], 0, 100],
  ["a stall of one call", [period(6400, 0, 1)], 0, 0],
  ["a short delay", [period(499, 0, 64)], 0, 0],
  ["a long time of little work", [period(6400, 60_000, 64)], 0, 0],
  ["a stall, and work with no rest", [STALL, period(100, 0, 2), period(600, 0, 2)], 0, 100],
  ["a stall, and half as long a rest", [STALL, period(0, 3200, 0)], 0, 50],
  ["a stall, and as long a rest", [STALL, period(0, 6400, 0)], 0, 0],
  ["a frozen process, and a rest of 10 s", [period(3_600_000, 0, 2), period(0, 10_000, 0)], 0, 0],
])("the gap between starts after %s", ([, periods, running, gap]) => {
  expect(gapMs(periods.reduce(paceAfter, FIRST_PACE), running)).toBe(gap);
});
