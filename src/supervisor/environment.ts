import type { BehaviorSubject, Observable } from "rxjs";
import { childOf, onAbort, subscribe } from "../async/signals.js";
import type { CommonOptions } from "../run/options.js";
import type { runController } from "../run/run.js";
import type { Allocator, Leadership } from "./allocator.js";
import type { Board, Row } from "./board.js";
import type { Leaders } from "./leaders.js";

/** What the manager gives to every supervise loop. */
export interface Environment extends CommonOptions {
  readonly board: Board;
  readonly leadership$: BehaviorSubject<Leadership>;
  readonly allocator: Allocator;
  /** Set if controllers and leader tasks stand by for those that a deployed leader runs. */
  readonly leaders?: Leaders | undefined;
  /** Emits the name of what is to restart, or `undefined` for all. */
  readonly restarts$: Observable<string | undefined>;
  /** The operator's own. */
  readonly namespace: string;
  /** Fires when shutdown begins, which is some time before tasks are told to stop. */
  readonly shutdown: AbortSignal;
  /** Fires when the whole process is out of time. */
  readonly deadline: AbortSignal;
  readonly graceMs: number;
  readonly disabled: ReadonlySet<string>;
  /** Takes the place of each run of a controller, for `oncrd diff`. */
  readonly runController?: typeof runController | undefined;
  /** Told of work that outlasted its stop. */
  onAbandoned(row: Row, work: string): void;
}

/** A controller that aborts with `signal`, or when a restart of this name is asked for. */
export function untilRestart({ restarts$ }: Environment, name: string, signal: AbortSignal): AbortController {
  const stop = childOf(signal);
  subscribe(restarts$, stop.signal, (wanted) => {
    if (wanted === undefined || wanted === name) stop.abort("Restart");
  });
  return stop;
}

/** Shows a row as stopping once `stopping` fires, while `run` lasts. A shutdown wins over any other cause. */
export async function showingStop<T>(
  row: Row,
  signals: { stopping: AbortSignal; outer: AbortSignal; message?: () => string | undefined },
  run: () => Promise<T>,
): Promise<T> {
  const { stopping, outer, message } = signals;
  const show = (): void => {
    if (outer.aborted && (outer.reason === "Shutdown" || stopping.reason === "Restart"))
      row.set({ state: "stopping", reason: outer.reason, blocked: true });
    else row.set({ state: "stopping", reason: stopping.reason, message: message?.(), blocked: true });
  };
  const cancels = [onAbort(stopping, show), onAbort(outer, show)];
  try {
    return await run();
  } finally {
    for (const cancel of cancels) cancel();
  }
}
