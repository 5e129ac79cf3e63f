import { expect, test } from "vitest";
import { RecentMap } from "./recent-map.js";

test("past its limit it forgets the key that was set longest ago", () => {
  const map = new RecentMap(2);
  for (const key of "abac") map.set(key, true);
  expect([...map.keys()]).toEqual(["a", "c"]);
});

test("it keeps to that order when deletions and clearing come between overflows", () => {
  const map = new RecentMap(2);
  const keysAfter = (added) => {
    for (const key of added) map.set(key, true);
    return [...map.keys()].join("");
  };
  expect(keysAfter("abcd")).toBe("cd");
  map.delete("c");
  expect(keysAfter("efeg")).toBe("eg");
  map.clear();
  expect(keysAfter("hijk")).toBe("jk");
});
