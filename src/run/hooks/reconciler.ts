import { unlessAborted } from "../../async/signals.js";
import { TerminalError } from "../../definitions/terminal-error.js";
import { isObjectNotFound } from "../../kube/errors.js";
import { type KubeObject, parseId } from "../../kube/objects.js";
import { splitName } from "../../kube/resource.js";
import { explainError } from "../explain/error-text.js";
import { logFieldsOf, reportTurn } from "../explain/turn-report.js";
import type { ActiveShards, Bounds } from "../keys/active-shards.js";
import { DONE, type Outcome } from "../keys/keys.js";
import { nextStep } from "../keys/step.js";
import { judgeFailure } from "../keys/verdict.js";
import type { RunOptions } from "../options.js";
import type { RunParts } from "../parts.js";
import type { ContextFactory } from "./ctx.js";
import { FailureLog } from "./failure-log.js";
import { BEGUN, HookCaller, type Work } from "./hook-caller.js";
import type { Ending } from "./own-condition.js";
import { TimeoutError } from "./timeout.js";

/** The event of a conflict normally comes at once, but a restore of etcd can undo it. */
const AFTER_CONFLICT: Outcome = { type: "done", requeueAfterMs: 5000 };

type Newest = (id: string) => KubeObject | undefined;

/** Takes the steps that a key needs, and tells its record how they ended. */
export class Reconciler {
  readonly #run: RunOptions;
  readonly #parts: RunParts;
  readonly #contexts: ContextFactory;
  readonly #hooks: HookCaller;
  readonly #failures: FailureLog;
  readonly #bounds: Bounds;
  readonly #newest: Newest | undefined;

  /** `newest` takes the cache's place where no cache will ever show the run's writes, as in a preview. */
  constructor(run: RunOptions, parts: RunParts, contexts: ContextFactory, newest?: Newest) {
    this.#newest = newest;
    this.#run = run;
    this.#parts = parts;
    this.#contexts = contexts;
    this.#hooks = new HookCaller(run, parts, contexts);
    const { stopping, signal } = contexts.shared;
    this.#failures = new FailureLog(run.log, signal);
    this.#bounds = { stopping, signal, mode: run.finalizeOnly ? "finalizing" : "running" };
  }

  /** Never rejects. */
  work(id: string): Promise<void> {
    const { keys, activeShards } = this.#parts;
    if (keys.putOff(id)) return Promise.resolve();
    return activeShards ? this.#workInShard(id, activeShards) : this.#work(id, this.#bounds);
  }

  /** A call that is abandoned with its shard must not keep the worker. */
  async #workInShard(id: string, activeShards: ActiveShards): Promise<void> {
    const bounds = activeShards.boundsOf(id);
    if (!bounds) return;
    await unlessAborted(this.#work(id, bounds), bounds.signal);
    activeShards.turnEnded(id);
  }

