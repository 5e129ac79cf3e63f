/** One request's part of a {@link MemoryBudget}. */
export interface Holder {
  /** Drops what it holds. Unset while a hook is at work on it, when that would free nothing. */
  readonly evict?: () => void;
}

/**
 * The memory of all reviews in flight. When it runs out, those that have waited longest for their peer are evicted.
 * So a peer that sends or reads slowly keeps memory only until another request needs it.
 */
export class MemoryBudget {
  readonly limit: number;
  /** The oldest first. */
  readonly #held = new Map<Holder, number>();
  #total = 0;

  constructor(limit: number) {
    this.limit = limit;
  }

  /** Sets what `holder` holds. That may evict any holder, this one included. */
  hold(holder: Holder, bytes: number): void {
    this.#total += bytes - (this.#held.get(holder) ?? 0);
    this.#held.set(holder, bytes);
    for (const oldest of this.#held.keys()) {
      if (this.#total <= this.limit) return;
      if (!oldest.evict) continue;
      this.release(oldest);
      oldest.evict();
    }
  }

  release(holder: Holder): void {
    this.#total -= this.#held.get(holder) ?? 0;
    this.#held.delete(holder);
  }
}
