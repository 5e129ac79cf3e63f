import { expect, test } from "vitest";
import { formatDuration, serverNow } from "./time.js";

test.for([
  [0.4, "<1ms"],
  [999.9, "999ms"],
  [1250, "1.2s"],
  [59_999, "59s"],
  [61_000, "1m1s"],
])("%d ms read as %s", ([milliseconds, expected]) => {
  expect(formatDuration(milliseconds)).toBe(expected);
});

test.for([
  ["agrees", "Thu, 01 Jan 1970 00:00:09 GMT", 10_500],
  ["disagrees", "Thu, 01 Jan 1970 00:01:00 GMT", 60_000],
  ["is unknown", undefined, 10_500],
])("the time to go by, when the server's clock %s", ([, header, expected]) => {
  expect(serverNow(header, 10_500)).toBe(expected);
});
