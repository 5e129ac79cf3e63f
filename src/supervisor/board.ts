import { isDeepStrictEqual } from "node:util";
import { Subject } from "rxjs";
import { RecentMap } from "../async/recent-map.js";
import { aborted } from "../async/signals.js";
import { after } from "../async/time.js";
import { withoutUndefined } from "../input/without-undefined.js";
import type { Inspector } from "../run/explain/inspector.js";
import { type Log, stackOf } from "../telemetry/logger.js";
import type { WorkStats } from "../telemetry/work-stats.js";
import type { Permit } from "./allocator.js";
import { isBlocked, type OwnReport } from "./blocked.js";
import type { ControllerStatus, PastState, RowWithHistory, Trouble } from "./status.js";
import { troublesAfter } from "./troubles.js";

const HISTORY_LENGTH = 20;
const MOST_DEPARTED = 50;
const TROUBLE = ["Forbidden", "ListFailed", "LeaseLost"];

export type RowName = Pick<ControllerStatus, "name" | "instance" | "cluster">;

/** The status of one controller, instance or task, kept by the loop that supervises it. */
export class Row {
  readonly id: RowName;
  readonly sortKey: string;
  readonly log: Log;
  readonly stats: WorkStats | undefined;
  /** The latest states, the oldest first. */
  readonly history: PastState[] = [];
  /** The states of the row that had this name before. */
  inherited: readonly PastState[] = [];
  /** From a controller's first reconcile until its run has ended. */
  inspector: Inspector | undefined;
  /** Of a controller. */
  permit: Permit | undefined;
  #troubles: readonly Trouble[] = [];
  readonly #board: Board;
  #missing: readonly string[] = [];
  #starts = 0;
  /** Whether the cluster's answer is missing because asking failed. */
  #stuck = false;
  /** Set while it is blocked. */
  #cancelStallTimer: (() => void) | undefined;
  #stalledSince: string | undefined;
  #status: ControllerStatus | undefined;

  constructor(board: Board, id: RowName, log: Log, stats: WorkStats | undefined) {
    this.#board = board;
    this.id = id;
    this.sortKey = [id.name, id.cluster, id.instance].join(" ");
    this.log = log.child({ controller: id.name, instance: id.instance, cluster: id.cluster });
    this.stats = stats;
  }

  /** The same object until the row changes, so hand users a copy. A row is on the board from its first report. */
  get status(): ControllerStatus {
    this.#status ??= this.#describe();
    return this.#status;
  }

  get isBlocked(): boolean {
    return this.#cancelStallTimer !== undefined;
  }

  get statusWithHistory(): RowWithHistory {
    const history = [...this.inherited, ...this.history].slice(-HISTORY_LENGTH);
    return { ...this.status, history, ...(this.#troubles.length > 0 && { troubles: this.#troubles }) };
  }

  /** Notes whether it is in trouble now, which its state does not tell. */
  lookForTrouble(): void {
    const isTroubled = this.#stalledSince !== undefined || this.inspector?.hasProblem === true;
    this.#troubles = troublesAfter(this.#troubles, isTroubled);
  }

  #describe(): ControllerStatus {
    const { since, ...report } = this.history.at(-1) as PastState;
    const missing = this.#missing.length > 0 ? this.#missing : undefined;
    // A change of reason alone does not reset the time in a state.
    const entered = this.history[this.history.findLastIndex(({ state }) => state !== report.state) + 1];
    return withoutUndefined({
      ...this.id,
      ...report,
      missing,
      since: entered?.since ?? since,
      starts: this.#starts,
      stalledSince: this.#stalledSince,
    });
  }

  /** Logs one line if the state, its reason or what is missing has changed, or if there is an error to show. */
  set(
    report: OwnReport & { readonly stuck?: boolean },
    { missing = [], error }: { missing?: string[]; error?: unknown } = {},
  ): void {
    const { state, reason, message, stuck } = report;
    const recovered = this.#stalledSince !== undefined && !isBlocked(report);
    if (isBlocked(report)) this.#startStallTimer();
    else this.#clearStall();
    const last = this.history.at(-1);
    const moved = last?.state !== state || last.reason !== reason;
    const gotStuck = stuck && !this.#stuck;
    const newsworthy = moved || gotStuck || error !== undefined || !isDeepStrictEqual(missing, this.#missing);
    if (!newsworthy && !recovered && last.message === message) return;
    const since = moved ? new Date().toISOString() : (this.history.pop() as { since: string }).since;
    this.history.push(withoutUndefined({ state, reason, message, since }));
    if (this.history.length > HISTORY_LENGTH) this.history.shift();
    if (state === "running" && last?.state !== "running") this.#starts++;
    this.#missing = missing;
    this.#stuck = Boolean(stuck);
    this.#status = undefined;
    if (newsworthy) {
      const level = state === "failed" ? "error" : TROUBLE.includes(reason ?? "") ? "warn" : "info";
      // Every row begins by waiting for the cluster's answer, which is no news.
      const quiet = !last && reason === "ClusterUnknown" && !stuck;
      this.log[quiet ? "debug" : level](message ? `${state}: ${message}` : state, {
        state,
        reason,
        stack: stackOf(error),
      });
    }
    this.#board.put(this, reason === "Syncing" || (reason === "ClusterUnknown" && !stuck));
    if (last?.state !== state) this.#board.entered$.next(this);
    this.#board.changed$.next();
  }

  /** The time runs on from one blocked state to the next, so a row that goes back and forth is stalled too. */
  #startStallTimer(): void {
    if (this.#cancelStallTimer) return;
    const since = new Date().toISOString();
    this.#cancelStallTimer = after(this.#board.stuckAfterMs, () => {
      this.#stalledSince = since;
      this.#status = undefined;
      const { state, reason, message } = this.status;
      this.log.warn(`stalled while ${state}${message ? `: ${message}` : ""}`, { reason, since });
      this.#board.changed$.next();
    });
  }

