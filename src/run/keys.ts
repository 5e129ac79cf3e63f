import { onAbort } from "../async/signals.js";
import { after, type Backoff, backoffMs } from "../async/time.js";
import { outranks, type Priority, type WorkQueue } from "../async/work-queue.js";
import type { Source } from "../cluster/source.js";
import { idOf, type KubeObject } from "../kube/objects.js";
import { type Change, Echoes, type Sent } from "./echoes.js";
import { isBehind, latestWrite, type OwnWrite } from "./own-write.js";
import { RetryLimit } from "./retry-limit.js";

const RETRY: Backoff = { firstMs: 5, longestMs: 1_000_000 };
/** Enough for a change to get past a conflict while many other keys are failing. */
const URGENT_RETRIES = 3;

/** Each reason for which a key is queued, with its place in the queue. */
const PRIORITIES = {
  created: "fresh",
  changed: "fresh",
  deleted: "fresh",
  owned: "fresh",
  watched: "fresh",
  enqueued: "fresh",
  requeue: "due",
  retry: "due",
  listed: "backlog",
  resync: "backlog",
  /** The availability of another kind has changed. */
  kind: "backlog",
} as const satisfies Record<string, Priority>;

export type Cause = keyof typeof PRIORITIES;

/** All that a run knows of one key, apart from its object. A key with nothing to note has no record. */
export class KeyRecord {
  /** Why it is queued, unless by a pass over every object, or why it was when `write` held it back. */
  cause: Cause | undefined = undefined;
  /** Its object has gone from the cache, and the `deleted` hook has yet to be told. */
  owedDeleted = false;
  /** Its object may be living outside the selector with the finalizer on. */
  mayBeStray = false;
  /** The controller's last write to its object, until the cache shows that. */
  write: OwnWrite | undefined = undefined;
  /** Set while its last turn has failed. */
  failure: Failure | undefined = undefined;
  /** What its hooks wrote, during a turn and for as long as they fail. */
  echoes: Echoes | undefined = undefined;
  /** Set while it waits for a requeue or a retry. */
  cancelDelay: (() => void) | undefined = undefined;
  /** Set while a worker has it. */
  turn: TurnInProgress | undefined = undefined;

  /** The failures that the next one adds to. After giving up, a change gets all of its retries anew. */
  get failures(): number {
    return this.failure && !this.failure.gaveUp ? this.failure.count : 0;
  }
}

interface Failure {
  readonly error: unknown;
  /** Of its failures in a row. */
  readonly count: number;
  readonly gaveUp: boolean;
  /** How many more of its retries are urgent, as they follow a fresh change. */
  readonly urgentRetries: number;
}

interface TurnInProgress {
  readonly cause: Cause;
  readonly startedAt: number;
  /** The cause of a change that has come meanwhile, and may be the turn's own doing. */
  changedBy: Cause | undefined;
}

/** How a turn ended. */
export type Outcome =
  | { readonly type: "done"; readonly requeueAfterMs?: number | undefined }
  | { readonly type: "held" }
  | { readonly type: "failed"; readonly error: unknown; readonly givesUp: boolean };

/** The records of one run's keys. Every key enters the queue through here. */
export class Keys {
  readonly #records = new Map<string, KeyRecord>();
  readonly #queue: WorkQueue;
  readonly #primary: Source;
  readonly #retries = new RetryLimit((id) => this.#due(id, "retry"));
  #lastPass: Cause = "listed";
  #onUnshownWrite: (() => void) | undefined;

