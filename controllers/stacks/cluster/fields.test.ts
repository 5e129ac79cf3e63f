import { expect, test } from "vitest";
import { takenOver } from "./fields.js";

const annotation = {
  "f:metadata": { "f:annotations": { "f:kubectl.kubernetes.io/last-applied-configuration": {} } },
};
const entry = (manager, operation, fieldsV1, rest) => ({
  manager,
  operation,
  apiVersion: "v1",
  fieldsV1,
  ...rest,
});
const own = (fields) => entry("stacks", "Apply", fields);
const kubectl = (fields, rest) => entry("kubectl", "Update", { ...annotation, ...fields }, rest);
const edit = entry("kubectl-edit", "Update", { "f:c": {} });
const status = entry("kubectl", "Update", { "f:status": {} }, { subresource: "status" });

test.each([
  ["nothing from those who edit", [own({}), edit], undefined],
  ["nothing from a server-side apply", [own({}), entry("kubectl", "Apply", annotation)], undefined],
  ["all of a client-side apply", [kubectl({}), edit, status], [own(annotation), edit, status]],
  [
    "a field as well as those within it",
    [own({ "f:a": {} }), kubectl({ "f:a": { "f:b": {} } })],
    [own({ ...annotation, "f:a": { ".": {}, "f:b": {} } })],
  ],
  ["no path of another version", [own({}), kubectl({ "f:a": {} }, { apiVersion: "v2" })], [own({})]],
  [
    "the data of its own stringData",
    [own({ "f:data": { "f:a": {} }, "f:stringData": { "f:b": {} } })],
    [own({ "f:data": { "f:a": {}, "f:b": {} } })],
  ],
])("a stack takes over %s", (_what, managedFields, expected) => {
  expect(takenOver({ apiVersion: "v1", kind: "Secret", metadata: { managedFields } }, "stacks")).toEqual(
    expected,
  );
});
