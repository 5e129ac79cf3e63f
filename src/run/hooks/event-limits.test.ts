import { expect, test, vi } from "vitest";
import { newBudget, withMessage } from "./event-limits.js";

const MINUTE = 60_000;
const times = (count, value) => Array(count).fill(value);

test.each([
  ["a burst", times(200, 0.1), 25],
  ["a burst, and one just too early", [...times(25, 0), 4.99], 25],
  ["a burst, and another 5 minutes later", [...times(30, 0), ...times(30, 5)], 26],
  ["two bursts, a day apart", [...times(30, 0), ...times(30, 1440)], 50],
])("the budget allows of %s", (_, minutes, allowed) => {
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  const budget = newBudget();
  const passed = minutes.filter((minute) => clock.mockReturnValue(minute * MINUTE) && budget.take() === 0);
  clock.mockRestore();
  expect(passed).toHaveLength(allowed);
});

test.each([
  ["the ninth message", "abcdefgh", "i", 0, "abcdefghi"],
  ["a repeat", "ab", "a", 0, "ab"],
  ["the tenth message", "abcdefghi", "j", 10, "abcdefghi"],
  ["the tenth message after a silence", "abcdefghi", "j", 10.1, "j"],
])("%s", (_, before, message, minute, after) => {
  const now = minute * MINUTE;
  expect(withMessage({ lastAt: 0, separate: [...before] }, message, now)).toEqual({
    lastAt: now,
    separate: [...after],
  });
});