  constructor(queue: WorkQueue, primary: Source, unshownWrites: ReadonlyMap<string, OwnWrite>) {
    this.#queue = queue;
    this.#primary = primary;
    for (const [id, write] of unshownWrites) this.#recordOf(id).write = write;
    onAbort(queue.closed, () => {
      for (const record of this.#records.values()) cancelDelay(record);
      this.#onUnshownWrite?.();
    });
  }

  /** When each turn in progress began. */
  get active(): Map<string, number> {
    return new Map(this.#collect(({ turn }) => turn?.startedAt));
  }

  get owedDeleted(): string[] {
    return this.#collect(({ owedDeleted }) => owedDeleted || undefined).map(([id]) => id);
  }

  get unshownWrites(): [string, OwnWrite][] {
    // A write to an object outside the selector is followed by no event of its own.
    for (const id of this.#records.keys()) this.cacheChanged(id);
    return this.#collect(({ write }) => write);
  }

  enqueue(id: string, cause: Cause): void {
    if (this.#queue.closed.aborted) return;
    const record = this.#recordOf(id);
    record.cause = moreUrgent(record.cause, cause);
    this.#queue.add(id, PRIORITIES[cause]);
  }

  /** Queues a key for a change, unless it is failing and made that change itself. */
  changed(id: string, cause: Cause, change: Change): void {
    const record = this.#records.get(id);
    if (record?.turn) {
      record.turn.changedBy ??= cause;
      record.echoes ??= new Echoes();
      record.echoes.hear(change);
    } else if (!record?.echoes?.explains(change)) {
      this.enqueue(id, cause);
    }
  }

  /** A hook that was called for this key has written an object of a cached kind. */
  sent(id: string, sent: Sent): void {
    const record = this.#records.get(id);
    if (!record?.turn && !record?.failure) return;
    record.echoes ??= new Echoes();
    record.echoes.sent(sent);
  }

  /** A pass over every object. Its cause is noted once, and not in a record for each. */
  enqueueAll(cause: "listed" | "resync" | "kind"): void {
    this.#lastPass = cause;
    for (const id of this.#primary.ids()) this.#queue.add(id, PRIORITIES[cause]);
  }

  /** Notes work that a key needs although the cache has no object for it. */
  owe(id: string, debt: "owedDeleted" | "mayBeStray"): void {
    this.#recordOf(id)[debt] = true;
  }

  /** The controller has written an object of its own kind. `gone` says that this ended the object. */
  wrote(object: KubeObject, gone: boolean): void {
    const id = idOf(this.#primary.served?.namespaced ? object.metadata : { name: object.metadata.name });
    const record = this.#recordOf(id);
    record.write = latestWrite(record.write, object, gone);
    this.cacheChanged(id);
    if (record.write) this.#onUnshownWrite?.();
  }

  awaits(id: string, write: OwnWrite): boolean {
    return this.#records.get(id)?.write === write;
  }

  /** Resolves once there is a write that the cache has yet to show, or the queue has closed. */
  async untilWriteIsUnshown(): Promise<void> {
    if (this.#queue.closed.aborted || this.unshownWrites.length > 0) return;
    await new Promise<void>((resolve) => {
      this.#onUnshownWrite = resolve;
    });
    this.#onUnshownWrite = undefined;
  }

  /** The server has `stored`, and will never show the write that was awaited. So it must be made again. */
  lostWrite(id: string, stored: KubeObject): void {
    this.#recordOf(id).write = latestWrite(undefined, stored, false);
    this.enqueue(id, "changed");
    this.cacheChanged(id);
  }

  /** Forgets a key's write if the cache now shows it, and queues the turn that was put off for it. */
  cacheChanged(id: string): void {
    const record = this.#records.get(id);
    if (!record?.write) return;
    const cached = this.#primary.get(id);
    if (cached ? isBehind(cached, record.write) : this.#primary.revision < record.write.revision) return;
    record.write = undefined;
    if (record.cause) this.enqueue(id, record.cause);
    this.#dropIfEmpty(id, record);
  }

  /** A worker has taken the key, which answers every cause so far. */
  begin(id: string): KeyRecord {
    const record = this.#recordOf(id);
    cancelDelay(record);
    record.turn = {
      cause: record.cause ?? this.#lastPass,
      startedAt: performance.now(),
      changedBy: undefined,
    };
    record.cause = undefined;
    record.echoes?.beginTurn();
    return record;
  }

  /** Notes how a turn ended, and sees to the next if one is needed. */
  end(id: string, outcome: Outcome): void {
    const record = this.#recordOf(id);
    const { cause, changedBy } = record.turn as TurnInProgress;
    record.turn = undefined;
    // A turn that is held is no success, so the failures stand.
    if (outcome.type === "held") this.#hold(id, record, cause);
    else if (outcome.type === "failed") this.#fail(id, record, cause, outcome);
    else this.#succeed(id, record, outcome.requeueAfterMs);
    if (changedBy && (!record.failure || record.echoes?.heardOthers)) this.enqueue(id, changedBy);
    if (!record.failure) record.echoes = undefined;
    this.#dropIfEmpty(id, record);
  }

  #hold(id: string, record: KeyRecord, cause: Cause): void {
    record.cause = moreUrgent(record.cause, cause);
    // The cache may have caught up meanwhile.
    if (!record.write) this.enqueue(id, cause);
  }

  #fail(id: string, record: KeyRecord, cause: Cause, { error, givesUp }: Outcome & { type: "failed" }): void {
    const earlier = record.failures;
    const urgentRetries =
      PRIORITIES[cause] === "fresh" ? URGENT_RETRIES : (record.failure?.urgentRetries ?? 0) - 1;
    record.failure = { error, count: earlier + 1, gaveUp: givesUp, urgentRetries };
    if (!givesUp) this.#delay(id, record, "retry", backoffMs(RETRY, earlier));
  }

  #succeed(id: string, record: KeyRecord, requeueAfterMs: number | undefined): void {
    if (record.failure) this.#retries.recovered();
    record.failure = undefined;
    if (requeueAfterMs !== undefined) this.#delay(id, record, "requeue", requeueAfterMs);
    // It had given way to a namesake's `finalize`.
    else if (record.owedDeleted) this.enqueue(id, "deleted");
  }

  #delay(id: string, record: KeyRecord, cause: Cause, ms: number): void {
    if (this.#queue.closed.aborted) return;
    record.cancelDelay = after(ms, () => {
      if (cause !== "retry") return this.#due(id, cause);
      record.cancelDelay = () => this.#retries.delete(id);
      this.#retries.add(id, (record.failure?.urgentRetries ?? 0) > 0);
    });
  }

  #due(id: string, cause: Cause): void {
    this.#recordOf(id).cancelDelay = undefined;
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

  #dropIfEmpty(id: string, record: KeyRecord): void {
    const { cause, owedDeleted, mayBeStray, write, failure, cancelDelay, turn } = record;
    if (!(cause || owedDeleted || mayBeStray || write || failure || cancelDelay || turn))
      this.#records.delete(id);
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

function moreUrgent(first: Cause | undefined, second: Cause): Cause {
  return !first || outranks(PRIORITIES[second], PRIORITIES[first]) ? second : first;
}

function cancelDelay(record: KeyRecord): void {
  record.cancelDelay?.();
  record.cancelDelay = undefined;
}
