import { childOf, onAbort } from "../async/signals.js";
import type { Resource } from "../kube/resource.js";
import type { Transport } from "../kube/transport.js";
import { DeletionsInformer } from "./deletions-informer.js";
import { Informer, type InformerLogs, type InformerSpec, type InformerUser } from "./informer.js";
import { Pacer } from "./pacer.js";
import { ShardedInformer } from "./sharded-informer.js";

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
  readonly #shared = new Map<string | symbol, Shared>();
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
    this.#logs = logs;
  }

  get informers(): Informer[] {
    return [...this.#shared.values()].map(({ informer }) => informer);
  }

  /** Uses an informer until `signal` fires. It is returned at once, listed or not. */
  acquire(spec: InformerSpec, user: InformerUser, signal: AbortSignal): Informer {
    const { served, resource, namespace, division, deletingOnly = false } = spec;
    // One that is divided serves one user, as each controller has shards of its own.
    const key = division
      ? Symbol()
      : [
          served.name,
          served.incarnation,
          served.version,
          namespace,
          narrowingOf(resource),
          deletingOnly,
        ].join("\n");
    const shared = this.#shared.get(key) ?? {
      informer: informerOf(spec),
      stop: childOf(),
      stale: true,
    };
    const { informer } = shared;
    this.#shared.set(key, shared);
    informer.users.add(user);
    if (shared.stale && !signal.aborted) {
      shared.stop.abort("Restart");
      shared.stop = childOf();
      shared.stale = false;
      const transport = this.#pacer.transportFor(`${user.name} ${served.name}`);
      informer.run(transport, shared.stop.signal, this.#logs).catch(this.#onFatal);
    }
    onAbort(signal, () => {
      // Prevents: an informer released twice.
      informer.users.delete(user);
      if (informer.users.size === 0) {
        this.#shared.delete(key);
        shared.stop.abort(signal.reason);
        // Abandoned code may still hold a way to the store.
        informer.store.replace(new Map());
      }
      this.#onUsersChanged(informer);
    });
    this.#onUsersChanged(informer);
    return informer;
  }

  /** Has each informer that is still in use list again when it is next acquired. */
  markStale(): void {
    for (const shared of this.#shared.values()) shared.stale = true;
  }
}

function informerOf(spec: InformerSpec): Informer {
  if (spec.division) return new ShardedInformer(spec, spec.division);
  return spec.deletingOnly ? new DeletionsInformer(spec) : new Informer(spec);
}
