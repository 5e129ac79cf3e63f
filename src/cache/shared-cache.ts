import { childOf, onAbort } from "../async/signals.js";
import type { Resource } from "../kube/resource.js";
import type { Transport } from "../kube/transport.js";
import type { Division } from "./division.js";
import type { InformerSpec, InformerUser } from "./feed.js";
import { HeapWatch } from "./heap-watch.js";
import { Informer, type InformerLogs } from "./informer.js";
import { Pacer } from "./pacer.js";
import type { View } from "./view.js";

interface Shared {
  readonly informer: Informer;
  stop: AbortController;
  stale: boolean;
}

/** The options that decide what is cached of a resource. */
export function narrowingOf(resource: Resource): string {
  const {
    labelSelector = "",
    fieldSelector = "",
    metadataOnly = false,
    keepManagedFields = false,
  } = resource;
  return `${labelSelector}\n${fieldSelector}\n${metadataOnly}\n${keepManagedFields}`;
}

/** One cluster's informers, each counted by its users and dropped with the last of them. */
export class SharedCache {
  readonly #shared = new Map<string, Shared>();
  readonly #pacer: Pacer;
  readonly #onUsersChanged: (informer: Informer) => void;
  readonly #onFatal: (error: unknown) => void;
  readonly #logs: InformerLogs | undefined;

  /** An informer recovers from whatever the server does, so `onFatal` is told of a fault of our own. */
  constructor(
    transport: Transport,
    onUsersChanged: (informer: Informer) => void,
    onFatal: (error: unknown) => void,
    logs?: InformerLogs,
  ) {
    this.#pacer = new Pacer(transport);
    this.#onUsersChanged = onUsersChanged;
    this.#onFatal = onFatal;
    this.#logs = logs && { ...logs, heap: new HeapWatch(() => this.informers, logs.log) };
  }

  get informers(): Informer[] {
    return [...this.#shared.values()].map(({ informer }) => informer);
  }

  /** Uses a view of an informer until `signal` fires. It is returned at once, listed or not. */
  acquire(spec: InformerSpec, user: InformerUser, signal: AbortSignal, division?: Division): View {
    const { served, resource, namespace, byMetadata = false, deletingOnly = false } = spec;
    const { name, incarnation, version } = served;
    const key = [name, incarnation, version, namespace, narrowingOf(resource), byMetadata, deletingOnly].join(
      "\n",
    );
    const shared = this.#shared.get(key) ?? { informer: new Informer(spec), stop: childOf(), stale: true };
    const { informer } = shared;
    this.#shared.set(key, shared);
    const view = informer.views.open(division ?? "all");
    view.users.add(user);
    if (shared.stale && !signal.aborted) {
      shared.stop.abort("Restart");
      shared.stop = childOf();
      shared.stale = false;
      const transport = this.#pacer.transportFor(`${user.name} ${served.name}`);
      informer.run(transport, shared.stop.signal, this.#logs).catch(this.#onFatal);
    }
    onAbort(signal, () => {
      // Prevents: an informer released twice.
      view.users.delete(user);
      informer.views.closeUnused();
      if (informer.users.length === 0) {
        this.#shared.delete(key);
        shared.stop.abort(signal.reason);
      }
      this.#onUsersChanged(informer);
    });
    this.#onUsersChanged(informer);
    return view;
  }

  /** Has each informer that is still in use list again when it is next acquired. */
  markStale(): void {
    for (const shared of this.#shared.values()) shared.stale = true;
  }
}
