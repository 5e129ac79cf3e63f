import { BehaviorSubject, Subject } from "rxjs";
import { REAL_CLOCK } from "../../src/async/clock.js";
import { childOf } from "../../src/async/signals.js";
import { superviseEach } from "../../src/async/supervise-each.js";
import { TimeSlice } from "../../src/async/time-slice.js";
import type { Informer } from "../../src/cache/informer.js";
import { Cluster } from "../../src/cluster/cluster.js";
import type { Controller, Group } from "../../src/definitions/types.js";
import { HistoryBudget } from "../../src/run/explain/history-budget.js";
import { NeedGraph } from "../../src/run/reads/need-graph.js";
import { Allocator, type Leadership } from "../../src/supervisor/allocator.js";
import { Board } from "../../src/supervisor/board.js";
import type { Environment } from "../../src/supervisor/environment.js";
import { superviseItem } from "../../src/supervisor/group.js";
import type { ControllerStatus } from "../../src/supervisor/status.js";
import { Log } from "../../src/telemetry/logger.js";
import { ACTORS, type Actor, GRACE_MS, itemOf, STUCK_MS } from "./cast.js";
import { defineItem } from "./controllers.js";
import { expectedOf, type Truth } from "./oracle.js";
import { Readers } from "./readers.js";
import type { Run } from "./run.js";
import { Script } from "./script.js";
import { Server } from "./server.js";
import { CONFIGMAPS, DEFINITIONS, RESOURCES } from "./state.js";
import { Witness } from "./witness.js";

/** The product's supervisor, catalog and cache, wired as a manager wires them, around the scripted server. */
export class World implements Truth {
  readonly server = new Server();
  readonly state = this.server.state;
  readonly script: Script = new Script(this);
  readonly witness: Witness = new Witness(this);
  readonly readers: Readers = new Readers(this);
  readonly violations: string[] = [];
  /** Steps and log lines, to explain a violation. */
  readonly trace: string[] = [];
  /** Every informer that there has been. */
  readonly informers = new Set<Informer>();
  /** Actors that have had a reason to stop which they may not have acted on yet. */
  readonly excused = new Set<Actor>();
  /** For each instance, the UID of the CRD with which it was last seen running in full. */
  readonly matched = new Map<Actor, string | undefined>();
  readonly registered = new Set<string>();
  readonly items$ = new BehaviorSubject<ReadonlyMap<string, Controller | Group>>(new Map());
  readonly switch$ = new BehaviorSubject(true);
  readonly restarts$ = new Subject<string | undefined>();
  readonly leadership$ = new BehaviorSubject<Leadership>("standby");
  readonly deadline = childOf();
  readonly stopControllers = childOf();
  readonly stopCatalog = childOf();
  readonly running = new Set<"controllers" | "catalog">();
  readonly cluster: Cluster;
  readonly board: Board;
  /** Whether the lease is good. A process that was frozen finds out later that it is not. */
  leads = false;
  switchedOn = true;
  term: AbortController | undefined;
  readonly #expectations = new Map<Actor, string | undefined>();

  constructor() {
    const log = new Log(
      (_, message, fields) => {
        const { controller = "", instance = "", reason = "" } = fields() as Record<string, string>;
        this.note(`  ${controller} ${instance} ${reason} ${message}`);
      },
      () => ({}),
    );
    this.board = new Board(log, 60_000);
    const onInformersChanged = (): void => {
      for (const informer of this.cluster.cache.informers) this.informers.add(informer);
    };
    this.cluster = new Cluster({ transport: this.server, namespaces: [], log, onInformersChanged });
    this.server.onWrite = (request, object) => this.witness.onWrite(request, object);
    for (const name of [...RESOURCES, DEFINITIONS]) this.state.of(name).listeners.add(() => this.noteTruth());
  }

  /** Whether the catalog has had the means and the time to learn the truth. */
  get catalogIsCalm(): boolean {
    return [DEFINITIONS, "one CRD", "discovery"].every((lane) => this.server.isCalm(lane));
  }

  readonly check = (holds: unknown, guarantee: number, otherwise: string): void => {
    if (holds) return;
    this.violations.push(`guarantee ${guarantee}: ${otherwise}`);
    this.note(`!!! ${otherwise}`);
  };

