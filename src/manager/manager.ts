import type { IncomingMessage, ServerResponse } from "node:http";
import { isDeepStrictEqual } from "node:util";
import type { Registry } from "prom-client";
import {
  BehaviorSubject,
  distinctUntilChanged,
  filter,
  firstValueFrom,
  map,
  merge,
  type Observable,
  startWith,
  takeWhile,
  withLatestFrom,
} from "rxjs";
import { childOf, first, onAbort } from "../async/signals.js";
import type { ExplainQuery, Explanation } from "../definitions/explanation.js";
import { callable, InputError, matching, must } from "../input/validation.js";
import type { Client } from "../kube/client/types.js";
import type { Key } from "../kube/objects.js";
import { abortError } from "../kube/transport.js";
import { type Handler, respond } from "../servers/http-server.js";
import { type HealthCheck, probeRoutes } from "../servers/probes.js";
import { explain, whomToAsk } from "../supervisor/explain.js";
import type { Status } from "../supervisor/status.js";
import { createRegistry } from "../telemetry/metrics.js";
import { checkedQuery } from "./explain-query.js";
import { controllersOf, type Item, isForHost, namesOf, unknownName } from "./items.js";
import { runStages } from "./lifecycle.js";
import { METRICS } from "./metrics.js";
import type { ManagerOptions } from "./options.js";
import { Parts } from "./parts.js";
import { documentOf, stateOf } from "./status.js";

/**
 * Runs controllers, groups, tasks and webhooks against one cluster. Constructing one starts nothing.
 *
 * @example
 * const stop = new AbortController();
 * process.once("SIGTERM", () => stop.abort());
 * await new Manager({ controllers: [servers, roles] }).run(stop.signal);
 */
export class Manager {
  /** For the host cluster. It works in a standby too, and refuses writes once the controllers have shut down. */
  readonly client: Client;
  /** The status, at once and on each change other than of object counts. Completes when `run` ends. */
  readonly status$: Observable<Status>;
  /** Resolves when it leads and its first caches have synced or failed once. */
  readonly elected: Promise<void>;

  readonly #parts: Parts;
  readonly #phase$ = new BehaviorSubject<"new" | "running" | "ended">("new");
  readonly #ended = childOf();
  readonly #metricsHandlers = new Map<string, Handler>();
  #registry: Registry | undefined;

