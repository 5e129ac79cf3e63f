import { randomUUID } from "node:crypto";
import { childOf, unlessAborted } from "../async/signals.js";
import { after } from "../async/time.js";
import { TerminalError } from "../definitions/terminal-error.js";
import type { Result } from "../definitions/types.js";
import { copy, type KubeObject, parseId } from "../kube/objects.js";
import { splitName } from "../kube/resource.js";
import type { Logger } from "../telemetry/logger.js";
import type { ContextFactory } from "./ctx.js";
import { FailureLog } from "./failure-log.js";
import type { Finalizer } from "./finalizer.js";
import type { KeyRecord, Keys, Outcome } from "./keys.js";
import type { RunOptions } from "./options.js";
import { nextStep, type Rules, type Step } from "./step.js";
import { judgeFailure } from "./verdict.js";

const DONE: Outcome = { type: "done" };
/** The event of a conflict normally comes at once, but a restore of etcd can undo it. */
const AFTER_CONFLICT: Outcome = { type: "done", requeueAfterMs: 5000 };
const STEPS_WITH_HOOKS: ReadonlySet<Step> = new Set(["reconcile", "finalize", "finalizeStray", "deleted"]);

/** One worker's time with one key. */
interface Turn {
  readonly id: string;
  readonly record: KeyRecord;
  readonly log: Logger;
  /** Fires at `timeoutMs`, or when the run's time is up. */
  readonly signal: AbortSignal;
  /** It began during the stop, so no retry can follow. */
  readonly isLast: boolean;
  /** The last step that did any work. */
  step: Step;
}

/** Takes the steps that a key needs, and tells its record how they ended. */
export class Reconciler {
  readonly #run: RunOptions;
  readonly #keys: Keys;
  readonly #contexts: ContextFactory;
  readonly #finalizer: Finalizer | undefined;
  readonly #failures: FailureLog;

  constructor(run: RunOptions, keys: Keys, contexts: ContextFactory, finalizer: Finalizer | undefined) {
    this.#run = run;
    this.#keys = keys;
    this.#contexts = contexts;
    this.#finalizer = finalizer;
    this.#failures = new FailureLog(run.log, contexts.shared.signal);
  }

  /** Never rejects. */
  async work(id: string): Promise<void> {
    const { controller, log, stopping } = this.#run;
    const startedAt = performance.now();
    const { signal } = this.#contexts.shared;
    const limit = controller.timeoutMs === undefined ? undefined : childOf(signal);
    const turn: Turn = {
      id,
      record: this.#keys.begin(id),
      log: log.lazyChild(() => ({ ...parseId(id), reconcileID: randomUUID() })),
      signal: limit?.signal ?? signal,
      isLast: stopping.aborted,
      step: "nothing",
    };
    let outcome: Outcome;
    try {
      const steps = this.#takeSteps(turn);
      outcome = await (limit ? this.#timed(steps, limit) : steps);
    } catch (error) {
      // Abandoned work leaves no trace.
      if (signal.aborted) return;
      outcome = this.#failed(turn, error);
    }
    this.#keys.end(id, outcome);
    if (STEPS_WITH_HOOKS.has(turn.step)) this.#count(outcome, performance.now() - startedAt);
  }

  /** Makes the calls of `deleted` that are still owed at a stop, once each. */
  async drain(): Promise<void> {
    const { signal } = this.#contexts.shared;
    for (let ids = this.#keys.owedDeleted; ids.length > 0; ids = this.#keys.owedDeleted) {
      for (const id of ids) {
        if (signal.aborted) return;
        await this.work(id);
      }
    }
  }

  get #rules(): Rules {
    const { controller, stopping, finalizeOnly } = this.#run;
    const mode = stopping.aborted ? "stopping" : finalizeOnly ? "finalizing" : "running";
    return { finalizer: controller.finalizer, mode };
  }

