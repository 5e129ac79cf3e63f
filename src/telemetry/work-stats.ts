import type { QueueObserver } from "../async/work-queue.js";

/** Upper bounds in seconds, as controller-runtime's dashboards expect them. */
const RECONCILE_BOUNDS = [
  0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.25, 1.5,
  1.75, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60,
];
const QUEUE_BOUNDS = [1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.1, 1, 10, 100, 1000];
const START_BOUNDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60];

export class Histogram {
  readonly bounds: readonly number[];
  /** Not cumulative. The last is for what is above every bound. */
  readonly counts: number[];
  sum = 0;

  constructor(bounds: readonly number[]) {
    this.bounds = bounds;
    this.counts = new Array(bounds.length + 1).fill(0);
  }

  observe(ms: number): void {
    const seconds = ms / 1000;
    let index = 0;
    while (seconds > (this.bounds[index] ?? Number.POSITIVE_INFINITY)) index++;
    this.counts[index] = (this.counts[index] ?? 0) + 1;
    this.sum += seconds;
  }
}

export interface CurrentWork {
  readonly queue: { readonly depth: number };
  /** When each call in progress began. */
  readonly active: ReadonlyMap<string, number>;
  /** Fewer than those calls, if stuck ones have given up their workers. */
  readonly busyWorkers: number;
}

/**
 * One controller's counts, over all of its runs. They are plain numbers that a scrape reads, so a
 * reconcile pays for no label look-up, and a departed controller's series go with this object.
 */
export class WorkStats implements QueueObserver {
  readonly workers: number;
  readonly results = { success: 0, error: 0, requeue_after: 0 };
  terminalErrors = 0;
  timeouts = 0;
  adds = 0;
  retries = 0;
  readonly reconcileTime = new Histogram(RECONCILE_BOUNDS);
  readonly workTime = new Histogram(QUEUE_BOUNDS);
  readonly queueTime = new Histogram(QUEUE_BOUNDS);
  readonly startTime = new Histogram(START_BOUNDS);
  /** Of the present run. */
  current: CurrentWork | undefined;

  constructor(workers: number) {
    this.workers = workers;
  }

  added(): void {
    this.adds++;
  }

  taken(waitedMs: number): void {
    this.queueTime.observe(waitedMs);
  }
}
