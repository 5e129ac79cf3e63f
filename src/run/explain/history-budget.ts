/** Of the newest entries, and as many again of older ones whose keys are in trouble. */
const KEPT_ENTRIES = 2000;
/** How full a budget is once it has made room. Forgetting many entries at once costs less for each. */
const AFTER_MAKING_ROOM = 0.95;

export interface HistoryKeeper {
  isInTrouble(id: string): boolean;
  forget(entry: HistoryEntry): void;
}

/** One item of a key's history. It is its own link in the budget's order, as a Set would cost more than the rest. */
export class HistoryEntry {
  /** The key's. */
  readonly id: string;
  readonly at = Date.now();
  keeper: HistoryKeeper | undefined = undefined;
  order: Order | undefined = undefined;
  older: HistoryEntry | undefined = undefined;
  newer: HistoryEntry | undefined = undefined;

  constructor(id: string) {
    this.id = id;
  }
}

/** A doubly linked list. */
class Order {
  oldest: HistoryEntry | undefined = undefined;
  size = 0;
  #newest: HistoryEntry | undefined = undefined;

  push(entry: HistoryEntry): void {
    entry.order = this;
    entry.older = this.#newest;
    if (this.#newest) this.#newest.newer = entry;
    else this.oldest = entry;
    this.#newest = entry;
    this.size++;
  }

  /** Of an order that is not empty. */
  shift(): HistoryEntry {
    const oldest = this.oldest as HistoryEntry;
    this.delete(oldest);
    return oldest;
  }

  delete(entry: HistoryEntry): void {
    const { older, newer } = entry;
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.#newest = older;
    entry.order = entry.older = entry.newer = undefined;
    this.size--;
  }
}

/** The bound on the histories of all keys of one Manager. It keeps only their order. */
export class HistoryBudget {
  readonly #newest = new Order();
  readonly #ofTrouble = new Order();
  /** An entry has gone once this many newer ones have come, unless its key is in trouble. */
  readonly size: number;

  constructor(size = KEPT_ENTRIES) {
    this.size = size;
  }

  add(entry: HistoryEntry, keeper: HistoryKeeper): void {
    entry.keeper = keeper;
    this.#newest.push(entry);
    if (this.#newest.size <= this.size) return;
    while (this.#newest.size > Math.ceil(this.size * AFTER_MAKING_ROOM)) {
      const old = this.#newest.shift();
      if (old.keeper?.isInTrouble(old.id)) this.#ofTrouble.push(old);
      else old.keeper?.forget(old);
    }
    while (this.#ofTrouble.size > this.size) {
      const oldest = this.#ofTrouble.shift();
      oldest.keeper?.forget(oldest);
    }
  }

  /** Its keeper has let go of it. */
  delete(entry: HistoryEntry): void {
    entry.order?.delete(entry);
  }
}
