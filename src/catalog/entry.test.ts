import fc from "fast-check";
import { expect, test } from "vitest";
import { compareVersions } from "./crds/fetch.js";
import { choose, succeed } from "./entry.js";
import { matchesGroup } from "./queries.js";

fc.configureGlobal({ seed: 1 });

const name = "widgets.example.com";
const served = (uid, ...versions) => ({
  state: "served",
  uid,
  incarnation: uid ?? "discovered",
  versions: versions.map((version) => ({ name: version })),
});

test("versions sort into the server's order of preference from any order", () => {
  const order = ["v11", "v3", "v1", "v12beta1", "v2beta10", "v2beta9", "v9alpha1", "v1alpha2", "bar", "foo"];
  fc.assert(
    fc.property(fc.shuffledSubarray(order, { minLength: order.length }), (shuffled) => {
      expect(shuffled.toSorted(compareVersions)).toEqual(order);
    }),
  );
});

test("the controller's order of versions wins over the server's", () => {
  const entry = served("one", "v1", "v2");
  expect(choose({ name }, entry).apiVersion).toBe("example.com/v1");
  expect(choose({ name, versions: ["v3", "v2", "v1"] }, entry).apiVersion).toBe("example.com/v2");
  expect(choose({ name, versions: ["v3"] }, entry)).toEqual({
    reason: "VersionNotServed",
    message: "widgets.example.com serves v1, v2, not v3",
  });
});

test("an outage leaves what was known", () => {
  for (const known of [served("one", "v1"), { state: "absent" }])
    expect(succeed(known, { state: "unknown" })).toBe(known);
});

test("another UID is another incarnation, but learning the UID for the first time is not", () => {
  expect(succeed(served("one", "v1"), served("two", "v1")).incarnation).toBe("two");
  const learned = succeed(served(undefined, "v1"), served("one", "v1"));
  expect([learned.incarnation, succeed(learned, served("two", "v1")).incarnation]).toEqual([
    "discovered",
    "two",
  ]);
});

test("falling back on discovery changes neither the incarnation nor the chosen version", () => {
  const entry = succeed(served("one", "v1", "v2"), served(undefined, "v3", "v2", "v1"));
  expect(choose({ name }, entry)).toMatchObject({ incarnation: "one", version: "v1" });
});

test.for([
  ["example.com", "a.example.com", true],
  ["example.com", "a.b.example.com", false],
  ["*.example.com", "a.b.c.example.com", true],
  ["*.example.com", "a.example.com", false],
  ["*.example.com", "a.notexample.com", false],
])("the group pattern %s and the CRD %s match: %s", ([pattern, crd, matches]) => {
  expect(matchesGroup(pattern, crd)).toBe(matches);
});

test("falling back on discovery keeps what the CRD said of a version's conditions", () => {
  const read = { ...served("one"), versions: [{ name: "v1", hasStatusConditions: true }] };
  const entry = succeed(read, served(undefined, "v2", "v1"));
  expect(choose({ name }, entry).hasStatusConditions).toBe(true);
  expect(choose({ name, versions: ["v2"] }, entry).hasStatusConditions).toBeUndefined();
});
