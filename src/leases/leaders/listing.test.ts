import { expect, test } from "vitest";
import { defineController, defineTask } from "../../definitions/define.js";
import { CONTROLLERS, listingOn, marksOf, overlaps } from "./listing.js";

const WIDGETS = "widgets.example.com";
const controller = (name, requiresCRD) => defineController({ name, requiresCRD, reconcile() {} });
const stored = (controllers, namespaces = []) => ({
  metadata: marksOf(controllers, { leaseDurationMs: 15_000, namespaces }),
});

test.for([
  { when: "all is the same", expected: true },
  { when: "the name differs", name: "other", expected: false },
  { when: "the resource differs", requires: "gadgets.example.com", expected: false },
  { when: "it is one of the alternatives", requires: { anyOf: ["a.example.com", WIDGETS] }, expected: true },
  { when: "it is only required", requires: ["a.example.com", WIDGETS], expected: false },
  { when: "each has its group", requires: { each: { group: "*.com" } }, expected: true },
  { when: "each has another group", requires: { each: { group: "example.org" } }, expected: false },
  { when: "each goes by labels", requires: { each: { labels: { a: "b" } } }, expected: true },
  { when: "only the leader has namespaces", theirs: ["a"], expected: true },
  { when: "only this process has namespaces", ours: ["a"], expected: true },
  { when: "one namespace is common", theirs: ["a", "b"], ours: ["b", "c"], expected: true },
  { when: "no namespace is common", theirs: ["a"], ours: ["b"], expected: false },
  { when: "the kind is cluster-scoped", theirs: ["a"], ours: ["b"], namespaced: false, expected: true },
])("overlap is $expected when $when", (row) => {
  const { name = "app", requires = WIDGETS, theirs, ours = [], namespaced = true } = row;
  const listing = listingOn(stored([controller("app", requires)], theirs));
  expect(overlaps(listing, { name, served: { name: WIDGETS, namespaced }, namespaces: ours })).toBe(
    row.expected,
  );
});

test("a task overlaps only with a task of its name, whatever the namespaces", () => {
  const each = controller("audit", { each: { group: "*.com" } });
  const listing = listingOn(
    stored([defineTask({ name: "job", run() {} }), controller("app", WIDGETS), each], ["a"]),
  );
  const names = ["job", "app", "audit", "other"];
  expect(names.filter((name) => overlaps(listing, { name, namespaces: ["b"] }))).toEqual(["job"]);
  const served = { name: WIDGETS, namespaced: true };
  expect(overlaps(listing, { name: "job", served, namespaces: [] })).toBe(false);
});

test.for([
  undefined,
  "not JSON",
  "null",
  "{}",
  '{"leaseDurationMs":"1","namespaces":[],"controllers":[]}',
  '{"leaseDurationMs":1,"namespaces":null,"controllers":[]}',
  '{"leaseDurationMs":1,"namespaces":[],"controllers":[null]}',
  '{"leaseDurationMs":1,"namespaces":[],"controllers":[{"name":"a","resources":1}]}',
  '{"leaseDurationMs":1,"namespaces":[],"controllers":[{"name":"a","group":1}]}',
  '{"leaseDurationMs":1,"namespaces":[],"controllers":[{"name":"a","group":null}]}',
])("the annotation %s lists nothing", (text) => {
  expect(listingOn({ metadata: { annotations: { [CONTROLLERS]: text } } })).toBeUndefined();
});

test("the annotation stays within 64 KiB, however many controllers there are", () => {
  const lease = stored(Array.from({ length: 5000 }, (_, index) => controller(`app-${index}`, WIDGETS)));
  expect(lease.metadata.annotations[CONTROLLERS].length).toBeLessThanOrEqual(64 * 1024);
  expect(listingOn(lease).controllers.length).toBeGreaterThan(1000);
});
