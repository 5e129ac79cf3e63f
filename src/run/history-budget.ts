/** Of the newest entries, and as many again of older ones whose keys are in trouble. */
const KEPT_ENTRIES = 2000;

/** What keeps entries. */
export interface Holder {
  isInTrouble(id: string): boolean;
  forget(entry: HistoryEntry): void;
}

/** One item of a key's history. It is its own link in the budget's order, as a Set would cost more than the rest. */
export class HistoryEntry {
  /** The key's. */
  readonly id: string;
  readonly at = Date.now();
  holder: Holder | undefined = undefined;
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
  /** An entry goes once this many newer ones have come, unless its key is in trouble. */
  readonly size: number;

  constructor(size = KEPT_ENTRIES) {
    this.size = size;
  }

  add(entry: HistoryEntry, holder: Holder): void {
    entry.holder = holder;
    this.#newest.push(entry);
    const old = this.#overflowOf(this.#newest);
    if (old?.holder?.isInTrouble(old.id)) this.#ofTrouble.push(old);
    else old?.holder?.forget(old);
    const oldest = this.#overflowOf(this.#ofTrouble);
    oldest?.holder?.forget(oldest);
  }

  /** Its holder has let go of it. */
  delete(entry: HistoryEntry): void {
    entry.order?.delete(entry);
  }

  #overflowOf(order: Order): HistoryEntry | undefined {
    const { oldest, size } = order;
    if (!oldest || size <= this.size) return undefined;
    order.delete(oldest);
    return oldest;
  }
}