  async #work(id: string, bounds: Bounds): Promise<void> {
    const { signal } = bounds;
    const { keys, ledger, histories } = this.#parts;
    const record = keys.begin(id, histories.lastTurnOf(id));
    const { turn } = record;
    const log = this.#run.log.lazyChild(() => logFieldsOf(turn, work.span));
    const isLast = bounds.stopping.aborted;
    const work: Work = { turn, record, log, bounds, isLast, stage: BEGUN, span: undefined };
    const { failures } = record;
    let outcome = DONE;
    let thrown: unknown;
    try {
      outcome = await this.#hooks.timed(signal, (limit) => this.#takeSteps(work, limit));
    } catch (error) {
      await this.#hooks.breakOff(work);
      if (!signal.aborted) {
        thrown = error;
        outcome = this.#failed(work, error);
        await this.#hooks.onError(work, error).catch((own) => this.#complain(work, "onError failed", own));
      }
    }
    const { condition } = this.#run.controller;
    if (condition && !signal.aborted)
      outcome = await this.#keepCondition(work, condition, { outcome, error: thrown, failures });
    // Abandoned work leaves no trace but its span.
    if (signal.aborted) return work.span?.end({}, "abandoned");
    keys.end(turn, outcome);
    // The cache may have caught up meanwhile.
    if (outcome.type === "awaitsWrite" && !ledger.unshownWrite(this.#run.kinds.primary, id)) keys.resume(id);
    histories.turnEnded(turn);
    reportTurn(this.#run, turn, work.span, log);
  }

  /** Settles what is owed for an earlier object of this name, and then takes one step for the present one. */
  async #takeSteps(work: Work, signal: AbortSignal): Promise<Outcome> {
    const { controller, kinds } = this.#run;
    const { turn, record, bounds } = work;
    while (!signal.aborted) {
      const object = this.#newest ? this.#newest(turn.id) : kinds.primary.get(turn.id);
      const write = this.#newest ? undefined : this.#parts.ledger.unshownWrite(kinds.primary, turn.id);
      const mode = bounds.stopping.aborted ? "stopping" : bounds.mode;
      const step = nextStep(record, object, write, { finalizer: controller.finalizer, mode });
      if (step === "nothing") break;
      if (step === "awaitWrite") return { type: "awaitsWrite" };
      this.#hooks.begin(work, step);
      // A debt is struck out first, so that a namesake that goes during the step leaves one of its own.
      if (step === "finalizeStray") {
        record.mayBeStray = false;
        const kept = await this.#finalizeStray(work, signal);
        if (!kept) continue;
        record.mayBeStray = true;
        return kept;
      }
      if (step === "deleted") {
        record.owedDeleted = false;
        await this.#hooks.call(work, step, undefined, signal, (context) =>
          controller.deleted?.(parseId(turn.id), context),
        );
        continue;
      }
      if (!object) break;
      if (step === "finalize") return (await this.#hooks.finalize(work, object, signal)) ?? DONE;
      if (step === "addFinalizer") {
        const added = await this.#hooks.call(work, step, object, signal, ({ client }) =>
          this.#parts.finalizer?.add(client, object),
        );
        // The event of this write brings the key back.
        return added ? DONE : AFTER_CONFLICT;
      }
      return await this.#hooks.reconcile(work, object, signal);
    }
    if (!signal.aborted) this.#parts.subscriptions.forget(turn.id);
    return DONE;
  }

  async #finalizeStray(work: Work, signal: AbortSignal): Promise<Outcome | undefined> {
    const stray = await this.#parts.finalizer?.strayAt(this.#contexts.shared.client, parseId(work.turn.id));
    if (!stray || signal.aborted) return;
    return work.bounds.stopping.aborted
      ? { type: "done", requeueAfterMs: 0 }
      : this.#hooks.finalize(work, stray, signal);
  }

  /** Never rejects. Resolves with the turn's outcome, which is a failure if the condition cannot be written. */
  async #keepCondition(
    work: Work,
    type: string,
    ending: Omit<Ending, "hook" | "children">,
  ): Promise<Outcome> {
    try {
      await this.#hooks.keepCondition(work, type, ending);
    } catch (error) {
      if (work.bounds.signal.aborted || isObjectNotFound(error)) return ending.outcome;
      if (ending.outcome.type !== "failed") return this.#failed(work, error);
      this.#complain(work, `setting the condition ${type} failed`, error);
    }
    return ending.outcome;
  }

  /** Logs an error that changes nothing about the turn's outcome. */
  #complain({ turn, log, bounds }: Work, message: string, error: unknown): void {
    if (!bounds.signal.aborted) this.#failures.add(log, parseId(turn.id), message, error);
  }

  #failed({ turn, record, stage: { step }, log, isLast }: Work, error: unknown): Outcome {
    const { kinds, stats, maxRetries } = this.#run;
    const { id } = turn;
    const timedOut = error instanceof TimeoutError;
    const key = parseId(id);
    const { givesUp, expected, message } = judgeFailure({
      step,
      error,
      key,
      plural: splitName(kinds.primary.resource.name).plural,
      failures: record.failures,
      maxRetries,
      isLast,
    });
    if (step === "finalizeStray") {
      record.mayBeStray = true;
      turn.step = "finalize";
    }
    if (step === "deleted" && !givesUp) record.owedDeleted = true;
    // A namesake may be waiting behind it.
    if (step === "deleted" && givesUp) this.#parts.keys.enqueue(id, "deleted");
    stats.results.error++;
    if (error instanceof TerminalError) stats.terminalErrors++;
    if (timedOut) stats.timeouts++;
    if (!givesUp) stats.retries++;
    if (expected) log.debug(message, { error });
    else this.#failures.add(log, key, message, error);
    return { type: "failed", error: explainError(error), givesUp, timedOut };
  }
}
