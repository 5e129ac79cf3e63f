import { auditTime, BehaviorSubject, map, merge, NEVER, Subject, startWith } from "rxjs";
import { REAL_CLOCK } from "../../async/clock.js";
import { aborted, childOf, first } from "../../async/signals.js";
import { TimeSlice } from "../../async/time-slice.js";
import { declarationsOf } from "../../definitions/declarations.js";
import type { Controller, Group } from "../../definitions/types.js";
import { controllersOf } from "../../manager/items.js";
import { HistoryBudget } from "../../run/explain/history-budget.js";
import { NeedGraph } from "../../run/reads/need-graph.js";
import { Allocator, type Leadership } from "../../supervisor/allocator.js";
import { Board, type Row } from "../../supervisor/board.js";
import type { Environment } from "../../supervisor/environment.js";
import { superviseItem } from "../../supervisor/group.js";
import type { WorkStats } from "../../telemetry/work-stats.js";
import { rowName } from "../wording/rows.js";
import type { PreviewedCluster } from "./cluster/previewed-cluster.js";
import { Pass } from "./pass.js";
import type { Preview } from "./preview.js";
import { standingOf } from "./standing.js";

export interface Scope {
  readonly cluster: PreviewedCluster;
  readonly host: PreviewedCluster;
  /** The operator's own. */
  readonly namespace: string;
  readonly items: readonly (Controller | Group)[];
  /** The names of the CRDs that the build would create. */
  readonly newCrds: readonly string[];
  /** Whether a controller is asked about. The others of its group are only waited for. */
  isChosen(controller: string): boolean;
}

/** The preview in one cluster. The supervisor decides which controllers can run, as it does for `oncrd run`. */
export class Survey {
  readonly #scope: Scope;
  readonly #preview: Preview;
  readonly #board: Board;
  /** Under the `stats` that a run shares with its row. */
  readonly #passes = new Map<WorkStats | undefined, Pass>();
  readonly #passEnded$ = new Subject<void>();

  constructor(scope: Scope, preview: Preview) {
    this.#scope = scope;
    this.#preview = preview;
    this.#board = new Board(preview.log, preview.settings.stuckAfterMs);
  }

  get cluster(): PreviewedCluster {
    return this.#scope.cluster;
  }

  get passes(): Pass[] {
    return [...this.#passes.values()];
  }

  /** Resolves once each controller has had its pass, or is known not to get one. They stay until `signal` fires. */
  async run(signal: AbortSignal): Promise<void> {
    const { cluster, items } = this.#scope;
    const environment = this.#environment(signal);
    const supervising = Promise.all([
      // The host's is kept running for all of them.
      cluster !== this.#scope.host && cluster.catalog.run(signal),
      ...items.map((item) => superviseItem(item, environment, signal)),
    ]);
    // One row can give way to the next within a turn of the event loop.
    const changes$ = merge(this.#board.changed$, this.#passEnded$).pipe(startWith(undefined), auditTime(0));
    await Promise.race([first(changes$.pipe(map(() => this.#isOver())), signal), supervising]);
    for (const row of this.#rows) {
      const standing = this.#standingOf(row);
      if (typeof standing !== "string")
        this.#preview.findings.add(standing.type, { controller: nameOf(row) }, standing.message);
    }
  }

  get #rows(): Row[] {
    return this.#board.sorted.filter(({ id }) => this.#scope.isChosen(id.name));
  }

  #isOver(): boolean {
    const shown = new Set(this.#board.sorted.map(({ id }) => id.name));
    const hasAllRows = this.#scope.items.flatMap(controllersOf).every(({ name }) => shown.has(name));
    return hasAllRows && this.#rows.every((row) => this.#standingOf(row) !== "busy");
  }

  #standingOf(row: Row): ReturnType<typeof standingOf> {
    const pass = this.#passes.get(row.stats);
    const { items, newCrds } = this.#scope;
    const controller = items.flatMap(controllersOf).find(({ name }) => name === row.id.name) as Controller;
    const { primary } = declarationsOf(controller);
    return standingOf({
      hasNewCrd: primary.length > 0 && primary.every(({ name }) => newCrds.includes(name)),
      ...row.status,
      isSyncing: this.#board.syncing.has(row),
      isBlocked: row.isBlocked,
      pass: pass && (pass.isOver ? "over" : "running"),
    });
  }

  readonly #runController: Environment["runController"] = async (run, onRunning) => {
    const { cluster, isChosen } = this.#scope;
    const row = this.#board.sorted.find(({ stats }) => stats === run.stats) as Row;
    if (isChosen(row.id.name)) {
      const pass = new Pass(run, nameOf(row), cluster.shadow, this.#preview);
      this.#passes.set(run.stats, pass);
      await pass.run(onRunning);
      this.#passEnded$.next();
    }
    await aborted(run.stopping);
    this.#passes.delete(run.stats);
    return undefined;
  };

  #environment(signal: AbortSignal): Environment {
    const { cluster, host, namespace } = this.#scope;
    const { settings, calls } = this.#preview;
    // It leads with no Lease, and so holds every shard.
    const leadership$ = new BehaviorSubject<Leadership>({ ended: childOf().signal, check() {} });
    return {
      cluster,
      host,
      namespace,
      board: this.#board,
      leadership$,
      allocator: new Allocator(leadership$, false),
      restarts$: NEVER,
      graceMs: 0,
      maxRetries: settings.maxRetries,
      resyncPeriodMs: 0,
      stuckAfterMs: settings.stuckAfterMs,
      disabled: settings.disabled,
      slice: new TimeSlice(),
      historyBudget: new HistoryBudget(),
      needGraph: new NeedGraph(),
      tracing: undefined,
      clock: REAL_CLOCK,
      interceptor: { effect: ({ name }) => Promise.reject(calls.end("effect", name)) },
      runController: this.#runController,
      shutdown: signal,
      deadline: signal,
      onAbandoned() {},
    };
  }
}

function nameOf({ id }: Row): string {
  return rowName(id.name, id);
}
