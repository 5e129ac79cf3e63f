import { isDeepStrictEqual } from "node:util";
import { BehaviorSubject, Observable, Subject } from "rxjs";
import { childOf, subscribe } from "../async/signals.js";
import { type Backoff, BackoffCounter, jittered, sleep } from "../async/time.js";
import { isBuiltIn } from "../kube/built-in.js";
import type { Unavailable } from "../kube/client/options.js";
import { hasCode } from "../kube/errors.js";
import { type ObjectMeta, revisionOf } from "../kube/objects.js";
import { failureOf } from "../kube/request-summary.js";
import { type Resource, splitName } from "../kube/resource.js";
import { requestWithRetries } from "../kube/retries.js";
import type { Served } from "../kube/served.js";
import type { ApiRequest, Transport } from "../kube/transport.js";
import type { Logger } from "../telemetry/logger.js";
import { fetchCrd } from "./crds/fetch.js";
import { CrdWatcher } from "./crds/watcher.js";
import { Discovery } from "./discovery/discovery.js";
import { choose, type Entry, servedOrUnavailable } from "./entry.js";
import { Hints } from "./hints.js";
import { hasCrd, judgeEntry } from "./judge.js";
import { FIRST_MODE, type Mode, type ModeEvent, nextMode, outageOf } from "./mode.js";

const POLL_MS = 1000;
/** While CRDs are watched, discovery only has upgrades and new aggregated APIs to tell of. */
const SLOW_POLL_MS = 30_000;
const RETRY: Backoff = { firstMs: 250, longestMs: 15_000 };

/**
 * What one cluster serves, for the names that are wanted. The CRD watcher and discovery each bring
 * news, `judgeEntry` makes an entry of it, and `follow` hands that on.
 */
export class Catalog {
  readonly transport: Transport;
  /** Told if a watch that a query has started ends with an error. */
  readonly onFatal: (error: unknown) => void;
  readonly #log: Logger;
  readonly #watcher: CrdWatcher;
  readonly #followed = new Map<string, BehaviorSubject<Entry>>();
  /** Names that a client has used. Their CRDs are kept up to date, which saves each call a look-up. */
  readonly #used = new Set<string>();
  /** Deleted CRDs that discovery still lists, and that would otherwise pass for aggregated APIs. */
  readonly #departed = new Set<string>();
  readonly #hints = new Hints();
  readonly #pollNow$ = new Subject<void>();
  #mode: Mode = FIRST_MODE;
  discovery = new Discovery();
  /** Emits the name of a CRD that may have come or gone, or `undefined` when any name may have. */
  readonly changed$ = new Subject<string | undefined>();
  readonly answered$ = new BehaviorSubject(false);

