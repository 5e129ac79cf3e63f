import fc from "fast-check";
import { expect, test } from "vitest";
import { ownedFieldsOf } from "../kube/child-marks.js";
import { dropManagedFields, parseWithoutManagedFields } from "./managed-fields.js";

fc.configureGlobal({ seed: 1, numRuns: 2000 });

const lineOf = (object) => JSON.stringify({ type: "MODIFIED", object });

function received(object) {
  const event = parseWithoutManagedFields(lineOf(object));
  dropManagedFields(event.object);
  return event.object;
}

const text = fc.string({
  unit: fc.constantFrom("managedFields", '"managedFields":[', "skipped", ...'"\\[]{}:,$&é\n'),
  maxLength: 4,
});
const { content } = fc.letrec((tie) => ({
  content: fc.oneof(
    { maxDepth: 3 },
    text,
    fc.array(tie("content"), { maxLength: 2 }),
    fc.dictionary(fc.oneof(text, fc.constant("managedFields")), tie("content"), { maxKeys: 2 }),
  ),
}));
const entries = fc.array(fc.record({ manager: text, fieldsV1: fc.dictionary(text, fc.constant({})) }));

test("an event loses its object's managedFields and nothing else, whatever its content looks like", () => {
  fc.assert(
    fc.property(content, content, fc.option(entries, { nil: undefined }), (data, spec, managedFields) => {
      const objectWith = (fields) => ({ data, metadata: { name: "a", ...fields, uid: "b" }, spec });
      expect(JSON.stringify(received(objectWith({ managedFields })))).toBe(JSON.stringify(objectWith({})));
    }),
  );
});

test("they are never built", () => {
  const managedFields = [{ manager: "a]", fieldsV1: { 'k:{"name":"[b]\\\\"}': {} } }];
  const { object } = parseWithoutManagedFields(lineOf({ metadata: { managedFields } }));
  expect(object.metadata.managedFields).toBe("skipped");
});

test("a child's fields are counted first", () => {
  const child = received({
    metadata: {
      annotations: { "child.oncrd.dev/web": "a/b/c/2" },
      managedFields: [{ manager: "web", operation: "Apply", fieldsV1: { "f:a": {}, "f:b": {} } }],
    },
  });
  expect([child.metadata.managedFields, ownedFieldsOf(child, "web")]).toEqual([undefined, 2]);
});

test.for([330_000, 4_000_000])("content of that name can have %i strings", (length) => {
  const managedFields = Array(length).fill("");
  const { data } = received({ data: { managedFields }, metadata: {} });
  expect(data.managedFields).toHaveLength(length);
});
