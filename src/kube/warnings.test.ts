import { expect, test } from "vitest";
import { parseWarnings, WarningLog } from "./warnings.js";

test.for([
  ['299 - "a"', ["a"]],
  ['299 - "a, b", 299 proxy:80 "c"', ["a, b", "c"]],
  ['299 - "a \\"b\\" \\\\",299 - "c"', ['a "b" \\', "c"]],
  ['299 - "a, 299 - \\"b\\""', ['a, 299 - "b"']],
  ['299 - "a" "Sat, 25 Aug 2012 23:34:45 GMT", 299 - "b"', ["a", "b"]],
  ['110 - "stale", 299 - "", 299 - "a"', ["a"]],
  ['nonsense, 299 - "a", 299 - "unclosed', ["a"]],
  [Buffer.from('299 - "größe"').toString("latin1"), ["größe"]],
])("the header %s holds %j", ([header, texts]) => {
  expect(parseWarnings(header)).toEqual(texts);
});

function setUp() {
  const lines = [];
  const log = new WarningLog({ warn: (message) => lines.push(message) });
  const add = (text, controller = "a", resource = "pods") =>
    log.add(controller, { verb: "patch", resource }, text);
  return { lines, add };
}

test("a warning is new for another controller or resource", () => {
  const { lines, add } = setUp();
  for (const [controller, resource] of [[], [], ["b"], ["a", "services"], ["b"]])
    add("x", controller, resource);
  expect(lines).toHaveLength(3);
});

test("of too many warnings, the one that was seen longest ago is forgotten", () => {
  const { lines, add } = setUp();
  for (let index = 0; index < 1000; index++) {
    add(`rare ${index}`);
    add("frequent");
  }
  expect(lines).toHaveLength(1001);
  for (const text of ["frequent", "rare 1", "rare 0"]) add(text);
  expect(lines.slice(1001)).toEqual(["the API server warns: rare 0"]);
});

test("a policy's warning about a Secret is withheld whole", () => {
  const { lines, add } = setUp();
  add("hunter2 is a weak password", "a", "secrets");
  expect(lines).toEqual([expect.stringMatching(/^the API server warns: \(withheld[^2]*$/)]);
});
