// The decisions of `ctx.children`, as functions of values.
import type { ChildState } from "../../definitions/explanation.js";
import { appliedTo, keeperOf, MARK_PREFIX, ownedFieldsOf } from "../../kube/child-marks.js";
import { controllerOf, type KubeObject } from "../../kube/objects.js";
import type { Entry } from "./entries.js";
import { type Contents, keeperNameOf } from "./wanted.js";

type Kinded = Pick<Entry, "availability">;

export interface Choice<E> {
  readonly chosen: E;
  /** The later alternatives. What exists of them stays until the chosen one is confirmed to work. */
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
  // Prevents: pruning before the new is applied.
  return states.every((state) => state !== "waiting" && state !== "failed");
}

/** How an object is tied to this owner, if it is. */
export function tieOf(object: KubeObject, owner: KubeObject): "owned" | "kept" | undefined {
  const controller = controllerOf(object);
  if (controller) return controller.uid === owner.metadata.uid ? "owned" : undefined;
  return keeperOf(object) === keeperNameOf(owner) ? "kept" : undefined;
}

/** Whether applying an entry with these contents would change nothing. */
export function isSettled(object: KubeObject, { digest, secrets }: Contents, controller: string): boolean {
  const last = appliedTo(object, controller);
  // A server that keeps no managedFields cannot tell.
  // Prevents: a write for each reconcile.
  if (last?.content !== digest || last.fields === 0) return false;
  // Prevents: drift that goes unseen.
  if (last.fields !== ownedFieldsOf(object, controller)) return false;
  const { data } = object as { data?: Record<string, unknown> };
  for (const key in secrets) if (!isSameBytes(secrets[key], data?.[key])) return false;
  return true;
}

/** The garbage collector looks an owner up in the version that its child names, and never collects the child once that has gone. */
export function namesOtherVersion(child: KubeObject, owner: KubeObject): boolean {
  const reference = controllerOf(child);
  return reference !== undefined && reference.apiVersion !== owner.apiVersion;
}

/** The server stores base64 in one form, and takes several. */
function isSameBytes(one: unknown, other: unknown): boolean {
  const bytesOf = (value: unknown): Buffer => Buffer.from(String(value ?? ""), "base64");
  return one === other || bytesOf(one).equals(bytesOf(other));
}

/** Whether an object is to be deleted once it is not listed. */
export function isPrunable(object: KubeObject, owner: KubeObject, controller: string): boolean {
  const { labels, deletionTimestamp } = object.metadata;
  if (deletionTimestamp || tieOf(object, owner) !== "owned") return false;
  // Prevents: pruning of all that has the owner's reference.
  return labels?.[MARK_PREFIX + controller] === "owned" && appliedTo(object, controller) !== undefined;
}
