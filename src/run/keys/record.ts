import type { ExplainedError, ExplainedWait } from "../../definitions/explanation.js";
import type { Turn } from "../explain/turn.js";
import { type Cause, NO_CAUSES } from "./causes.js";
import type { Loop } from "./loops.js";

export interface Failure {
  readonly type: "failing";
  readonly error: ExplainedError;
  /** When the first of its turns that have failed in a row began. */
  readonly since: number;
  /** The same moment as a time of day. */
  readonly at: number;
  /** Of its failures in a row. */
  readonly count: number;
  readonly gaveUp: boolean;
  /** How many more of its retries are urgent, as they follow a fresh change. */
  readonly urgentRetries: number;
}

/** Why the last call ended as waiting. */
export interface Waiting {
  readonly wait: ExplainedWait;
  /** Whether the hook was `finalize`. */
  readonly isDeletion: boolean;
  /** When the first of that hook's turns that have waited in a row began. */
  readonly since: number;
}

export interface Delay {
  /** With `loop`, the record's `causes` wait for it. */
  readonly cause: "requeue" | "retry" | "loop";
  /** A time of the clock's `elapsed`. */
  readonly dueAt: number;
  cancel(): void;
}

/** What decides when a key has its next turn. A key with nothing to note has no record. */
export class KeyRecord {
  /** Why it is queued, unless by a pass over every object, or why it was when it came to wait for a write or was slowed. */
  causes = NO_CAUSES;
  /** Its object has gone from the cache, and the `deleted` hook has yet to be told. */
  owedDeleted = false;
  /** Its object may be living outside the selector with the finalizer on. */
  mayBeStray = false;
  /** What was wrong with its last turn. */
  trouble: Failure | Loop | undefined = undefined;
  waiting: Waiting | undefined = undefined;
  /** Set while it waits for a requeue or a retry, or is slowed. */
  delay: Delay | undefined = undefined;
  /** Set while a worker has it. */
  turn: Turn | undefined = undefined;

  get failure(): Failure | undefined {
    return this.trouble?.type === "failing" ? this.trouble : undefined;
  }

  /** The failures that the next one adds to. After giving up, a change gets all of its retries anew. */
  get failures(): number {
    return this.failure && !this.failure.gaveUp ? this.failure.count : 0;
  }

  get isEmpty(): boolean {
    const { causes, owedDeleted, mayBeStray, trouble, waiting, delay, turn } = this;
    return causes.length === 0 && !(owedDeleted || mayBeStray || trouble || waiting || delay || turn);
  }

  /** Whether the key's failing turns brought this about. An earlier write's event may be just what they lack. */
  madeWhileFailing(id: string, { origin }: Cause): boolean {
    if (!this.failure) return false;
    // Prevents: a failing key woken by its own write.
    // Prevents: a failing key deaf to the changes of others.
    return origin?.id === id && origin.at >= this.failure.since;
  }

  /** Notes what a turn has come to wait for, or that it waits for nothing. */
  waitFor(wait: ExplainedWait | undefined, { step, startedAt }: Turn): void {
    const isDeletion = step === "finalize";
    const since = this.waiting?.isDeletion === isDeletion ? this.waiting.since : startedAt;
    this.waiting = wait && { wait, isDeletion, since };
  }

  cancelTimers(): void {
    this.delay?.cancel();
    this.delay = undefined;
    if (this.trouble?.type === "looping") this.trouble.cancel();
  }
}
