import { childOf, onAbort, release } from "../async/signals.js";
import { WorkQueue } from "../async/work-queue.js";
import { type WorkerOptions, Workers } from "../async/workers.js";
import { Inspector } from "./explain/inspector.js";
import { ContextFactory } from "./hooks/ctx.js";
import { Finalizer } from "./hooks/finalizer.js";
import { warnOfListenerLeaks } from "./hooks/listener-leaks.js";
import { Reconciler } from "./hooks/reconciler.js";
import { Holding } from "./keys/holding.js";
import { Keys } from "./keys/keys.js";
import { LeftBehind } from "./keys/left-behind.js";
import { nameLoopWriters } from "./keys/loop-writers.js";
import { lookForStrays } from "./keys/strays.js";
import { startTriggers } from "./keys/triggers.js";
import { runWithin } from "./lifetime.js";
import type { RunOptions } from "./options.js";
import { Echoes } from "./writes/echoes.js";
import { lookForLostWrites } from "./writes/lost-writes.js";

/**
 * Runs a controller from `onStart` to `onStop`, and rejects if `onStart` throws. Resolves with what
 * had to be abandoned, if anything did. `onRunning` is called between `onStart` and the first reconcile.
 */
export async function runController(
  run: RunOptions,
  onRunning: (inspector: Inspector) => void,
): Promise<string | undefined> {
  const { controller, kinds, unshownWrites, stats, log, stopping } = run;
  const open = childOf(stopping);
  const queue = new WorkQueue(open.signal, stats);
  const share = kinds.primary.division?.share;
  const admits = share && ((id: string): boolean => holding?.admits(id) === true);
  const keys = new Keys(queue, kinds.primary, unshownWrites, run.historyBudget, admits);
  const holding = share && new Holding(run, share, keys);
  const echoes = new Echoes();
  let describeWork = (): string | undefined => controller.onStart && "onStart";
  let callOnStop: (() => Promise<void>) | undefined;
  let workers: Workers | undefined;
  let timeUpAt = Number.POSITIVE_INFINITY;
  onAbort(open.signal, () => {
    timeUpAt = performance.now() + run.graceMs;
  });

  async function body(signal: AbortSignal): Promise<void> {
    const contexts = new ContextFactory(run, keys, echoes, signal);
    try {
      await callHooks(contexts, signal);
    } finally {
      // An Event that does not make it in time is no abandoned work.
      if (!signal.aborted) describeWork = () => undefined;
      await contexts.recorder.flush(timeUpAt - performance.now());
    }
  }

  async function callHooks(contexts: ContextFactory, signal: AbortSignal): Promise<void> {
    const { shared } = contexts;
    const finalizer = Finalizer.of(controller, kinds.primary.resource);
    const reconciler = new Reconciler(run, keys, contexts, finalizer, holding);
    holding?.follow(signal);
    const signals = () => [shared, ...(holding?.bounds ?? [])];
    warnOfListenerLeaks({ signals, calls: () => keys.active.size }, log, signal);
    startTriggers(run, keys, echoes, finalizer, shared);
    shared.state = await controller.onStart?.(shared);

    callOnStop = async () => {
      callOnStop = undefined;
      describeWork = () => controller.onStop && "onStop";
      try {
        await controller.onStop?.(shared);
      } catch (error) {
        if (!signal.aborted) log.error("onStop failed", { error });
      }
    };
    describeWork = () => (keys.active.size > 0 ? `work on ${[...keys.active.keys()].join(", ")}` : undefined);
    if (!stopping.aborted) {
      const leftBehind = finalizer?.leavesStrays ? new LeftBehind(run) : undefined;
      onRunning(new Inspector(run, keys, queue, holding, leftBehind));
    }
    nameLoopWriters(run, keys, shared.client);
    workers = new Workers(queue, workerOptionsOf(run), (id) => reconciler.work(id));
    await Promise.all([
      // Each call of `deleted` that is still owed at a stop is made once.
      workers.run({ keys: () => keys.owedDeleted, timeUp: signal }),
      lookForLostWrites(run, keys, shared.client),
      finalizer?.findsStrays && lookForStrays(run, keys, finalizer, holding),
    ]);
    await callOnStop?.();
  }

  stats.current = {
    queue,
    get active() {
      return keys.active;
    },
    get busyWorkers() {
      return workers?.busy ?? 0;
    },
  };
  try {
    if (await runWithin(run, body)) return undefined;
    const abandoned = describeWork();
    // Its time is up already, so it is not waited for. It never rejects.
    void callOnStop?.();
    return abandoned;
  } finally {
    release(open);
    stats.current = undefined;
    unshownWrites.clear();
    for (const [id, write] of keys.settleWrites()) unshownWrites.set(id, write);
  }
}

/** A `concurrency` that is given may protect something that cannot take more calls, so no stuck call lifts it. */
function workerOptionsOf({ controller, stuckAfterMs, slice }: RunOptions): WorkerOptions {
  const { concurrency, rateLimit } = controller;
  // Prevents: a stuck call that keeps its worker.
  // Prevents: a stuck call that lifts a given concurrency.
  const isLifted = concurrency === undefined;
  return {
    concurrency: concurrency ?? 1,
    stuckAfterMs: isLifted ? stuckAfterMs : undefined,
    rateLimit,
    slice,
  };
}
