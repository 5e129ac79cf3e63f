// What the server's answer to a write tells of the object.
import { dropManagedFields } from "../../cache/managed-fields.js";
import type { Source } from "../../cluster/source.js";
import { copy, type KubeObject } from "../../kube/objects.js";

/** A written object, which no user holds any part of. */
export interface Answer {
  readonly object: KubeObject;
  /** How much of `object` is as the write left it. A write to a subresource may tell `nothing` but its version. */
  readonly tells: "all" | "metadata" | "nothing";
}

/** A write that takes off the last finalizer stores no new version, and is answered with the old one's number. */
export function isLetGo({ metadata }: KubeObject, cached: KubeObject | undefined): boolean {
  if (!metadata.deletionTimestamp || metadata.finalizers?.length) return false;
  return (
    cached?.metadata.resourceVersion === metadata.resourceVersion && !!cached?.metadata.finalizers?.length
  );
}

/** The writer's caller may change its copy. `before` is the object as it was last known. */
export function answerOf(
  written: KubeObject,
  tells: Answer["tells"],
  before: KubeObject | undefined,
  sources: readonly Source[],
): Answer | undefined {
  if (tells === "nothing") return before && { object: before, tells };
  const object = { ...written };
  if (!sources.some(({ resource }) => resource.keepManagedFields)) dropManagedFields(object);
  return { object: Object.assign(object, copy(object)), tells };
}
