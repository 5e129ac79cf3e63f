import { childOf } from "../async/signals.js";
import { type Backoff, backoffMs, jittered, sleep } from "../async/time.js";
import { WorkQueue } from "../async/work-queue.js";
import { runWorkers } from "../async/workers.js";
import type { Cluster } from "../cluster/cluster.js";
import type { Controller } from "../definitions/types.js";
import { type Log, messageOf } from "../telemetry/logger.js";
import type { WorkStats } from "../telemetry/work-stats.js";
import type { Sources } from "./cached-kinds.js";
import { Contexts } from "./ctx.js";
import { type Limits, runWithin } from "./lifetime.js";
import type { OwnWrites } from "./own-writes.js";
import { Reconciler } from "./reconciler.js";
import { feedQueue } from "./triggers.js";

const RETRY: Backoff = { firstMs: 5, longestMs: 1_000_000 };
const SWEEP_RETRY: Backoff = { firstMs: 250, longestMs: 60_000 };

/** All that one run of a controller is given. */
export interface Run extends Limits {
  readonly controller: Controller;
  readonly cluster: Cluster;
  readonly host: Cluster;
  /** Synced already. */
  readonly sources: Sources;
  readonly finalizeOnly: boolean;
  readonly ownWrites: OwnWrites;
  readonly stats: WorkStats;
  readonly log: Log;
  readonly maxRetries: number;
  readonly resyncPeriodMs: number;
  /** Called between `onStart` and the first reconcile. */
  onRunning(): void;
}

/**
 * Runs a controller from `onStart` to `onStop`, and rejects if `onStart` throws. Resolves with what
 * had to be abandoned, if anything did.
 */
export async function runController(run: Run): Promise<string | undefined> {
  const { controller, sources, stats, log, stopping } = run;
  const open = childOf(stopping);
  const queue = new WorkQueue(RETRY, open.signal, stats);
  let describeWork = (): string | undefined => controller.onStart && "onStart";
  let callOnStop: (() => Promise<void>) | undefined;

  async function body(signal: AbortSignal): Promise<void> {
    const contexts = new Contexts(run, (id) => queue.add(id), signal);
    const reconciler = new Reconciler(run, queue, contexts);
    stats.current = { queue, active: reconciler.active };
    feedQueue(run, queue, reconciler, contexts.shared);
    contexts.shared.state = await controller.onStart?.(contexts.shared);

    callOnStop = async () => {
      callOnStop = undefined;
      describeWork = () => controller.onStop && "onStop";
      try {
        await controller.onStop?.(contexts.shared);
      } catch (error) {
        if (!signal.aborted) log.error("onStop failed", { error });
      }
    };
    describeWork = () =>
      reconciler.active.size > 0 ? `work on ${[...reconciler.active.keys()].join(", ")}` : undefined;
    if (!stopping.aborted) run.onRunning();
    await Promise.all([runWorkers(queue, controller, (id) => reconciler.work(id)), sweep(run, reconciler)]);
    await reconciler.drain();
    await callOnStop?.();
  }

  try {
    if (await runWithin(run, body)) return undefined;
    const abandoned = describeWork();
    void callOnStop?.();
    return abandoned;
  } finally {
    open.abort();
    sources.onChange = undefined;
    stats.current = undefined;
  }
}

/** Looks once for objects that left the selector while nothing was watching. */
async function sweep({ cluster, sources, log, stopping }: Run, reconciler: Reconciler): Promise<void> {
  const { finalizer } = reconciler;
  for (let failures = 0; finalizer?.hasSelector && !stopping.aborted; failures++) {
    try {
      return await finalizer.sweep(
        cluster,
        sources.pins.primary.served,
        (id) => reconciler.found(id),
        stopping,
      );
    } catch (error) {
      if (!stopping.aborted)
        log.warn("cannot look for objects that left the selector", { error: messageOf(error) });
      await sleep(jittered(backoffMs(SWEEP_RETRY, failures)), stopping);
    }
  }
}
