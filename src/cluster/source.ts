import { childOf, onAbort, subscribe } from "../async/signals.js";
import { BEING_DELETED, type Division } from "../cache/division.js";
import type { OnChange, Problem } from "../cache/informer.js";
import type { ShardStay } from "../cache/local-shards.js";
import { byNamespace, type Indexer } from "../cache/store.js";
import type { View } from "../cache/view.js";
import { choose, type Entry, hasNoObjects } from "../catalog/entry.js";
import { scopesOf } from "../kube/client/client.js";
import { idOf, type KubeObject } from "../kube/objects.js";
import type { Resource } from "../kube/resource.js";
import { isSameServed, type Served } from "../kube/served.js";
import type { Cluster } from "./cluster.js";

export interface SourceOptions {
  readonly cluster: Cluster;
  /** The name that the status shows among the informer's users. */
  readonly user: string;
  readonly resource: Resource;
  /** If set, it follows this CRD and version and no other. */
  readonly pinned?: Served | undefined;
  /** Default: those of the cluster. */
  readonly namespaces?: readonly string[] | undefined;
  readonly division?: Division | undefined;
  readonly deletingOnly?: boolean | undefined;
  /** Called after anything but the objects has changed. Not called by the constructor. */
  onHealth(): void;
}

/** Secrets and ConfigMaps are large and many, so their contents are fetched only where they are needed. */
export function isBulky({ name, metadataOnly }: Resource): boolean {
  return (name === "secrets" || name === "configmaps") && !metadataOnly;
}

/** One declared resource in the cache: its views of informers, held for as long as the cluster serves it. */
export class Source {
  readonly resource: Resource;
  /** Set if it holds only some objects whole: a controller's children, those of its shards, or none. */
  readonly division: Division | undefined;
  readonly #options: SourceOptions;
  /** One for each namespace. */
  #views: readonly View[] = [];
  readonly #listeners = new Set<OnChange>();
  readonly #leftOutListeners = new Set<OnChange>();
  #attachment: AbortController | undefined;
  #entry: Entry = { state: "unknown" };
  served: Served | undefined;

  constructor(options: SourceOptions, signal: AbortSignal) {
    this.resource = options.resource;
    this.division = options.division;
    this.#options = options;
    let constructed = false;
    subscribe(options.cluster.catalog.follow(options.resource.name), signal, (entry) => {
      this.#follow(entry, signal);
      if (constructed) options.onHealth();
    });
    constructed = true;
  }

  /** Whether the catalog has answered. */
  get known(): boolean {
    return this.#entry.state !== "unknown";
  }

