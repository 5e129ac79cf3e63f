import { expect, test } from "vitest";
import { parseFile } from "./file.js";

test.each([
  ["", "blank"],
  ["\uFEFF \r\n\t", "blank"],
  ["---\n", "blank"],
  ["null", "blank"],
  ["# exported\n--- ~\n", "blank"],
  ['apiVersion: v1\nitems: []\nkind: List\nmetadata:\n  resourceVersion: ""\n', "blank"],
  ["apiVersion: v1\nkind: List\nitems:", "blank"],
  ["# on purpose", "parsed"],
  ["\uFEFF---\r\n  # on purpose\r\n--- # too\r\n...\r\n", "parsed"],
  ["{}", "invalid"],
])("a file of %j is %s", async (text, state) => {
  expect(await parseFile({ path: "a.yaml" }, Buffer.from(text))).toMatchObject({ state });
});
