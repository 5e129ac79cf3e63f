import { childOf, unlessAborted } from "../async/signals.js";
import { after } from "../async/time.js";
import type { WorkQueue } from "../async/work-queue.js";
import type { Context } from "../definitions/context.js";
import { TerminalError } from "../definitions/terminal-error.js";
import type { Result } from "../definitions/types.js";
import { isKindLeaving } from "../kube/errors.js";
import { copy, type KubeObject, parseId } from "../kube/objects.js";
import type { Contexts } from "./ctx.js";
import { Finalizer } from "./finalizer.js";
import type { Run } from "./run.js";

/** With backoff, this many take about five seconds. */
const QUIET_RETRIES = 10;

/** What the call for one key has done so far. */
interface Progress {
  /** Unset if it found nothing to do. */
  step?: "reconcile" | "finalize" | "deleted" | undefined;
  /** It was put off until the cache shows a write, which is no success. */
  held?: boolean;
}

/** Decides what a key needs, calls the controller's hook for that, and requeues it if need be. */
export class Reconciler {
  /** When each call in progress began. */
  readonly active = new Map<string, number>();
  readonly finalizer: Finalizer | undefined;
  readonly #run: Run;
  readonly #queue: WorkQueue;
  readonly #contexts: Contexts;
  /** Keys that are owed a call of `deleted`. */
  readonly #gone = new Set<string>();
  /** Keys of objects that may be living outside the selector with the finalizer on. */
  readonly #strays = new Set<string>();

  constructor(run: Run, queue: WorkQueue, contexts: Contexts) {
    this.#run = run;
    this.#queue = queue;
    this.#contexts = contexts;
    const { finalizer } = run.controller;
    const { client } = contexts.shared;
    this.finalizer = finalizer ? new Finalizer(finalizer, run.sources.primary.resource, client) : undefined;
  }

  /** Whether an update is one that no filter may drop. */
  needsWork(previous: KubeObject, current: KubeObject): boolean {
    if (current.metadata.deletionTimestamp) return !previous.metadata.deletionTimestamp;
    return this.finalizer !== undefined && !(this.finalizer.isOn(previous) && this.finalizer.isOn(current));
  }

