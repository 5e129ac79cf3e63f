// `managedFields` are about half of an object, and an informer drops them unless it is told to keep them.
import { MARK_PREFIX, noteOwnedFields } from "../kube/child-marks.js";
import type { KubeObject, ObjectMeta } from "../kube/objects.js";

/** A list with no list in it, under that name. No string can hold one, as its quotes would be escaped. */
const AS_TEXT = /"managedFields":\[[^"[\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"[\]]*)*\]/;
/** A few million strings would overflow the stack of that pattern. */
const LONGEST_LINE = 1_000_000;
const SKIPPED = "skipped";

/** Parses a watch's event, and steps over what would be dropped. A list gains nothing by that. */
export function parseWithoutManagedFields(line: string): unknown {
  // A child's are counted before they are dropped.
  if (line.includes(MARK_PREFIX) || line.length > LONGEST_LINE) return JSON.parse(line);
  const shorter = line.replace(AS_TEXT, `"managedFields":"${SKIPPED}"`);
  const event = JSON.parse(shorter);
  // The first of that name can be part of the content, as in an embedded manifest.
  return shorter === line || event.object?.metadata?.managedFields === SKIPPED ? event : JSON.parse(line);
}

export function dropManagedFields(object: KubeObject): void {
  const { metadata } = object;
  if (!metadata.managedFields) return;
  if (Array.isArray(metadata.managedFields)) noteOwnedFields(object, metadata.managedFields);
  // `delete` would leave a hash table several times the size, and a rest pattern is slower than this loop.
  const rest: Record<string, unknown> = {};
  for (const field in metadata)
    if (field !== "managedFields") rest[field] = metadata[field as keyof ObjectMeta];
  object.metadata = rest as unknown as ObjectMeta;
}