  constructor(transport: Transport, log: Logger, onFatal: (error: unknown) => void) {
    this.transport = transport;
    this.onFatal = onFatal;
    this.#log = log;
    this.#watcher = new CrdWatcher(transport, {
      log,
      isWanted: (name) => this.#followed.has(name) || this.#used.has(name),
      onChange: (name) => this.#onCrdChange(name),
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    await Promise.all([this.#watcher.run(signal), this.#pollDiscovery(signal)]);
  }

  /** With no name, any CRD may have changed, and so may the watcher's health. */
  #onCrdChange(name: string | undefined): void {
    const watcher = this.#watcher;
    if (name) {
      this.#publishCrd(name);
    } else {
      this.#advance(
        watcher.forbidden ? { type: "watcherRefused" } : { type: "watcherAllowed", error: watcher.errorOf() },
      );
      this.#publishAll();
    }
    if (this.#mode.state === "refused") this.#pollNow$.next();
  }

  #publishCrd(name: string): void {
    const exists = Boolean(this.#watcher.names?.has(name));
    if (exists) {
      this.#departed.delete(name);
    } else {
      this.#used.delete(name);
      this.#departed.add(name);
    }
    for (const each of [name, ...this.#hints.set(name, exists)]) this.#publish(each);
    this.changed$.next(name);
  }

  #publishAll(): void {
    const discovered = this.discovery.entries
      .map(([name]) => name)
      .filter((name) => !this.#departed.has(name));
    const crds = this.#mode.state === "polling" ? [] : (this.#watcher.names ?? []);
    this.#hints.setAll(new Set([...discovered, ...crds]));
    for (const name of [...this.#followed.keys()]) this.#publish(name);
    this.changed$.next(undefined);
    const knowsCrds = this.#mode.state === "polling" || this.#watcher.names;
    const hasDiscovered = this.discovery.complete || this.discovery.entries.length > 0;
    if (knowsCrds && hasDiscovered && !this.answered$.value) this.answered$.next(true);
  }

  /** Tells the followers of a name if its entry has changed. */
  #publish(name: string): void {
    const entry$ = this.#followed.get(name);
    if (!entry$) return;
    const entry = this.#hinted(name, this.#entryOf(name, entry$.value));
    if (entry.state === "absent" && entry.noCRD && hasCrd(entry$.value)) this.#departed.add(name);
    if (!isDeepStrictEqual(entry, entry$.value)) entry$.next(entry);
  }

  #entryOf(name: string, previous: Entry = { state: "unknown" }): Entry {
    return judgeEntry(name, previous, {
      mode: this.#mode,
      crd: this.#watcher.get(name),
      crdError: this.#watcher.errorOf(name),
      discovery: this.discovery,
      departed: this.#departed.has(name),
    });
  }

  #hinted(name: string, entry: Entry): Entry {
    if (entry.state === "absent") return { ...entry, similar: this.#hints.of(name) };
    this.#hints.forget(name);
    return entry;
  }

  /** Emits what is known of a name at once, and again on each change. */
  follow(name: string): Observable<Entry> {
    return new Observable((subscriber) => {
      let entry$ = this.#followed.get(name);
      if (!entry$) {
        entry$ = new BehaviorSubject(this.#hinted(name, this.#entryOf(name)));
        this.#followed.set(name, entry$);
        this.#watcher.want(name);
        // The pause that is under way may be the long one.
        if (this.discovery.isStale(splitName(name).group)) this.#pollNow$.next();
      }
      const subscription = entry$.subscribe(subscriber);
      return () => {
        subscription.unsubscribe();
        if (entry$.observed || this.#followed.get(name) !== entry$) return;
        this.#followed.delete(name);
        this.#hints.forget(name);
      };
    });
  }

  get followed(): string[] {
    return [...this.#followed.keys()];
  }

  /** What is known of a name now, with no request. */
  peek(name: string): Entry {
    return this.#followed.get(name)?.value ?? this.#entryOf(name);
  }

  /** The resource of a kind. Discovery may not list a new CRD yet, but whoever has its objects has used it. */
  nameOfKind(group: string, kind: string): string | undefined {
    const wanted = [...this.#used, ...this.#followed.keys()].map((name) => [name, this.peek(name)] as const);
    const isKind = ([name, entry]: readonly [string, Entry]): boolean =>
      entry.state === "served" && entry.kind === kind && splitName(name).group === group;
    return (wanted.find(isKind) ?? this.discovery.entries.find(isKind))?.[0];
  }

  /** The names of all CRDs, as far as they can be told from other resources. `undefined` while unknown. */
  get crdNames(): readonly string[] | undefined {
    if (this.#mode.state === "watching") return this.#watcher.names && [...this.#watcher.names];
    if (this.#mode.state === "refused" || !this.discovery.complete) return undefined;
    return this.discovery.entries.map(([name]) => name).filter((name) => !isBuiltIn(name));
  }

  /** What keeps the cluster from answering, if anything does. */
  get outage(): string | undefined {
    return outageOf(this.#mode);
  }

  /**
   * Whether an object that was cached under a CRD which has just gone, or been replaced, went with that CRD.
   * If the catalog was late, a relist may have found living objects of the CRD's successor.
   */
  wentWithCrd(name: string, object: ObjectMeta): boolean {
    const watcher = this.#watcher;
    if (watcher.names?.has(name)) return watcher.predates(name, object);
    // The watcher's revision is NaN if a restore of etcd took the CRD, and then all of its objects went.
    return !(revisionOf(object.resourceVersion) > watcher.revision);
  }

  /** Resolves any resource. Before it says no it asks the server, which may be ahead of the watcher. */
  async resolve(resource: Resource, signal: AbortSignal, live = false): Promise<Served | Unavailable> {
    const known = choose(resource, this.peek(resource.name));
    if (!live && !("reason" in known)) return known;
    try {
      return servedOrUnavailable(resource, await this.#lookUp(resource.name, signal));
    } catch (error) {
      throw failureOf({ verb: "discover", resource: resource.name }, error);
    }
  }

  async #lookUp(name: string, signal: AbortSignal): Promise<Entry> {
    const transport = { request: <T>(request: ApiRequest) => requestWithRetries<T>(this.transport, request) };
    if (!isBuiltIn(name) && this.#mode.state === "watching") {
      try {
        const { entry } = await fetchCrd(transport, name, signal);
        if (entry.state !== "absent") {
          this.#used.add(name);
          this.#watcher.want(name);
          return entry;
        }
        if (this.#isCrd(name)) return entry;
      } catch (error) {
        if (!hasCode(error, 403, 404)) throw error;
      }
    }
    // An aggregated API may have been registered since the last poll.
    const known = this.discovery;
    const discovery = await known.refreshed({
      transport,
      signal,
      isWanted: (group) => group === splitName(name).group,
    });
    if (known.complete && discovery !== known) this.#pollNow$.next();
    return discovery.get(name);
  }

  async #pollDiscovery(signal: AbortSignal): Promise<void> {
    const backoff = new BackoffCounter(RETRY);
    while (!signal.aborted) {
      const pause = childOf(signal);
      subscribe(this.#pollNow$, pause.signal, () => pause.abort());
      let outcome: ModeEvent = { type: "discoveryAnswered", askedWhile: this.#mode.state };
      try {
        const isWanted = (group: string): boolean => this.#awaitsDiscoveryOf(group);
        this.discovery = await this.discovery.refreshed({ transport: this.transport, signal, isWanted });
        backoff.reset();
      } catch (error) {
        outcome = { type: "discoveryFailed", error };
      }
      if (signal.aborted) return;
      this.#advance(outcome);
      for (const name of this.#departed)
        if (this.discovery.get(name).state === "absent") this.#departed.delete(name);
      this.#publishAll();
      const pollMs = this.#needsPolling() ? POLL_MS : SLOW_POLL_MS;
      await sleep(outcome.type === "discoveryFailed" ? jittered(backoff.nextMs()) : pollMs, pause.signal);
      pause.abort();
    }
  }

  /** Whether a followed name of this group depends on discovery, and may change at any time. */
  #awaitsDiscoveryOf(group: string): boolean {
    const isSettled = (name: string): boolean =>
      isBuiltIn(name)
        ? this.peek(name).state === "served"
        : this.#mode.state === "watching" && this.#isCrd(name);
    return [...this.#followed.keys()].some((name) => splitName(name).group === group && !isSettled(name));
  }

  #needsPolling(): boolean {
    const isUnknown = (name: string): boolean => isBuiltIn(name) && this.peek(name).state === "unknown";
    const isAggregated = (name: string): boolean =>
      !isBuiltIn(name) && !this.#isCrd(name) && this.discovery.get(name).state !== "absent";
    return (
      this.#mode.state !== "watching" ||
      !this.discovery.complete ||
      [...this.#followed.keys()].some((name) => isAggregated(name) || isUnknown(name))
    );
  }

  /** Whether it is a CRD's name, or was a moment ago. If so, discovery has nothing to add. */
  #isCrd(name: string): boolean {
    return this.#departed.has(name) || Boolean(this.#watcher.names?.has(name));
  }

  /** Moves the mode on, and logs what is new about it. */
  #advance(event: ModeEvent): void {
    const before = this.#mode;
    this.#mode = nextMode(before, event);
    if (this.#mode.hasPolled && !before.hasPolled) {
      const cause = this.#watcher.notServed ? "the server has no CRDs" : "may not get, list and watch CRDs";
      this.#log.info(`${cause}, so polling discovery every second`);
    }
    const [earlier, outage] = [outageOf(before), this.outage];
    if (outage && !earlier) this.#log.warn("the API server is not answering; retrying", { error: outage });
    if (!outage && earlier) this.#log.info("the API server is answering again");
  }
}
