import { RecentMap } from "../../async/recent-map.js";
import type { OnChange } from "../../cache/informer.js";
import type { Source } from "../../cluster/source.js";
import { keeperOf } from "../../kube/child-marks.js";
import { controllerOf, type KubeObject, keyOf } from "../../kube/objects.js";
import type { Keys } from "../keys/keys.js";
import { knownTo } from "../writes/own-write.js";
import { childId } from "./child-id.js";

/** Past this many, an owner learns only by its next retry that a name has become free. */
const MOST_NAMES = 1000;

/** Wakes the owners that were refused a child's name, once the object in their way goes or is let go. */
export class TakenNames {
  /** Under the id of each such object, those owners' keys. */
  readonly #wantedBy = new RecentMap<string, Set<string>>(MOST_NAMES);

  constructor(owned: readonly Source[], keys: Keys, stopping: AbortSignal) {
    for (const source of owned) {
      const wake: OnChange = (key, previous, current) => {
        if (!previous || (current && ownerOf(current) === ownerOf(previous))) return;
        const id = childId(source, previous);
        const event = knownTo(source, key) ? "changed" : "deleted";
        for (const owner of this.#wantedBy.get(id) ?? [])
          keys.enqueue(owner, {
            type: "watched",
            resource: source.resource.name,
            object: keyOf(previous),
            event,
          });
        this.#wantedBy.delete(id);
      };
      source.listen(wake, stopping);
      source.listenToLeftOut(wake, stopping);
    }
  }

  note(source: Source, wanted: KubeObject, owner: string): void {
    const id = childId(source, wanted);
    this.#wantedBy.set(id, (this.#wantedBy.get(id) ?? new Set<string>()).add(owner));
  }
}

function ownerOf(object: KubeObject): string | undefined {
  return controllerOf(object)?.uid ?? keeperOf(object);
}
