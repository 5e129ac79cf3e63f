import { Line } from "./line.js";
import { onAbort } from "./signals.js";

/** `fresh` is for changes, `due` for delays that have run out, and `backlog` for passes over every key. */
const PRIORITIES = ["fresh", "due", "backlog"] as const;
export type Priority = (typeof PRIORITIES)[number];

/** After this many fresh keys, one that waits behind them has a turn. */
const FRESH_IN_A_ROW = 4;

/** Told of what a queue does, for metrics. */
export interface QueueObserver {
  added(): void;
  taken(waitedMs: number): void;
}

export function outranks(priority: Priority, other: Priority): boolean {
  return PRIORITIES.indexOf(priority) < PRIORITIES.indexOf(other);
}

/**
 * The order in which keys get a worker. None waits twice, or is handed out while it is being worked on.
 * Fresh keys go first, but not all of the time, and the other two lines take turns. So none starves.
 */
export class WorkQueue {
  readonly #lines: Record<Priority, Line> = { fresh: new Line(), due: new Line(), backlog: new Line() };
  /** Keys that are being worked on, each with the priority of an add that came meanwhile. */
  readonly #active = new Map<string, Priority | undefined>();
  readonly #idle: (() => void)[] = [];
  readonly #observer: QueueObserver | undefined;
  /** The fresh keys that have gone ahead of the one that waits next. */
  #ahead: string[] = [];
  #lastWaiting: "due" | "backlog" = "backlog";
  /** Once it fires the queue is empty and takes no more. */
  readonly closed: AbortSignal;

  constructor(closed: AbortSignal, observer?: QueueObserver) {
    this.#observer = observer;
    this.closed = closed;
    onAbort(closed, () => {
      for (const line of Object.values(this.#lines)) line.clear();
      for (const wake of this.#idle.splice(0)) wake();
    });
  }

  get depth(): number {
    const { fresh, due, backlog } = this.#lines;
    return fresh.size + due.size + backlog.size;
  }

  /** Whether a key waits for a worker, or will once its present one is done. */
  has(key: string): boolean {
    return this.#active.get(key) !== undefined || this.#placeOf(key) !== undefined;
  }

  add(key: string, priority: Priority = "fresh"): void {
    if (this.closed.aborted) return;
    if (this.#active.has(key)) {
      const again = this.#active.get(key);
      if (!again || outranks(priority, again)) this.#active.set(key, priority);
      return;
    }
    const present = this.#placeOf(key);
    if (!present) {
      this.#lines[priority].set(key, performance.now());
      this.#observer?.added();
      this.#idle.pop()?.();
    } else if (outranks(priority, present)) {
      this.#lines[priority].set(key, this.#lines[present].get(key) as number);
      this.#lines[present].delete(key);
    }
  }

  /** The next key, if there is one. Call `done` with it afterwards. */
  take(): string | undefined {
    const priority = this.#nextPriority();
    const entry = this.#lines[priority].shift();
    if (!entry) return undefined;
    const [key, waitingSince] = entry;
    if (priority !== "fresh") this.#lastWaiting = priority;
    // Prevents: a fresh line that always goes first.
    if (priority === "fresh" && this.depth > this.#lines.fresh.size) this.#ahead.push(key);
    else if (this.#ahead.length > 0) this.#ahead = [];
    this.#active.set(key, undefined);
    this.#observer?.taken(performance.now() - waitingSince);
    return key;
  }

  done(key: string): void {
    const again = this.#active.get(key);
    this.#active.delete(key);
    // Prevents: a change during a reconcile forgotten.
    if (again) this.add(key, again);
  }

  /** Takes these keys out of the lines. */
  drop(isMeant: (key: string) => boolean): void {
    for (const line of Object.values(this.#lines))
      for (const key of line.keys()) if (isMeant(key)) line.delete(key);
  }

  /** Resolves when a key is added or the queue closes. Only one waiter is woken for each key. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.#idle.push(resolve));
  }

  #placeOf(key: string): Priority | undefined {
    const { fresh, due, backlog } = this.#lines;
    return fresh.has(key) ? "fresh" : due.has(key) ? "due" : backlog.has(key) ? "backlog" : undefined;
  }

  #nextPriority(): Priority {
    const { fresh, due, backlog } = this.#lines;
    if (due.size + backlog.size === 0) return "fresh";
    // A key that changes all the time has had its turn.
    const newcomers = fresh.size - this.#ahead.filter((key) => fresh.has(key)).length;
    if (newcomers > 0 && this.#ahead.length < FRESH_IN_A_ROW) return "fresh";
    return due.size === 0 || (backlog.size > 0 && this.#lastWaiting === "due") ? "backlog" : "due";
  }
}
