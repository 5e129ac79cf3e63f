// `managedFields` are about half of an object, and an informer drops them unless it is told to keep them.
import { noteOwnedFields } from "../kube/child-marks.js";
import type { KubeObject, ObjectMeta } from "../kube/objects.js";
import { withKind } from "../kube/served.js";
import type { InformerSpec } from "./feed.js";

/** Changes an object from the server into what an informer stores. */
export function trimmed(object: KubeObject, { resource, served }: InformerSpec): KubeObject {
  if (!resource.keepManagedFields) dropManagedFields(object);
  return withKind(object, served);
}

export function dropManagedFields(object: KubeObject): void {
  const { metadata } = object;
  if (!metadata.managedFields) return;
  noteOwnedFields(object, metadata.managedFields);
  // `delete` would leave a hash table several times the size, and a rest pattern is slower than this loop.
  const rest: Record<string, unknown> = {};
  for (const field in metadata)
    if (field !== "managedFields") rest[field] = metadata[field as keyof ObjectMeta];
  object.metadata = rest as unknown as ObjectMeta;
}
