import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../kube/objects.js";

// The updates that no webhook reviews, because a deletion waits for them: a change of finalizers, and the removal
// of owner references, which the garbage collector makes for `--cascade=orphan`. They must pass although a later rule
// refuses the object, or the operator is gone. The collector's user name differs between clusters, so they pass
// whoever makes them.
// The API server is told so in CEL, and the process checks too, for a configuration that was written by hand.

/** With the fields that the server changes along with them. */
const EXCUSED_FIELDS = ["finalizers", "ownerReferences", "managedFields", "resourceVersion"];

const sameApartFrom = (keys: readonly string[], a: string, b: string): string => {
  const excused = `k in [${keys.map((key) => `'${key}'`).join(", ")}]`;
  return `${a}.all(k, ${excused} || k in ${b} && ${a}[k] == ${b}[k]) && ${b}.all(k, ${excused} || k in ${a})`;
};

const FINALIZERS = "object.metadata.?finalizers.orValue([])";
const OLD_FINALIZERS = "oldObject.metadata.?finalizers.orValue([])";
const OWNERS = "object.metadata.?ownerReferences.orValue([])";
const OLD_OWNERS = "oldObject.metadata.?ownerReferences.orValue([])";

const LOSES_OWNERS = `size(${OWNERS}) < size(${OLD_OWNERS}) && ${OWNERS}.all(o, o in ${OLD_OWNERS})`;
const CHANGES_FINALIZERS = `${OWNERS} == ${OLD_OWNERS} && ${FINALIZERS} != ${OLD_FINALIZERS}`;

export const NEEDS_REVIEW = `!(${[
  "request.operation == 'UPDATE'",
  `(${LOSES_OWNERS} || ${CHANGES_FINALIZERS})`,
  sameApartFrom(EXCUSED_FIELDS, "object.metadata", "oldObject.metadata"),
  sameApartFrom(["metadata"], "object", "oldObject"),
].join(" && ")})`;

export function goesUnreviewed(old: KubeObject | null, object: KubeObject | null): boolean {
  if (!old || !object) return false;
  const { finalizers = [], ownerReferences: owners = [] } = object.metadata;
  const { finalizers: oldFinalizers = [], ownerReferences: oldOwners = [] } = old.metadata;
  const losesOwners = owners.length < oldOwners.length && areAmong(owners, oldOwners);
  const changesFinalizers =
    isDeepStrictEqual(owners, oldOwners) && !isDeepStrictEqual(finalizers, oldFinalizers);
  return (losesOwners || changesFinalizers) && isDeepStrictEqual(unexcused(old), unexcused(object));
}

function areAmong(some: readonly { uid: string }[], all: readonly { uid: string }[]): boolean {
  const byUid = new Map(all.map((owner) => [owner.uid, owner]));
  return some.every((owner) => isDeepStrictEqual(owner, byUid.get(owner.uid)));
}

function unexcused({ metadata, ...fields }: KubeObject): object {
  const kept = Object.entries(metadata).filter(([key]) => !EXCUSED_FIELDS.includes(key));
  return { ...fields, metadata: Object.fromEntries(kept) };
}
