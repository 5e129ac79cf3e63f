import type { Context } from "../../definitions/context.js";
import type { Result } from "../../definitions/types.js";
import { copy, type KubeObject } from "../../kube/objects.js";
import type { Log } from "../../telemetry/logger.js";
import type { Span } from "../../telemetry/tracing.js";
import { ChildrenGate } from "../children/gate.js";
import type { Turn } from "../explain/turn.js";
import { startSpan } from "../explain/turn-report.js";
import type { Bounds } from "../keys/active-shards.js";
import { DONE, type Outcome } from "../keys/keys.js";
import type { KeyRecord } from "../keys/record.js";
import type { Step } from "../keys/step.js";
import type { RunOptions } from "../options.js";
import type { RunParts } from "../parts.js";
import type { CallReads } from "../reads/call-reads.js";
import type { ContextFactory } from "./ctx.js";
import { conditionAfter, type Ending, states } from "./own-condition.js";
import { withTimeout } from "./timeout.js";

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

export const BEGUN: Stage = { name: "outsideHook", step: "nothing" };

/** What a turn needs only while it lasts. */
export interface Work {
  readonly turn: Turn;
  readonly record: KeyRecord;
  readonly log: Log;
  readonly bounds: Bounds;
  /** It began during the stop, so no retry can follow. */
  readonly isLast: boolean;
  stage: Stage;
  span: Span | undefined;
}

/** Calls the controller's hooks, each with a `ctx` of its own, and keeps a turn's `stage`. */
export class HookCaller {
  readonly #run: RunOptions;
  readonly #parts: RunParts;
  readonly #contexts: ContextFactory;

  constructor(run: RunOptions, parts: RunParts, contexts: ContextFactory) {
    this.#run = run;
    this.#parts = parts;
    this.#contexts = contexts;
  }

  begin(work: Work, step: Step): void {
    work.stage = { name: "outsideHook", step };
  }

  async reconcile(work: Work, object: KubeObject, signal: AbortSignal): Promise<Outcome> {
    const children = new ChildrenGate();
    const reads = this.#contexts.readsFor("reconcile", work.turn, signal);
    work.stage = { name: "inReconcile", step: "reconcile", object, reads, children };
    let result: Result;
    try {
      result = await this.call(work, "reconcile", object, signal, (context) =>
        this.#run.controller.reconcile(copy(object), context),
      );
    } catch (error) {
      if (!reads.ended) throw error;
    }
    const listing = children.close();
    const failure = listing && (await listing)?.error;
    if (failure && !reads.ended) throw failure;
    const outcome = outcomeOf(reads.ended ? undefined : result, reads);
    if (!signal.aborted) reads.end(false);
    return outcome;
  }

  /** Resolves with nothing once the finalizer is off. */
  finalize(work: Work, object: KubeObject, signal: AbortSignal): Promise<Outcome | undefined> {
    const { step } = work.stage;
    const reads = this.#contexts.readsFor("finalize", work.turn, signal);
    work.stage = { name: "inFinalize", step, object, reads };
    return this.call(work, "finalize", object, signal, async (context) => {
      const { client } = context;
      const outcome = outcomeOf(await this.#run.controller.finalize?.(copy(object), context), reads);
      if (signal.aborted) return;
      reads.end(false);
      if (outcome !== DONE) return outcome;
      work.stage = { name: "outsideHook", step };
      if (await this.#parts.finalizer?.remove(client, object)) this.#parts.ledger.expect(object, true);
    });
  }

  /** Ends what a hook that has thrown or timed out has left open. */
  async breakOff({ stage, bounds }: Work): Promise<void> {
    // Its pruning must not run into the next turn.
    if (stage.name === "inReconcile") await stage.children.close();
    if (stage.name !== "outsideHook" && !bounds.signal.aborted) stage.reads.end(true);
  }

  /** It has a time limit of its own, as the hook may have used up the turn's. */
  async onError(work: Work, error: unknown): Promise<void> {
    const { controller } = this.#run;
    const { stage, turn, bounds } = work;
    if (!controller.onError || stage.name === "outsideHook") return;
    const { object } = stage;
    await this.timed(bounds.signal, async (signal) =>
      this.call(work, turn.step, object, signal, (context) =>
        controller.onError?.(copy(object), error, context),
      ),
    );
  }

  /** Writes the controller's `condition`, if the turn has called a hook that it speaks of. */
  async keepCondition(work: Work, type: string, ending: Omit<Ending, "hook" | "children">): Promise<void> {
    const { stage, turn, span, bounds } = work;
    if (stage.name === "outsideHook") return;
    const hook = stage.name === "inReconcile" ? "reconcile" : "finalize";
    const matched = stage.name === "inReconcile" ? await stage.children.close() : undefined;
    const stated = conditionAfter({ ...ending, hook, children: matched?.result.condition });
    // A write of the call may have changed it. Anyone else's change brings another call.
    if (!stated || (!turn.writes && states(stage.object, type, stated))) return;
    await this.timed(bounds.signal, (signal) =>
      this.#contexts.setCondition({ turn, span, signal, object: stage.object }, { type, ...stated }),
    );
  }

  /** Does one step's work with a `ctx` of its own, within the turn's span. */
  call<T>(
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
  timed<T>(signal: AbortSignal, body: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { timeoutMs } = this.#run.controller;
    return timeoutMs === undefined ? body(signal) : withTimeout(timeoutMs, signal, body);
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
