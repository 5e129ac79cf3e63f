import type { KubeObject } from "../kube/objects.js";

/** The values under which an object is filed. It must not throw. */
export type Indexer = (object: KubeObject) => readonly string[];

export const byNamespace: Indexer = ({ metadata }) => [metadata.namespace ?? ""];
export const byOwner: Indexer = ({ metadata }) => metadata.ownerReferences?.map(({ uid }) => uid) ?? [];

type Index = Map<string, Set<string>>;

/** Objects by `namespace/name`. An index is built by its first look-up, and kept in step from then on. */
export class Store {
  #objects = new Map<string, KubeObject>();
  readonly #indexes = new Map<Indexer, Index>();

  get objects(): ReadonlyMap<string, KubeObject> {
    return this.#objects;
  }

  /** Stores an object, or with `undefined` removes it. Returns what was there. */
  set(id: string, object: KubeObject | undefined): KubeObject | undefined {
    const previous = this.#objects.get(id);
    if (object) this.#objects.set(id, object);
    else this.#objects.delete(id);
    for (const [indexer, index] of this.#indexes) {
      if (previous) unfile(index, id, indexer(previous));
      if (object) file(index, id, indexer(object));
    }
    return previous;
  }

  /** Swaps in a whole list at once. Returns what was there. */
  replace(objects: Map<string, KubeObject>): ReadonlyMap<string, KubeObject> {
    const previous = this.#objects;
    this.#objects = objects;
    this.#indexes.clear();
    return previous;
  }

  lookUp(indexer: Indexer, value: string): KubeObject[] {
    let index = this.#indexes.get(indexer);
    if (!index) {
      index = new Map();
      for (const [id, object] of this.#objects) file(index, id, indexer(object));
      this.#indexes.set(indexer, index);
    }
    const found: KubeObject[] = [];
    for (const id of index.get(value) ?? []) found.push(this.#objects.get(id) as KubeObject);
    return found;
  }

  dropIndex(indexer: Indexer): void {
    this.#indexes.delete(indexer);
  }
}

function file(index: Index, id: string, values: readonly string[]): void {
  for (const value of values) index.set(value, (index.get(value) ?? new Set()).add(id));
}

function unfile(index: Index, id: string, values: readonly string[]): void {
  for (const value of values) {
    const ids = index.get(value);
    if (ids?.delete(id) && ids.size === 0) index.delete(value);
  }
}
