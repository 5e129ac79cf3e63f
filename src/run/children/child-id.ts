import type { Source } from "../../cluster/source.js";
import { idOf, type KubeObject } from "../../kube/objects.js";

/** Tells a child from all others, of any kind. */
export function childId({ resource }: Source, { metadata }: KubeObject): string {
  return `${resource.name} ${idOf(metadata)}`;
}
