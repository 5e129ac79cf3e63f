import type { KubeObject } from "../../../kube/objects.js";
import type { Target } from "./target.js";

/** What the writes so far would have made of one object. */
export interface Planned {
  /** It has a subresource only if that is an object of its own, as a Scale is. */
  readonly target: Target;
  /** What the server has. */
  readonly before: KubeObject | undefined;
  readonly after: KubeObject | undefined;
  /** Set once `before` would have been deleted. An `after` is then another object of the same name. */
  readonly isDeleted?: boolean;
  /** For each part that was written: the field manager, if nothing but its applies did that, or else `false`. */
  readonly appliers: { readonly main?: string | false; readonly status?: string | false };
  /** Why the server could not check it, if it could not. */
  readonly unchecked?: string | undefined;
}

/** Whether `after` is a version of an object that the server has, so that a dry run can start from that. */
export function isStored(planned: Planned): planned is Planned & Record<"before" | "after", KubeObject> {
  return Boolean(planned.before && planned.after && !planned.isDeleted);
}
