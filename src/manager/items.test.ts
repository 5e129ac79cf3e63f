import { expect, test } from "vitest";
import { defineController } from "../definitions/define.js";
import { Items } from "./items.js";

test("no more controllers can be sharded than one Lease has room for", () => {
  const controller = (name, sharded) =>
    defineController({ name, for: "configmaps", sharded, reconcile() {} });
  const items = new Items();
  items.add(...Array.from({ length: 100 }, (_, n) => controller(`c${n}`, true)), controller("whole", false));
  expect(() => items.add(controller("more", true))).toThrow("at most 100 controllers can be sharded");
  expect(items.all).toHaveLength(101);
});

const cleaner = (name, selectors, more) =>
  defineController({
    name,
    for: { name: "configmaps", ...selectors },
    finalizer: "example.com/clean",
    reconcile() {},
    finalize() {},
    ...more,
  });
const labelled = (labelSelector) => ({ labelSelector });
const EACH = { for: undefined, requiresCRD: { each: { group: "example.com" } } };

test.each([
  [{}, {}],
  [{}, labelled("env=prod")],
  [labelled("team=a"), labelled("env=prod")],
  [labelled("env in (a,b)"), labelled("env!=a")],
  [labelled("env"), labelled("env!=a")],
  [labelled("!env"), labelled("env!=a")],
  [labelled("size>3"), labelled("size<5")],
  [{ fieldSelector: "metadata.name=a" }, {}],
  [{}, {}, EACH],
])("two controllers that select %j and %j cannot share a finalizer", (first, second, more = {}) => {
  const items = new Items();
  items.add(cleaner("one", first, more));
  expect(() => items.add(cleaner("two", second, more))).toThrow(
    /"one" and "two" can put the finalizer "example.com\/clean" on the same object.* another finalizer/,
  );
  expect(items.names).toEqual(["one"]);
});

test.each([
  [labelled("shard=a"), labelled("shard=b")],
  [labelled("env=a"), labelled("env!=a")],
  [labelled("env"), labelled("!env")],
  [labelled("size>3"), labelled("size<4")],
  [{ fieldSelector: "metadata.name=a" }, { fieldSelector: "metadata.name=b" }],
  [{}, { name: "secrets" }],
  [{}, {}, { finalizer: "example.com/other" }],
  [{}, {}, { clusters: "members" }],
  [{}, {}, { name: "off" }],
])("case %#: controllers that never meet on an object can share a finalizer", (first, second, more = {}) => {
  const items = new Items(new Set(["off"]));
  items.add(cleaner("one", first), cleaner("two", second, more));
  expect(items.all).toHaveLength(2);
});
