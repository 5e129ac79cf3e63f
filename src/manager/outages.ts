import type { Cluster } from "../cluster/cluster.js";
import { withoutUndefined } from "../input/without-undefined.js";
import type { Outage } from "../supervisor/status.js";

/** Which clusters' API servers are not answering, and since when. */
export class Outages {
  readonly #byCluster = new Map<Cluster, Outage>();
  readonly #onChange: () => void;
  /** The same array until it changes. */
  all: readonly Outage[] = [];

  constructor(onChange: () => void) {
    this.#onChange = onChange;
  }

  /** The subscription goes with the cluster's catalog. */
  follow(cluster: Cluster): void {
    cluster.catalog.changed$.subscribe(() => this.#set(cluster, cluster.catalog.outage));
  }

  forget(cluster: Cluster): void {
    this.#set(cluster, undefined);
  }

  #set(cluster: Cluster, message: string | undefined): void {
    const known = this.#byCluster.get(cluster);
    if (message === known?.message) return;
    const since = known?.since ?? new Date().toISOString();
    if (message === undefined) this.#byCluster.delete(cluster);
    else this.#byCluster.set(cluster, withoutUndefined({ cluster: cluster.name, message, since }));
    this.all = [...this.#byCluster.values()];
    this.#onChange();
  }
}