  /** Settles what is owed for an earlier object of this name, and then takes one step for the present one. */
  async #takeSteps(turn: Turn): Promise<Outcome> {
    const { controller, kinds } = this.#run;
    const { id, record, log, signal } = turn;
    while (!signal.aborted) {
      const object = kinds.primary.get(id);
      const step = nextStep(record, object, this.#rules);
      if (step === "nothing") break;
      if (step === "awaitWrite") return { type: "held" };
      turn.step = step;
      // A debt is struck out first, so that a namesake that goes during the step leaves one of its own.
      if (step === "finalizeStray") {
        record.mayBeStray = false;
        const kept = await this.#finalizeStray(turn);
        if (!kept) continue;
        record.mayBeStray = true;
        return outcomeOf(kept);
      }
      if (step === "deleted") {
        record.owedDeleted = false;
        const context = this.#contexts.forCall({ id, hook: step, object: undefined, log, signal });
        await controller.deleted?.(parseId(id), context);
        continue;
      }
      if (!object) break;
      if (step === "finalize") return outcomeOf(await this.#finalize(turn, object));
      // The event of this write brings the key back.
      if (step === "addFinalizer") return (await this.#finalizer?.add(object)) ? DONE : AFTER_CONFLICT;
      const context = this.#contexts.forCall({ id, hook: step, object, log, signal });
      return outcomeOf(await controller.reconcile(copy(object), context));
    }
    return DONE;
  }

  async #finalizeStray(turn: Turn): Promise<Result> {
    const stray = await this.#finalizer?.strayAt(parseId(turn.id));
    if (!stray || turn.signal.aborted) return;
    return this.#run.stopping.aborted ? { requeueAfterMs: 0 } : this.#finalize(turn, stray);
  }

  /** Resolves with nothing once the finalizer is off. */
  async #finalize({ id, log, signal }: Turn, object: KubeObject): Promise<Result> {
    const context = this.#contexts.forCall({ id, hook: "finalize", object, log, signal });
    const result = await this.#run.controller.finalize?.(copy(object), context);
    if (signal.aborted) return;
    if (result?.requeueAfterMs !== undefined) return result;
    if (await this.#finalizer?.remove(object)) this.#keys.wrote(object, true);
  }

  /** Rejects as soon as the time is up, whether or not the hook takes notice. */
  async #timed(steps: Promise<Outcome>, limit: AbortController): Promise<Outcome> {
    const { controller, stats } = this.#run;
    const cancel = after(controller.timeoutMs ?? 0, () => {
      stats.timeouts++;
      limit.abort("Timeout");
    });
    try {
      const outcome = await unlessAborted(steps, limit.signal);
      if (!outcome || limit.signal.aborted) throw new Error("it took longer than timeoutMs");
      return outcome;
    } finally {
      cancel();
      limit.abort("Returned");
    }
  }

  #count(outcome: Outcome, tookMs: number): void {
    const { results, reconcileTime, workTime } = this.#run.stats;
    const requeued = outcome.type === "done" && outcome.requeueAfterMs !== undefined;
    if (outcome.type !== "failed") results[requeued ? "requeue_after" : "success"]++;
    reconcileTime.observe(tookMs);
    workTime.observe(tookMs);
  }

  #failed({ id, record, step, log, isLast }: Turn, error: unknown): Outcome {
    const { kinds, stats, maxRetries } = this.#run;
    const key = parseId(id);
    const { givesUp, expected, message } = judgeFailure({
      step,
      error,
      key,
      plural: splitName(kinds.primary.resource.name).plural,
      failures: record.failures,
      maxRetries: isLast ? 0 : maxRetries,
    });
    if (step === "finalizeStray") record.mayBeStray = true;
    if (step === "deleted" && !givesUp) record.owedDeleted = true;
    // A namesake may be waiting behind it.
    if (step === "deleted" && givesUp) this.#keys.enqueue(id, "deleted");
    stats.results.error++;
    if (error instanceof TerminalError) stats.terminalErrors++;
    if (!givesUp) stats.retries++;
    if (expected) log.debug(message, { error });
    else this.#failures.add(log, key, message, error);
    return { type: "failed", error, givesUp };
  }
}

/** A hook's result is either nothing or a valid delay. */
function outcomeOf(result: Result): Outcome {
  const requeueAfterMs = result?.requeueAfterMs;
  if (requeueAfterMs === undefined) return DONE;
  if (typeof requeueAfterMs === "number" && !Number.isNaN(requeueAfterMs))
    return { type: "done", requeueAfterMs };
  throw new TypeError(`requeueAfterMs must be a number, not ${requeueAfterMs}`);
}
