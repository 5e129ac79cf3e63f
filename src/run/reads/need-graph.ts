import { Subject } from "rxjs";
import { onAbort } from "../../async/signals.js";
import type { Cluster } from "../../cluster/cluster.js";
import type { Topic } from "./topics.js";

/** A run whose objects are ready only if what they need is. */
export interface Needer {
  needsOf(id: string): readonly Topic[];
}

/** What a run reconciles. */
interface Reconciled {
  readonly cluster: Cluster;
  readonly resource: string;
}

/**
 * Who needs whom, among all controllers of one Manager. Objects that need each other in a circle would pass "ready"
 * and "not ready" round for ever, so they all wait.
 */
export class NeedGraph {
  readonly edgeRemoved$ = new Subject<void>();
  readonly #needers = new Map<Needer, Reconciled>();

  join(needer: Needer, reconciled: Reconciled, signal: AbortSignal): void {
    this.#needers.set(needer, reconciled);
    onAbort(signal, () => this.#needers.delete(needer));
  }

  /** Whether a topic is the object that `needer` has under `id`, or needs it, directly or through others. */
  leadsTo(start: Topic, needer: Needer, id: string): boolean {
    const goal = this.#needers.get(needer);
    // A Set's loop takes in what is added meanwhile.
    const reached = new Set([start]);
    for (const { topics, name } of reached) {
      const resource = topics.source.resource.name;
      if (resource === goal?.resource && name === id) return true;
      for (const [each, reconciled] of this.#needers)
        if (reconciled.resource === resource && reconciled.cluster === goal?.cluster)
          for (const topic of each.needsOf(name)) reached.add(topic);
    }
    return false;
  }
}
