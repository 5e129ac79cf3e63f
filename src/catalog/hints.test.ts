import fc from "fast-check";
import { expect, test } from "vitest";
import { closest, typosBetween } from "../input/validation.js";
import { Hints } from "./hints.js";

const name = fc.string({ unit: fc.constantFrom(..."ab"), minLength: 4, maxLength: 7 });

test("after any changes a hint is as close as a search would find, and each change of one is told", () => {
  const property = fc.property(
    name,
    fc.array(fc.tuple(name, fc.boolean()), { size: "medium" }),
    (missing, changes) => {
      const [hints, installed] = [new Hints(), new Set()];
      const typos = (hint) => hint && typosBetween(missing, hint);
      let shown = hints.of(missing);
      for (const [changed, present] of [...changes, ...changes.map(([each]) => [each, false])]) {
        installed[present ? "add" : "delete"](changed);
        if (hints.set(changed, present).includes(missing)) shown = hints.of(missing);
        expect(typos(shown)).toBe(typos(closest(missing, installed)));
        expect(shown === undefined || installed.has(shown)).toBe(true);
      }
    },
  );
  fc.assert(property, { seed: 1 });
});

test("a whole list takes the place of what was installed", () => {
  const hints = new Hints();
  hints.setAll(new Set(["widgets"]));
  expect(hints.of("widget")).toBe("widgets");
  hints.setAll(new Set(["gadget"]));
  expect(hints.of("widget")).toBe("gadget");
});
