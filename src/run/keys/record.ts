import type { ExplainedError } from "../../definitions/explanation.js";
import type { ChildWrites } from "../children/unshown.js";
import type { HistoryEntry } from "../explain/history-budget.js";
import { Dropped, Turn } from "../explain/turn.js";
import type { OwnWrite } from "../writes/own-write.js";
import { type Cause, NO_CAUSES } from "./causes.js";
import type { Loop } from "./loops.js";

const MOST_TURNS = 10;
const MOST_DROPPED = 3;
const NO_HISTORY: readonly HistoryEntry[] = [];

export interface Failure {
  readonly type: "failing";
  readonly error: ExplainedError;
  /** When the first of its turns that have failed in a row began. */
  readonly since: number;
  /** Of its failures in a row. */
  readonly count: number;
  readonly gaveUp: boolean;
  /** How many more of its retries are urgent, as they follow a fresh change. */
  readonly urgentRetries: number;
}

export interface Delay {
  /** With `loop`, the record's `causes` wait for it. */
  readonly cause: "requeue" | "retry" | "loop";
  /** A time of `Date.now()`. */
  readonly dueAt: number;
  cancel(): void;
}

/** All that a run knows of one key, apart from its object. A key with nothing to note has no record. */
export class KeyRecord {
  /** Why it is queued, unless by a pass over every object, or why it was when `write` or a loop held it back. */
  causes = NO_CAUSES;
  /** Its object has gone from the cache, and the `deleted` hook has yet to be told. */
  owedDeleted = false;
  /** Its object may be living outside the selector with the finalizer on. */
  mayBeStray = false;
  /** The controller's last write to its object, until the cache shows that. */
  write: OwnWrite | undefined = undefined;
  /** The same for its children. Only declared, so that a record that has none takes no room for it. */
  declare childWrites: ChildWrites | undefined;
  /** What was wrong with its last turn. */
  trouble: Failure | Loop | undefined = undefined;
  /** Set while it waits for a requeue or a retry, or is slowed. */
  delay: Delay | undefined = undefined;
  /** Set while a worker has it. */
  turn: Turn | undefined = undefined;
  /** Its latest turns that have ended, and changes that the filter dropped. The oldest first. */
  history = NO_HISTORY;

  get failure(): Failure | undefined {
    return this.trouble?.type === "failing" ? this.trouble : undefined;
  }

  /** The failures that the next one adds to. After giving up, a change gets all of its retries anew. */
  get failures(): number {
    return this.failure && !this.failure.gaveUp ? this.failure.count : 0;
  }

  get lastTurn(): Turn | undefined {
    return this.history.findLast((entry) => entry instanceof Turn);
  }

  get isEmpty(): boolean {
    const { causes, owedDeleted, mayBeStray, write, childWrites, trouble, delay, turn, history } = this;
    return (
      causes.length + history.length === 0 &&
      !(owedDeleted || mayBeStray || write || childWrites || trouble || delay || turn)
    );
  }

  /** Whether the key's failing turns brought this about. An earlier write's event may be just what they lack. */
  madeWhileFailing(id: string, { origin }: Cause): boolean {
    if (!this.failure) return false;
    // Prevents: a failing key woken by its own write.
    // Prevents: a failing key deaf to the changes of others.
    return origin?.id === id && origin.at >= this.failure.since;
  }

  /** Returns the entry that it has pushed out, if any. */
  remember(entry: HistoryEntry): HistoryEntry | undefined {
    const { history } = this;
    this.history = history.length === 0 ? [entry] : [...history, entry];
    if (history.length < MOST_DROPPED) return undefined;
    const isTurn = entry instanceof Turn;
    const alike = history.filter((each) => each instanceof Turn === isTurn);
    if (alike.length < (isTurn ? MOST_TURNS : MOST_DROPPED)) return undefined;
    // A dropped change that has turned out to be the controller's own is not shown.
    const spare =
      alike.find((each) => each instanceof Dropped && each.cause.origin) ?? (alike[0] as HistoryEntry);
    this.forget(spare);
    return spare;
  }

  forget(entry: HistoryEntry): void {
    this.history = this.history.length === 1 ? NO_HISTORY : this.history.filter((each) => each !== entry);
  }

  cancelTimers(): void {
    this.delay?.cancel();
    this.delay = undefined;
    if (this.trouble?.type === "looping") this.trouble.cancel();
  }
}
