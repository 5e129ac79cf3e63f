import fc from "fast-check";
import { expect, test } from "vitest";
import { InputError } from "../input/validation.js";
import { resource, splitName } from "./resource.js";
import { collectionPath, segment } from "./served.js";

fc.configureGlobal({ seed: 1 });

const label = fc.stringMatching(/^[a-u]([-a-z0-9]{0,10}[a-z0-9])?$/);

test("a name is its plural and then its group, which may be empty", () => {
  fc.assert(
    fc.property(label, fc.array(label, { maxLength: 5 }), (plural, group) => {
      const { name } = resource([plural, ...group].join("."));
      expect(splitName(name)).toEqual({ plural, group: group.join(".") });
    }),
  );
});

test("a CRD's group may begin like a version", () => {
  expect(splitName(resource("widgets.v1.example.com").name).group).toBe("v1.example.com");
});

test.for([
  ["Deployment", "It looks like a Kind."],
  ["apps/v1", "It looks like group/version."],
  ["v1", "It looks like group/version."],
  ["deployments.v1.apps", 'Leave out "v1"'],
  ["pods.v1", 'Leave out "v1"'],
  ["", "Write plural.group"],
  ["pods.", "Write plural.group"],
  ["pods\n", "Write plural.group"],
  [`${"a".repeat(64)}.example.com`, "Write plural.group"],
])("%j is refused: %s", ([name, hint]) => {
  expect(() => resource(name)).toThrow(`${JSON.stringify(name)} is not a resource name. ${hint}`);
});

test.for([
  [{ version: "v1" }, 'unknown field "version". Did you mean "versions"?'],
  [{ versions: [] }, "versions must not be empty"],
  [{ versions: ["apps/v1"] }, "versions[0] must be a version alone"],
  [{ labelSelector: "a b" }, 'labelSelector: "a b" is not a label selector'],
  [{ fieldSelector: "a" }, 'fieldSelector: "a" is not a field selector'],
])("the options %j are refused", ([options, message]) => {
  expect(() => resource("pods", options)).toThrow(message);
});

const hostile = fc.oneof(
  fc.string({ unit: fc.constantFrom(..."ab./%?#\\ 2e") }),
  fc.string({ unit: "binary" }),
);

test("a resource name that is accepted goes into a path as it is", () => {
  fc.assert(
    fc.property(fc.oneof(hostile, label), (name) => {
      try {
        resource(name);
      } catch (error) {
        return void expect(error).toBeInstanceOf(InputError);
      }
      const { group, plural } = splitName(name);
      const path = collectionPath({ name, group, apiVersion: group ? `${group}/v1` : "v1" });
      const expected = group ? ["apis", group, "v1", plural] : ["api", "v1", plural];
      expect(new URL(path, "https://localhost").pathname.split("/").slice(1)).toEqual(expected);
    }),
    { numRuns: 1000 },
  );
});

test("an object's name is refused, or else is exactly one segment of its path", () => {
  fc.assert(
    fc.property(hostile, (name) => {
      if (["", ".", ".."].includes(name) || /[/%]/.test(name))
        return void expect(() => segment(name)).toThrow(InputError);
      const { pathname } = new URL(`/pods/${segment(name)}/status`, "https://localhost");
      expect(pathname.split("/").map(decodeURIComponent)).toEqual(["", "pods", name, "status"]);
    }),
    { numRuns: 1000 },
  );
});
