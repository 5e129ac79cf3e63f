import { isDeepStrictEqual } from "node:util";
import { BehaviorSubject, Observable, Subject } from "rxjs";
import { childOf } from "../async/signals.js";
import { backoffMs, jittered, sleep } from "../async/time.js";
import { closest } from "../input/validation.js";
import { isBuiltIn } from "../kube/built-in.js";
import type { Unavailable } from "../kube/client/client.js";
import { hasCode } from "../kube/errors.js";
import { type Resource, splitName } from "../kube/resource.js";
import type { Served } from "../kube/served.js";
import type { Transport } from "../kube/transport.js";
import { type Logger, messageOf } from "../telemetry/logger.js";
import { fetchCrd } from "./crds/fetch.js";
import { CrdWatcher } from "./crds/watcher.js";
import { Discovery } from "./discovery.js";
import { choose, type Entry, succeed } from "./entry.js";

const POLL_MS = 1000;
/** While CRDs are watched, discovery only has upgrades and new aggregated APIs to tell of. */
const SLOW_POLL_MS = 30_000;

/** What one cluster serves, for the names that are wanted. */
export class Catalog {
  readonly transport: Transport;
  readonly #log: Logger;
  readonly #watcher: CrdWatcher;
  readonly #followed = new Map<string, BehaviorSubject<Entry>>();
  /** Names that a client has used. Their CRDs are kept up to date, which saves each call a look-up. */
  readonly #used = new Set<string>();
  /** Deleted CRDs that discovery still lists, and that would otherwise pass for aggregated APIs. */
  readonly #departed = new Set<string>();
  /** Whether discovery stands in for the CRD watcher. */
  #polling = false;
  #saidPolling = false;
  #discoveryError: unknown;
  #outage: string | undefined;
  #pause: AbortController | undefined;
  discovery = new Discovery();
  /** Emits when the set of served names may have changed. */
  readonly changed$ = new Subject<void>();
  readonly answered$ = new BehaviorSubject(false);

  constructor(transport: Transport, log: Logger) {
    this.transport = transport;
    this.#log = log;
    this.#watcher = new CrdWatcher(transport, {
      isWanted: (name) => this.#followed.has(name) || this.#used.has(name),
      onChange: (name) => {
        if (name && !this.#watcher.names?.has(name)) {
          this.#used.delete(name);
          this.#departed.add(name);
        }
        if (this.#watcher.forbidden && !this.#polling) this.#pause?.abort();
        if (!this.#watcher.forbidden) this.#polling = false;
        this.#update(name);
      },
    });
  }

