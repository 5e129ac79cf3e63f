/** One request's part of a {@link MemoryBudget}. */
export interface Consumer {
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
  readonly #reserved = new Map<Consumer, number>();
  #total = 0;

  constructor(limit: number) {
    this.limit = limit;
  }

  /** Sets what `consumer` has reserved. That may evict any consumer, this one included. */
  reserve(consumer: Consumer, bytes: number): void {
    this.#total += bytes - (this.#reserved.get(consumer) ?? 0);
    this.#reserved.set(consumer, bytes);
    for (const oldest of this.#reserved.keys()) {
      if (this.#total <= this.limit) return;
      if (!oldest.evict) continue;
      this.release(oldest);
      oldest.evict();
    }
  }

  release(consumer: Consumer): void {
    this.#total -= this.#reserved.get(consumer) ?? 0;
    this.#reserved.delete(consumer);
  }
}
