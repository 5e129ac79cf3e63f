import type { HistoryEntry } from "./turn.js";

/** Of the newest entries, and as many again of older ones whose keys are in trouble. */
export const KEPT_ENTRIES = 2000;

/** The records that hold entries. */
export interface Holder {
  isInTrouble(id: string): boolean;
  forget(entry: HistoryEntry): void;
}

/** The bound on the histories of all keys of one Manager. It keeps only their order. */
export class HistoryBudget {
  readonly #newest = new Map<HistoryEntry, Holder>();
  readonly #ofTrouble = new Map<HistoryEntry, Holder>();
  readonly #size: number;

  constructor(size = KEPT_ENTRIES) {
    this.#size = size;
  }

  add(entry: HistoryEntry, holder: Holder): void {
    this.#newest.set(entry, holder);
    if (this.#newest.size > this.#size) {
      const [old, itsHolder] = shift(this.#newest);
      if (itsHolder.isInTrouble(old.id)) this.#ofTrouble.set(old, itsHolder);
      else itsHolder.forget(old);
    }
    if (this.#ofTrouble.size > this.#size) {
      const [old, itsHolder] = shift(this.#ofTrouble);
      itsHolder.forget(old);
    }
  }

  /** Its holder has let go of it. */
  delete(entry: HistoryEntry): void {
    if (!this.#newest.delete(entry)) this.#ofTrouble.delete(entry);
  }
}

function shift<K, V>(map: Map<K, V>): [K, V] {
  const first = map.entries().next().value as [K, V];
  map.delete(first[0]);
  return first;
}
