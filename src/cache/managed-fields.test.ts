import { expect, test } from "vitest";
import { ownedFieldsOf } from "../kube/child-marks.js";
import { dropManagedFields } from "./managed-fields.js";

test("an object loses its managedFields and nothing else", () => {
  const spec = { metadata: { managedFields: [{ manager: "embedded" }] } };
  const object = { metadata: { name: "a", managedFields: [{ manager: "web" }], uid: "b" }, spec };
  dropManagedFields(object);
  expect(object).toStrictEqual({
    metadata: { name: "a", uid: "b" },
    spec: { metadata: { managedFields: [{ manager: "embedded" }] } },
  });
});

test("a child's fields are counted first", () => {
  const child = {
    metadata: {
      annotations: { "child.oncrd.dev/web": "a/b/c/2" },
      managedFields: [{ manager: "web", operation: "Apply", fieldsV1: { "f:a": {}, "f:b": {} } }],
    },
  };
  dropManagedFields(child);
  expect([child.metadata.managedFields, ownedFieldsOf(child, "web")]).toEqual([undefined, 2]);
});
