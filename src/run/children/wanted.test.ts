import fc from "fast-check";
import { expect, test } from "vitest";
import { digestOf } from "../../input/digest.js";
import { throughJson } from "../../input/json.js";
import { contentsOf, wantedOf } from "./wanted.js";

/** The stored format, stated the slow and plain way. */
function canonical(value) {
  if (Array.isArray(value)) return value.map(canonical);
  if (typeof value !== "object" || value === null) return value;
  const keys = Object.keys(value).sort();
  return { keys, values: keys.map((key) => canonical(value[key])) };
}

test("an entry is read as its JSON, and its digest is that of the canonical form", () => {
  const odd = {
    withBigInt: true,
    withDate: true,
    withMap: true,
    withNullPrototype: true,
    withSparseArray: true,
  };
  const specs = fc.oneof(fc.anything(odd), fc.jsonValue(), fc.constant(JSON.parse('{"__proto__":{"a":1}}')));
  const property = fc.property(specs, (spec) => {
    const object = { metadata: { name: "a" }, spec };
    const wanted = wantedOf({ resource: "things.example.com", object }, "b", { controller: "app" });
    const metadata = {
      name: "a",
      namespace: "b",
      labels: { "child.oncrd.dev/app": "owned" },
      annotations: {},
    };
    const digest = Buffer.from(digestOf(canonical(throughJson({ metadata, spec }))), "base64");
    expect(contentsOf(wanted, { name: "things.example.com" }).digest).toBe(
      digest.toString("base64url", 0, 9),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
