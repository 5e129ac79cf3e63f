import { map, startWith } from "rxjs";
import { first } from "../../async/signals.js";
import { type Backoff, BackoffCounter, jittered, sleep } from "../../async/time.js";
import { messageOf } from "../../telemetry/logger.js";
import type { Finalizer } from "../hooks/finalizer.js";
import type { RunOptions } from "../options.js";
import type { ActiveShards } from "./active-shards.js";
import type { Keys } from "./keys.js";

const RETRY: Backoff = { firstMs: 250, longestMs: 60_000 };

/**
 * Looks for strays that no event will tell of, until the run stops: at its start, for objects that left while
 * nothing was watching; after each new list, for those that a restore of etcd has brought back; and for each
 * shard that it gains, as at a start.
 */
export async function lookForStrays(
  run: RunOptions,
  keys: Keys,
  finalizer: Finalizer,
  activeShards: ActiveShards | undefined,
): Promise<void> {
  const { cluster, kinds, log, stopping } = run;
  const { primary } = kinds;
  const onFound = (id: string): void => {
    if (primary.get(id)) return;
    keys.owe(id, "mayBeStray");
    keys.enqueue(id, "listed");
  };
  const backoff = new BackoffCounter(RETRY);
  while (!stopping.aborted) {
    const [lists, gains] = [primary.lists, activeShards?.gains];
    try {
      await finalizer.sweep(cluster, kinds.pins.primary.served, onFound, stopping);
      backoff.reset();
      await first(
        kinds.changed$.pipe(
          startWith(undefined),
          map(() => primary.lists !== lists || activeShards?.gains !== gains),
        ),
        stopping,
      );
    } catch (error) {
      if (!stopping.aborted)
        log.warn("cannot look for objects that left the selector", { error: messageOf(error) });
      await sleep(jittered(backoff.nextMs()), stopping);
    }
  }
}