  start(): void {
    const { cluster, board, leadership$, restarts$ } = this;
    const environment: Environment = {
      cluster,
      host: cluster,
      board,
      leadership$,
      allocator: new Allocator(leadership$, true),
      restarts$,
      deadline: this.deadline.signal,
      graceMs: GRACE_MS,
      maxRetries: Number.POSITIVE_INFINITY,
      // A resync would make up for a change that had been missed.
      resyncPeriodMs: 0,
      stuckAfterMs: STUCK_MS,
      slice: new TimeSlice(),
      // So small that records lose their histories all the time.
      historyBudget: new HistoryBudget(4),
      needGraph: new NeedGraph(),
      clock: REAL_CLOCK,
      tracing: undefined,
      disabled: new Set(),
      onAbandoned: ({ log }, work) => log.warn(`abandoned ${work}`),
    };
    this.#track("catalog", cluster.catalog.run(this.stopCatalog.signal));
    this.#track(
      "controllers",
      superviseEach(
        this.items$,
        (_, item, stop) => superviseItem(item, environment, stop),
        this.stopControllers.signal,
      ),
    );
  }

  note(line: string): void {
    this.trace.push(`${(performance.now() / 1000).toFixed(3).padStart(9)} ${line.replace(/(\S) +/g, "$1 ")}`);
  }

  /** Whether all that decides if an actor should run has reached it. */
  knowsTruth({ role }: Actor): boolean {
    return this.catalogIsCalm && (role.when !== "observe" || this.server.isCalm(CONFIGMAPS));
  }

  rowOf(actor: Actor): ControllerStatus | undefined {
    return this.#boardRowOf(actor)?.status;
  }

  /** When a worker took a key. No hook can tell, as requests and other hooks may come before it in a turn. */
  takenAt(actor: Actor, key: string): number | undefined {
    return this.#boardRowOf(actor)?.stats?.current?.active.get(key);
  }

  #boardRowOf({ role, instance }: Actor) {
    return [...this.board.rows].find(({ id }) => id.name === role.name && id.instance === instance);
  }

  /** Excuses each actor of which something else is expected than before. */
  noteTruth(): void {
    for (const actor of ACTORS) {
      const expected = JSON.stringify(expectedOf(actor, this));
      if (expected !== this.#expectations.get(actor)) this.excused.add(actor);
      if (!expected) this.matched.delete(actor);
      this.#expectations.set(actor, expected);
    }
  }

  onStopping({ actor, context, started }: Run): void {
    const { reason } = context.stopping;
    const row = [...this.board.rows].find(
      ({ id }) => id.name === actor.role.name && id.instance === actor.instance,
    );
    // A run that only finalized, for want of a list, gives way to a full one.
    const promoted = reason === "Restart" && row?.history.some(({ state }) => state === "finalizing");
    const justified =
      this.excused.has(actor) ||
      promoted ||
      (reason === "LeaseLost" && !this.leads) ||
      (reason === "StartFailed" && !started);
    this.check(
      justified,
      5,
      `${actor.id} was stopped with ${reason}, although nothing that it needs had changed`,
    );
  }

  register(name: string, wanted: boolean): void {
    if (this.registered.has(name) === wanted) return;
    const items = new Map(this.items$.value);
    if (wanted) items.set(name, defineItem(name, this.witness, this.switch$));
    else items.delete(name);
    this.readers.writes.forget(name);
    this.registered[wanted ? "add" : "delete"](name);
    for (const run of this.witness.runs) run.removed ||= itemOf(run.actor.role) === name;
    this.noteTruth();
    this.items$.next(items);
  }

  restart(name: string | undefined): void {
    for (const actor of ACTORS)
      if (!name || name === actor.role.name || name === itemOf(actor.role)) this.excused.add(actor);
    if (!name) this.cluster.cache.markStale();
    this.restarts$.next(name);
  }

  shutDown(): void {
    for (const run of this.witness.runs) run.removed = true;
    this.registered.clear();
    this.noteTruth();
    this.stopControllers.abort("Shutdown");
  }

  winLease(): void {
    if (this.leads) return;
    this.loseLease();
    const term = childOf();
    const check = (): void => {
      if (this.term === term && !this.leads) this.loseLease();
      if (term.signal.aborted) throw new Error("the lease is lost");
    };
    [this.term, this.leads] = [term, true];
    this.leadership$.next({ ended: term.signal, check });
  }

  loseLease(): void {
    const { term } = this;
    [this.term, this.leads] = [undefined, false];
    if (!term) return;
    term.abort("LeaseLost");
    this.leadership$.next("standby");
  }

  #track(name: "controllers" | "catalog", running: Promise<void>): void {
    this.running.add(name);
    running.then(
      () => this.running.delete(name),
      (error) => this.check(false, 5, `the ${name} failed: ${error.stack}`),
    );
  }
}
