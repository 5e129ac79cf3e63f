import { childOf, onAbort, release } from "../async/signals.js";
import { type WorkerOptions, Workers } from "../async/workers.js";
import type { Context } from "../definitions/context.js";
import { Inspector } from "./explain/inspector.js";
import { ContextFactory } from "./hooks/ctx.js";
import { warnOfListenerLeaks } from "./hooks/listener-leaks.js";
import { Reconciler } from "./hooks/reconciler.js";
import { LeftBehind } from "./keys/left-behind.js";
import { nameLoopWriters } from "./keys/loop-writers.js";
import { lookForStrays } from "./keys/strays.js";
import { startTriggers } from "./keys/triggers.js";
import { runWithin } from "./lifetime.js";
import type { RunOptions } from "./options.js";
import { createParts, type RunParts } from "./parts.js";
import { lookForLostWrites } from "./writes/lost-writes.js";

/** How far a run has come. */
type Phase =
  | { readonly name: "onStart" }
  | { readonly name: "working"; readonly context: Context; readonly workers: Workers }
  | { readonly name: "onStop" }
  /** An Event that does not make it in time is no abandoned work. */
  | { readonly name: "lastEvents" };

/**
 * Runs a controller from `onStart` to `onStop`, and rejects if `onStart` throws. Resolves with what
 * had to be abandoned, if anything did. `onRunning` is called between `onStart` and the first reconcile.
 */
export async function runController(
  run: RunOptions,
  onRunning: (inspector: Inspector) => void,
): Promise<string | undefined> {
  const { controller, stats, log, stopping } = run;
  const open = childOf(stopping);
  const parts = createParts(run, open.signal);
  const { queue, keys, ledger, activeShards, finalizer } = parts;
  let phase: Phase = { name: "onStart" };
  let timeUpAt = Number.POSITIVE_INFINITY;
  onAbort(open.signal, () => {
    timeUpAt = performance.now() + run.graceMs;
  });

  async function body(signal: AbortSignal): Promise<void> {
    const contexts = new ContextFactory(run, parts, signal);
    try {
      await callHooks(contexts, signal);
    } finally {
      if (!signal.aborted) phase = { name: "lastEvents" };
      await contexts.recorder.flush(timeUpAt - performance.now());
    }
  }

  async function callHooks(contexts: ContextFactory, signal: AbortSignal): Promise<void> {
    const { shared } = contexts;
    const reconciler = new Reconciler(run, parts, contexts);
    activeShards?.follow(signal);
    const signals = () => [shared, ...(activeShards?.bounds ?? [])];
    warnOfListenerLeaks({ signals, calls: () => keys.active.size }, log, signal);
    startTriggers(run, parts, shared);
    shared.state = await controller.onStart?.(shared);

    const workers = new Workers(queue, workerOptionsOf(run), (id) => reconciler.work(id));
    phase = { name: "working", context: shared, workers };
    if (!stopping.aborted)
      onRunning(new Inspector(run, parts, finalizer?.leavesStrays ? new LeftBehind(run) : undefined));
    nameLoopWriters(run, keys, shared.client);
    await Promise.all([
      // Each call of `deleted` that is still owed at a stop is made once.
      workers.run({ keys: () => keys.owedDeleted, timeUp: signal }),
      lookForLostWrites(ledger, shared.client, stopping),
      finalizer?.findsStrays && lookForStrays(run, keys, finalizer, activeShards),
    ]);
    await callOnStop();
  }

  /** Once for an `onStart` that resolved. Never rejects. */
  async function callOnStop(): Promise<void> {
    if (phase.name !== "working" || run.interceptor?.hasCrashed) return;
    const { context } = phase;
    phase = { name: "onStop" };
    try {
      await controller.onStop?.(context);
    } catch (error) {
      if (!context.signal.aborted) log.error("onStop failed", { error });
    }
  }

  stats.current = {
    queue,
    get active() {
      return keys.active;
    },
    get busyWorkers() {
      return phase.name === "working" ? phase.workers.busy : 0;
    },
  };
  try {
    if (await runWithin(run, body)) return undefined;
    const abandoned = workIn(phase, run, parts);
    // Its time is up already, so it is not waited for.
    void callOnStop();
    return abandoned;
  } finally {
    release(open);
    stats.current = undefined;
    ledger.settle();
  }
}

/** Names the user's code that is running, if any is. */
function workIn({ name }: Phase, { controller }: RunOptions, { keys }: RunParts): string | undefined {
  if (name === "lastEvents") return undefined;
  if (name !== "working") return controller[name] && name;
  return keys.active.size > 0 ? `work on ${[...keys.active.keys()].join(", ")}` : undefined;
}

/** A `concurrency` that is given may protect something that cannot take more calls, so no stuck call lifts it. */
function workerOptionsOf({ controller, stuckAfterMs, slice, clock }: RunOptions): WorkerOptions {
  const { concurrency, rateLimit } = controller;
  // Prevents: a stuck call that keeps its worker.
  // Prevents: a stuck call that lifts a given concurrency.
  const isLifted = concurrency === undefined;
  return {
    concurrency: concurrency ?? 1,
    stuckAfterMs: isLifted ? stuckAfterMs : undefined,
    rateLimit,
    clock,
    slice,
  };
}
