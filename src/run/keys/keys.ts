import { Subject } from "rxjs";
import type { Clock } from "../../async/clock.js";
import { onAbort } from "../../async/signals.js";
import { after, type Backoff, backoffMs } from "../../async/time.js";
import type { WorkQueue } from "../../async/work-queue.js";
import type { Source } from "../../cluster/source.js";
import type { CauseType, ExplainedError, ExplainedWait } from "../../definitions/explanation.js";
import { Turn } from "../explain/turn.js";
import { type Cause, isNoNews, NO_CAUSES, priorityOf, withCause } from "./causes.js";
import {
  continuesLoop,
  LOOP_DELAY_MS,
  LOOP_ENDS_MS,
  LOOP_TURNS,
  type Loop,
  loopAfter,
  offerCause,
} from "./loops.js";
import { KeyRecord } from "./record.js";
import { RetryLimit } from "./retry-limit.js";

const RETRY: Backoff = { firstMs: 5, longestMs: 1_000_000 };
/** Enough for a change to get past a conflict while many other keys are failing. */
const URGENT_RETRIES = 3;
/** Of the changes during one turn whose origin is not known yet. */
const MOST_HEARD = 100;

/** How a turn ended. */
export type Outcome =
  | {
      readonly type: "done";
      readonly requeueAfterMs?: number | undefined;
      readonly wait?: ExplainedWait | undefined;
    }
  | { readonly type: "awaitsWrite" }
  | {
      readonly type: "failed";
      readonly error: ExplainedError;
      readonly givesUp: boolean;
      readonly timedOut?: boolean;
    };

export const DONE: Outcome = { type: "done" };

/** The records of one run's keys. Every key enters the queue through here. */
export class Keys {
  /** Emits a loop that has just been slowed, with its key, if it is not known who keeps it going. */
  readonly unexplainedLoops$ = new Subject<[string, Loop]>();
  /** Emits a test for the keys that have ceased to be this replica's. */
  readonly forgotten$ = new Subject<(id: string) => boolean>();
  readonly #records = new Map<string, KeyRecord>();
  readonly #queue: WorkQueue;
  readonly #primary: Source;
  readonly #admits: ((id: string) => boolean) | undefined;
  readonly #clock: Clock;
  readonly #retries: RetryLimit;
  #lastPass = withCause(NO_CAUSES, "listed");

