/** A Map of bounded size, which forgets the entry that was set longest ago. */
export class RecentMap<K, V> extends Map<K, V> {
  readonly #limit: number;
  /** Kept while each `set` overflows, as a new one would step over every deleted entry again. */
  #oldest: Iterator<K> | undefined;

  constructor(limit: number) {
    super();
    this.#limit = limit;
  }

  override set(key: K, value: V): this {
    this.delete(key);
    super.set(key, value);
    this.#oldest = this.size > this.#limit ? (this.#oldest ?? this.keys()) : undefined;
    if (this.#oldest) this.delete(this.#oldest.next().value);
    return this;
  }
}
