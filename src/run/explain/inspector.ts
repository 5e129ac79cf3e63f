import type {
  ExplainedCause,
  ExplainedLoop,
  ExplainedObject,
  ExplainedReconcile,
  ObjectCounts,
  ObjectProblem,
} from "../../definitions/explanation.js";
import { idOf, type Key, parseId } from "../../kube/objects.js";
import { type Cause, provokerOf } from "../keys/causes.js";
import { fieldsOf } from "../keys/changes.js";
import type { LeftBehind } from "../keys/left-behind.js";
import type { Loop } from "../keys/loops.js";
import { KeyRecord } from "../keys/record.js";
import type { RunOptions } from "../options.js";
import type { RunParts } from "../parts.js";
import { Dropped, Turn } from "./turn.js";

type Situation = Pick<ExplainedObject, "state" | "message" | "nextAt" | "nextCauses">;

/** Reads a run's records for people. Fields with nothing to say are `undefined`. */
export class Inspector {
  readonly #run: RunOptions;
  readonly #parts: RunParts;
  readonly #leftBehind: LeftBehind | undefined;

  constructor(run: RunOptions, parts: RunParts, leftBehind: LeftBehind | undefined) {
    this.#run = run;
    this.#parts = parts;
    this.#leftBehind = leftBehind;
  }

  get resource(): string {
    return this.#run.kinds.primary.resource.name;
  }

  get isNamespaced(): boolean {
    return this.#run.kinds.pins.primary.served.namespaced;
  }

  /** Whether the cache would have this key's object, as far as shards go. */
  covers(id: string): boolean {
    return this.#run.kinds.primary.covers(id);
  }

