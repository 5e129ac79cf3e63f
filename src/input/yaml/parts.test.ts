import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { readDocuments } from "./read.js";
import { STRICT } from "./rules.js";
import { Source, YamlError } from "./source.js";

const WRITTEN = `# head
a: &a
  - 1 # one
  # between

  - {x: 1, y: [2, 3,], ? z : 4, w}
  - - p
    - &b q: r
      s: |
        text

      t: >-
        more
    # indented
b: [k: v, l: w, *a, "q", # note
  [1, 2], !!str 3]
c:
- <<: {m: 1, o: 2}
  o: 3
-
- ? e
  : *b
`;

function read(text, partLength) {
  try {
    return readDocuments(new Source("a.yaml", text), { ...STRICT, partLength }).map(({ value }) => value);
  } catch (error) {
    if (error instanceof YamlError) return "refused";
    throw error;
  }
}

const generated = fc
  .tuple(fc.jsonValue({ maxDepth: 4 }), fc.constantFrom("block", "flow"))
  .map(([value, collectionStyle]) => stringify({ value }, { collectionStyle, lineWidth: 20 }));
const slip = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom(...",:-#[]{}? \n", "", "\n#\n", "\n  # c\n"));

test("a document that is read in parts gives what it gives whole, or is refused all the same", () => {
  expect(read(WRITTEN, 1)).toMatchObject([{ c: [{ m: 1, o: 3 }, null, { e: "q" }] }]);
  const texts = fc.oneof(fc.constant(WRITTEN), generated);
  fc.assert(
    fc.property(
      texts,
      fc.array(slip, { maxLength: 2 }),
      fc.integer({ min: 1, max: 9 }),
      (clean, slips, length) => {
        const text = slips.reduce((before, [place, dropped, typed]) => {
          const at = place % before.length;
          return before.slice(0, at) + typed + before.slice(at + dropped);
        }, clean);
        expect(read(text, length)).toEqual(read(text, Number.POSITIVE_INFINITY));
      },
    ),
    { numRuns: 500, seed: 1, unbiased: true },
  );
});

test.each([
  ["keys without values", (n) => `k${n}:\n`, "", ""],
  ["pairs in brackets", (n) => `k${n}: 1,`, "[", "]"],
  ["keys in braces", (n) => `k${n}, `, "{", "}"],
])("a thousand %s are the same in parts", (_what, item, open, close) => {
  const text = open + Array.from({ length: 1000 }, (_, n) => item(n)).join("") + close;
  expect(read(text, 2000)).toEqual(read(text, Number.POSITIVE_INFINITY));
  expect(Object.keys(read(text, 2000)[0])).toHaveLength(1000);
});

test("an anchor on a collection that is read in parts counts in full", () => {
  const text = `a: &a\n${"- 0123456789\n".repeat(10_000)}# end\n\nb: [${"*a, ".repeat(40)}]`;
  expect(() => readDocuments(new Source("a.yaml", text), STRICT)).toThrow(
    "aliases expand to more than 4 MiB",
  );
});
