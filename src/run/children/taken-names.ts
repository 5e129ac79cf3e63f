import { RecentMap } from "../../async/recent-map.js";
import type { Source } from "../../cluster/source.js";
import { keeperOf } from "../../kube/child-marks.js";
import { controllerOf, type KubeObject, keyOf } from "../../kube/objects.js";
import type { Keys } from "../keys.js";
import { childId } from "./entries.js";

/** Past this many, an owner learns only by its next retry that a name has become free. */
const MOST_NAMES = 1000;

/** Wakes the owners that were refused a child's name, once the object in their way goes or is let go. */
export class TakenNames {
  /** Under the id of each such object, those owners' keys. */
  readonly #wantedBy = new RecentMap<string, Set<string>>(MOST_NAMES);

  constructor(owned: readonly Source[], keys: Keys, stopping: AbortSignal) {
    for (const source of owned) {
      source.listen((_, previous, current) => {
        if (!previous || (current && holderOf(current) === holderOf(previous))) return;
        const id = childId(source, previous);
        const { name: resource } = source.resource;
        const event = current ? "changed" : "deleted";
        for (const owner of this.#wantedBy.get(id) ?? [])
          keys.enqueue(owner, { type: "watched", resource, object: keyOf(previous), event });
        this.#wantedBy.delete(id);
      }, stopping);
    }
  }

  note(source: Source, wanted: KubeObject, owner: string): void {
    const id = childId(source, wanted);
    this.#wantedBy.set(id, (this.#wantedBy.get(id) ?? new Set<string>()).add(owner));
  }
}

function holderOf(object: KubeObject): string | undefined {
  return controllerOf(object)?.uid ?? keeperOf(object);
}
