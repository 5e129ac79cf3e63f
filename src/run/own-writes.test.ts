import { expect, test } from "vitest";
import { OwnWrites } from "./own-writes.js";

const at = (resourceVersion, uid = "first") => ({ metadata: { name: "a", uid, resourceVersion } });
const sourceWith = (cached) => ({ served: { namespaced: false }, revision: 0, get: () => cached });

test.for([
  ["older than the write", at("9"), at("10"), false, true],
  ["the one that was written", at("10"), at("10"), false, false],
  ["newer than the write", at("11"), at("10"), false, false],
  ["the one that was deleted", at("9"), at(undefined), true, true],
  ["a namesake of the one that was deleted", at("11", "second"), at(undefined), true, false],
  ["of a server whose versions are not numbers", at("abc"), at("xyz"), false, false],
  ["of a server that gives no versions", at(undefined), at(undefined), false, false],
])("whether a cached object that is %s is held back", ([, cached, written, gone, expected]) => {
  const writes = new OwnWrites();
  writes.record(sourceWith(cached), written, gone);
  expect(writes.holdsBack("a", cached)).toBe(expected);
});

test("the newest write counts when answers arrive out of order, and is awaited once", () => {
  const writes = new OwnWrites();
  for (const version of ["12", "10"]) writes.record(sourceWith(at("9")), at(version), false);
  expect(writes.holdsBack("a", at("10"))).toBe(true);
  expect(["11", "12", "13"].map((version) => writes.caughtUp(sourceWith(at(version)), "a"))).toEqual([
    false,
    true,
    false,
  ]);
});
