import { subscribe } from "../../async/signals.js";
import type { Source } from "../../cluster/source.js";
import { isBuiltIn } from "../../kube/built-in.js";
import type { Keys } from "../keys/keys.js";
import type { CachedKinds } from "../reads/cached-kinds.js";

/**
 * Ends the backoff of owners once the CRD of a failed child may have been edited. An edit ends the kind's watches, so
 * a new list follows it, even where CRDs cannot be read.
 */
export class EditedKinds {
  readonly #keys: Keys;
  /** For each kind of which a child has failed, how often it had been listed when that child's call began. */
  readonly #failedAt = new Map<Source, number>();

  constructor(kinds: CachedKinds, keys: Keys, stopping: AbortSignal) {
    this.#keys = keys;
    subscribe(kinds.changed$, stopping, () => this.#wake());
  }

  noteFailure(source: Source, lists: number): void {
    if (isBuiltIn(source.resource.name)) return;
    this.#failedAt.set(source, lists);
    this.#wake();
  }

  /** All owners get a call. The others' children are settled and cost no request, so no key need be remembered. */
  #wake(): void {
    for (const [source, lists] of this.#failedAt) {
      if (source.lists === lists) continue;
      this.#failedAt.delete(source);
      this.#keys.enqueueAll({ type: "kind", resource: source.resource.name });
    }
  }
}
