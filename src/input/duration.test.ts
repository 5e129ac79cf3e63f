import fc from "fast-check";
import { expect, test } from "vitest";
import { parseDuration } from "./duration.js";

fc.configureGlobal({ seed: 1 });

const UNITS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const parts = fc.array(fc.tuple(fc.nat(100_000), fc.constantFrom(...Object.keys(UNITS))), { minLength: 1 });
const spelled = (all) => all.flat().join("");

test.for([
  ["0", 0],
  ["500ms", 500],
  ["1h30m", 5_400_000],
  ["1.5h", 5_400_000],
  [".5s", 500],
  ["1.1s", 1100],
  ["1m1ms", 60_001],
  [" 30s\r\n", 30_000],
])("%j is that many milliseconds", ([text, ms]) => {
  expect(parseDuration(text)).toBe(ms);
});

test.for([
  "",
  "30",
  "s",
  "-1s",
  "+1s",
  "1e3s",
  "1 s",
  "1h 30m",
  "1H",
  "1w",
  "1.s",
  "1,5s",
  "30sec",
  "999999999999d",
])("%j is refused with an example of a duration", (text) => {
  expect(() => parseDuration(text)).toThrow(`${JSON.stringify(text)} is not a duration. Write it as 500ms`);
});

test("a duration is the sum of its parts", () => {
  fc.assert(
    fc.property(parts, (all) => {
      expect(parseDuration(spelled(all))).toBe(
        all.reduce((sum, [amount, unit]) => sum + amount * UNITS[unit], 0),
      );
    }),
  );
});

test("a stray character anywhere is refused, never skipped", () => {
  const stray = fc
    .string({ unit: "binary", minLength: 1, maxLength: 1 })
    .filter((each) => !/[\s\d.smhd]/.test(each));
  fc.assert(
    fc.property(parts.map(spelled), stray, fc.nat(), (text, character, place) => {
      const at = place % (text.length + 1);
      expect(() => parseDuration(text.slice(0, at) + character + text.slice(at))).toThrow(
        "is not a duration",
      );
    }),
  );
});
