// The decisions of `ctx.children`, as functions of values.
import type { ChildState } from "../../definitions/explanation.js";
import {
  appliedTo,
  hasAppliedStringData,
  keeperOf,
  MARK_PREFIX,
  ownedFieldsOf,
} from "../../kube/child-marks.js";
import { controllerOf, type KubeObject } from "../../kube/objects.js";
import type { Entry } from "./entries.js";
import { keeperNameOf } from "./wanted.js";

type WithData = KubeObject & { readonly data?: Record<string, unknown> };
type Kinded = Pick<Entry, "availability">;

export interface Choice<E> {
  readonly chosen: E;
  /** The later alternatives. What exists of them stays until the chosen one is ready. */
  readonly replaced: readonly E[];
}

/** The first alternative whose kind may be there. One that cannot be read is not passed over, as it may exist. */
export function choose<E extends Kinded>(alternatives: readonly [E, ...E[]]): Choice<E> {
  const chosen = alternatives.find((each) => !isSkipped(each)) ?? alternatives[0];
  const later = alternatives.slice(alternatives.indexOf(chosen) + 1);
  return { chosen, replaced: later.filter(({ availability }) => availability === "available") };
}

export function isSkipped({ availability }: Kinded): boolean {
  return availability === "absent" || availability === "terminating";
}

/** Whether a child lets its owner be ready, and the next wave begin. */
export function isDone(state: ChildState): boolean {
  return state === "ready" || state === "skipped";
}

/** The new comes before the old goes. */
export function mayPrune(states: readonly ChildState[]): boolean {
  return states.every((state) => state !== "waiting" && state !== "failed");
}

/** How an object is tied to this owner, if it is. */
export function tieOf(object: KubeObject, owner: KubeObject): "owned" | "kept" | undefined {
  const controller = controllerOf(object);
  if (controller) return controller.uid === owner.metadata.uid ? "owned" : undefined;
  return keeperOf(object) === keeperNameOf(owner) ? "kept" : undefined;
}

/** Whether applying `wanted`, whose digest is `content`, would change nothing. */
export function isSettled(object: WithData, wanted: WithData, content: string, controller: string): boolean {
  const last = appliedTo(object, controller);
  // A server that keeps no managedFields cannot tell.
  if (last?.content !== content || last.fields === 0 || last.fields !== ownedFieldsOf(object, controller))
    return false;
  const stored = object.data;
  if (!stored || !hasAppliedStringData(object)) return true;
  return Object.entries(wanted.data ?? {}).every(([key, value]) => !value || stored[key] === value);
}

/** Whether an object is to be deleted once it is not listed. */
export function isPrunable(object: KubeObject, owner: KubeObject, controller: string): boolean {
  const { labels, deletionTimestamp } = object.metadata;
  return (
    !deletionTimestamp &&
    tieOf(object, owner) === "owned" &&
    labels?.[MARK_PREFIX + controller] === "owned" &&
    appliedTo(object, controller) !== undefined
  );
}