  get counts(): ObjectCounts {
    const counts = {
      total: this.#run.kinds.primary.size,
      queued: this.#parts.queue.depth,
      waiting: this.#waitingIds.length,
      failing: 0,
      stuck: 0,
      looping: 0,
    };
    for (const [, problem] of this.#problems()) counts[problem]++;
    return counts;
  }

  get hasProblem(): boolean {
    const [first] = this.#problems();
    return first !== undefined;
  }

  /** The keys that have a problem: stuck ones first, as each may hold a worker, and last those with no history. */
  get troubled(): Key[] {
    const ranks: string[][] = [[], [], []];
    for (const [id, problem] of this.#problems())
      ranks[problem === "stuck" ? 0 : this.#parts.histories.lastTurnOf(id) ? 1 : 2]?.push(id);
    return ranks.flat().map(parseId);
  }

  /** The keys that wait, and have no problem. */
  get waiting(): Key[] {
    return this.#waitingIds.map(parseId);
  }

  /** A key that is being worked on, waits for that, or has a delay that ends within this time. */
  unfinished(withinMs: number): Key | undefined {
    const dueBy = this.#run.clock.elapsed() + withinMs;
    for (const [id, { turn, causes, delay }] of this.#parts.keys.records)
      if (turn || causes.length > 0 || (delay && delay.dueAt <= dueBy)) return parseId(id);
    return undefined;
  }

  /** The keys of this name that it has an object, a record or a history for. With no namespace, those in any. */
  find({ namespace, name }: Key): Key[] {
    const { primary } = this.#run.kinds;
    const { records } = this.#parts.keys;
    const { entries } = this.#parts.histories;
    const id = idOf({ namespace, name });
    if (primary.get(id) || records.has(id) || entries.has(id) || this.#isLeftBehind(id))
      return [{ namespace, name }];
    if (namespace) return [];
    const suffix = `/${name}`;
    return [
      ...new Set(
        [...primary.ids(), ...records.keys(), ...entries.keys(), ...this.#idsLeftBehind].filter((each) =>
          each.endsWith(suffix),
        ),
      ),
    ]
      .sort()
      .map(parseId);
  }

  explain(key: Key): Omit<ExplainedObject, "controller"> {
    const id = idOf(key);
    const record = this.#parts.keys.records.get(id) ?? new KeyRecord();
    const { trouble, failure, turn } = record;
    const history = this.#parts.histories.entries.get(id) ?? [];
    const filtered = history.flatMap((entry) =>
      !(entry instanceof Dropped) || entry.cause.origin
        ? []
        : [{ at: timeOf(entry.at), fields: fieldsOf(entry.cause.differences) }],
    );
    return {
      resource: this.resource,
      namespace: key.namespace,
      name: key.name,
      ...this.#situationOf(key, record),
      problem: this.#problemOf(record) ?? (this.#isLeftBehind(id) ? "stuck" : undefined),
      wait: record.waiting?.wait,
      ...failure?.error,
      failures: failure?.count,
      failingSince: failure && timeOf(failure.at),
      loop: trouble?.type === "looping" ? explainLoop(trouble) : undefined,
      filtered: filtered.length > 0 ? filtered.reverse() : undefined,
      reconciles: [...history, turn]
        .flatMap((each) => (each instanceof Turn ? explainTurn(each) : []))
        .reverse(),
    };
  }

  *#problems(): Iterable<[id: string, ObjectProblem]> {
    const leftBehind = new Set(this.#idsLeftBehind);
    for (const [id, record] of this.#parts.keys.records) {
      const problem = this.#problemOf(record);
      if (!problem) continue;
      leftBehind.delete(id);
      yield [id, problem];
    }
    for (const id of leftBehind) yield [id, "stuck"];
  }

  get #waitingIds(): string[] {
    const ids: string[] = [];
    for (const [id, record] of this.#parts.keys.records)
      if (record.waiting && !this.#problemOf(record)) ids.push(id);
    return ids;
  }

  get #idsLeftBehind(): string[] {
    return this.#leftBehind?.ids.filter((id) => this.covers(id)) ?? [];
  }

  /** Of another replica's object, this one cannot tell whether it is selected. */
  #isLeftBehind(id: string): boolean {
    return this.#leftBehind?.has(id) === true && this.covers(id);
  }

  #problemOf({ turn, trouble, waiting }: Readonly<KeyRecord>): ObjectProblem | undefined {
    const since = waiting?.isDeletion ? waiting.since : turn?.startedAt;
    return since !== undefined && performance.now() - since >= this.#run.stuckAfterMs
      ? "stuck"
      : trouble?.type;
  }

  #situationOf(key: Key, record: Readonly<KeyRecord>): Situation {
    const id = idOf(key);
    const { turn, delay, causes, waiting } = record;
    const isQueued = this.#parts.queue.has(id);
    const next = [...(isQueued ? this.#parts.keys.causesOf(id) : causes), ...(turn?.heard ?? [])];
    const nextCauses = next.length > 0 ? next.map(explainCause) : undefined;
    if (turn) return { state: "working", message: "a worker has it", nextCauses };
    if (this.#parts.queue.closed.aborted) return { state: "idle", message: "the controller is stopping" };
    if (isQueued)
      return {
        state: "queued",
        message: `it waits for a worker, in a queue of ${this.#parts.queue.depth}`,
        nextCauses,
      };
    const leftMs = delay ? delay.dueAt - this.#run.clock.elapsed() : Number.NaN;
    // A delay can be infinite.
    const nextAt = new Date(Date.now() + leftMs).toJSON() ?? undefined;
    if (delay?.cause === "loop") {
      const message = "it is slowed, as the controller's own writes keep causing its calls";
      return { state: "delayed", message, nextAt, nextCauses };
    }
    if (nextCauses)
      return {
        state: "queued",
        message: "it waits for the cache to show the controller's last write to it",
        nextCauses,
      };
    if (waiting) {
      const { reason, message } = waiting.wait;
      const what = waiting.isDeletion ? "its deletion" : "it";
      return { state: "waiting", message: `${what} waits (${reason})${message && `: ${message}`}`, nextAt };
    }
    if (delay) {
      const retry =
        leftMs < 0
          ? "its retry is due, and waits under the limit on all of the controller's retries"
          : "it waits to be retried";
      const message = delay.cause === "retry" ? retry : "it waits out the requeueAfterMs of its last call";
      return { state: "delayed", message, nextAt, nextCauses: [{ type: delay.cause }] };
    }
    if (this.#leftBehind && this.#isLeftBehind(id))
      return { state: "leftBehind", message: this.#leftBehind.excuse };
    const object = this.#run.kinds.primary.get(id);
    if (!object) return { state: "notCached", message: this.#whyNotCached(key) };
    return { state: "idle", message: this.#whyIdle(id, record, Boolean(object.metadata.deletionTimestamp)) };
  }

  #whyIdle(id: string, { failure }: Readonly<KeyRecord>, isDeleting: boolean): string {
    const { controller, finalizeOnly, resyncPeriodMs } = this.#run;
    if (finalizeOnly) return "the controller only finalizes for now, and its row says why";
    const excuse = this.#parts.activeShards?.excuseFor(id);
    if (excuse) return excuse;
    if (isDeleting && controller.finalizer)
      return "it is being deleted, and the controller's finalizer is off";
    const idle = `is idle until a change${resyncPeriodMs > 0 ? " or the next resync" : ""}`;
    if (failure) return `it is not retried, and ${idle}`;
    return this.#parts.histories.lastTurnOf(id) ? `it ${idle}` : `it has been reconciled, and ${idle}`;
  }

  #whyNotCached({ namespace }: Key): string {
    const { cluster, kinds } = this.#run;
    const { resource, problem } = kinds.primary;
    const { namespaced } = kinds.pins.primary.served;
    if (namespace && !namespaced) return `${resource.name} have no namespace. Give the name alone`;
    const namespaces = namespaced ? cluster.namespaces : [];
    const limits = [
      namespaces.length > 0 &&
        `in the ${namespaces.length > 1 ? "namespaces" : "namespace"} ${namespaces.join(", ")}`,
      resource.labelSelector && `with the labels ${resource.labelSelector}`,
      resource.fieldSelector && `with the fields ${resource.fieldSelector}`,
    ].filter(Boolean);
    const holds =
      limits.length > 0 ? `only ${resource.name} ${limits.join(" and ")}` : `all ${resource.name}`;
    return `it is not in the cache, which holds ${holds}${problem ? `. That may be out of date: ${problem.message}` : ""}`;
  }
}

function explainLoop({ cause, writer }: Loop): ExplainedLoop | undefined {
  const origin = provokerOf(cause);
  if (!origin) return undefined;
  const found = typeof writer === "object" ? writer : undefined;
  const isOverwritten = cause.reaction?.type === "overwrite";
  return {
    write: origin.write,
    fields: fieldsOf(cause.differences),
    changedBy: isOverwritten ? "writer" : found?.type === "admission" ? "admission" : undefined,
    manager: found?.type === "other" ? found.manager : undefined,
  };
}

function explainTurn(turn: Turn): ExplainedReconcile[] {
  const { step, outcome, requeueAfterMs, traceId } = turn;
  if (!step) return [];
  return [
    {
      id: turn.reconcileId,
      at: timeOf(turn.at),
      durationMs: Math.round(outcome === "running" ? performance.now() - turn.startedAt : turn.durationMs),
      step,
      outcome,
      // JSON has no infinity.
      requeueAfterMs: outcome === "requeue" && Number.isFinite(requeueAfterMs) ? requeueAfterMs : undefined,
      ...turn.error,
      causes: turn.causes.map(explainCause),
      wait: turn.wait,
      reads: turn.reads,
      omittedReads: turn.omittedReads || undefined,
      writes: turn.writes ?? [],
      omittedWrites: turn.omittedWrites || undefined,
      effects: turn.effects,
      omittedEffects: turn.omittedEffects || undefined,
      children: turn.children,
      omittedChildren: turn.omittedChildren || undefined,
      traceId,
    },
  ];
}

function explainCause({ type, resource, object, event, differences, origin }: Cause): ExplainedCause {
  const fields = differences && fieldsOf(differences);
  return { type, resource, ...object, event: object && event, fields, own: event && origin !== undefined };
}

function timeOf(ms: number): string {
  return new Date(ms).toISOString();
}
