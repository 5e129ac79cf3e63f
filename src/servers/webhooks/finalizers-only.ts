import { isDeepStrictEqual } from "node:util";
import type { KubeObject } from "../../kube/objects.js";

// An object that a later rule refuses, or whose operator is gone, must still be able to lose its finalizers.
// The API server is told so in CEL, and the process checks too, for a configuration that was written by hand.

/** With the fields that the server changes along with them. */
const FINALIZER_FIELDS = ["finalizers", "managedFields", "resourceVersion"];

const sameApartFrom = (keys: readonly string[], a: string, b: string): string => {
  const excused = `k in [${keys.map((key) => `'${key}'`).join(", ")}]`;
  return `${a}.all(k, ${excused} || k in ${b} && ${a}[k] == ${b}[k]) && ${b}.all(k, ${excused} || k in ${a})`;
};

export const CHANGES_MORE_THAN_FINALIZERS = `!(${[
  "request.operation == 'UPDATE'",
  "object.metadata.?finalizers.orValue([]) != oldObject.metadata.?finalizers.orValue([])",
  sameApartFrom(FINALIZER_FIELDS, "object.metadata", "oldObject.metadata"),
  sameApartFrom(["metadata"], "object", "oldObject"),
].join(" && ")})`;

export function changesOnlyFinalizers(old: KubeObject | null, object: KubeObject | null): boolean {
  if (!old || !object) return false;
  const rest = ({ metadata, ...fields }: KubeObject): object => ({
    ...fields,
    metadata: Object.fromEntries(Object.entries(metadata).filter(([key]) => !FINALIZER_FIELDS.includes(key))),
  });
  return (
    !isDeepStrictEqual(old.metadata.finalizers ?? [], object.metadata.finalizers ?? []) &&
    isDeepStrictEqual(rest(old), rest(object))
  );
}
