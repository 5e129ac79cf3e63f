import { randomUUID } from "node:crypto";
import type {
  ExplainedChild,
  ExplainedEffect,
  ExplainedError,
  ExplainedRead,
  ExplainedReconcile,
  ExplainedWait,
  ExplainedWrite,
} from "../../definitions/explanation.js";
import { type Cause, NO_CAUSES } from "../keys/causes.js";
import { ownInARow } from "../keys/loops.js";
import type { HistoryEntry } from "./history-budget.js";

const MOST_WRITES = 16;
const MOST_READS = 16;
const MOST_EFFECTS = 16;

/** One worker's time with one key. It stays in the key's history, so it holds no object and no error. */
export class Turn implements HistoryEntry {
  readonly id: string;
  readonly at = Date.now();
  readonly causes: readonly Cause[];
  readonly startedAt = performance.now();
  /** The latest step that a person would call work. A turn with none is left out of the history. */
  step: ExplainedReconcile["step"] | undefined = undefined;
  outcome: ExplainedReconcile["outcome"] = "running";
  durationMs = 0;
  requeueAfterMs: number | undefined = undefined;
  error: ExplainedError | undefined = undefined;
  wait: ExplainedWait | undefined = undefined;
  reads: ExplainedRead[] | undefined = undefined;
  omittedReads = 0;
  writes: ExplainedWrite[] | undefined = undefined;
  omittedWrites = 0;
  effects: ExplainedEffect[] | undefined = undefined;
  omittedEffects = 0;
  children: readonly ExplainedChild[] | undefined = undefined;
  omittedChildren = 0;
  traceId: string | undefined = undefined;
  /** The changes that have come meanwhile, and may be its own doing. */
  heard = NO_CAUSES;
  #reconcileId: string | undefined = undefined;
  /** The `ownInARow` of the key's turn before this. */
  readonly #ownBefore: number;

  constructor(id: string, causes: readonly Cause[], ownBefore: number) {
    this.id = id;
    this.causes = causes;
    this.#ownBefore = ownBefore;
  }

  /**
   * How many turns in a row nothing but the controller's own writes have caused. It can rise, as a turn may
   * begin before another key's write that caused it has been answered.
   */
  get ownInARow(): number {
    return ownInARow(this.id, this.causes, this.#ownBefore);
  }

  /** Made when it is first needed, as most turns are never logged or asked about. */
  get reconcileId(): string {
    this.#reconcileId ??= randomUUID();
    return this.#reconcileId;
  }

  read(read: ExplainedRead): void {
    this.reads ??= [];
    this.omittedReads += addWithin(MOST_READS, this.reads, read);
  }

  wrote(write: ExplainedWrite): void {
    this.writes ??= [];
    this.omittedWrites += addWithin(MOST_WRITES, this.writes, write);
  }

  ran(effect: ExplainedEffect): void {
    this.effects ??= [];
    this.omittedEffects += addWithin(MOST_EFFECTS, this.effects, effect);
  }
}

/** Past the limit the newest takes the last place, as it is the likeliest to have ended the call. Returns how many gave way. */
function addWithin<T>(most: number, items: T[], item: T): number {
  return items.splice(most - 1, 1, item).length;
}

/** A change that the controller's `filter` dropped. */
export class Dropped implements HistoryEntry {
  readonly id: string;
  readonly at = Date.now();
  readonly cause: Cause;

  constructor(id: string, cause: Cause) {
    this.id = id;
    this.cause = cause;
  }
}
