import { randomUUID } from "node:crypto";
import { subscribe } from "../async/signals.js";
import type { Context } from "../definitions/context.js";
import type { ClientOptions } from "../kube/client/client.js";
import type { Client } from "../kube/client/types.js";
import { type KeyLike, parseId } from "../kube/objects.js";
import { resolved } from "../kube/served.js";
import { createCache, idIn } from "./cache-reader.js";
import { createRecorder } from "./events.js";
import type { Run } from "./run.js";

type Mutable<T> = { -readonly [K in keyof T]: T[K] };

/** Makes the `ctx` of each call in one run. */
export class Contexts {
  /** For `onStart` and `onStop`. It is kept up to date, as they may hold on to it. */
  readonly shared: Mutable<Context>;
  readonly #run: Run;

  constructor(run: Run, enqueue: (id: string) => void, signal: AbortSignal) {
    const { controller, cluster, sources, log, stopping } = run;
    const { primary } = sources;
    this.#run = run;
    const clients = this.#clients(signal);
    this.shared = {
      ...clients,
      cache: createCache(sources, controller, log, signal),
      has: (resource) => sources.has(resource),
      resource: resolved(primary.resource, primary.served ?? sources.pins.primary.served),
      enqueue: (key: KeyLike) => enqueue(idIn(primary, key)),
      state: undefined,
      log,
      event: createRecorder(clients.client, controller.name, log, signal),
      stopping,
      signal,
      cluster: cluster.name ?? "host",
    };
    subscribe(sources.changed$, signal, () => {
      if (primary.served) this.shared.resource = resolved(primary.resource, primary.served);
    });
  }

  /** For a call about one object. With a `signal` of its own, its clients end with that. */
  forObject(id: string, signal?: AbortSignal): Context {
    const log = this.#run.log.lazyChild(() => ({ ...parseId(id), reconcileID: randomUUID() }));
    return signal ? { ...this.shared, log, signal, ...this.#clients(signal) } : { ...this.shared, log };
  }

  #clients(signal: AbortSignal): { client: Client; host: Client } {
    const { controller, cluster, host, sources, ownWrites, term } = this.#run;
    const common = { fieldManager: controller.name, signal, guard: () => term.check() };
    const resolve: ClientOptions["resolve"] = async (resource, within, live) =>
      (!live && sources.resolve(resource)) || cluster.catalog.resolve(resource, within, live);
    const client = cluster.client({
      ...common,
      resolve,
      cachesMetadataOf: (name) =>
        [sources.primary, ...sources.secondary].some(
          ({ resource }) => resource.name === name && resource.metadataOnly,
        ),
      onWrite(served, object, gone) {
        if (served.name === sources.primary.resource.name) ownWrites.record(sources.primary, object, gone);
      },
    });
    return { client, host: host === cluster ? client : host.client(common) };
  }
}