  #clearStall(): void {
    this.#cancelStallTimer?.();
    this.#cancelStallTimer = undefined;
    this.#stalledSince = undefined;
  }

  /** With `remember`, its history stays among the board's departed rows. */
  close({ remember = false } = {}): void {
    const last = this.history.at(-1);
    this.#clearStall();
    if (!this.#board.remove(this)) return;
    if (this.#board.isShuttingDown) this.#stayAsStopped();
    else if (remember) this.#board.remember(this);
    if (last?.state === "stopping") this.log.info("stopped", { reason: last.reason });
    this.#board.changed$.next();
  }

  #stayAsStopped(): void {
    this.history.push({ state: "stopped", reason: "Shutdown", since: new Date().toISOString() });
    this.#status = undefined;
    this.lookForTrouble();
    this.#board.stopped.set(this.sortKey, this);
  }
}

/** The rows of the status. */
export class Board {
  readonly rows = new Set<Row>();
  /** The same rows by name, cluster and instance. */
  readonly sorted: Row[] = [];
  /** Those that wait for an answer or a list that has not failed yet. */
  readonly syncing = new Set<Row>();
  /** The latest rows that went by themselves, the oldest first, under their `sortKey`. */
  readonly departed = new RecentMap<string, RowWithHistory>(MOST_DEPARTED);
  /** The rows that have closed during a shutdown, under their `sortKey`. */
  readonly stopped = new Map<string, Row>();
  readonly changed$ = new Subject<void>();
  /** Emits a row when it enters another state. */
  readonly entered$ = new Subject<Row>();
  /** How long a row may be blocked before it is stalled. */
  readonly stuckAfterMs: number;
  readonly #log: Log;
  #isShuttingDown = false;

  constructor(log: Log, stuckAfterMs: number) {
    this.#log = log;
    this.stuckAfterMs = stuckAfterMs;
  }

  get isShuttingDown(): boolean {
    return this.#isShuttingDown;
  }

  /** The rows of the status, by name, cluster and instance. */
  get shown(): readonly Row[] {
    if (this.stopped.size === 0) return this.sorted;
    return [...this.sorted, ...this.stopped.values()].sort((a, b) => (a.sortKey < b.sortKey ? -1 : 1));
  }

  /** From now on a row that closes is still shown, so that one can tell what the shutdown waits for. */
  beginShutdown(): void {
    this.#isShuttingDown = true;
  }

  endShutdown(): void {
    this.#isShuttingDown = false;
    this.stopped.clear();
  }

  open(id: RowName, stats?: WorkStats): Row {
    return new Row(this, id, this.#log, stats);
  }

  put(row: Row, syncing: boolean): void {
    if (syncing) this.syncing.add(row);
    else this.syncing.delete(row);
    if (this.rows.has(row)) return;
    this.rows.add(row);
    const before = this.sorted.findLastIndex(({ sortKey }) => sortKey <= row.sortKey);
    this.sorted.splice(before + 1, 0, row);
    row.inherited = this.departed.get(row.sortKey)?.history ?? [];
    this.departed.delete(row.sortKey);
    this.stopped.delete(row.sortKey);
  }

  remember({ id, sortKey, statusWithHistory: { reason, message, starts, history } }: Row): void {
    // Whatever state it went in, it does nothing from now until it comes back.
    const last = withoutUndefined<PastState>({
      state: "waiting",
      reason,
      message,
      since: new Date().toISOString(),
    });
    const ended = history.at(-1)?.state === "waiting" ? history : [...history, last].slice(-HISTORY_LENGTH);
    this.departed.set(sortKey, withoutUndefined({ ...id, ...last, starts, history: ended }));
  }

  /** Returns whether it was on the board. */
  remove(row: Row): boolean {
    if (!this.rows.delete(row)) return false;
    this.syncing.delete(row);
    this.sorted.splice(this.sorted.indexOf(row), 1);
    return true;
  }

  /** Shows a report until `signal` fires. */
  async show(id: RowName, report: OwnReport, signal: AbortSignal): Promise<void> {
    const row = this.open(id);
    row.set(report);
    await aborted(signal);
    row.close();
  }
}
