import { unlessAborted } from "../../async/signals.js";
import type { Context } from "../../definitions/context.js";
import { TerminalError } from "../../definitions/terminal-error.js";
import type { Result } from "../../definitions/types.js";
import { isObjectNotFound } from "../../kube/errors.js";
import { copy, type KubeObject, parseId } from "../../kube/objects.js";
import { splitName } from "../../kube/resource.js";
import type { Log } from "../../telemetry/logger.js";
import type { Span } from "../../telemetry/tracing.js";
import { ChildrenGate } from "../children/gate.js";
import { explainError } from "../explain/error-text.js";
import type { Turn } from "../explain/turn.js";
import { logFieldsOf, reportTurn, startSpan } from "../explain/turn-report.js";
import type { ActiveShards, Bounds } from "../keys/active-shards.js";
import type { Outcome } from "../keys/keys.js";
import type { KeyRecord } from "../keys/record.js";
import { nextStep, type Step } from "../keys/step.js";
import { judgeFailure } from "../keys/verdict.js";
import type { RunOptions } from "../options.js";
import type { RunParts } from "../parts.js";
import type { CallReads } from "../reads/call-reads.js";
import type { ContextFactory } from "./ctx.js";
import { FailureLog } from "./failure-log.js";
import { conditionAfter, type Ending } from "./own-condition.js";
import { TimeoutError, withTimeout } from "./timeout.js";

const DONE: Outcome = { type: "done" };
/** The event of a conflict normally comes at once, but a restore of etcd can undo it. */
const AFTER_CONFLICT: Outcome = { type: "done", requeueAfterMs: 5000 };

/** How far a turn has come. If it fails within `reconcile` or `finalize`, `onError` is told of that `object`. */
type Stage =
  | { readonly name: "outsideHook"; readonly step: Step }
  | {
      readonly name: "inFinalize";
      readonly step: Step;
      readonly object: KubeObject;
      readonly reads: CallReads;
    }
  | {
      readonly name: "inReconcile";
      readonly step: "reconcile";
      readonly object: KubeObject;
      readonly reads: CallReads;
      readonly children: ChildrenGate;
    };

const BEGUN: Stage = { name: "outsideHook", step: "nothing" };

/** What a turn needs only while it lasts. */
interface Work {
  readonly turn: Turn;
  readonly record: KeyRecord;
  readonly log: Log;
  readonly bounds: Bounds;
  /** It began during the stop, so no retry can follow. */
  readonly isLast: boolean;
  stage: Stage;
  span: Span | undefined;
}

/** Takes the steps that a key needs, and tells its record how they ended. */
export class Reconciler {
  readonly #run: RunOptions;
  readonly #parts: RunParts;
  readonly #contexts: ContextFactory;
  readonly #failures: FailureLog;
  readonly #bounds: Bounds;

