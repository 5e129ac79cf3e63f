import { expect, test } from "vitest";
import { outcomeOf } from "./outcome.js";

const NOTHING_AMISS = { hasSource: true, sourceMadeBy: undefined, unwatched: [], taken: [], failures: [] };

test.each([
  [{}, "Copied", "every selected namespace"],
  [{ taken: [..."abcdefg"] }, "Conflict", "in a, b, c, d, e and 2 more."],
  [{ unwatched: ["b"], taken: ["a"] }, "NamespaceNotWatched", "leaves out b,"],
  [{ sourceMadeBy: "one", unwatched: ["b"], taken: ["a"] }, "SourceIsCopy", 'the Mirror "one"'],
  [{ hasSource: false, unwatched: ["b"] }, "SourceNotFound", '"theme" in "home"'],
  // Only this reason is retried, so no other may hide it.
  [{ failures: ["a: no"], hasSource: false }, "CopyFailed", "a: no"],
  [{ failures: ["a: no"], sourceMadeBy: "one", unwatched: ["b"] }, "CopyFailed", "a: no"],
])("%j is %s", (findings, reason, message) => {
  expect(outcomeOf({ namespace: "home", name: "theme" }, { ...NOTHING_AMISS, ...findings })).toEqual({
    reason,
    message: expect.stringContaining(message),
  });
});
