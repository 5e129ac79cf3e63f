import fc from "fast-check";
import { expect, test } from "vitest";
import { InputError } from "../input/validation.js";
import {
  allOf,
  formatLabelSelector,
  labelRequirements,
  matchesLabels,
  parseFieldSelector,
  parseLabelSelector,
  selectName,
} from "./selectors.js";

fc.configureGlobal({ seed: 1 });

const word = fc.oneof(
  fc.stringMatching(/^[A-Za-z0-9]([-_.a-z0-9]{0,8}[a-z0-9])?$/),
  fc.constantFrom("in", "notin"),
);
const key = fc.tuple(fc.constantFrom("", "example.com/", "a-1.b/"), word).map((parts) => parts.join(""));
const requirement = fc.oneof(
  fc.record({
    key,
    operator: fc.constantFrom("In", "NotIn"),
    values: fc.array(fc.oneof(word, fc.constant("")), { minLength: 1 }),
  }),
  fc.record({ key, operator: fc.constantFrom("Exists", "DoesNotExist"), values: fc.constant([]) }),
  fc.record({ key, operator: fc.constantFrom("Gt", "Lt"), values: fc.nat().map((number) => [`${number}`]) }),
);
const noise = fc.string({ unit: fc.constantFrom(..."ab1 ,=!()<>/\\\n", " in ", " notin ") });

/** The result, or `undefined` if it was refused as bad input. */
function attempt(parse) {
  try {
    return parse();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
  }
}

test("a label selector reads back as it was written, with or without spaces", () => {
  fc.assert(
    fc.property(fc.array(requirement), (requirements) => {
      const text = formatLabelSelector(requirements);
      expect(parseLabelSelector(text)).toEqual(requirements);
      expect(parseLabelSelector(text.replace(/!=|[,=()<>!]/g, " $& "))).toEqual(requirements);
    }),
    { numRuns: 300 },
  );
});

test("any text is either refused as input or means what its tidy form means", () => {
  fc.assert(
    fc.property(noise, (text) => {
      const parsed = attempt(() => parseLabelSelector(text));
      if (parsed) expect(parseLabelSelector(formatLabelSelector(parsed))).toEqual(parsed);
    }),
    { numRuns: 3000 },
  );
});

test("no key or value can add a term to a label selector", () => {
  fc.assert(
    fc.property(fc.oneof(key, noise), noise, (name, value) => {
      const text = attempt(() => formatLabelSelector(labelRequirements({ [name]: value })));
      if (text !== undefined)
        expect(parseLabelSelector(text)).toEqual([{ key: name, operator: "In", values: [value] }]);
    }),
    { numRuns: 1000 },
  );
});

test.for([
  "a,",
  ",a",
  "a,,b",
  "!a=b",
  "a=b c",
  "a===b",
  "a in b",
  "a in (b",
  "a=b)",
  "a>x",
  "a>",
  "-a",
  "a/b/c",
  "A.com/b",
  "a..com/b",
  "a-.com/b",
  "x".repeat(64),
  `a=${"x".repeat(64)}`,
])("the label selector %j is refused", (text) => {
  expect(() => parseLabelSelector(text)).toThrow(InputError);
});

test.for([
  ["", ["none", "empty", "two", "ten", "word"]],
  ["a", ["empty", "two", "ten", "word"]],
  ["!a", ["none"]],
  ["a=", ["empty"]],
  ["a==2", ["two"]],
  ["a!=2", ["none", "empty", "ten", "word"]],
  ["a in (2,x)", ["two", "word"]],
  ["a notin (2,x),a", ["empty", "ten"]],
  ["a>2", ["ten"]],
  ["a<10", ["two"]],
  ["constructor", []],
])("%j selects %j", ([text, expected]) => {
  const objects = { none: undefined, empty: { a: "" }, two: { a: "2" }, ten: { a: "10" }, word: { a: "x" } };
  const requirements = parseLabelSelector(text);
  expect(Object.keys(objects).filter((name) => matchesLabels(requirements, objects[name]))).toEqual(expected);
});

test("a LabelSelector means all of its parts, and a label may be called matchLabels", () => {
  const format = (labels) => formatLabelSelector(labelRequirements(labels));
  expect(format({ matchLabels: { a: "b" }, matchExpressions: [{ key: "c", operator: "Exists" }] })).toBe(
    "a=b,c",
  );
  expect(format({ matchLabels: "x" })).toBe("matchLabels=x");
  expect(() => format({ matchExpressions: [{ key: "c", operator: "In" }] })).toThrow("needs a value");
  expect(() => format({ a: undefined })).toThrow('is not a valid value for the label "a"');
});

test("any name stays one term of a field selector, and can be read back", () => {
  fc.assert(
    fc.property(fc.oneof(noise, fc.string({ unit: "binary" })), (name) => {
      const terms = parseFieldSelector(allOf("a=b", selectName(name), undefined, " ", "c!=d"));
      expect(terms.map((term) => term.replace(/\\(.)/g, "$1"))).toEqual([
        "a=b",
        `metadata.name=${name}`,
        "c!=d",
      ]);
    }),
    { numRuns: 1000 },
  );
});

test.for(["a", "=b", "a=b,c", "a=b=c", "a in (b)", "a=\\x", "a=b\\"])(
  "the field selector %j is refused",
  (text) => {
    expect(() => parseFieldSelector(text)).toThrow("is not a field selector. Write field=value");
  },
);
