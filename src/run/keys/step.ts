import type { KubeObject } from "../../kube/objects.js";
import { hasFinalizer } from "../hooks/finalizer.js";
import { isBehind, type OwnWrite } from "../writes/own-write.js";
import type { KeyRecord } from "./record.js";

export type Step =
  /** Ask the server whether the object lives outside the selector with the finalizer on, and finalize it if so. */
  | "finalizeStray"
  | "deleted"
  /** The cache has yet to show the controller's last write. */
  | "awaitWrite"
  | "finalize"
  | "addFinalizer"
  | "reconcile"
  | "nothing";

/** What holds for all keys of a run. */
export interface Rules {
  readonly finalizer: string | undefined;
  readonly mode: "running" | "finalizing" | "stopping";
}

/** What a key needs next. `object` is what the cache has under it, and `write` what the ledger has. */
export function nextStep(
  record: Pick<KeyRecord, "mayBeStray" | "owedDeleted" | "failures">,
  object: KubeObject | undefined,
  write: OwnWrite | undefined,
  { finalizer, mode }: Rules,
): Step {
  // The next run finds all other work again, but cannot know what went before it began.
  if (mode === "stopping") return record.owedDeleted ? "deleted" : "nothing";
  if (record.mayBeStray) return "finalizeStray";
  const deleting = Boolean(object?.metadata.deletionTimestamp);
  const awaitsFinalize = deleting && hasFinalizer(object, finalizer);
  // A `deleted` that keeps failing must not strand a namesake's finalizer.
  if (record.owedDeleted && !(record.failures > 0 && awaitsFinalize)) return "deleted";
  if (!object) return "nothing";
  if (write && isBehind(object, write)) return "awaitWrite";
  if (awaitsFinalize) return "finalize";
  if (mode === "finalizing" || (finalizer && deleting)) return "nothing";
  return finalizer && !hasFinalizer(object, finalizer) ? "addFinalizer" : "reconcile";
}
