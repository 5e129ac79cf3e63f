import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { clip } from "./text.js";

test.each([
  ["", ""],
  ["12345678", "12345678"],
  ["123456789", "12345…"],
  ["éééé", "éééé"],
  ["ééééé", "éé…"],
  ["12😀😀", "12…"],
  ["1😀😀", "1😀…"],
])("%j in 8 bytes is %j", (text, clipped) => expect(clip(text, 8)).toBe(clipped));

test("what is clipped does not keep its source alive, even if that was a short slice", () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const heapUsed = () => {
    collect();
    return process.memoryUsage().heapUsed;
  };
  const before = heapUsed();
  const kept = Array.from({ length: 200 }, (_, n) => String(n).padEnd(500_000, "x")).flatMap((text) => [
    clip(text, 100),
    clip(text.slice(0, 50), 100),
  ]);
  expect(heapUsed() - before).toBeLessThan(10e6);
  expect(kept).toHaveLength(400);
});
