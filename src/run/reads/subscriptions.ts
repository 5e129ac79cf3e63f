import { onAbort, subscribe } from "../../async/signals.js";
import type { Source } from "../../cluster/source.js";
import type { Keys } from "../keys/keys.js";
import type { Needer, NeedGraph } from "./need-graph.js";
import { type Topic, Topics } from "./topics.js";

/** The topics that one call has read, and those among them that it needed to be ready. */
export interface ReadSet {
  readonly topics: Set<Topic>;
  readonly needs: Set<Topic>;
}

/** Which key of one run has read what. */
export class Subscriptions implements Needer {
  readonly #kinds = new Map<Source, Topics>();
  readonly #topicsOf = new Map<string, Topic[]>();
  /** For a key whose calls throw: what the last one that returned had read. */
  readonly #beforeFailure = new Map<string, readonly Topic[]>();
  readonly #needsOf = new Map<string, Topic[]>();
  /** The keys that wait because of a cycle. An edge far away can end that, with no change of what they have read. */
  readonly #inCycle = new Set<string>();
  readonly #graph: NeedGraph | undefined;

  /** A `graph` is given if the objects' readiness follows from their needs. All ends when `keys` closes. */
  constructor(keys: Keys, graph: NeedGraph | undefined) {
    this.#graph = graph;
    const forgetAll = (isMeant: (id: string) => boolean): void => {
      for (const id of this.#topicsOf.keys()) if (isMeant(id)) this.forget(id);
    };
    keys.forgotten$.subscribe(forgetAll);
    onAbort(keys.closed, () => forgetAll(() => true));
    if (!graph) return;
    subscribe(graph.edgeRemoved$, keys.closed, () => {
      for (const id of this.#inCycle) keys.enqueue(id, "read");
      this.#inCycle.clear();
    });
  }

  /** Of the kinds that have been read. */
  get kinds(): ReadonlyMap<Source, Topics> {
    return this.#kinds;
  }

  topicsOf(source: Source): Topics {
    const topics = this.#kinds.get(source) ?? new Topics(source);
    this.#kinds.set(source, topics);
    return topics;
  }

  add(id: string, topic: Topic): void {
    if (topic.add(id)) append(this.#topicsOf, id, topic);
  }

  needsOf(id: string): readonly Topic[] {
    return this.#needsOf.get(id) ?? [];
  }

  /** Notes that a key's readiness follows from a topic's. Returns whether that follows from the key's in turn. */
  addNeed(id: string, topic: Topic): boolean {
    if (!this.#graph) return false;
    if (!this.needsOf(id).includes(topic)) append(this.#needsOf, id, topic);
    const isCycle = this.#graph.leadsTo(topic, this, id);
    if (isCycle) this.#inCycle.add(id);
    return isCycle;
  }

  /** A call has returned, so what it has not read is over. */
  replace(id: string, read: ReadSet | undefined): void {
    if (!this.#topicsOf.has(id)) return;
    this.#beforeFailure.delete(id);
    this.#keepOnly(id, read?.topics, read?.needs);
  }

  /** A call has thrown, perhaps before it came to what it usually reads. */
  keepBoth(id: string, read: ReadSet | undefined, before: readonly Topic[]): void {
    if (!this.#topicsOf.has(id)) return;
    const earlier = this.#beforeFailure.get(id) ?? before;
    this.#beforeFailure.set(id, earlier);
    const both = new Set([...earlier, ...(read?.topics ?? [])]);
    this.#keepOnly(id, both, both);
  }

  /** A copy of what a key is subscribed to. */
  of(id: string): readonly Topic[] {
    return this.#topicsOf.get(id)?.slice() ?? [];
  }

  forget(id: string): void {
    this.#inCycle.delete(id);
    this.replace(id, undefined);
  }

  #keepOnly(id: string, topics: ReadonlySet<Topic> | undefined, needs: ReadonlySet<Topic> | undefined): void {
    for (const topic of prune(this.#topicsOf, id, topics)) topic.remove(id);
    if (!this.#topicsOf.has(id)) this.#beforeFailure.delete(id);
    if (prune(this.#needsOf, id, needs).length > 0) this.#graph?.edgeRemoved$.next();
  }
}

function append(lists: Map<string, Topic[]>, id: string, topic: Topic): void {
  if (!lists.get(id)?.push(topic)) lists.set(id, [topic]);
}

/** Leaves a key only the topics that are `kept`, and returns the others. */
function prune(lists: Map<string, Topic[]>, id: string, kept: ReadonlySet<Topic> | undefined): Topic[] {
  const all = lists.get(id) ?? [];
  // The copy has no spare room, which a list that has grown has for 16 more.
  const rest = all.filter((topic) => kept?.has(topic)).slice();
  if (rest.length > 0) lists.set(id, rest);
  else lists.delete(id);
  return all.filter((topic) => !kept?.has(topic));
}
