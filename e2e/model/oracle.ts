import { type Actor, itemOf, ROLES, type Role, readKindsOf } from "./cast.js";
import { CONFIGMAPS, isSelected, type State, type Stored } from "./state.js";

/** All that decides what should run. */
export interface Truth {
  readonly state: State;
  readonly registered: ReadonlySet<string>;
  readonly switchedOn: boolean;
  readonly leads: boolean;
}

export interface Use {
  readonly resource: string;
  readonly version: string;
  readonly uid: string | undefined;
}

export interface Expected {
  readonly mode: "running" | "finalizing";
  readonly primary: Use;
  readonly needs?: Use | undefined;
  /** Set for an instance whose CRD does not match, which finalizes only if it once did. */
  readonly unmatched?: boolean;
}

/** What an actor should be doing, by the documented rules. It shares no code with the product's planning. */
export function expectedOf(actor: Actor, truth: Truth): Expected | undefined {
  const { role, instance } = actor;
  const primary = firstServed(truth.state, instance ? [instance] : role.for, role.versions);
  if (!primary || !truth.registered.has(itemOf(role))) return undefined;
  const unmatched = instance !== undefined && !isSelected(truth.state.crd(instance), role.each?.labels);
  const bound = ROLES.filter((other) => itemOf(other) === itemOf(role));
  if (!unmatched && bound.every((each) => canRun(each, truth)))
    return { mode: "running", primary, needs: firstServed(truth.state, role.needs ? [role.needs] : []) };
  return role.finalizer ? { mode: "finalizing", primary, unmatched } : undefined;
}

function canRun(role: Role, { state, switchedOn }: Truth): boolean {
  if (!firstServed(state, role.for, role.versions)) return false;
  if (role.needs && !firstServed(state, [role.needs])) return false;
  return !role.when || (role.when === "switch" ? switchedOn : state.of(CONFIGMAPS).objects.has("a"));
}

export function firstServed(
  state: State,
  resources: readonly string[],
  accepted?: readonly string[],
): Use | undefined {
  for (const resource of resources) {
    const served = state.versionsOf(resource);
    const version = (accepted ?? served).find((each) => served.includes(each));
    if (version) return { resource, version, uid: state.crd(resource)?.metadata.uid };
  }
  return undefined;
}

/** The kinds whose lists and watches an actor may wait for. Trouble with any other must not touch it. */
export function kindsOf({ role }: Actor, { primary }: Expected): string[] {
  const bound = ROLES.filter((other) => itemOf(other) === itemOf(role));
  const others = bound.flatMap((each) => [...(each === role ? [] : each.for), each.needs, each.optional]);
  return [primary.resource, ...others, ...readKindsOf(role)].filter((kind) => kind !== undefined);
}

/** It concerns finalizers. A write that a hook makes may well land just after its object has left. */
export function mayTouch({ finalizer, finalizeOnLeave, labelSelector }: Role, object: Stored): boolean {
  return !finalizer || finalizeOnLeave || isSelected(object, labelSelector);
}
