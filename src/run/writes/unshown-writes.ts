import { byOwner, Store } from "../../cache/store.js";
import type { Source } from "../../cluster/source.js";
import { idOf } from "../../kube/objects.js";
import type { Served } from "../../kube/served.js";
import type { OwnWrite } from "./own-write.js";

/** A controller's writes that its caches have yet to show, from one run to the next. */
export class UnshownWrites {
  readonly #byKind = new Map<string, { incarnation: string; writes: KindWrites }>();

  /** Under each object's id. They say nothing of another kind, or another CRD. */
  of({ name, incarnation }: Served): KindWrites {
    const known = this.#byKind.get(name);
    // Prevents: one map of unshown writes for all kinds.
    const writes = known?.incarnation === incarnation ? known.writes : new KindWrites();
    if (writes !== known?.writes) this.#byKind.set(name, { incarnation, writes });
    return writes;
  }
}

/** The unshown writes to one kind, under each object's id. There can be thousands, as a preview's are never shown. */
export class KindWrites {
  readonly #writes = new Map<string, OwnWrite>();
  readonly #answers = new Store();

  get size(): number {
    return this.#writes.size;
  }

  [Symbol.iterator](): Iterator<[string, OwnWrite]> {
    return this.#writes.entries();
  }

  get(id: string): OwnWrite | undefined {
    return this.#writes.get(id);
  }

  has(id: string): boolean {
    return this.#writes.has(id);
  }

  set(id: string, write: OwnWrite): void {
    this.#writes.set(id, write);
    this.#answers.set(id, write.answer?.object);
  }

  delete(id: string): void {
    this.#writes.delete(id);
    this.#answers.set(id, undefined);
  }

  /** Those whose object has this owner in the write's answer, or in one of the kind's caches. */
  ofOwner(uid: string, sources: readonly Source[]): [string, OwnWrite][] {
    const owned = [
      ...this.#answers.lookUp(byOwner, uid),
      ...sources.flatMap((source) => [...source.lookUp(byOwner, uid), ...source.lookUpStubs(byOwner, uid)]),
    ];
    return [...new Set(owned.map(({ metadata }) => idOf(metadata)))].flatMap((id) => {
      const write = this.#writes.get(id);
      return write ? [[id, write]] : [];
    });
  }
}