  /** Whether its kind certainly has no objects. */
  get absent(): boolean {
    return hasNoObjects(this.#entry);
  }

  /** Whether it is absent, has synced, or has failed once. */
  get settled(): boolean {
    if (this.#entry.state === "unknown") return this.#entry.cause !== undefined;
    return !this.served || this.ready || this.problem !== undefined;
  }

  /** Whether it holds a whole list, however old. */
  get listed(): boolean {
    return this.served !== undefined && this.#views.every(({ listed }) => listed);
  }

  /** Grows with each new list. */
  get lists(): number {
    return this.#views.reduce((sum, { lists }) => sum + lists, 0);
  }

  /** Whether a run may start on it. */
  get ready(): boolean {
    return (
      this.served !== undefined &&
      this.#views.every(({ informer, listed, problem }) => informer.fresh && listed && !problem)
    );
  }

  get problem(): Problem | undefined {
    return this.#views.find(({ problem }) => problem)?.problem;
  }

  /** An outage leaves it readable. Only an optional kind goes with the right to read it. */
  get available(): boolean {
    return this.listed && (this.#options.pinned !== undefined || this.problem?.reason !== "Forbidden");
  }

  /** Why it is not available. */
  get excuse(): string {
    const choice = choose(this.resource, this.#entry);
    if ("reason" in choice) return choice.message;
    return (
      this.problem?.message ??
      `${this.resource.name} ${this.served ? "has not been listed yet" : "has changed"}`
    );
  }

  /** Whether it has all of a shard. */
  stores(shard: ShardStay): boolean {
    return this.listed && this.#views.every((view) => !view.division?.localShards || view.stores(shard));
  }

  /** Whether it has the shard of a key's object, if it is divided by keys. */
  covers(id: string): boolean {
    const localShards = this.division?.localShards;
    const shard = localShards?.of(id);
    return shard ? this.stores(shard) : !localShards;
  }

  /** Whether it holds every object whole. */
  get holdsAll(): boolean {
    return !this.division && !this.#options.deletingOnly;
  }

  /** Whether each object that exists is either held or has a stub. A sharded controller's reconciled kind has none. */
  get knowsAll(): boolean {
    return this.division?.knowsOthers ?? !this.#options.deletingOnly;
  }

  /** Whether an object exists that its division leaves out. */
  leavesOut(id: string): boolean {
    return this.stubOf(id) !== undefined;
  }

  /** The identity, version, labels and owners of an object that exists and is not held. */
  stubOf(id: string): KubeObject | undefined {
    for (const { store, stubs } of this.#views) {
      const stub = stubs?.store.objects.get(id);
      if (stub) return store.objects.has(id) ? undefined : stub;
    }
    return undefined;
  }

  /** The stubs of all objects that are not held, or of those in one namespace. */
  stubs(namespace?: string): KubeObject[] {
    if (namespace) return this.lookUpStubs(byNamespace, namespace);
    return this.#views.flatMap(({ store, stubs }) =>
      [...(stubs?.store.objects ?? [])].flatMap(([id, stub]) => (store.objects.has(id) ? [] : stub)),
    );
  }

  lookUpStubs(indexer: Indexer, value: string): KubeObject[] {
    return this.#views.flatMap(
      ({ store, stubs }) =>
        stubs?.store.lookUp(indexer, value).filter(({ metadata }) => !store.objects.has(idOf(metadata))) ??
        [],
    );
  }

  /** Its view of the informer that would hold an object of this namespace. */
  informerFor(namespace: string | undefined): View | undefined {
    return this.#views.find(
      ({ informer: { spec } }) => spec.namespace === undefined || spec.namespace === namespace,
    );
  }

  /** Tells `listener` of each change of an object, until `signal` fires. It must not throw. */
  listen(listener: OnChange, signal: AbortSignal): void {
    this.#listeners.add(listener);
    onAbort(signal, () => this.#listeners.delete(listener));
  }

  /**
   * Likewise of each object that is not held, with its stubs. One that ceases to be held goes for `listen` and comes
   * here, and the reverse. Without stubs it gives the event's object, as `previous` if that has gone, and does not
   * tell what a new list finds.
   */
  listenToLeftOut(listener: OnChange, signal: AbortSignal): void {
    this.#leftOutListeners.add(listener);
    onAbort(signal, () => this.#leftOutListeners.delete(listener));
  }

  get(id: string): KubeObject | undefined {
    for (const { store } of this.#views) {
      const object = store.objects.get(id);
      if (object) return object;
    }
    return undefined;
  }

  /** Takes the whole object with which the server has answered a write, so that it need not be fetched. */
  offer(object: KubeObject): void {
    this.informerFor(object.metadata.namespace)?.informer.offer(object);
  }

  get size(): number {
    return this.#views.reduce((sum, { store }) => sum + store.objects.size, 0);
  }

  *ids(): Iterable<string> {
    for (const { store } of this.#views) yield* store.objects.keys();
  }

  all(): KubeObject[] {
    return this.#views.flatMap(({ store }) => [...store.objects.values()]);
  }

  lookUp(indexer: Indexer, value: string): KubeObject[] {
    return this.#views.flatMap(({ store }) => store.lookUp(indexer, value));
  }

  dropIndex(indexer: Indexer): void {
    for (const { store, stubs } of this.#views) {
      store.dropIndex(indexer);
      stubs?.store.dropIndex(indexer);
    }
  }

  #follow(entry: Entry, signal: AbortSignal): void {
    const { cluster, user, resource, pinned, namespaces = cluster.namespaces, onHealth } = this.#options;
    const onChange: OnChange = (id, previous, current, lasts) => {
      for (const listener of this.#listeners) listener(id, previous, current, lasts);
    };
    const onLeftOut: OnChange = (id, previous, current, lasts) => {
      for (const listener of this.#leftOutListeners) listener(id, previous, current, lasts);
    };
    const choice = choose(pinned ? { ...resource, versions: [pinned.version] } : resource, entry);
    const served = "reason" in choice || (pinned && !isSameServed(pinned, choice)) ? undefined : choice;
    const unchanged = isSameServed(this.served, served);
    // The last objects' own events are on another stream, and can lose the race with their CRD's.
    const went = pinned && hasCrdGone(this.#entry, entry) ? this.all() : [];
    this.#entry = entry;
    this.served = served;
    if (unchanged) return;
    this.#attachment?.abort("CRDChanged");
    const attachment = served && childOf(signal);
    this.#attachment = attachment;
    this.#views = [];
    if (served && attachment) {
      const { deletingOnly } = this.#options;
      const byMetadata = this.division?.knowsOthers && isBulky(resource);
      this.#views = scopesOf(served, namespaces).map((namespace) =>
        cluster.cache.acquire(
          { served, resource, namespace, byMetadata, deletingOnly },
          { name: user, onChange, onLeftOut, onHealth },
          attachment.signal,
          deletingOnly ? BEING_DELETED : this.division,
        ),
      );
    }
    for (const object of went) {
      if (cluster.catalog.wentWithCrd(resource.name, object.metadata))
        onChange(idOf(object.metadata), object, undefined);
    }
  }
}

/** Whether the CRD is missing, or another has taken its name. */
function hasCrdGone(previous: Entry, next: Entry): boolean {
  if (next.state === "absent") return next.noCRD;
  const [before, now] = [previous, next].map((entry) => ("uid" in entry ? entry.uid : undefined));
  return before !== undefined && now !== undefined && before !== now;
}
