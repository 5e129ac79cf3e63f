import { merge } from "rxjs";
import { childOf, onAbort, release, subscribe } from "../../async/signals.js";
import { after, nextTurn } from "../../async/time.js";
import type { LocalShards, ShardStay } from "../../cache/local-shards.js";
import type { RunOptions } from "../options.js";
import type { Keys } from "./keys.js";
import type { Rules } from "./step.js";

/** What bounds the calls for one key: its run or, if the controller is sharded, its shard within that run. */
export interface Bounds {
  readonly stopping: AbortSignal;
  readonly signal: AbortSignal;
  /** What the caches allow. */
  readonly mode: Rules["mode"];
}

interface ShardBounds extends Bounds {
  mode: Rules["mode"];
  /** Lets the shard go. Calls that are still running are abandoned. */
  end(): void;
}

/** The shards that one run works on: each from when its caches have it, until it has drained. */
export class ActiveShards {
  /** Grows whenever more keys can be worked on. */
  gains = 0;
  readonly #run: RunOptions;
  readonly #localShards: LocalShards;
  readonly #keys: Keys;
  /** Under each shard's number. */
  readonly #active = new Map<number, ShardBounds>();
  readonly #leaving = new Set<number>();
  #isDrainDue = false;

  constructor(run: RunOptions, localShards: LocalShards, keys: Keys) {
    this.#run = run;
    this.#localShards = localShards;
    this.#keys = keys;
  }

  /** Of each shard that the run works on. */
  get bounds(): Iterable<Bounds> {
    return this.#active.values();
  }

  boundsOf(id: string): Bounds | undefined {
    return this.#active.get(this.#localShards.numberOf(id));
  }

  /** Whether new work for a key is this run's to do. */
  admits(id: string): boolean {
    const number = this.#localShards.numberOf(id);
    return this.#active.has(number) && !this.#leaving.has(number);
  }

  /** Why a key that is cached is not reconciled, if its shard is the cause. */
  excuseFor(id: string): string | undefined {
    if (this.#localShards.of(id)?.leave.signal.aborted) return "its shard is moving to another replica";
    if (this.boundsOf(id)?.mode === "running") return undefined;
    return "it waits until the children of its shard have been listed";
  }

  /** Takes shards up as they are listed, until `signal` fires. */
  follow(signal: AbortSignal): void {
    const update = (): void => {
      const gained = new Set<number>();
      for (const shard of this.#localShards.all) {
        const mode = this.#modeOf(shard);
        const bounds = this.#active.get(shard.number) ?? (mode !== "stopping" && this.#takeUp(shard, signal));
        if (!bounds || bounds.mode === mode) continue;
        bounds.mode = mode;
        if (mode !== "stopping") gained.add(shard.number);
      }
      if (gained.size === 0) return;
      this.gains++;
      this.#keys.enqueueAll("listed", (id) => gained.has(this.#localShards.numberOf(id)));
    };
    subscribe(merge(this.#localShards.changed$, this.#run.kinds.changed$), this.#run.stopping, update);
    if (!this.#run.stopping.aborted) update();
  }

  /** A key's turn has ended, which its shard may have been waiting for. */
  turnEnded(id: string): void {
    if (this.#leaving.size > 0 && this.#leaving.has(this.#localShards.numberOf(id))) void this.#drainSoon();
  }

  #modeOf(shard: ShardStay): Rules["mode"] {
    const { kinds, finalizeOnly } = this.#run;
    if (shard.leave.signal.aborted || !kinds.primary.stores(shard)) return "stopping";
    const lacking = kinds.owned.filter((source) => source.available && !source.stores(shard));
    if (finalizeOnly || lacking.some(({ problem }) => problem)) return "finalizing";
    return lacking.length > 0 ? "stopping" : "running";
  }

  #takeUp(shard: ShardStay, signal: AbortSignal): ShardBounds {
    const { stopping, graceMs } = this.#run;
    const { number, leave } = shard;
    const letGo = this.#localShards.use(shard);
    const stop = childOf(stopping, leave.signal);
    const end = childOf(signal);
    const bounds: ShardBounds = {
      stopping: stop.signal,
      signal: end.signal,
      mode: "stopping",
      end: () => end.abort("ShardMoved"),
    };
    this.#active.set(number, bounds);
    let cancelTimer: (() => void) | undefined;
    const stopListening = onAbort(leave.signal, () => {
      this.#leaving.add(number);
      cancelTimer = after(graceMs, () => this.#abandon(number));
      void this.#drainSoon();
    });
    onAbort(end.signal, () => {
      stopListening();
      cancelTimer?.();
      release(stop);
      this.#active.delete(number);
      this.#leaving.delete(number);
      letGo();
    });
    return bounds;
  }

  /** Letting go costs a pass over all keys and caches, so the shards that are ready at one time go together. */
  async #drainSoon(): Promise<void> {
    if (this.#isDrainDue) return;
    this.#isDrainDue = true;
    await nextTurn();
    this.#isDrainDue = false;
    this.#drain();
  }

  /** As at a stop, calls in progress finish, and each `deleted` that is owed is called once. */
  #drain(): void {
    const owed = this.#among(this.#leaving, this.#keys.owedDeleted);
    for (const id of owed) this.#keys.enqueue(id, "deleted");
    const busy = new Set([...owed, ...this.#keys.active.keys()].map((id) => this.#localShards.numberOf(id)));
    this.#letGo(new Set([...this.#leaving].filter((number) => !busy.has(number))));
  }

  #abandon(number: number): void {
    const shards = new Set([number]);
    const ids = new Set(this.#among(shards, [...this.#keys.active.keys(), ...this.#keys.owedDeleted]));
    if (ids.size > 0)
      this.#run.log.warn(`abandoned work on ${[...ids].join(", ")}`, { reason: "ShardMoved" });
    this.#letGo(shards);
  }

  #letGo(shards: ReadonlySet<number>): void {
    if (shards.size === 0) return;
    for (const number of shards) this.#active.get(number)?.end();
    this.#keys.forgetAll((id) => shards.has(this.#localShards.numberOf(id)));
  }

  #among(shards: ReadonlySet<number>, ids: readonly string[]): string[] {
    return ids.filter((id) => shards.has(this.#localShards.numberOf(id)));
  }
}
