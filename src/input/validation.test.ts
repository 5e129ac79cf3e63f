import fc from "fast-check";
import { expect, test } from "vitest";
import { closest, fields, InputError, listOf, positive, recordOf, text, wholeNumber } from "./validation.js";

fc.configureGlobal({ seed: 1 });

const check = fields(
  {
    name: text,
    workers: wholeNumber(1),
    limits: listOf(fields({ perSecond: positive })),
    tags: recordOf(text),
  },
  ["name"],
);

test.for([
  [null, "thing must be an object, not null"],
  [{}, 'thing: "name" is required'],
  [{ name: "a", worker: 2 }, 'thing: unknown field "worker". Did you mean "workers"?'],
  [{ name: "a", colour: 2 }, 'thing: unknown field "colour". The fields are name, workers, limits, tags.'],
  [{ name: "a", workers: "2" }, "thing: workers must be a whole number from 1, not '2'"],
  [
    { name: "a", limits: [{}, { perSecond: Number.NaN }] },
    "thing: limits[1].perSecond must be a number above 0, not NaN",
  ],
  [{ name: "a", tags: { b: 1 } }, "thing: tags.b must be a string, not 1"],
])("%j is refused with its path and its cause", ([value, message]) => {
  expect(() => check(value, "thing:")).toThrow(new InputError(message));
});

test("a field that is undefined counts as left out", () => {
  expect(() => check({ name: "a", workers: undefined }, "thing:")).not.toThrow();
});

test("a wrong value of any type gives an InputError", () => {
  const anything = fc.anything({
    withBigInt: true,
    withNullPrototype: true,
    withMap: true,
    withObjectString: true,
  });
  fc.assert(
    fc.property(
      anything.filter((value) => typeof value !== "string"),
      (name) => {
        expect(() => check({ name }, "thing:")).toThrow(InputError);
      },
    ),
  );
});

function distance(a, b) {
  if (!a || !b) return a.length + b.length;
  if (a[0] === b[0]) return distance(a.slice(1), b.slice(1));
  return 1 + Math.min(distance(a.slice(1), b), distance(a, b.slice(1)), distance(a.slice(1), b.slice(1)));
}

test("the suggestion is the first of the nearest words, within one edit or two for a long word", () => {
  const word = fc.string({ unit: fc.constantFrom(..."abA"), minLength: 1, maxLength: 7 });
  fc.assert(
    fc.property(word, fc.array(word), (typo, candidates) => {
      const away = (candidate) => distance(typo.toLowerCase(), candidate.toLowerCase());
      const near = candidates.filter((each) => each !== typo && away(each) <= (typo.length < 6 ? 1 : 2));
      expect(closest(typo, candidates)).toBe(near.sort((a, b) => away(a) - away(b))[0]);
    }),
    { numRuns: 500 },
  );
});
