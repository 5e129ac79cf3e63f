import fc from "fast-check";
import { expect, test } from "vitest";
import { copy, freeze, groupOfApiVersion, idOf, isNewer, keyOf, parseId, revisionOf } from "./objects.js";

fc.configureGlobal({ seed: 1 });

const parts = (value) =>
  typeof value === "object" && value ? [value, ...Object.values(value).flatMap(parts)] : [];

test("a key survives being made into one string", () => {
  const part = fc.string({ minLength: 1 }).filter((text) => !text.includes("/"));
  fc.assert(
    fc.property(fc.record({ namespace: part, name: part }, { requiredKeys: ["name"] }), (key) => {
      expect(parseId(idOf(keyOf({ metadata: { ...key, uid: "x" } })))).toEqual(key);
    }),
  );
});

test("a copy of a frozen object is equal, shares nothing with it, and is not frozen", () => {
  fc.assert(
    fc.property(fc.json(), (text) => {
      const original = freeze(JSON.parse(text));
      const own = copy(original);
      expect(JSON.stringify(own)).toBe(text);
      expect(parts(original).every(Object.isFrozen)).toBe(true);
      expect(parts(own).some(Object.isFrozen)).toBe(false);
    }),
  );
});

test("a field called __proto__ is copied as a field", () => {
  const text = '{"data":{"__proto__":{"admin":true}}}';
  const { data } = copy(JSON.parse(text));
  expect([JSON.stringify({ data }), data.admin]).toEqual([text, undefined]);
});

test("so is one that has the name of a read-only property of every object", () => {
  const original = Object.getOwnPropertyDescriptor(Object.prototype, "toLocaleString");
  Object.defineProperty(Object.prototype, "toLocaleString", { writable: false });
  try {
    expect(Object.entries(copy({ toLocaleString: "text" }))).toEqual([["toLocaleString", "text"]]);
  } finally {
    Object.defineProperty(Object.prototype, "toLocaleString", original);
  }
});

test.each([
  ["41", "42"],
  ["9", "10"],
  ["9007199254740992", "9007199254740993"],
  ["1760342223637167018", "1760342223637167019"],
  ["9".repeat(39), `1${"0".repeat(39)}`],
])("resourceVersion %s is before %s", (first, second) => {
  const [a, b] = [{ resourceVersion: first }, { resourceVersion: second }];
  expect([isNewer(b, a), isNewer(a, b), isNewer(b, b)]).toEqual([true, false, false]);
  expect(revisionOf(first)).toBe(BigInt(first));
});

test.each([undefined, "", " ", "abc", "1.5", "-1", "1e3", "0x10"])("%j compares with nothing", (version) => {
  expect(revisionOf(version)).toBeNaN();
});

test("the core group is empty", () => {
  expect(["v1", "apps/v1"].map(groupOfApiVersion)).toEqual(["", "apps"]);
});
