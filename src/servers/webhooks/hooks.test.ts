import fc from "fast-check";
import { applyPatch } from "rfc6902";
import { expect, test } from "vitest";
import { defineWebhook } from "../../definitions/webhook.js";
import { admitBy } from "./hooks.js";

const webhook = (hooks) => defineWebhook({ name: "one", for: "widgets.example.com", ...hooks });
const widget = (metadata = {}, spec = {}) => ({ metadata: { name: "w", ...metadata }, spec });

test("the patch turns the object into the edited one", async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.constantFrom(null, 1, "", false),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(fc.constantFrom("a", "0", "-", "", "a/b~c"), tie("value"), { noNullPrototype: true }),
    ),
  }));
  const property = fc.asyncProperty(value, value, async (before, after) => {
    const admit = admitBy("mutate", webhook({ mutate: (object) => Object.assign(object, { spec: after }) }));
    const patched = structuredClone(widget({}, before));
    const { patch } = await admit({ object: widget({}, before), oldObject: null }, {});
    expect(applyPatch(patched, structuredClone(patch)).filter(Boolean)).toEqual([]);
    expect(patched).toEqual(widget({}, after));
  });
  await fc.assert(property, { numRuns: 300, seed: 1 });
});

const held = { finalizers: ["example.com/a"] };
const [a, b, c] = ["a", "b", "c"].map((uid) => ({ kind: "Owner", name: uid, uid }));
const ownedBy = (...ownerReferences) => widget({ ownerReferences });

test.each([
  ["a finalizer that is added", widget(), widget({ ...held, managedFields: [{}] }), true],
  ["the last that is removed", widget(held), widget(), true],
  ["a finalizer and a label", widget(), widget({ ...held, labels: { a: "b" } }), false],
  ["a finalizer and the spec", widget(held, { a: 1 }), widget(), false],
  ["an owner that is removed", ownedBy(a, b), ownedBy(b), true],
  ["the last owner and a finalizer", widget({ ...held, ownerReferences: [a] }), widget(), true],
  ["an owner that is added", ownedBy(a), ownedBy(a, b), false],
  ["an owner and a finalizer that are added", widget(), widget({ ...held, ownerReferences: [a] }), false],
  ["two owners that become another", ownedBy(a, b), ownedBy(c), false],
  [
    "an owner that is removed and one that changes",
    ownedBy(a, b),
    ownedBy({ ...a, controller: true }),
    false,
  ],
  ["an owner and the spec", ownedBy(a), widget({}, { a: 1 }), false],
  ["no change", widget(held), widget(held), false],
  ["a create", null, widget(held), false],
  ["a delete", widget(held), null, false],
])(
  "only a change of finalizers or a removal of owners is allowed without a call: %s",
  async (_, oldObject, object, allowed) => {
    const admit = admitBy("validate", webhook({ validate: () => "refused" }));
    expect(await admit({ object, oldObject }, {})).toMatchObject({ allowed });
  },
);
