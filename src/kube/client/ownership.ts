import { keeperName, keeperOf } from "../child-marks.js";
import { controllerOf, groupOfApiVersion, type KubeObject, type OwnerReference } from "../objects.js";

/** `gone` is known only from the server. `foreground`: its deletion waits for its children. */
export type OwnerState = "living" | "deleting" | "foreground" | "gone";

/** What is known when an object is to be applied with an owner. */
export interface OwnershipFacts {
  readonly owner: OwnerReference;
  readonly state: OwnerState;
  /** What has the child's name now. */
  readonly existing: KubeObject | undefined;
  /** Whether that may be a child of this owner which has lost its reference. */
  readonly mayBeOrphan: boolean;
  readonly adopt: boolean;
  /** Whether it is to outlive its owner, and so gets no reference. */
  readonly keep: boolean;
  /** Whether `finalize` is the caller. */
  readonly finalizing: boolean;
}

export type Verdict =
  /** `blocks`: whether a foreground deletion of the owner waits for the child. */
  | { readonly action: "create" | "update" | "adopt"; readonly blocks: boolean }
  | { readonly action: "takeOver"; readonly blocks: boolean; readonly from: OwnerReference }
  | { readonly action: "dryRun"; readonly blocks: boolean }
  | { readonly action: "leaveUnowned" }
  /** `keeper`: the other owner that it is kept for. */
  | { readonly action: "refuse"; readonly controller?: OwnerReference; readonly keeper?: string };

export function judgeOwnership(facts: OwnershipFacts): Verdict {
  const verdict = judgeReference(facts);
  return facts.keep && verdict.action !== "refuse" ? { action: "leaveUnowned" } : verdict;
}

function judgeReference({ owner, state, existing, mayBeOrphan, adopt, finalizing }: OwnershipFacts): Verdict {
  const blocks = state !== "foreground";
  // The deletion would never end if each child that it removes were made again.
  if (!existing) return { action: blocks || finalizing ? "create" : "dryRun", blocks };
  const controller = controllerOf(existing);
  if (controller?.uid === owner.uid) {
    return { action: "update", blocks: blocks || controller.blockOwnerDeletion === true };
  }
  if (controller) {
    // If the owner has gone, its namesake is the later one.
    const succeeds = state !== "gone" && isNamesake(controller, owner);
    return succeeds ? { action: "takeOver", blocks, from: controller } : { action: "refuse", controller };
  }
  const keeper = keeperOf(existing);
  // Refusing what `--cascade=orphan` has just released would fail the owner's `finalize` for ever.
  // Prevents: adoption without leave.
  const mayWrite = adopt || (mayBeOrphan && state !== "living");
  if (keeper ? keeper !== keeperName(owner) : !mayWrite) return { action: "refuse", keeper };
  // It may just have been orphaned, and with a reference it would be collected after all.
  return state === "living" ? { action: "adopt", blocks } : { action: "leaveUnowned" };
}

/** The garbage collector leaves no mark on an orphan. What remains is who applied it, and that it is no older than its owner. */
export function mayBeOrphanOf(
  owner: { readonly creationTimestamp?: string | undefined },
  object: KubeObject,
  fieldManager: string,
): boolean {
  const { creationTimestamp = "", managedFields = [] } = object.metadata;
  return (
    !controllerOf(object) &&
    Date.parse(creationTimestamp) >= Date.parse(owner.creationTimestamp ?? "") &&
    managedFields.some(({ manager, operation }) => manager === fieldManager && operation === "Apply")
  );
}

export function stateOf({ deletionTimestamp, finalizers }: OwnerMetadata): OwnerState {
  if (!deletionTimestamp) return "living";
  return finalizers?.includes("foregroundDeletion") ? "foreground" : "deleting";
}

interface OwnerMetadata {
  readonly deletionTimestamp?: string;
  readonly finalizers?: readonly string[];
}

function isNamesake(a: OwnerReference, b: OwnerReference): boolean {
  return (
    a.name === b.name &&
    a.kind === b.kind &&
    groupOfApiVersion(a.apiVersion) === groupOfApiVersion(b.apiVersion)
  );
}