  /** `admits` tells which keys are this replica's, if not all are. */
  constructor(queue: WorkQueue, primary: Source, clock: Clock, admits?: (id: string) => boolean) {
    this.#admits = admits;
    this.#queue = queue;
    this.#primary = primary;
    this.#clock = clock;
    this.#retries = new RetryLimit(clock, (id) => this.#due(id, "retry"));
    onAbort(queue.closed, () => {
      for (const record of this.#records.values()) record.cancelTimers();
    });
  }

  /** Fires when no more is queued. */
  get closed(): AbortSignal {
    return this.#queue.closed;
  }

  get records(): ReadonlyMap<string, Readonly<KeyRecord>> {
    return this.#records;
  }

  /** When each turn in progress began. */
  get active(): Map<string, number> {
    return new Map(this.#collect(({ turn }) => turn?.startedAt));
  }

  get owedDeleted(): string[] {
    return this.#collect(({ owedDeleted }) => owedDeleted || undefined).map(([id]) => id);
  }

  /** Why a key that is queued is so. */
  causesOf(id: string): readonly Cause[] {
    const record = this.#records.get(id);
    if (record?.causes.length) return record.causes;
    // During a stop, a key is worked on although nothing is queued.
    return record?.owedDeleted ? withCause(NO_CAUSES, "deleted") : this.#lastPass;
  }

  enqueue(id: string, cause: Cause | CauseType): void {
    if (this.#queue.closed.aborted) return;
    if (this.#admits?.(id) === false && !this.#records.get(id)?.owedDeleted) return;
    const record = this.#recordOf(id);
    record.causes = withCause(record.causes, cause);
    if (typeof cause !== "string" && continuesLoop(id, record.trouble?.type, cause))
      this.#slow(id, record, cause);
    else this.#queue.add(id, priorityOf(record.causes));
  }

  /** Queues a key for a change, unless that is no news, or it made the change itself while failing. */
  changed(id: string, cause: Cause): void {
    const record = this.#records.get(id);
    if (record?.turn) record.turn.heard = withCause(record.turn.heard, cause, MOST_HEARD);
    else if (!isNoNews(id, cause) && !record?.madeWhileFailing(id, cause)) this.enqueue(id, cause);
  }

  /** Whether new work for a key is this run's to do. */
  accepts(id: string): boolean {
    return !this.#queue.closed.aborted && this.#admits?.(id) !== false;
  }

  /** How many keys are still to come, if the latest pass over every object is all that caused this turn. */
  restOfPassAfter({ causes }: Turn): number {
    return causes === this.#lastPass ? this.#queue.depth : 0;
  }

  /** A pass over every object. Its cause is noted once, and not in a record for each. */
  enqueueAll(cause: Cause | CauseType, isMeant = this.#admits): void {
    this.#lastPass = withCause(NO_CAUSES, cause);
    for (const id of this.#primary.ids()) if (isMeant?.(id) !== false) this.#queue.add(id, "backlog");
  }

  /** These keys are no longer this replica's. */
  forgetAll(isMeant: (id: string) => boolean): void {
    this.#queue.drop(isMeant);
    for (const [id, record] of this.#records) {
      if (!isMeant(id)) continue;
      record.cancelTimers();
      this.#records.delete(id);
    }
    this.forgotten$.next(isMeant);
  }

  /** Notes work that a key needs although the cache has no object for it. */
  owe(id: string, debt: "owedDeleted" | "mayBeStray"): void {
    if (this.#admits?.(id) !== false) this.#recordOf(id)[debt] = true;
  }

  /** The cache shows the key's last write, so a turn that has waited for that is queued. */
  resume(id: string): void {
    const record = this.#records.get(id);
    if (!record) return;
    const isSlowed = (cause: Cause): boolean =>
      record.delay?.cause === "loop" && continuesLoop(id, record.trouble?.type, cause);
    if (!record.causes.every(isSlowed)) this.#queue.add(id, priorityOf(record.causes));
  }

  /**
   * Slows a key that a worker has taken, if its causes have only now proved to be its loop's. An event can overtake
   * the answer to another key's write.
   */
  putOff(id: string): boolean {
    const record = this.#records.get(id);
    if (record?.trouble?.type !== "looping" || record.trouble.isDue || this.#queue.closed.aborted)
      return false;
    const { causes, owedDeleted } = record;
    if (owedDeleted || causes.length === 0 || !causes.every((cause) => continuesLoop(id, "looping", cause)))
      return false;
    for (const cause of causes) this.#slow(id, record, cause);
    return true;
  }

  /** A worker has taken the key, which answers every cause so far. `last` is its turn before, if that is known. */
  begin(id: string, last?: Turn): KeyRecord & { turn: Turn } {
    const causes = this.causesOf(id);
    const record = this.#recordOf(id);
    record.cancelTimers();
    record.causes = NO_CAUSES;
    record.turn = new Turn(id, causes, last?.ownInARow ?? 0);
    return record as KeyRecord & { turn: Turn };
  }

  /** Notes how a turn ended, and sees to the next if one is needed. */
  end(turn: Turn, outcome: Outcome): void {
    const { id } = turn;
    const heard = turn.heard.filter((cause) => !isNoNews(id, cause));
    const record = this.#recordOf(id);
    record.turn = undefined;
    turn.heard = NO_CAUSES;
    turn.durationMs = performance.now() - turn.startedAt;
    // A turn that has to wait is no success, so the failures stand.
    if (outcome.type === "awaitsWrite") this.#keepCauses(turn, record);
    else if (outcome.type === "failed") this.#fail(turn, record, outcome);
    else this.#succeed(turn, record, outcome);
    if (heard.some((cause) => !record.madeWhileFailing(id, cause)))
      for (const cause of heard) this.enqueue(id, cause);
    if (record.isEmpty) this.#records.delete(id);
  }

  #keepCauses(turn: Turn, record: KeyRecord): void {
    // A `deleted` may have been called before it came to wait.
    turn.outcome = "success";
    record.causes = record.causes.reduce((causes, cause) => withCause(causes, cause), turn.causes);
  }

  #fail(turn: Turn, record: KeyRecord, { error, givesUp, timedOut }: Outcome & { type: "failed" }): void {
    const earlier = record.failures;
    const urgentRetries =
      priorityOf(turn.causes) === "fresh" ? URGENT_RETRIES : (record.failure?.urgentRetries ?? 0) - 1;
    turn.outcome = timedOut ? "timeout" : "error";
    turn.error = error;
    record.waiting = undefined;
    const { since, at } = record.failure ?? { since: turn.startedAt, at: turn.at };
    record.trouble = {
      type: "failing",
      error,
      since,
      at,
      count: earlier + 1,
      gaveUp: givesUp,
      urgentRetries,
    };
    if (!givesUp) this.#delay(turn.id, record, "retry", backoffMs(RETRY, earlier));
  }

  #succeed(turn: Turn, record: KeyRecord, { requeueAfterMs, wait }: Outcome & { type: "done" }): void {
    if (record.failure) this.#retries.recovered();
    turn.outcome = wait ? "waiting" : requeueAfterMs === undefined ? "success" : "requeue";
    turn.wait = wait;
    turn.requeueAfterMs = requeueAfterMs;
    record.waitFor(wait, turn);
    record.trouble = turn.ownInARow >= LOOP_TURNS ? this.#loop(turn, record) : undefined;
    if (requeueAfterMs !== undefined) this.#delay(turn.id, record, "requeue", requeueAfterMs);
    // It had given way to a namesake's `finalize`.
    else if (record.owedDeleted) this.enqueue(turn.id, "deleted");
  }

  #loop({ id, causes }: Turn, record: KeyRecord): Loop | undefined {
    if (this.#queue.closed.aborted) return undefined;
    const cancel = after(LOOP_ENDS_MS, () => {
      if (record.causes.length === 0) record.trouble = undefined;
      if (record.isEmpty) this.#records.delete(id);
    });
    return loopAfter(record.trouble?.type === "looping" ? record.trouble : undefined, causes, cancel);
  }

  /** Puts off the turn for a cause that keeps a loop going. That turn takes the place of a requeue or a retry. */
  #slow(id: string, record: KeyRecord, cause: Cause): void {
    const { trouble, delay } = record;
    if (trouble?.type === "looping" && offerCause(trouble, cause)) this.unexplainedLoops$.next([id, trouble]);
    if (delay?.cause === "loop") return;
    delay?.cancel();
    const cancel = this.#clock.after(LOOP_DELAY_MS, () => {
      record.delay = undefined;
      if (record.trouble?.type === "looping") record.trouble.isDue = true;
      this.#queue.add(id, priorityOf(record.causes));
    });
    record.delay = { cause: "loop", dueAt: this.#clock.elapsed() + LOOP_DELAY_MS, cancel };
  }

  #delay(id: string, record: KeyRecord, cause: "requeue" | "retry", ms: number): void {
    if (this.#queue.closed.aborted || record.delay?.cause === "loop") return;
    const dueAt = this.#clock.elapsed() + ms;
    const cancel = this.#clock.after(ms, () => {
      if (cause !== "retry") return this.#due(id, cause);
      record.delay = { cause, dueAt, cancel: () => this.#retries.delete(id) };
      this.#retries.add(id, (record.failure?.urgentRetries ?? 0) > 0);
    });
    record.delay = { cause, dueAt, cancel };
  }

  #due(id: string, cause: "requeue" | "retry"): void {
    this.#recordOf(id).delay = undefined;
    this.enqueue(id, cause);
  }

  #recordOf(id: string): KeyRecord {
    let record = this.#records.get(id);
    if (!record) {
      record = new KeyRecord();
      this.#records.set(id, record);
    }
    return record;
  }

  #collect<T>(pick: (record: KeyRecord) => T | undefined): [string, T][] {
    const found: [string, T][] = [];
    for (const [id, record] of this.#records) {
      const value = pick(record);
      if (value !== undefined) found.push([id, value]);
    }
    return found;
  }
}
