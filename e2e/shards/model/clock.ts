/** What the clock knows of one replica's process. */
export interface Process {
  readonly startedAt: number;
  /** How far its wall clock is off. */
  skewMs: number;
  /** How fast its monotonic clock and its timers run. */
  readonly speed: number;
  state: "running" | "frozen" | "gone";
  /** What has come due while it was frozen. */
  readonly overdue: Task[];
}

export interface Task {
  readonly at: number;
  readonly owner: Process | undefined;
  run: (() => void) | undefined;
  /** Set if the process asked for it. */
  readonly isTimer?: boolean;
}

/**
 * One fake time for several processes, each with clocks and timers of its own. Tasks run one at a time, each until
 * its promises have settled, so a timer belongs to the process whose task sets it.
 */
export class Clock {
  now = 0;
  #current: Process | undefined;
  /** The next is last. */
  readonly #tasks: Task[] = [];

  /** Takes the place of the real clocks, timers and `Math.random` until the function that it returns is called. */
  install(seed: number): () => void {
    const [real, { random }] = [{ setTimeout, clearTimeout, performance, Date }, Math];
    const wall = () => 1.8e12 + this.now + (this.#current?.skewMs ?? 0);
    let state = Math.imul(seed + 1, 0x9e3779b1) >>> 1 || 1;
    Math.random = () => {
      state = (state * 48_271) % 2_147_483_647;
      return state / 2_147_483_647;
    };
    Object.assign(globalThis, {
      setTimeout: (run, ms) =>
        Object.assign(this.after(Math.max(1, ms) / (this.#current?.speed ?? 1), this.#current, run), {
          isTimer: true,
        }),
      clearTimeout: (task) => this.cancel(task),
      performance: { now: () => (this.#current ? this.timeOf(this.#current) : this.now) },
      Date: class extends real.Date {
        constructor(time = wall()) {
          super(time);
        }
      },
    });
    return () => {
      Object.assign(globalThis, real);
      Math.random = random;
    };
  }

  /** What `performance.now()` gives in a process. */
  timeOf({ startedAt, speed }: Process): number {
    return (this.now - startedAt) * speed;
  }

  after(ms: number, owner: Process | undefined, run: () => void): Task {
    const task = { at: this.now + ms, owner, run };
    this.#tasks.splice(this.#tasks.findLastIndex(({ at }) => at > task.at) + 1, 0, task);
    return task;
  }

  cancel(task: Task | undefined): void {
    if (task) task.run = undefined;
  }

  /** Answers and timers that have waited come in any order. */
  thaw(process: Process): void {
    if (process.state !== "frozen") return;
    process.state = "running";
    for (const task of process.overdue.splice(0))
      this.after(Math.random() / 100, process, () => task.run?.());
  }

  hasTimersOf(process: Process): boolean {
    return this.#tasks.some(({ owner, run, isTimer }) => isTimer && run && owner === process);
  }

  async advance(ms: number): Promise<void> {
    const until = this.now + ms;
    while ((this.#tasks.at(-1)?.at ?? Number.POSITIVE_INFINITY) <= until) {
      const task = this.#tasks.pop();
      if (!task.run || task.owner?.state === "gone") continue;
      this.now = task.at;
      if (task.owner?.state === "frozen") {
        task.owner.overdue.push(task);
        continue;
      }
      this.#current = task.owner;
      task.run();
      // A tick that a microtask asks for comes once no microtask is left.
      if (task.owner) await new Promise((resolve) => queueMicrotask(() => process.nextTick(resolve)));
      this.#current = undefined;
    }
    this.now = until;
  }
}
