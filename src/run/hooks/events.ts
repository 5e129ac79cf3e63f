import { RecentMap } from "../../async/recent-map.js";
import { childOf, onAbort, release, unlessAborted } from "../../async/signals.js";
import { after } from "../../async/time.js";
import type { TokenBucket } from "../../async/token-bucket.js";
import type { Context } from "../../definitions/context.js";
import { digestOf } from "../../input/digest.js";
import { clip } from "../../input/text.js";
import type { Client } from "../../kube/client/types.js";
import type { Logger } from "../../telemetry/logger.js";
import { newBudget, REFILL_MS, type Similar, withMessage } from "./event-limits.js";
import { EventWriter, Series } from "./event-writer.js";

/** How many budgets, sets of similar Events and series are each remembered. */
const REMEMBERED = 4096;
// What events.k8s.io allows.
const MAX_REASON_BYTES = 128;
const MAX_MESSAGE_BYTES = 1024;
const MERGED = "(combined from similar events): ";
const LONGEST_FLUSH_MS = 2000;

type EventArguments = Parameters<Context["event"]>;

/** Decides what becomes of each call of `ctx.event`, until `signal` fires. */
export class Recorder {
  readonly #writer: EventWriter;
  readonly #signal: AbortSignal;
  readonly #budgets = new RecentMap<string, TokenBucket>(REMEMBERED);
  readonly #similar = new RecentMap<string, Similar>(REMEMBERED);
  readonly #series = new RecentMap<string, Series>(REMEMBERED);
  /** Events on the server whose latest repeats were over a budget, each with that budget's id. */
  readonly #behind = new RecentMap<Series, string>(REMEMBERED);
  #cancelCatchUp: (() => void) | undefined;

  constructor(client: Client, component: string, log: Logger, signal: AbortSignal) {
    this.#writer = new EventWriter(client, component, log, signal);
    this.#signal = signal;
    onAbort(signal, () => this.#cancelCatchUp?.());
  }

  /**
   * Resolves once the Event is written, or is known not to be for now. Never rejects. Each `topic` of an
   * object has limits of its own.
   */
  record(object: EventArguments[0], event: EventArguments[1], topic = ""): Promise<void> {
    const { apiVersion, kind } = object;
    const { namespace, name, uid } = object.metadata;
    const { type = "Normal" } = event;
    const reason = clip(String(event.reason ?? ""), MAX_REASON_BYTES);
    const message = clip(String(event.message ?? ""), MAX_MESSAGE_BYTES);

    const budgetId = digestOf(uid, kind, namespace, name, topic);
    const similarId = digestOf(budgetId, type, reason);
    const ownId = digestOf(similarId, message);
    const similar = withMessage(this.#similar.get(similarId), ownId, performance.now());
    this.#similar.set(similarId, similar);
    const isMerged = !similar.separate.includes(ownId);

    const id = isMerged ? similarId : ownId;
    const series =
      this.#series.get(id) ??
      new Series({ involvedObject: { apiVersion, kind, namespace, name, uid }, type, reason });
    this.#series.set(id, series);
    series.repeat(isMerged ? clip(MERGED + message, MAX_MESSAGE_BYTES) : message);
    return this.#writer.waitingWriteOf(series) ?? this.#writeIfAllowed(series, budgetId);
  }

  /**
   * For a stop that has `leftMs` to go: sends the counts that are behind, and waits a little for all
   * writes. Most of the time is left to whatever stops later.
   */
  async flush(leftMs: number): Promise<void> {
    for (const series of this.#behind.keys()) this.#writer.write(series);
    this.#behind.clear();
    const limit = childOf(this.#signal);
    const cancel = after(Math.min(LONGEST_FLUSH_MS, leftMs / 4), () => limit.abort());
    await unlessAborted(this.#writer.settled(), limit.signal);
    cancel();
    release(limit);
  }

  async #writeIfAllowed(series: Series, budgetId: string): Promise<void> {
    const budget = this.#budgets.get(budgetId) ?? newBudget();
    this.#budgets.set(budgetId, budget);
    if (budget.take() > 0) return this.#holdBack(series, budgetId);
    this.#behind.delete(series);
    series.wasAllowed = true;
    return this.#writer.write(series);
  }

  /** A new Event is dropped, but a repeat is counted on the server as soon as the budget allows. */
  #holdBack(series: Series, budgetId: string): void {
    if (!series.wasAllowed || this.#signal.aborted) return;
    this.#behind.set(series, budgetId);
    this.#cancelCatchUp ??= after(REFILL_MS, () => {
      this.#cancelCatchUp = undefined;
      for (const behind of [...this.#behind]) this.#writeIfAllowed(...behind);
    });
  }
}
