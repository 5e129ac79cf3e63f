import { expect, test } from "vitest";
import { RecentMap } from "./recent-map.js";

test("past its limit it forgets the key that was set longest ago", () => {
  const map = new RecentMap(2);
  for (const key of "abac") map.set(key, true);
  expect([...map.keys()]).toEqual(["a", "c"]);
});
