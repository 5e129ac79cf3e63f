import { expect, test } from "vitest";
import { judgeOwnership, mayBeOrphanOf } from "./ownership.js";

const owner = { apiVersion: "example.com/v1", kind: "Widget", name: "a", uid: "1", controller: true };
const earlier = { ...owner, apiVersion: "example.com/v1beta1", uid: "0" };
const under = (...ownerReferences) => ({ existing: { metadata: { name: "child", ownerReferences } } });
const keptFor = (keeper) => ({
  existing: { metadata: { name: "child", annotations: { "oncrd.dev/kept-for": keeper } } },
});
const foreground = { state: "foreground" };

test.for([
  ["absent", {}, "create", true],
  ["absent, in a background deletion", { state: "deleting" }, "create", true],
  ["absent, in a foreground deletion", foreground, "dryRun", false],
  ["absent, in the finalize of one", { ...foreground, finalizing: true }, "create", false],
  ["ours", { ...under(owner), adopt: false }, "update", true],
  [
    "ours and blocking a deletion",
    { ...under({ ...owner, blockOwnerDeletion: true }), ...foreground },
    "update",
    true,
  ],
  [
    "ours and not blocking it",
    { ...under({ ...owner, blockOwnerDeletion: false }), ...foreground },
    "update",
    false,
  ],
  ["a namesake's, in any version", { ...under(earlier), adopt: false }, "takeOver", true],
  ["a namesake's, once the owner has gone", { ...under(earlier), state: "gone" }, "refuse"],
  ["that of another name", under({ ...earlier, name: "b" }), "refuse"],
  ["that of another kind", under({ ...earlier, kind: "Gadget" }), "refuse"],
  ["that of another group", under({ ...earlier, apiVersion: "example.org/v1" }), "refuse"],
  ["nobody's", under(), "adopt", true],
  ["owned but not controlled", under({ ...earlier, name: "b", controller: false }), "adopt", true],
  ["nobody's, without adopt", { ...under(), adopt: false }, "refuse"],
  ["nobody's, without adopt, in a deletion", { ...under(), adopt: false, state: "deleting" }, "refuse"],
  ["released by hand", { ...under(), adopt: false, mayBeOrphan: true }, "refuse"],
  [
    "orphaned by a deletion",
    { ...under(), adopt: false, mayBeOrphan: true, state: "deleting" },
    "leaveUnowned",
  ],
  ["kept for this owner", { ...keptFor("Widget.example.com/a"), adopt: false }, "adopt", true],
  ["kept for another", keptFor("Widget.example.com/b"), "refuse"],
  ["absent, and to be kept", { keep: true }, "leaveUnowned"],
  ["ours, and to be kept", { ...under(owner), keep: true }, "leaveUnowned"],
  ["another's, and to be kept", { ...under({ ...earlier, name: "b" }), keep: true }, "refuse"],
  ["nobody's, in a deletion", { ...under(), state: "deleting" }, "leaveUnowned"],
  ["nobody's, once the owner has gone", { ...under(), state: "gone" }, "leaveUnowned"],
])("a child that is %s", ([, facts, action, blocks]) => {
  const verdict = judgeOwnership({
    owner,
    state: "living",
    existing: undefined,
    adopt: true,
    finalizing: false,
    ...facts,
  });
  expect([verdict.action, verdict.blocks]).toEqual([action, blocks]);
});

test.for([
  ["that we applied since its owner was made", {}, true],
  ["that is older than the owner", { creationTimestamp: "2024-12-31T23:59:59Z" }, false],
  ["that another manager applied", { managedFields: [{ manager: "kubectl", operation: "Apply" }] }, false],
  ["that we only patched", { managedFields: [{ manager: "us", operation: "Update" }] }, false],
  ["that has a controlling owner", { ownerReferences: [earlier] }, false],
])("whether an object %s may be an orphan", ([, fields, expected]) => {
  const made = { creationTimestamp: "2025-01-01T00:00:00Z" };
  const metadata = { ...made, managedFields: [{ manager: "us", operation: "Apply" }], ...fields };
  expect(mayBeOrphanOf(made, { metadata }, "us")).toBe(expected);
});
