import { Subject } from "rxjs";
import { childOf } from "../async/signals.js";
import { type ShardBy, shardOf } from "../kube/shards.js";

/** One stay of a shard at this replica. A shard that goes and comes back is another `ShardStay`. */
export interface ShardStay {
  readonly number: number;
  /** Aborted when it is to be given up. */
  readonly leave: AbortController;
  /** The runs that may be at work on its keys. */
  readonly users: Set<object>;
}

/** The shards of one controller that this replica holds. One that is taken away stays until no run uses it. */
export class LocalShards {
  readonly by: ShardBy;
  /** Emits when a shard has come or gone. */
  readonly changed$ = new Subject<void>();
  readonly #held = new Map<number, ShardStay>();
  #granted: ReadonlySet<number> = new Set();
  #isSettling = false;

  constructor(by: ShardBy) {
    this.by = by;
  }

  get all(): ShardStay[] {
    return [...this.#held.values()];
  }

  numberOf(id: string): number {
    return shardOf(id, this.by);
  }

  /** The shard of a key, if it is held. */
  of(id: string): ShardStay | undefined {
    return this.#held.get(this.numberOf(id));
  }

  has(shard: ShardStay): boolean {
    return this.#held.get(shard.number) === shard;
  }

  /** Takes these up, and has all others leave. */
  grant(numbers: readonly number[]): void {
    this.#granted = new Set(numbers);
    for (const { number, leave } of this.all) if (!this.#granted.has(number)) leave.abort("ShardMoved");
    this.#settle();
  }

  /** Keeps a shard from going until the function that it returns is called. */
  use(shard: ShardStay): () => void {
    const user = {};
    shard.users.add(user);
    return () => {
      shard.users.delete(user);
      if (this.#isSettling || !shard.leave.signal.aborted) return;
      // Many are let go at once, and each change costs a pass over the caches.
      this.#isSettling = true;
      queueMicrotask(() => this.#settle());
    };
  }

  #settle(): void {
    this.#isSettling = false;
    const gone = this.all.filter(({ leave, users }) => leave.signal.aborted && users.size === 0);
    for (const { number } of gone) this.#held.delete(number);
    const come = [...this.#granted].filter((number) => !this.#held.has(number));
    for (const number of come) this.#held.set(number, { number, leave: childOf(), users: new Set() });
    if (gone.length + come.length > 0) this.changed$.next();
  }
}
