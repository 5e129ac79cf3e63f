import { onAbort } from "./signals.js";

/** `low` is for the first list and for resyncs, which must not hold up a fresh change. */
export type Priority = "normal" | "low";

/** Told of what a queue does, for metrics. */
export interface QueueObserver {
  added(): void;
  taken(waitedMs: number): void;
}

/** Keys in order of arrival, each with the time when it arrived. */
class Line extends Map<string, number> {
  // A new iterator would step over every deleted entry again, which makes draining quadratic.
  #cursor: Iterator<[string, number]> | undefined;

  shift(): [string, number] | undefined {
    if (this.size === 0) return undefined;
    this.#cursor ??= this.entries();
    const entry: [string, number] = this.#cursor.next().value;
    this.delete(entry[0]);
    if (this.size === 0) this.#cursor = undefined;
    return entry;
  }
}

/** The order in which keys get a worker. None waits twice, or is handed out while it is being worked on. */
export class WorkQueue {
  readonly #lines: Record<Priority, Line> = { normal: new Line(), low: new Line() };
  /** Keys that are being worked on, each with the priority of an add that came meanwhile. */
  readonly #active = new Map<string, Priority | undefined>();
  readonly #idle: (() => void)[] = [];
  readonly #observer: QueueObserver | undefined;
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
    return this.#lines.normal.size + this.#lines.low.size;
  }

  add(key: string, priority: Priority = "normal"): void {
    const { normal, low } = this.#lines;
    if (this.closed.aborted || normal.has(key)) return;
    if (this.#active.has(key)) {
      if (this.#active.get(key) !== "normal") this.#active.set(key, priority);
      return;
    }
    const waitingSince = low.get(key);
    if (waitingSince === undefined) {
      this.#lines[priority].set(key, performance.now());
      this.#observer?.added();
      this.#idle.pop()?.();
    } else if (priority === "normal") {
      low.delete(key);
      normal.set(key, waitingSince);
    }
  }

  /** The next key, if there is one. Call `done` with it afterwards. */
  take(): string | undefined {
    const entry = this.#lines.normal.shift() ?? this.#lines.low.shift();
    if (!entry) return undefined;
    const [key, waitingSince] = entry;
    this.#active.set(key, undefined);
    this.#observer?.taken(performance.now() - waitingSince);
    return key;
  }

  done(key: string): void {
    const again = this.#active.get(key);
    this.#active.delete(key);
    if (again) this.add(key, again);
  }

  /** Resolves when a key is added or the queue closes. Only one waiter is woken for each key. */
  changed(): Promise<void> {
    return new Promise((resolve) => this.#idle.push(resolve));
  }
}