  constructor(run: RunOptions, parts: RunParts, contexts: ContextFactory) {
    this.#run = run;
    this.#parts = parts;
    this.#contexts = contexts;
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
      outcome = await this.#timed(signal, (limit) => this.#takeSteps(work, limit));
    } catch (error) {
      // Its pruning must not run into the next turn.
      if (work.stage.name === "inReconcile") await work.stage.children.close();
      if (!signal.aborted) {
        if (work.stage.name !== "outsideHook") work.stage.reads.end(true);
        thrown = error;
        outcome = this.#failed(work, error);
        await this.#callOnError(work, error);
      }
    }
    if (this.#run.controller.condition && !signal.aborted)
      outcome = await this.#keepCondition(work, { outcome, error: thrown, failures });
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
      const object = kinds.primary.get(turn.id);
      const mode = bounds.stopping.aborted ? "stopping" : bounds.mode;
      const step = nextStep(record, object, this.#parts.ledger.unshownWrite(kinds.primary, turn.id), {
        finalizer: controller.finalizer,
        mode,
      });
      if (step === "nothing") break;
      if (step === "awaitWrite") return { type: "awaitsWrite" };
      work.stage = { name: "outsideHook", step };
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
        await this.#call(work, step, undefined, signal, (context) =>
          controller.deleted?.(parseId(turn.id), context),
        );
        continue;
      }
      if (!object) break;
      if (step === "finalize") return (await this.#finalize(work, object, signal)) ?? DONE;
      if (step === "addFinalizer") {
        const added = await this.#call(work, step, object, signal, ({ client }) =>
          this.#parts.finalizer?.add(client, object),
        );
        // The event of this write brings the key back.
        return added ? DONE : AFTER_CONFLICT;
      }
      return await this.#reconcile(work, object, signal);
    }
    if (!signal.aborted) this.#parts.subscriptions.forget(turn.id);
    return DONE;
  }

  async #reconcile(work: Work, object: KubeObject, signal: AbortSignal): Promise<Outcome> {
    const children = new ChildrenGate();
    const reads = this.#contexts.readsFor("reconcile", work.turn, signal);
    work.stage = { name: "inReconcile", step: "reconcile", object, reads, children };
    let result: Result;
    try {
      result = await this.#call(work, "reconcile", object, signal, (context) =>
        this.#run.controller.reconcile(copy(object), context),
      );
    } catch (error) {
      if (!reads.unmet) throw error;
    }
    const listing = children.close();
    const failure = listing && (await listing)?.error;
    if (failure && !reads.unmet) throw failure;
    const outcome = outcomeOf(reads.unmet ? undefined : result, reads);
    if (!signal.aborted) reads.end(false);
    return outcome;
  }

  async #finalizeStray(work: Work, signal: AbortSignal): Promise<Outcome | undefined> {
    const stray = await this.#parts.finalizer?.strayAt(this.#contexts.shared.client, parseId(work.turn.id));
    if (!stray || signal.aborted) return;
    return work.bounds.stopping.aborted
      ? { type: "done", requeueAfterMs: 0 }
      : this.#finalize(work, stray, signal);
  }

  /** Resolves with nothing once the finalizer is off. */
  #finalize(work: Work, object: KubeObject, signal: AbortSignal): Promise<Outcome | undefined> {
    const { step } = work.stage;
    const reads = this.#contexts.readsFor("finalize", work.turn, signal);
    work.stage = { name: "inFinalize", step, object, reads };
    return this.#call(work, "finalize", object, signal, async (context) => {
      const { client } = context;
      const outcome = outcomeOf(await this.#run.controller.finalize?.(copy(object), context), reads);
      if (signal.aborted) return;
      reads.end(false);
      if (outcome !== DONE) return outcome;
      work.stage = { name: "outsideHook", step };
      if (await this.#parts.finalizer?.remove(client, object)) this.#parts.ledger.expect(object, true);
    });
  }

  /** Never rejects. Resolves with the turn's outcome, which is a failure if the condition cannot be written. */
  async #keepCondition(work: Work, ending: Omit<Ending, "hook" | "children">): Promise<Outcome> {
    const { stage, turn, span, log, bounds } = work;
    const { outcome } = ending;
    const type = this.#run.controller.condition;
    if (!type || stage.name === "outsideHook") return outcome;
    const hook = stage.name === "inReconcile" ? "reconcile" : "finalize";
    const matched = stage.name === "inReconcile" ? await stage.children.close() : undefined;
    const stated = conditionAfter({ ...ending, hook, children: matched?.result.condition });
    if (!stated) return outcome;
    try {
      await this.#timed(bounds.signal, (signal) =>
        this.#contexts.setCondition({ turn, span, signal, object: stage.object }, { type, ...stated }),
      );
    } catch (error) {
      if (bounds.signal.aborted || isObjectNotFound(error)) return outcome;
      if (outcome.type !== "failed") return this.#failed(work, error);
      this.#failures.add(log, parseId(turn.id), `setting the condition ${type} failed`, error);
    }
    return outcome;
  }

  /** Never rejects. It has a time limit of its own, as the hook may have used up the turn's. */
  async #callOnError(work: Work, error: unknown): Promise<void> {
    const { controller } = this.#run;
    const { stage, turn, log, bounds } = work;
    if (!controller.onError || stage.name === "outsideHook") return;
    const { object } = stage;
    try {
      await this.#timed(bounds.signal, async (signal) =>
        this.#call(work, turn.step, object, signal, (context) =>
          controller.onError?.(copy(object), error, context),
        ),
      );
    } catch (own) {
      if (!bounds.signal.aborted) this.#failures.add(log, parseId(turn.id), "onError failed", own);
    }
  }

  /** Does one step's work with a `ctx` of its own, within the turn's span. */
  #call<T>(
    work: Work,
    step: Turn["step"],
    object: KubeObject | undefined,
    signal: AbortSignal,
    body: (context: Context) => T,
  ): T {
    // A process that was frozen runs its overdue requeues before the timer that ends its term.
    this.#run.term.check();
    const { turn, log, stage } = work;
    turn.step = step;
    work.span ??= startSpan(this.#run, turn);
    const { span } = work;
    turn.traceId = span?.traceId;
    const context = this.#contexts.forCall({
      turn,
      children: stage.name === "inReconcile" ? stage.children : undefined,
      reads: stage.name !== "outsideHook" && stage.reads.isOpen ? stage.reads : undefined,
      span,
      finalizing: step === "finalize",
      object,
      log,
      stopping: work.bounds.stopping,
      signal,
    });
    return span ? span.within(() => body(context)) : body(context);
  }

  /** The signal fires at `timeoutMs`, or with the one that is given. */
  #timed<T>(signal: AbortSignal, body: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { timeoutMs } = this.#run.controller;
    return timeoutMs === undefined ? body(signal) : withTimeout(timeoutMs, signal, body);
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

/** A hook's result is either nothing or a valid delay. */
function outcomeOf(result: Result, { wait, requeueAfterMs: ofWait }: CallReads): Outcome {
  const { requeueAfterMs = ofWait } = result ?? {};
  if (requeueAfterMs === undefined && !wait) return DONE;
  if (requeueAfterMs === undefined || (typeof requeueAfterMs === "number" && !Number.isNaN(requeueAfterMs)))
    return { type: "done", requeueAfterMs, wait };
  throw new TypeError(`requeueAfterMs must be a number, not ${requeueAfterMs}`);
}
