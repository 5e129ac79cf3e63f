import { onAbort } from "./signals.js";
import { after, type Backoff, backoffMs } from "./time.js";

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

/** A queue of keys in which none waits twice, and none is handed out while it is being worked on. */
export class WorkQueue {
  readonly #lines: Record<Priority, Line> = { normal: new Line(), low: new Line() };
  /** Keys that are being worked on, each with the priority of an add that came meanwhile. */
  readonly #active = new Map<string, Priority | undefined>();
  readonly #delayed = new Map<string, { dueAt: number; cancel(): void }>();
  readonly #failures = new Map<string, number>();
  readonly #idle: (() => void)[] = [];
  readonly #backoff: Backoff;
  readonly #observer: QueueObserver | undefined;
  /** Once it fires the queue is empty, holds no timer and takes no more. */
  readonly closed: AbortSignal;

  constructor(backoff: Backoff, closed: AbortSignal, observer?: QueueObserver) {
    this.#backoff = backoff;
    this.#observer = observer;
    this.closed = closed;
    onAbort(closed, () => {
      for (const { cancel } of this.#delayed.values()) cancel();
      for (const each of [this.#delayed, this.#failures, ...Object.values(this.#lines)]) each.clear();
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

  /** The earliest of several delays wins, and taking the key cancels it. */
  addAfter(key: string, ms: number): void {
    const dueAt = performance.now() + ms;
    const pending = this.#delayed.get(key);
    if (this.closed.aborted || (pending && pending.dueAt <= dueAt)) return;
    pending?.cancel();
    const cancel = after(ms, () => {
      this.#delayed.delete(key);
      this.add(key);
    });
    this.#delayed.set(key, { dueAt, cancel });
  }

  /** Adds a key after a delay that doubles until `forget` is called. */
  retry(key: string): void {
    const failures = this.failures(key);
    this.#failures.set(key, failures + 1);
    this.addAfter(key, backoffMs(this.#backoff, failures));
  }

  failures(key: string): number {
    return this.#failures.get(key) ?? 0;
  }

  forget(key: string): void {
    this.#failures.delete(key);
  }

  /** The next key, if there is one. Call `done` with it afterwards. */
  take(): string | undefined {
    const entry = this.#lines.normal.shift() ?? this.#lines.low.shift();
    if (!entry) return undefined;
    const [key, waitingSince] = entry;
    this.#active.set(key, undefined);
    this.#delayed.get(key)?.cancel();
    this.#delayed.delete(key);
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
