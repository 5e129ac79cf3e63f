import type { IncomingMessage, ServerResponse } from "node:http";
import type { Registry } from "prom-client";
import {
  BehaviorSubject,
  distinctUntilChanged,
  filter,
  firstValueFrom,
  map,
  merge,
  type Observable,
  Subject,
  startWith,
  takeWhile,
} from "rxjs";
import { childOf, first, onAbort } from "../async/signals.js";
import type { ExplainQuery, Explanation } from "../definitions/explanation.js";
import { callable, InputError, must } from "../input/validation.js";
import type { Client } from "../kube/client/types.js";
import type { Key } from "../kube/objects.js";
import { abortError } from "../kube/transport.js";
import { type Handler, respond } from "../servers/http-server.js";
import { type HealthCheck, Probe, probeRoutes } from "../servers/probes.js";
import { Board } from "../supervisor/board.js";
import { explain } from "../supervisor/explain.js";
import { type Leadership, Shares } from "../supervisor/shares.js";
import type { Status, UnhandledRejections } from "../supervisor/status.js";
import { createLog } from "../telemetry/create-log.js";
import type { Log } from "../telemetry/logger.js";
import { createRegistry } from "../telemetry/metrics.js";
import { ConnectedClusters } from "./connected-clusters.js";
import { checkedQuery } from "./explain-query.js";
import { controllersOf, type Item, Items, namesOf, runsInMembers, unknownName } from "./items.js";
import { type Parts, runStages } from "./lifecycle.js";
import { type ManagerOptions, type Settings, settingsOf } from "./options.js";
import { snapshotOf } from "./snapshot.js";
import { documentOf, isSameView, type StatusView } from "./status-view.js";

/** Runs controllers, groups, tasks and webhooks against one cluster. Constructing one starts nothing. */
export class Manager {
  /** For the host cluster. It works in a standby too, and refuses writes once the controllers have shut down. */
  readonly client: Client;
  /** The status, at once and on each change other than of object counts. Completes when `run` ends. */
  readonly status$: Observable<Status>;
  /** Resolves when it leads and its first caches have synced or failed once. */
  readonly elected: Promise<void>;
  /** @internal Set by a command, which has the process to itself. */
  protected readonly strays?: { readonly rejections: UnhandledRejections | undefined };

  readonly #settings: Settings;
  readonly #log: Log;
  readonly #items: Items;
  readonly #board: Board;
  readonly #clusters: ConnectedClusters;
  readonly #leadership$: BehaviorSubject<Leadership>;
  readonly #shares: Shares;
  readonly #restarts$ = new Subject<string | undefined>();
  readonly #phase$ = new BehaviorSubject<"new" | "running" | "ended">("new");
  /** Aborted with the error of a cluster's loop, which `run` then rejects with. */
  readonly #fatal = childOf();
  readonly #shutdown = childOf(this.#fatal.signal);
  readonly #writes = childOf();
  readonly #ended = childOf();
  readonly #health: Probe;
  readonly #readiness: Probe;
  readonly #metricsHandlers = new Map<string, Handler>();
  #registry: Registry | undefined;
  /** Of the controllers that `elected` waits for. Unset by each change of the items. */
  #namesInHost: ReadonlySet<string> | undefined;

