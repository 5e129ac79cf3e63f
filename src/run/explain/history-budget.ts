/** Of the newest entries. As many older ones are kept of keys in trouble, and as many again of first failures. */
const KEPT_ENTRIES = 2000;
/** How full a budget is once it has made room. Forgetting many entries at once costs less for each. */
const AFTER_MAKING_ROOM = 0.95;

export interface HistoryKeeper {
  isInTrouble(id: string): boolean;
  /** Whether its key has failed ever since. It tells what broke the object, which the retries do not. */
  isFirstFailure(entry: HistoryEntry): boolean;
  forget(entry: HistoryEntry): void;
}

/** One item of a key's history. */
export interface HistoryEntry {
  /** The key's. */
  readonly id: string;
  readonly at: number;
}

/** The bound on the histories of all keys of one Manager. It keeps only their order, the oldest first. */
export class HistoryBudget {
  readonly #newest = new Map<HistoryEntry, HistoryKeeper>();
  readonly #ofTrouble = new Map<HistoryEntry, HistoryKeeper>();
  readonly #firstFailures = new Map<HistoryEntry, HistoryKeeper>();
  /** An entry has gone once this many newer ones have come, unless its key is in trouble. */
  readonly size: number;

  constructor(size = KEPT_ENTRIES) {
    this.size = size;
  }

  add(entry: HistoryEntry, keeper: HistoryKeeper): void {
    this.#newest.set(entry, keeper);
    if (this.#newest.size <= this.size) return;
    for (const [old, its] of this.#newest) {
      if (this.#newest.size <= Math.ceil(this.size * AFTER_MAKING_ROOM)) break;
      this.#newest.delete(old);
      if (its.isFirstFailure(old)) this.#firstFailures.set(old, its);
      else if (its.isInTrouble(old.id)) this.#ofTrouble.set(old, its);
      else its.forget(old);
    }
    this.#trim(this.#ofTrouble);
    this.#trim(this.#firstFailures);
  }

  #trim(entries: Map<HistoryEntry, HistoryKeeper>): void {
    for (const [oldest, its] of entries) {
      if (entries.size <= this.size) break;
      entries.delete(oldest);
      its.forget(oldest);
    }
  }

  /** Its keeper has let go of it. */
  delete(entry: HistoryEntry): void {
    this.#newest.delete(entry);
    this.#ofTrouble.delete(entry);
    this.#firstFailures.delete(entry);
  }
}
