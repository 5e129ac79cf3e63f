import type { DeepPartial } from "../kube/client/types.js";
import type { ApiError } from "../kube/errors.js";
import type { DeepReadonly, UntypedObject } from "../kube/objects.js";
import type { ObjectOf, ResourceRef } from "../kube/resource.js";
import type { StatusCondition } from "./conditions.js";
import type { ExplainedChild } from "./explanation.js";

/** One entry of `ctx.children`. */
export interface Child<R = ResourceRef> {
  /** One of the controller's `owns`. */
  readonly resource: R;
  /** The fields to apply. Its namespace is the owner's. */
  readonly object: DeepPartial<ObjectOf<R>> & { readonly metadata: { readonly name: string } };
  /** It is applied once every lower wave is ready. Default: 0. */
  readonly wave?: number | undefined;
  /** Whether it is ready, in place of the built-in rules. */
  ready?(object: DeepReadonly<ObjectOf<R>>): boolean | undefined;
  /** It outlives both its entry and its owner. */
  readonly keep?: boolean | undefined;
  /** Take an existing object that has no controlling owner. */
  readonly adopt?: boolean | undefined;
  /**
   * If the child cannot be changed into this entry, delete it and make it again. With `"orphan"` its dependents stay,
   * and a StatefulSet takes only that form.
   */
  readonly replace?: boolean | "orphan" | undefined;
}

type Falsy = false | 0 | "" | null | undefined;

/** Only as a type of its own does it make a tuple of the list, so that each alternative's resource is inferred. */
type Alternatives<Resources> = { readonly [I in keyof Resources]: Child<Resources[I]> | Falsy };

/** What `ctx.children` takes. `Resources` is inferred: a resource for each entry, and several for an `anyOf`. */
export type ChildList<Resources> = {
  readonly [I in keyof Resources]:
    | Child<Resources[I]>
    | { readonly anyOf: Alternatives<Resources[I]> }
    | Falsy;
};

export interface ChildResult extends ExplainedChild {
  /** As the cluster has it, if it exists and is this owner's. */
  readonly object?: DeepReadonly<UntypedObject>;
  /** The server's refusal, if it has failed for one. Unlike `message`, it may quote the entry's values. */
  readonly error?: ApiError;
}

/** What `ctx.children` resolves with. */
export interface ChildrenResult {
  /** Whether each child is ready or skipped. */
  readonly ready: boolean;
  /** A `Ready` condition for `ctx.setStatus`. It names what is not ready. */
  readonly condition: Pick<StatusCondition, "type" | "status" | "reason" | "message">;
  /** In the order of the list. */
  readonly children: readonly ChildResult[];
}
