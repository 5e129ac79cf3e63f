import { expect, test } from "vitest";
import { parseAst } from "vitest/node";
import { BUGS as OF_CHILDREN } from "./children/search/bugs.js";
import { BUGS as OF_CONTROLLERS } from "./model/bugs.js";
import { BUGS as OF_SHARDS } from "./shards/model/bugs.js";
import { BUGS as OF_STACKS } from "./stacks/model/bugs.js";
import { DROP, edited, editedFiles, findMarkers } from "./support/markers.js";
import { editsOf } from "./support/plant.js";

const BUGS = [...OF_CONTROLLERS, ...OF_SHARDS, ...OF_STACKS, ...OF_CHILDREN];
const markers = findMarkers();

test("each marker in the product is used by a planted bug, and each that is used is there once", () => {
  const used = new Set(BUGS.flatMap((bug) => Object.keys(editsOf(bug))));
  expect(markers.map(({ name }) => name).sort()).toEqual([...used].sort());
});

test("each planted bug leaves code that parses", () => {
  for (const bug of BUGS)
    for (const text of editedFiles(editsOf(bug), markers).values())
      expect(() => parseAst(text, { lang: "ts" }), bug.bug).not.toThrow();
});

test.for([
  ["^if (a) b();", DROP, ";"],
  ["f({ a, ^b: 1 });", DROP, "f({ a, ...{} });"],
  ["^if (a && b) c();", true, "if ((true)) c();"],
  ["^const é = a || b;", 0, "const é = (0);"],
  ["^a.b = c;", undefined, "a.b = (undefined);"],
  ["function f() { ^return a; }", (code) => `-${code}`, "function f() { return (-a); }"],
  ["f({ ^a });", "b", 'f({ a: ("b") });'],
  ["f(^a > 1 && b ? c : d);", false, "f((false) && b ? c : d);"],
  ["f(a || ^(b && c));", false, "f(a || (false));"],
])("an edit at the ^ of %s", ([code, edit, expected]) => {
  expect(edited(code.replace("^", ""), code.indexOf("^"), edit)).toBe(expected);
});