  /** The names of all CRDs, as far as they can be told from other resources. `undefined` while unknown. */
  get crdNames(): readonly string[] | undefined {
    if (!this.#watcher.forbidden) return this.#watcher.names && [...this.#watcher.names];
    if (!this.#polling || !this.discovery.complete) return undefined;
    return this.discovery.entries.map(([name]) => name).filter((name) => !isBuiltIn(name));
  }

  /** What keeps the cluster from answering, if anything does. */
  get outage(): string | undefined {
    return this.#outage;
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([this.#watcher.run(signal), this.#poll(signal)]);
  }

  /** Emits what is known of a name at once, and again on each change. */
  follow(name: string): Observable<Entry> {
    return new Observable((subscriber) => {
      let entry$ = this.#followed.get(name);
      if (!entry$) {
        entry$ = new BehaviorSubject(this.#entryOf(name, { state: "unknown" }));
        this.#followed.set(name, entry$);
        this.#watcher.want(name);
      }
      const subscription = entry$.subscribe(subscriber);
      return () => {
        subscription.unsubscribe();
        if (!entry$.observed && this.#followed.get(name) === entry$) this.#followed.delete(name);
      };
    });
  }

  /** What is known of a name now, with no request. */
  peek(name: string): Entry {
    return this.#followed.get(name)?.value ?? this.#entryOf(name, { state: "unknown" });
  }

  /** The revision as of which the CRD watcher found CRDs missing. */
  get revision(): number {
    return this.#watcher.revision;
  }

  /** Resolves any resource. Before it says no it asks the server, which may be ahead of the watcher. */
  async resolve(resource: Resource, signal: AbortSignal, live = false): Promise<Served | Unavailable> {
    const known = choose(resource, this.peek(resource.name));
    if (!live && !("reason" in known)) return known;
    return availability(resource, await this.#lookUp(resource.name, signal));
  }

  async #lookUp(name: string, signal: AbortSignal): Promise<Entry> {
    if (!isBuiltIn(name) && !this.#watcher.forbidden) {
      try {
        const { entry } = await fetchCrd(this.transport, name, signal);
        if (entry.state === "absent" && this.discovery.complete) return this.#aggregated(name) ?? entry;
        if (entry.state !== "absent") {
          this.#used.add(name);
          this.#watcher.want(name);
          return entry;
        }
      } catch (error) {
        if (!hasCode(error, 403)) throw error;
      }
    }
    return (await this.discovery.refreshed(this.transport, signal)).get(name);
  }

  async #poll(signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted; ) {
      const pause = childOf(signal);
      this.#pause = pause;
      // Only an answer that was asked for after the refusal is as new as what the watcher knew.
      const standsIn = this.#watcher.forbidden;
      try {
        this.discovery = await this.discovery.refreshed(this.transport, signal);
        this.#polling = standsIn && this.#watcher.forbidden;
        [this.#discoveryError, failures] = [undefined, 0];
      } catch (error) {
        [this.#discoveryError, failures] = [error, failures + 1];
      }
      if (signal.aborted) return;
      for (const name of this.#departed)
        if (this.discovery.get(name).state === "absent") this.#departed.delete(name);
      this.#update();
      const retryMs = jittered(backoffMs({ firstMs: 125, longestMs: 15_000 }, failures));
      await sleep(failures > 0 ? retryMs : this.#needsPolling() ? POLL_MS : SLOW_POLL_MS, pause.signal);
      pause.abort();
    }
  }

  #needsPolling(): boolean {
    const followsAggregated = [...this.#followed.keys()].some(
      (name) => !isBuiltIn(name) && this.#aggregated(name),
    );
    return this.#watcher.forbidden || !this.discovery.complete || followsAggregated;
  }

  #update(only?: string): void {
    if (!only) this.#logChanges();
    for (const [name, entry$] of [...this.#followed]) {
      const suggests = only && entry$.value.state === "absent" && closest(name, [only]);
      if (only && name !== only && !suggests) continue;
      const entry = this.#entryOf(name, entry$.value);
      if (!isDeepStrictEqual(entry, entry$.value)) entry$.next(entry);
    }
    this.changed$.next();
    const answered = this.discovery.entries.length > 0 && (this.#polling || this.#watcher.names);
    if (answered && !this.answered$.value) this.answered$.next(true);
  }

  #entryOf(name: string, previous: Entry): Entry {
    const entry = succeed(previous, this.#learn(name, previous));
    if (entry.state === "unknown") {
      const error = this.#watcher.forbidden ? undefined : this.#watcher.errorOf(name);
      const inDoubt = this.discovery.entries.length > 0 && (isBuiltIn(name) || this.#polling);
      const cause = error
        ? messageOf(error)
        : (this.#outage ?? (inDoubt ? "discovery is incomplete" : undefined));
      return { state: "unknown", cause };
    }
    if (entry.state !== "absent") return entry;
    const others = [...this.discovery.entries.map(([other]) => other), ...(this.#watcher.names ?? [])];
    return {
      ...entry,
      similar: closest(
        name,
        others.filter((other) => !this.#departed.has(other)),
      ),
    };
  }

  #learn(name: string, previous: Entry): Entry {
    if (isBuiltIn(name) || this.#polling) {
      // An answer that may lack versions can start something, but must not stop it.
      const doubtful = previous.state === "served" && !this.discovery.covers(splitName(name).group);
      return doubtful ? previous : this.discovery.get(name);
    }
    const crd = this.#watcher.forbidden ? undefined : this.#watcher.get(name);
    if (crd?.state !== "absent") return crd ?? { state: "unknown" };
    if (previous.state !== "unknown" && "uid" in previous && previous.uid) {
      this.#departed.add(name);
      return crd;
    }
    const wasAggregated = previous.state === "served" && !this.#departed.has(name);
    return this.#aggregated(name) ?? (wasAggregated ? this.discovery.get(name) : crd);
  }

  /** The entry of a resource that is served although no CRD defines it. */
  #aggregated(name: string): Entry | undefined {
    const entry = this.discovery.get(name);
    const isCrd = this.#departed.has(name) || this.#watcher.names?.has(name);
    return entry.state === "served" && !isCrd ? entry : undefined;
  }

  #logChanges(): void {
    if (this.#polling && !this.#saidPolling) {
      this.#saidPolling = true;
      this.#log.info("may not get, list and watch CRDs, so polling discovery every second");
    }
    const error = this.#discoveryError ?? (this.#watcher.forbidden ? undefined : this.#watcher.errorOf());
    const outage = error === undefined ? undefined : messageOf(error);
    if (outage && !this.#outage)
      this.#log.warn("the API server is not answering; retrying", { error: outage });
    if (!outage && this.#outage) this.#log.info("the API server is answering again");
    this.#outage = outage;
  }
}

/** A client's view of an entry. */
export function availability(resource: Resource, entry: Entry): Served | Unavailable {
  const choice = choose(resource, entry);
  if (!("reason" in choice)) return choice;
  return { message: choice.message, absent: entry.state === "absent" || entry.state === "unestablished" };
}
