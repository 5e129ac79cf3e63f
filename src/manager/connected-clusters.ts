import { type BehaviorSubject, skip } from "rxjs";
import { childOf, subscribe } from "../async/signals.js";
import type { Informer } from "../cache/informer.js";
import { Cluster } from "../cluster/cluster.js";
import { withoutUndefined } from "../input/without-undefined.js";
import type { Access } from "../kube/credentials/access.js";
import { hostAccess } from "../kube/credentials/host.js";
import { HttpTransport } from "../kube/transport.js";
import type { Outage } from "../supervisor/status.js";
import type { Logger } from "../telemetry/logger.js";
import type { Settings } from "./options.js";
import { type ShownInformer, showInformer } from "./status-view.js";

interface ClusterListener {
  /** The informers or the outages have changed. */
  onStatusChanged(): void;
  /** A loop that a cluster depends on has ended with an error. */
  onFatal(error: unknown): void;
}

/** The clusters that a manager is connected to: its host, and the members of the moment. */
export class ConnectedClusters {
  readonly host: Cluster;
  readonly #outages = new Map<Cluster, Outage>();
  readonly #transports = new Map<Cluster, HttpTransport>();
  readonly #shown = new WeakMap<Informer, ShownInformer>();
  readonly #settings: Settings;
  readonly #log: Logger;
  readonly #listener: ClusterListener;
  readonly #hostTransport: HttpTransport;

  constructor(settings: Settings, log: Logger, listener: ClusterListener) {
    this.#settings = settings;
    this.#log = log;
    this.#listener = listener;
    let access: Promise<Access> | undefined;
    this.#hostTransport = new HttpTransport(() => (access ??= hostAccess(settings)));
    this.host = this.#connect(undefined, this.#hostTransport);
  }

  /** Read on first use, so that constructing a manager touches nothing. */
  hostAccess(): Promise<Access> {
    return this.#hostTransport.connections.readAccess();
  }

  get all(): Cluster[] {
    return [...this.#transports.keys()];
  }

  /** Each is the same object until its users change. */
  get informers(): ShownInformer[] {
    const all: ShownInformer[] = [];
    for (const { name, cache } of this.#transports.keys()) {
      for (const informer of cache.informers) {
        const shown = this.#shown.get(informer) ?? showInformer(informer, name);
        this.#shown.set(informer, shown);
        all.push(shown);
      }
    }
    return all;
  }

  /** Of the API servers that are not answering. */
  get outages(): Outage[] {
    return [...this.#outages.values()];
  }

  get requestCounts(): ReadonlyMap<string, number>[] {
    return [...this.#transports.values()].map(({ counts }) => counts);
  }

  markStale(): void {
    for (const { cache } of this.#transports.keys()) cache.markStale();
  }

  /** Keeps a member connected, and its catalog running, for as long as `use` lasts. */
  async withMember(
    name: string,
    access$: BehaviorSubject<Access>,
    use: (cluster: Cluster) => Promise<void>,
  ): Promise<void> {
    const transport = new HttpTransport(async () => access$.value);
    const cluster = this.#connect(name, transport);
    const stop = childOf();
    subscribe(access$.pipe(skip(1)), stop.signal, () => transport.renewAccess());
    const following = cluster.catalog.run(stop.signal).catch(this.#listener.onFatal);
    try {
      await use(cluster);
    } finally {
      stop.abort("Removed");
      await following;
      transport.close();
      this.#transports.delete(cluster);
      this.#noteOutage(cluster, undefined);
    }
  }

  close(): void {
    for (const transport of this.#transports.values()) transport.close();
  }

  #connect(name: string | undefined, transport: HttpTransport): Cluster {
    const { namespaces } = this.#settings;
    const log = this.#log.child({ cluster: name });
    const onInformersChanged = (informer: Informer): void => {
      this.#shown.delete(informer);
      this.#listener.onStatusChanged();
    };
    const cluster = new Cluster({ name, transport, namespaces, log, ...this.#listener, onInformersChanged });
    this.#transports.set(cluster, transport);
    // The subscription goes with the cluster's catalog.
    cluster.catalog.changed$.subscribe(() => this.#noteOutage(cluster, cluster.catalog.outage));
    return cluster;
  }

  #noteOutage(cluster: Cluster, message: string | undefined): void {
    const known = this.#outages.get(cluster);
    if (message === known?.message) return;
    const since = known?.since ?? new Date().toISOString();
    if (message === undefined) this.#outages.delete(cluster);
    else this.#outages.set(cluster, withoutUndefined({ cluster: cluster.name, message, since }));
    this.#listener.onStatusChanged();
  }
}
