import { childOf } from "../async/signals.js";
import { Cluster } from "../cluster/cluster.js";
import type { Access } from "../kube/credentials/access.js";
import { hostAccess } from "../kube/credentials/host.js";
import { HttpTransport } from "../kube/transport.js";
import { withoutUndefined } from "../supervisor/board.js";
import type { InformerStatus } from "../supervisor/status.js";
import type { Logger } from "../telemetry/logger.js";
import type { Settings } from "./options.js";

interface ClusterListener {
  onInformersChanged(): void;
  /** A loop that a cluster depends on has ended with an error. */
  onFatal(error: unknown): void;
}

/** The clusters that a manager is connected to: its host, and the members of the moment. */
export class ConnectedClusters {
  readonly host: Cluster;
  readonly #transports = new Map<Cluster, HttpTransport>();
  readonly #settings: Settings;
  readonly #log: Logger;
  readonly #listener: ClusterListener;
  #hostAccess: Promise<Access> | undefined;

  constructor(settings: Settings, log: Logger, listener: ClusterListener) {
    this.#settings = settings;
    this.#log = log;
    this.#listener = listener;
    this.host = this.#connect(undefined, () => this.hostAccess());
  }

  /** Read on first use, so that constructing a manager touches nothing. */
  hostAccess(): Promise<Access> {
    this.#hostAccess ??= hostAccess(this.#settings);
    return this.#hostAccess;
  }

  get informers(): InformerStatus[] {
    return [...this.#transports.keys()].flatMap((cluster) =>
      cluster.cache.informers.map(({ spec: { served, resource, namespace }, store, users }) =>
        withoutUndefined({
          resource: served.name,
          version: served.version,
          namespace,
          labelSelector: resource.labelSelector,
          fieldSelector: resource.fieldSelector,
          metadataOnly: resource.metadataOnly || undefined,
          cluster: cluster.name,
          objects: store.objects.size,
          users: [...new Set([...users].map(({ name }) => name))].sort(),
        }),
      ),
    );
  }

  get requestCounts(): ReadonlyMap<string, number>[] {
    return [...this.#transports.values()].map(({ counts }) => counts);
  }

  markStale(): void {
    for (const { cache } of this.#transports.keys()) cache.markStale();
  }

  /** Keeps a member connected, and its catalog running, for as long as `use` lasts. */
  async withMember(name: string, access: Access, use: (cluster: Cluster) => Promise<void>): Promise<void> {
    const cluster = this.#connect(name, async () => access);
    const stop = childOf();
    const following = cluster.catalog.run(stop.signal).catch(this.#listener.onFatal);
    try {
      await use(cluster);
    } finally {
      stop.abort("Removed");
      await following;
      this.#transports.get(cluster)?.close();
      this.#transports.delete(cluster);
    }
  }

  close(): void {
    for (const transport of this.#transports.values()) transport.close();
  }

  #connect(name: string | undefined, access: () => Promise<Access>): Cluster {
    const transport = new HttpTransport(access);
    const { namespaces } = this.#settings;
    const log = this.#log.child({ cluster: name });
    const cluster = new Cluster({ name, transport, namespaces, log, ...this.#listener });
    this.#transports.set(cluster, transport);
    return cluster;
  }
}