  /** An object has gone from the cache. */
  left(id: string): void {
    if (this.#run.controller.deleted && !this.#run.finalizeOnly) this.#gone.add(id);
    if (this.finalizer?.hasSelector) this.#strays.add(id);
  }

  /** The sweep has found the finalizer on an object. */
  found(id: string): void {
    if (this.#run.sources.primary.get(id)) return;
    this.#strays.add(id);
    this.#queue.add(id, "low");
  }

  /** Never rejects. */
  async work(id: string): Promise<void> {
    const { controller, stats } = this.#run;
    const startedAt = performance.now();
    const progress: Progress = {};
    const limit = controller.timeoutMs === undefined ? undefined : childOf(this.#contexts.shared.signal);
    const context = this.#contexts.forObject(id, limit?.signal);
    this.active.set(id, startedAt);
    try {
      const call = this.#call(id, context, progress);
      const delayMs = (await (limit ? this.#timed(call, limit) : call))?.requeueAfterMs;
      if (!progress.held) this.#queue.forget(id);
      if (delayMs !== undefined) this.#queue.addAfter(id, delayMs);
      if (progress.step) stats.results[delayMs === undefined ? "success" : "requeue_after"]++;
    } catch (error) {
      // Abandoned work leaves no trace.
      if (!this.#contexts.shared.signal.aborted) this.#failed(id, progress, error, context);
    }
    this.active.delete(id);
    if (!progress.step) return;
    const tookMs = performance.now() - startedAt;
    stats.reconcileTime.observe(tookMs);
    stats.workTime.observe(tookMs);
  }

  /** Makes the calls of `deleted` that were still queued at a stop, once each. */
  async drain(): Promise<void> {
    for (const id of this.#gone) {
      const context = this.#contexts.forObject(id);
      if (context.signal.aborted) return;
      this.active.set(id, performance.now());
      try {
        await this.#run.controller.deleted?.(parseId(id), context);
      } catch (error) {
        if (!context.signal.aborted) context.log.error("deleted failed", { error });
      }
      this.active.delete(id);
    }
  }

  async #call(id: string, context: Context, progress: Progress): Promise<Result> {
    const { controller, sources, ownWrites, finalizeOnly } = this.#run;
    const { finalizer } = this;
    if (this.#strays.has(id)) {
      progress.step = "finalize";
      const kept = await this.#finalizeStray(id, context);
      if (kept) return kept;
    }
    // A `deleted` that keeps failing must not strand a namesake's finalizer.
    const yields = this.#queue.failures(id) > 0 && this.#awaitsFinalize(sources.primary.get(id));
    if (this.#gone.has(id) && !yields && !context.signal.aborted) {
      progress.step = "deleted";
      await this.#callDeleted(id, context);
    }
    const object = sources.primary.get(id);
    if (!object || context.stopping.aborted || context.signal.aborted) return;
    progress.held = ownWrites.holdsBack(id, object);
    if (progress.held) return;
    if (this.#awaitsFinalize(object)) {
      progress.step = "finalize";
      return this.#finalize(object, context);
    }
    if (finalizeOnly || (finalizer && object.metadata.deletionTimestamp)) return;
    if (finalizer && !finalizer.isOn(object)) {
      progress.step = undefined;
      // The event of this write brings the key back.
      return finalizer.add(object);
    }
    progress.step = "reconcile";
    return checked(await controller.reconcile(copy(object), context));
  }

  #awaitsFinalize(object: KubeObject | undefined): boolean {
    return Boolean(object?.metadata.deletionTimestamp && this.finalizer?.isOn(object));
  }

  /** The key is taken out first, so that a namesake that goes during the call is owed one of its own. */
  async #callDeleted(id: string, context: Context): Promise<void> {
    this.#gone.delete(id);
    try {
      await untilTimeout(this.#run.controller.deleted?.(parseId(id), context), context);
    } catch (error) {
      if (!this.#givesUp(id, error)) this.#gone.add(id);
      else this.#queue.add(id);
      throw error;
    }
  }

  async #finalizeStray(id: string, context: Context): Promise<Result> {
    this.#strays.delete(id);
    let done = false;
    try {
      const stray = await untilTimeout(this.finalizer?.strayAt(parseId(id)), context);
      if (stray && context.stopping.aborted) return { requeueAfterMs: 0 };
      const kept = stray && (await untilTimeout(this.#finalize(stray, context), context));
      done = !kept;
      return kept;
    } finally {
      if (!done) this.#strays.add(id);
    }
  }

  /** Resolves with nothing once the finalizer is off. */
  async #finalize(object: KubeObject, context: Context): Promise<Result> {
    const { controller, sources, ownWrites } = this.#run;
    const result = checked(await controller.finalize?.(copy(object), context));
    if (result || context.signal.aborted) return result;
    if (await this.finalizer?.remove(object)) ownWrites.record(sources.primary, object, true);
  }

  async #timed(call: Promise<Result>, limit: AbortController): Promise<Result> {
    const { controller, stats } = this.#run;
    const cancel = after(controller.timeoutMs ?? 0, () => {
      stats.timeouts++;
      limit.abort("Timeout");
    });
    try {
      return await untilTimeout(call, { signal: limit.signal });
    } finally {
      cancel();
      limit.abort("Returned");
    }
  }

  #givesUp(id: string, error: unknown): boolean {
    return error instanceof TerminalError || this.#queue.failures(id) >= this.#run.maxRetries;
  }

  #failed(id: string, { step }: Progress, error: unknown, { log }: Context): void {
    const { stats } = this.#run;
    // Giving up on a finalizer would strand its object.
    const givesUp = (step === "reconcile" || step === "deleted") && this.#givesUp(id, error);
    stats.results.error++;
    if (error instanceof TerminalError) stats.terminalErrors++;
    // An uninstall deletes what a controller owns, and the repairs that this sets off are no fault of its own.
    const expected = !givesUp && isKindLeaving(error) && this.#queue.failures(id) < QUIET_RETRIES;
    log[expected ? "debug" : "error"](
      `${step ?? "adding the finalizer"} failed${givesUp ? ", and will not be retried" : ""}`,
      {
        error,
      },
    );
    if (givesUp) {
      this.#queue.forget(id);
    } else {
      stats.retries++;
      this.#queue.retry(id);
    }
  }
}

/** Rejects as soon as a call's time is up, whether or not the code that it awaits takes notice. */
async function untilTimeout<T>(call: T | PromiseLike<T>, { signal }: Pick<Context, "signal">): Promise<T> {
  const result = await unlessAborted(call, signal);
  if (signal.aborted) throw new Error("it took longer than timeoutMs");
  return result as T;
}

/** A hook's result, which is either nothing or a valid delay. */
function checked(result: Result): Result {
  const delayMs = result?.requeueAfterMs;
  if (delayMs === undefined) return undefined;
  if (typeof delayMs === "number" && !Number.isNaN(delayMs)) return result;
  throw new TypeError(`requeueAfterMs must be a number, not ${delayMs}`);
}