  constructor(options: ManagerOptions = {}) {
    this.#settings = settingsOf(options);
    this.#items = new Items(this.#settings.disabled);
    this.#items.add(...(options.controllers ?? []));
    this.#log = createLog(options);
    this.#board = new Board(this.#log, this.#settings.stuckAfterMs);
    this.#clusters = new ConnectedClusters(this.#settings, this.#log, {
      onStatusChanged: () => this.#board.changed$.next(),
      onFatal: (error) => this.#fatal.abort(error),
    });
    this.#leadership$ = new BehaviorSubject<Leadership>(options.leaderElect ? "standby" : "pending");
    this.#shares = new Shares(this.#leadership$, this.#settings.leaderElect === true);
    this.client = this.#clusters.host.client({
      fieldManager: "oncrd",
      signal: this.#ended.signal,
      guard: (method) => {
        if (method !== "GET" && this.#writes.signal.aborted) throw abortError(this.#writes.signal);
      },
    });

    const { claimed$, allotted$ } = this.#shares;
    const changes$ = merge<unknown[]>(
      this.#phase$,
      this.#leadership$,
      this.#board.changed$,
      claimed$,
      allotted$,
    );
    this.status$ = changes$.pipe(
      takeWhile(() => this.#phase$.value !== "ended", true),
      map(() => this.#view()),
      distinctUntilChanged(isSameView),
      map(documentOf),
    );
    this.elected = firstValueFrom(changes$.pipe(filter(() => this.#isElected()))).then(() => {});

    this.#health = new Probe("healthz", this.#log);
    this.#readiness = new Probe("readyz", this.#log);
    this.#readiness.add("catalog", () => this.#clusters.host.catalog.answered$.value);
    this.#readiness.add("shutdown", () => !this.#shutdown.signal.aborted);
    this.addMetricsHandler("/metrics", async (_, response) =>
      respond(response, 200, await this.scrape(), { "content-type": this.metrics.contentType }),
    );
  }

  /** The prom-client registry behind `/metrics`. */
  get metrics(): Registry {
    this.#registry ??= createRegistry(() =>
      snapshotOf({
        board: this.#board,
        clusters: this.#clusters,
        settings: this.#settings,
        leads: this.#leads,
        shards: this.#shares.status,
        unhandledRejections: this.strays && (this.strays.rejections?.count ?? 0),
      }),
    );
    return this.#registry;
  }

  /** @internal What the test kit reads to tell whether any work is left. */
  get internals(): Pick<Parts, "items" | "board" | "clusters" | "settings" | "shares"> {
    return {
      items: this.#items,
      board: this.#board,
      clusters: this.#clusters,
      settings: this.#settings,
      shares: this.#shares,
    };
  }

  /** @internal What `/metrics` answers with. */
  protected scrape(): Promise<string> {
    return this.metrics.metrics();
  }

  /**
   * Runs until `signal` fires, and resolves once everything has stopped. Rejects on a fatal error, or
   * if work outlasts the graceful timeout. A manager runs once.
   */
  async run(signal: AbortSignal): Promise<void> {
    must("an AbortSignal", (value) => value instanceof AbortSignal)(signal, "the argument of run()");
    if (this.#phase$.value !== "new") throw new InputError("a Manager runs only once. Make another.");
    this.#phase$.next("running");
    const stopListening = onAbort(signal, () => this.#shutdown.abort(signal.reason));
    try {
      // Before anything starts, so that a wrong kubeconfig gets one message and no other.
      await this.#clusters.hostAccess();
      await runStages({
        settings: this.#settings,
        log: this.#log,
        items: this.#items,
        clusters: this.#clusters,
        board: this.#board,
        leadership$: this.#leadership$,
        shares: this.#shares,
        restarts$: this.#restarts$,
        shutdown: this.#shutdown,
        writes: this.#writes,
        readiness: this.#readiness,
        probeRoutes: probeRoutes([this.#health, this.#readiness], {
          status: (withHistory) => documentOf(this.#view(withHistory)),
          explain: (query) => this.explain(query),
        }),
        metricsRoutes: (path) => this.#metricsHandlers.get(path),
      }).finally(() => this.#fatal.signal.throwIfAborted());
    } finally {
      stopListening();
      this.#shutdown.abort("Shutdown");
      this.#ended.abort("Shutdown");
      this.#clusters.close();
      this.#leadership$.next("standby");
      this.#phase$.next("ended");
    }
  }

  /** Adds a controller, group, task or webhook: before, during or after start. */
  add(item: Item): void {
    if (this.#shutdown.signal.aborted)
      throw new InputError("cannot add to a Manager whose shutdown has begun");
    this.#namesInHost = undefined;
    this.#items.add(item);
  }

  /** Removes an item by its name, or a webhook that has none by its path. Resolves when it has stopped. */
  async remove(name: string): Promise<void> {
    const names = namesOf(this.#items.get(name));
    const { rows, changed$ } = this.#board;
    const own = [...rows].filter(({ id }) => names.includes(id.name));
    this.#namesInHost = undefined;
    this.#items.remove(name);
    const gone$ = changed$.pipe(
      startWith(undefined),
      map(() => !own.some((row) => rows.has(row))),
    );
    await first(gone$, this.#ended.signal);
  }

  /**
   * Asks for a soft restart of one controller, group or task or, with no name, of all with fresh caches.
   * It returns at once, so a reconcile may call it. The servers and the lease are kept.
   */
  restart(name?: string): void {
    const { names } = this.#items;
    if (name !== undefined && !names.includes(name)) throw new InputError(unknownName(name, names));
    if (this.#shutdown.signal.aborted) return;
    if (name === undefined) this.#clusters.markStale();
    this.#restarts$.next(name);
  }

  /** The document of `/statusz`. */
  status(): Status {
    return documentOf(this.#view());
  }

  /**
   * The document of `/statusz/objects`: why an object was reconciled, how that went and what comes next.
   * With no name, the objects that have a problem.
   */
  explain(key: ExplainQuery | { readonly metadata: Key } = {}): Explanation {
    const controllers = new Map(this.#items.all.flatMap(controllersOf).map((each) => [each.name, each]));
    const rows = this.#board.sorted;
    const explanation = explain(rows, controllers, checkedQuery(key, [...controllers.keys()], rows));
    const { held = 0, replicas = 1 } = this.#shares.status ?? {};
    if (this.#leadership$.value === "standby" && held === 0) return { ...explanation, standby: true };
    return replicas > 1 ? { ...explanation, partial: true } : explanation;
  }

  addHealthCheck(name: string, check: HealthCheck): void {
    this.#health.add(name, check);
  }

  addReadyCheck(name: string, check: HealthCheck): void {
    this.#readiness.add(name, check);
  }

  /** Serves GET requests for one more path on the metrics server. */
  addMetricsHandler(
    path: string,
    handler: (request: IncomingMessage, response: ServerResponse) => unknown,
  ): void {
    must('a path such as "/debug"', (value) => typeof value === "string" && /^\/[^?#\s]*$/.test(value))(
      path,
      "a handler's path",
    );
    callable(handler, `the handler of ${path}`);
    if (this.#metricsHandlers.has(path)) throw new InputError(`the metrics server already serves ${path}`);
    this.#metricsHandlers.set(path, handler);
  }

  get #leads(): boolean {
    return typeof this.#leadership$.value !== "string";
  }

  #view(withHistory = false): StatusView {
    const controllers = this.#board.sorted.map((row) => (withHistory ? row.statusWithHistory : row.status));
    const inspectors = this.#board.sorted.map(({ inspector }) => inspector);
    const departed = withHistory ? [...this.#board.departed.values()] : undefined;
    const { informers, outages } = this.#clusters;
    const shards = this.#shares.status;
    return {
      leader: this.#leads,
      shards,
      controllers,
      inspectors,
      informers,
      outages: outages.all,
      unhandledRejections: this.strays?.rejections,
      departed,
    };
  }

  #isElected(): boolean {
    // A shutdown removes the rows that were still syncing.
    if (!this.#leads || this.#shutdown.signal.aborted) return false;
    // A member may never answer.
    this.#namesInHost ??= new Set(
      this.#items.all
        .filter((item) => (item.kind === "controller" || item.kind === "group") && !runsInMembers(item))
        .flatMap(namesOf),
    );
    for (const { id } of this.#board.syncing) if (this.#namesInHost.has(id.name)) return false;
    return true;
  }
}
