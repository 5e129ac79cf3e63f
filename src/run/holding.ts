import { merge } from "rxjs";
import { childOf, onAbort, release, subscribe } from "../async/signals.js";
import { after } from "../async/time.js";
import type { Shard, Share } from "../cache/share.js";
import type { Keys } from "./keys.js";
import type { RunOptions } from "./options.js";
import type { Rules } from "./step.js";

/** What bounds the calls for one key: its run or, if the controller is sharded, its shard within that run. */
export interface Bounds {
  readonly stopping: AbortSignal;
  readonly signal: AbortSignal;
  /** What the caches allow. */
  readonly mode: Rules["mode"];
}

interface Held extends Bounds {
  mode: Rules["mode"];
  /** Lets the shard go. Calls that are still running are abandoned. */
  end(): void;
}

/** The shards that one run works on: each from when its caches have it, until it has drained. */
export class Holding {
  /** Grows whenever more keys can be worked on. */
  gains = 0;
  readonly #run: RunOptions;
  readonly #share: Share;
  readonly #held = new Map<Shard | undefined, Held>();

  constructor(run: RunOptions, share: Share) {
    this.#run = run;
    this.#share = share;
  }

  boundsOf(id: string): Bounds | undefined {
    return this.#held.get(this.#share.of(id));
  }

  /** Whether new work for a key is this run's to do. */
  admits(id: string): boolean {
    const shard = this.#share.of(id);
    return this.#held.has(shard) && !shard?.leave.signal.aborted;
  }

  /** Takes shards up as they are listed, until `signal` fires. */
  follow(keys: Keys, signal: AbortSignal): void {
    const update = (): void => {
      const gained = new Set<Shard | undefined>();
      for (const shard of this.#share.shards) {
        const mode = this.#modeOf(shard);
        const held = this.#held.get(shard) ?? (mode !== "stopping" && this.#takeUp(shard, keys, signal));
        if (!held || held.mode === mode) continue;
        held.mode = mode;
        if (mode !== "stopping") gained.add(shard);
      }
      if (gained.size === 0) return;
      this.gains++;
      keys.enqueueAll("listed", (id) => gained.has(this.#share.of(id)));
    };
    subscribe(merge(this.#share.changed$, this.#run.kinds.changed$), this.#run.stopping, update);
    if (!this.#run.stopping.aborted) update();
  }

  /** A key's turn has ended, which its shard may have been waiting for. */
  turnEnded(id: string, keys: Keys): void {
    const shard = this.#share.of(id);
    if (shard?.leave.signal.aborted) this.#drain(shard, keys);
  }

  #modeOf(shard: Shard): Rules["mode"] {
    const { kinds, finalizeOnly } = this.#run;
    if (shard.leave.signal.aborted || !kinds.primary.stores(shard)) return "stopping";
    const lacking = kinds.owned.filter((source) => source.available && !source.stores(shard));
    if (finalizeOnly || lacking.some(({ problem }) => problem)) return "finalizing";
    return lacking.length > 0 ? "stopping" : "running";
  }

  #takeUp(shard: Shard, keys: Keys, signal: AbortSignal): Held {
    const { stopping, graceMs, log } = this.#run;
    const letGo = this.#share.use(shard);
    const stop = childOf(stopping, shard.leave.signal);
    const end = childOf(signal);
    const held: Held = {
      stopping: stop.signal,
      signal: end.signal,
      mode: "stopping",
      end: () => end.abort("ShardMoved"),
    };
    this.#held.set(shard, held);
    let cancelTimer: (() => void) | undefined;
    const stopListening = onAbort(shard.leave.signal, () => {
      cancelTimer = after(graceMs, () => {
        const ids = [...keys.active.keys()].filter((id) => this.#share.of(id) === shard);
        log.warn(`abandoned ${ids.length > 0 ? `work on ${ids.join(", ")}` : "work"}`, {
          reason: "ShardMoved",
        });
        held.end();
      });
      this.#drain(shard, keys);
    });
    onAbort(end.signal, () => {
      stopListening();
      cancelTimer?.();
      release(stop);
      this.#held.delete(shard);
      // At the end of a run, its records go with it.
      if (!signal.aborted) keys.forgetAll((id) => this.#share.of(id) === shard);
      letGo();
    });
    return held;
  }

  /** As at a stop, calls in progress finish, and each `deleted` that is owed is called once. */
  #drain(shard: Shard, keys: Keys): void {
    const isOwn = (id: string): boolean => this.#share.of(id) === shard;
    const owed = keys.owedDeleted.filter(isOwn);
    for (const id of owed) keys.enqueue(id, "deleted");
    if (owed.length === 0 && ![...keys.active.keys()].some(isOwn)) this.#held.get(shard)?.end();
  }
}