  constructor(options: ManagerOptions = {}) {
    this.#parts = new Parts(options);
    const { items, clusters, writes, leadership$, board, allocator } = this.#parts;
    this.client = clusters.host.client({
      fieldManager: "oncrd",
      signal: this.#ended.signal,
      guard: (method) => {
        if (method !== "GET" && writes.signal.aborted) throw abortError(writes.signal);
      },
    });

    const changes$ = merge<unknown[]>(
      this.#phase$,
      leadership$,
      board.changed$,
      allocator.permitsChanged$,
      allocator.allotted$,
    );
    this.status$ = changes$.pipe(
      takeWhile(() => this.#phase$.value !== "ended", true),
      map(() => stateOf(this.#parts)),
      distinctUntilChanged(isDeepStrictEqual),
      map(() => this.status()),
    );
    // A member may never answer, so only the host's controllers are waited for.
    const awaited$ = items.all$.pipe(map((all) => new Set(all.filter(isForHost).flatMap(namesOf))));
    const elected$ = changes$.pipe(
      withLatestFrom(awaited$),
      filter(([, awaited]) => this.#isElected(awaited)),
    );
    this.elected = firstValueFrom(elected$).then(() => {});

    this.addMetricsHandler("/metrics", async (_, response) =>
      respond(response, 200, await this.scrape(), { "content-type": this.metrics.contentType }),
    );
  }

  /** The prom-client registry behind `/metrics`. */
  get metrics(): Registry {
    this.#registry ??= createRegistry(METRICS, this.#parts);
    return this.#registry;
  }

  /** @internal For the test kit, which tells from them whether any work is left, and for the commands. */
  get internals(): Parts {
    return this.#parts;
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
    const { board, clusters, health, readiness, leadership$, shutdown } = this.#parts;
    const stopListening = onAbort(signal, () => shutdown.abort(signal.reason));
    try {
      // Before anything starts, so that a wrong kubeconfig gets one message and no other.
      await clusters.hostAccess();
      await runStages(this.#parts, {
        probes: probeRoutes([health, readiness], {
          status: (withHistory) => documentOf(this.#parts, withHistory),
          explain: (query) => this.explain(query),
        }),
        metrics: (path) => this.#metricsHandlers.get(path),
      });
    } finally {
      stopListening();
      shutdown.abort("Shutdown");
      this.#ended.abort("Shutdown");
      clusters.close();
      board.endShutdown();
      leadership$.next("standby");
      this.#phase$.next("ended");
    }
  }

  /** Adds a controller, group, task or webhook: before, during or after start. */
  add(item: Item): void {
    if (this.#parts.shutdown.signal.aborted)
      throw new InputError("cannot add to a Manager whose shutdown has begun");
    this.#parts.items.add(item);
  }

  /** Removes an item by its name, or a webhook that has none by its path. Resolves when it has stopped. */
  async remove(name: string): Promise<void> {
    const names = namesOf(this.#parts.items.get(name));
    const { rows, changed$ } = this.#parts.board;
    const own = [...rows].filter(({ id }) => names.includes(id.name));
    this.#parts.items.remove(name);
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
    const { items, clusters, restarts$, shutdown } = this.#parts;
    if (name !== undefined && !items.names.includes(name))
      throw new InputError(unknownName(name, items.names));
    if (shutdown.signal.aborted) return;
    if (name === undefined) clusters.markStale();
    restarts$.next(name);
  }

  /** The document of `/statusz`. */
  status(): Status {
    return documentOf(this.#parts);
  }

  /**
   * The document of `/statusz/objects`: why an object was reconciled, how that went and what comes next.
   * With no name, the objects that have a problem or wait.
   */
  explain(key: ExplainQuery | { readonly metadata: Key } = {}): Explanation {
    const { items, board, allocator, leadership$, reports } = this.#parts;
    const controllers = new Map(items.all.flatMap(controllersOf).map((each) => [each.name, each]));
    const rows = board.shown;
    const query = checkedQuery(key, [...controllers.keys()], rows);
    const found = explain(rows, controllers, query);
    const replicasToAsk = whomToAsk(query, found, reports?.others ?? []);
    const explanation = { ...found, ...(replicasToAsk.length > 0 && { replicasToAsk }) };
    const { held = 0, replicas = 1 } = allocator.status ?? {};
    if (leadership$.value === "standby" && held === 0) return { ...explanation, standby: true };
    return replicas > 1 ? { ...explanation, partial: true } : explanation;
  }

  addHealthCheck(name: string, check: HealthCheck): void {
    this.#parts.health.add(name, check);
  }

  addReadyCheck(name: string, check: HealthCheck): void {
    this.#parts.readiness.add(name, check);
  }

  /** Serves GET requests for one more path on the metrics server. */
  addMetricsHandler(
    path: string,
    handler: (request: IncomingMessage, response: ServerResponse) => unknown,
  ): void {
    matching('a path such as "/debug"', /^\/[^?#\s]*$/)(path, "a handler's path");
    callable(handler, `the handler of ${path}`);
    if (this.#metricsHandlers.has(path)) throw new InputError(`the metrics server already serves ${path}`);
    this.#metricsHandlers.set(path, handler);
  }

  #isElected(awaited: ReadonlySet<string>): boolean {
    const { leads, shutdown, board } = this.#parts;
    // A shutdown removes the rows that were still syncing.
    if (!leads || shutdown.signal.aborted) return false;
    for (const { id } of board.syncing) if (awaited.has(id.name)) return false;
    return true;
  }
}
