import { BehaviorSubject, Subject } from "rxjs";
import { type Clock, REAL_CLOCK } from "../async/clock.js";
import { childOf, onAbort } from "../async/signals.js";
import type { ReportExchange } from "../leases/reports/exchange.js";
import type { Interceptor } from "../run/interceptor.js";
import { Probe } from "../servers/probes.js";
import { Allocator, type Leadership } from "../supervisor/allocator.js";
import { Board } from "../supervisor/board.js";
import type { UnhandledRejections } from "../supervisor/status.js";
import { createLog } from "../telemetry/create-log.js";
import type { Log } from "../telemetry/logger.js";
import { ConnectedClusters } from "./connected-clusters.js";
import { Items } from "./items.js";
import { type ManagerOptions, type Settings, settingsOf } from "./options.js";

/** The parts of a manager that exist before it runs. */
export class Parts {
  readonly settings: Settings;
  readonly log: Log;
  readonly items: Items;
  readonly clusters: ConnectedClusters;
  readonly board: Board;
  readonly leadership$: BehaviorSubject<Leadership>;
  readonly allocator: Allocator;
  readonly health: Probe;
  readonly readiness: Probe;
  readonly restarts$ = new Subject<string | undefined>();
  /** Aborted with the first error of a stage or of a cluster's loop, which `run` then rejects with. */
  readonly fatal = childOf();
  /** Aborted when shutdown begins, with the caller's reason or a fatal error. */
  readonly shutdown = childOf(this.fatal.signal);
  /** Aborted once the controllers have stopped, before the lease is released. */
  readonly writes = childOf();
  /** Set by a command, which has the process to itself. */
  strays: { readonly rejections?: UnhandledRejections } | undefined;
  /** Set once the run has begun, if there is an election. */
  reports: ReportExchange | undefined;
  /** The test kit replaces it before the run. */
  clock: Clock = REAL_CLOCK;
  /** Set before the run, by `oncrd diff` or the test kit. */
  interceptor: Interceptor | undefined;

  constructor(options: ManagerOptions) {
    this.settings = settingsOf(options);
    this.items = new Items(this.settings.disabled);
    this.items.add(...(options.controllers ?? []));
    this.log = createLog(options);
    this.board = new Board(this.log, this.settings.stuckAfterMs);
    onAbort(this.shutdown.signal, () => this.board.beginShutdown());
    this.clusters = new ConnectedClusters(this.settings, this.log, {
      onStatusChanged: () => this.board.changed$.next(),
      onFatal: (error) => this.fatal.abort(error),
    });
    this.leadership$ = new BehaviorSubject<Leadership>(options.leaderElect ? "standby" : "pending");
    this.allocator = new Allocator(this.leadership$, this.settings.leaderElect === true);
    this.health = new Probe("healthz", this.log);
    this.readiness = new Probe("readyz", this.log);
    this.readiness.add("catalog", () => this.clusters.host.catalog.answered$.value);
    this.readiness.add("shutdown", () => !this.shutdown.signal.aborted);
  }

  get leads(): boolean {
    return typeof this.leadership$.value !== "string";
  }
}
