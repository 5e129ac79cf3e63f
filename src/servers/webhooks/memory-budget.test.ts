import { expect, test } from "vitest";
import { MemoryBudget } from "./memory-budget.js";

// Each step is a consumer and what it then reserves. One in capitals cannot be evicted, and "-" releases.
test.each([
  ["all fit", "a4 b4 c2", ""],
  ["a consumer that grows counts once", "a4 a8 a10", ""],
  ["the oldest go, and no more than needed", "a3 b3 c3 d6", "ab"],
  ["sending a little more does not make a consumer younger", "a3 b3 a4 c6", "a"],
  ["the oldest goes although it is the one that grows", "a3 b3 a8", "a"],
  ["one that is at work is passed over", "A4 b4 c4", "b"],
  ["the newcomer goes if all others are at work", "A4 B4 c4", "c"],
  ["what is released is free, and only once", "A6 A- A- b6 c6", "b"],
])("in a budget of 10, %s", (_case, steps, expected) => {
  const budget = new MemoryBudget(10);
  let evicted = "";
  const consumers = { A: {}, B: {} };
  for (const step of steps.split(" ")) {
    const [name, bytes] = [step[0], step.slice(1)];
    consumers[name] ??= { evict: () => (evicted += name) };
    if (bytes === "-") budget.release(consumers[name]);
    else budget.reserve(consumers[name], Number(bytes));
  }
  expect(evicted).toBe(expected);
});
