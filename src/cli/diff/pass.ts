import { childOf, release } from "../../async/signals.js";
import { WorkQueue } from "../../async/work-queue.js";
import { Workers } from "../../async/workers.js";
import { type KubeObject, parseId } from "../../kube/objects.js";
import { collectionPath, segment } from "../../kube/served.js";
import { explainError } from "../../run/explain/error-text.js";
import { Inspector } from "../../run/explain/inspector.js";
import type { Turn } from "../../run/explain/turn.js";
import { ContextFactory } from "../../run/hooks/ctx.js";
import { Reconciler } from "../../run/hooks/reconciler.js";
import type { RunOptions } from "../../run/options.js";
import { createParts, type RunParts } from "../../run/parts.js";
import { counted, joined } from "../wording/text.js";
import { Call } from "./calls.js";
import type { Shadow } from "./cluster/shadow.js";
import type { Preview } from "./preview.js";
import { findingsOf } from "./turn-findings.js";

/** One to add the finalizer, and the rest for conflicts. */
const MOST_TURNS = 5;
/** Each takes the whole of its limit, and the next is likely to hang too. */
const MOST_HUNG = 3;

/** Takes the place of a controller's run: `onStart`, and then each object once. No event brings another call. */
export class Pass {
  total = 0;
  done = 0;
  isOver = false;
  readonly #run: RunOptions;
  readonly #controller: string;
  readonly #shadow: Shadow;
  readonly #preview: Preview;
  readonly #parts: RunParts;
  readonly #contexts: ContextFactory;
  readonly #reconciler: Reconciler;
  #hung = 0;

  /** `controller` is the name of the run's row. */
  constructor(run: RunOptions, controller: string, shadow: Shadow, preview: Preview) {
    this.#run = run;
    this.#controller = controller;
    this.#shadow = shadow;
    this.#preview = preview;
    this.#parts = createParts(run, run.stopping);
    this.#contexts = new ContextFactory(run, this.#parts, run.stopping);
    this.#reconciler = new Reconciler(run, this.#parts, this.#contexts, (id) => this.#newest(id));
  }

  /** Never rejects. */
  async run(onRunning: (inspector: Inspector) => void): Promise<void> {
    const { kinds, stopping } = this.#run;
    const { findings, secrets } = this.#preview;
    const subject = { controller: this.#controller };
    this.#parts.activeShards?.follow(stopping);
    try {
      const hasStarted = await this.#start();
      onRunning(new Inspector(this.#run, this.#parts, undefined));
      if (hasStarted) await this.#callEach(await this.#ids());
      else findings.add("notRun", subject, "its onStart did not get to its end");
    } catch (error) {
      findings.add("notRun", subject, joined(": ", "it cannot start", explainError(error).error));
    }
    const left = this.total - this.done;
    if (left > 0 && !stopping.aborted)
      findings.add("notRun", subject, `its calls keep hanging, so ${counted(left, "object")} had none`);
    for (const source of kinds.sourcesOf("secrets")) secrets.noteIn("secrets", { items: source.all() });
    this.isOver = true;
  }

  async #start(): Promise<boolean> {
    const { shared } = this.#contexts;
    const call = new Call({ controller: this.#controller });
    shared.state = await this.#preview.calls.run(call, () => this.#run.controller.onStart?.(shared));
    return !call.ending.signal.aborted;
  }

  async #ids(): Promise<string[]> {
    const { cluster, kinds, stopping } = this.#run;
    const { keys, finalizer } = this.#parts;
    const ids = new Set(kinds.primary.ids());
    const onFound = (id: string): void => {
      if (!ids.has(id)) keys.owe(id, "mayBeStray");
      ids.add(id);
    };
    if (finalizer?.findsStrays) await finalizer.sweep(cluster, kinds.pins.primary.served, onFound, stopping);
    return [...ids];
  }

  async #callEach(ids: readonly string[]): Promise<void> {
    const { controller, stopping } = this.#run;
    const { concurrency = 1, rateLimit } = controller;
    const open = childOf(stopping);
    const queue = new WorkQueue(open.signal);
    for (const id of ids) queue.add(id);
    this.total = ids.length;
    if (this.total === 0) release(open);
    const work = async (id: string): Promise<void> => {
      await this.#callFor(id);
      if (++this.done === this.total || this.#hung >= MOST_HUNG) release(open);
    };
    await new Workers(queue, { concurrency, rateLimit }, work).run();
  }

  /** The turns that a running operator would take at once, up to the end of one `reconcile` or `finalize`. */
  async #callFor(id: string): Promise<void> {
    const { calls, findings } = this.#preview;
    const subject = { controller: this.#controller, object: id };
    for (let turns = 1; ; turns++) {
      const call = new Call(subject);
      const turn = await calls.run(call, () => this.#takeTurn(id));
      if (call.hasHung) this.#hung++;
      if (call.ending.signal.aborted || this.#run.stopping.aborted) return;
      // `ctx.children` puts off its deletions and replacements like this, if the owner has changed since the call began.
      const isPutOff =
        this.#parts.keys.records.get(id)?.causes.some(({ type }) => type === "changed") ?? false;
      const isUnfinished = isPutOff || (turn?.error ? call.metConflict : turn?.step === "addFinalizer");
      if (turn && isUnfinished && turns < MOST_TURNS) continue;
      for (const { type, message } of findingsOf(turn, isPutOff)) findings.add(type, subject, message);
      return;
    }
  }

  async #takeTurn(id: string): Promise<Turn | undefined> {
    const working = this.#reconciler.work(id);
    // The record has it only while it lasts.
    const turn = this.#parts.keys.records.get(id)?.turn;
    await working;
    return turn;
  }

  #newest(id: string): KubeObject | undefined {
    const { primary, pins } = this.#run.kinds;
    const cached = primary.get(id);
    const { namespace, name } = parseId(id);
    const planned = this.#shadow.planned.get(
      `${collectionPath(pins.primary.served, namespace)}/${segment(name)}`,
    );
    if (!cached || !planned) return cached;
    const { after } = planned;
    return after && primary.resource.metadataOnly ? { ...cached, metadata: after.metadata } : after;
  }
}
