import fc from "fast-check";
import { expect, test } from "vitest";
import { rightsIn, rulesFor } from "./rules.js";

const some = (...words: string[]) => fc.subarray(words, { minLength: 1 });
const verbs = some("get", "list", "patch", "impersonate");
const rules = fc.array(
  fc.oneof(
    fc.record({ nonResourceURLs: some("/metrics", "/logs"), verbs }),
    fc.record({
      apiGroups: some("", "apps", "example.com"),
      resources: some("pods", "pods/status", "widgets"),
      resourceNames: fc.subarray(["a", "b"]),
      verbs,
    }),
  ),
);

/** Every request that the rules spell out. */
function requests(list) {
  const all = new Set();
  for (const { apiGroups = [], resources = [], resourceNames, nonResourceURLs = [], verbs } of list) {
    for (const verb of verbs) {
      for (const url of nonResourceURLs) all.add(`${verb} ${url}`);
      for (const group of apiGroups)
        for (const resource of resources)
          for (const name of resourceNames?.length ? resourceNames : ["(any)"])
            all.add(`${verb} ${resource}.${group} ${name}`);
    }
  }
  return all;
}

test("merging grants neither more nor less than was asked for", () => {
  fc.assert(
    fc.property(rules, (given) => {
      expect(requests(rulesFor(given.flatMap(rightsIn)))).toEqual(requests(given));
    }),
  );
});

test("the result does not depend on order or repetition", () => {
  fc.assert(
    fc.property(rules, (given) => {
      const rights = given.flatMap(rightsIn);
      expect(rulesFor([...rights, ...rights].reverse())).toEqual(rulesFor(rights));
    }),
  );
});

test("resources of one group with the same verbs share a rule", () => {
  const rights = [
    { group: "apps", resource: "deployments", verbs: ["watch", "list"] },
    { group: "", resource: "services", verbs: ["list", "watch"] },
    { group: "", resource: "pods", verbs: ["watch"] },
    { group: "", resource: "pods", verbs: ["list"] },
  ];
  expect(rulesFor(rights)).toEqual([
    { apiGroups: [""], resources: ["pods", "services"], verbs: ["list", "watch"] },
    { apiGroups: ["apps"], resources: ["deployments"], verbs: ["list", "watch"] },
  ]);
});
