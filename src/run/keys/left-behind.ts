import { Source } from "../../cluster/source.js";
import type { KubeObject } from "../../kube/objects.js";
import { hasFinalizer } from "../hooks/finalizer.js";
import type { RunOptions } from "../options.js";

/**
 * The deletions that wait for a controller's finalizer outside its selector, where it touches nothing. Another copy
 * of the operator may be about to finalize such an object, so one counts only after `stuckAfterMs`.
 */
export class LeftBehind {
  readonly #run: RunOptions;
  readonly #deleting: Source;

  /** Follows them until the run stops. */
  constructor(run: RunOptions) {
    const { cluster, controller, kinds, log, stopping } = run;
    const { served } = kinds.pins.primary;
    let hasWarned = false;
    const onHealth = (): void => {
      const { problem } = this.#deleting;
      // A failure that the controller's own cache shares is in its row.
      if (hasWarned || !problem || kinds.primary.problem) return;
      hasWarned = true;
      log.warn("cannot look for deletions that wait outside the selector", { error: problem.message });
    };
    const resource = { name: served.name, metadataOnly: true };
    this.#run = run;
    this.#deleting = new Source(
      { cluster, user: controller.name, resource, pinned: served, deletingOnly: true, onHealth },
      stopping,
    );
  }

  get ids(): string[] {
    return [...this.#deleting.ids()].filter((id) => this.has(id));
  }

  has(id: string): boolean {
    const { controller, kinds, stuckAfterMs } = this.#run;
    const object = this.#deleting.get(id);
    // While its watch fails, what it has may have been finalized long since.
    if (!object || !hasFinalizer(object, controller.finalizer) || this.#deleting.problem) return false;
    return !kinds.primary.get(id) && waitedMs(object) >= stuckAfterMs;
  }

  /** What keeps one of them waiting, and what would release it. */
  get excuse(): string {
    const { controller, kinds } = this.#run;
    const { labelSelector, fieldSelector } = kinds.primary.resource;
    const selector = [labelSelector, fieldSelector].filter(Boolean).join(" and ");
    return `its deletion waits for the finalizer "${controller.finalizer}", but it is outside the selector ${selector}. Unless another operator is finalizing it, make it match again, or remove the finalizer to skip its clean-up. With "finalizeOnLeave: true" the controller finalizes every object that leaves`;
  }
}

function waitedMs({ metadata }: KubeObject): number {
  return Date.now() - Date.parse(metadata.deletionTimestamp ?? "");
}
