import { expect, test } from "vitest";
import { placeOf } from "./place.js";

const [main, library] = ["/my app/é.ts", "/my app/node_modules/zod/index.js"];
const sources = { stamps: new Map([[main], [library]]), flaws: [{ location: { file: main, line: 9 } }] };

test.each([
  ["the first frame of the user's", `at a (${library}:1:1)\nat b (${main}:4:2)\nat c (${main}:7:1)`, "", 4],
  ["a URL", "at file:///my%20app/%C3%A9.ts:5:1", "", 5],
  ["a parser's message", `at ${main}:8:1`, `cannot load ${main}: 2 errors at ${main}:6:0`, 6],
  ["the scan, where the stack names no line", "SyntaxError: Unexpected token", "", 9],
  ["nothing, where no module threw", undefined, "the API server refuses it", undefined],
])("the line is from %s", (_, stack, message, line) =>
  expect(placeOf({ message, stack }, sources)).toEqual(line && { file: main, line }),
);
