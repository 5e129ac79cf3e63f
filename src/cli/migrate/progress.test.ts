import { expect, test } from "vitest";
import { Progress } from "./progress.js";

test.each([
  [true, "500 objects done\x1b[1G\x1b[2K1,000 of 30,000 obj\x1b[1G\x1b[2K"],
  [false, ""],
])("on a terminal (%s) it rewrites one line, which never wraps", (isTTY, expected) => {
  let text = "";
  const progress = new Progress({ isTTY, columns: 20, write: (piece) => (text += piece) });
  progress.show("done", 500, undefined);
  progress.show("done", 1000, 30_000);
  progress.clear();
  progress.clear();
  expect(text).toBe(expected);
});
