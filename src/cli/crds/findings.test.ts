import { expect, test } from "vitest";
import { afterAccepting, finding } from "./findings.js";

test("an ID follows the facts alone, whatever the order of their keys", () => {
  const { id } = finding("3 objects", { field: "a", from: [{ x: 1, y: 2 }] });
  expect(finding("4 objects", { from: [{ y: 2, x: 1 }], field: "a" }).id).toBe(id);
  expect(finding("3 objects", { field: "b", from: [{ x: 1, y: 2 }] }).id).not.toBe(id);
});

test("an ID accepts its own finding and no other", () => {
  const [a, b] = [finding("a is removed"), finding("b is removed")];
  expect(afterAccepting([a, b], [a.id, a.id, b.id.slice(0, 4)])).toEqual({
    open: [b],
    notes: [
      `accepted ${a.id}: a is removed`,
      `--accept ${b.id.slice(0, 4)} matches no finding, so you can leave it out.`,
    ],
  });
});
