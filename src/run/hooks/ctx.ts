import { subscribe } from "../../async/signals.js";
import type { Cluster } from "../../cluster/cluster.js";
import type { ChildrenResult } from "../../definitions/children.js";
import type { Cache, Context } from "../../definitions/context.js";
import { InputError } from "../../input/validation.js";
import { createClient } from "../../kube/client/client.js";
import type { ClientOptions } from "../../kube/client/options.js";
import type { Client } from "../../kube/client/types.js";
import type { KeyLike, KubeObject } from "../../kube/objects.js";
import { resolved } from "../../kube/served.js";
import { abortError } from "../../kube/transport.js";
import type { Logger } from "../../telemetry/logger.js";
import type { Span } from "../../telemetry/tracing.js";
import type { Children } from "../children/children.js";
import type { ChildrenGate } from "../children/gate.js";
import type { Turn } from "../explain/turn.js";
import type { RunOptions } from "../options.js";
import type { RunParts } from "../parts.js";
import { createCacheReader, idIn, type Reach } from "../reads/cache-reader.js";
import { ShardReach } from "../reads/shard-reach.js";
import { type Audience, observeRequest } from "../writes/requests.js";
import { refuseSetStatus, StatusWriter } from "../writes/set-status.js";
import { Recorder } from "./events.js";

type Mutable<T> = { -readonly [K in keyof T]: T[K] };

/** One call of a hook about one key. */
export interface HookCall {
  readonly turn: Turn;
  /** Only a reconcile has one. */
  readonly children: ChildrenGate | undefined;
  readonly span: Span | undefined;
  /** Whether the hook is `finalize`. */
  readonly finalizing: boolean;
  /** What the hook's own copy is made from. `deleted` has none. */
  readonly object: KubeObject | undefined;
  readonly log: Logger;
  readonly stopping: AbortSignal;
  /** The call's clients end with it. */
  readonly signal: AbortSignal;
}

/** Makes the `ctx` of each hook in one run. */
export class ContextFactory {
  /** For `onStart` and `onStop`. It is kept up to date, as they may hold on to it. */
  readonly shared: Mutable<Context>;
  readonly recorder: Recorder;
  readonly #run: RunOptions;
  readonly #parts: RunParts;
  readonly #common: ClientOptions;
  readonly #cacheWithin: (reach?: Reach) => Cache;
  /** Loaded by the first call of `ctx.children`. */
  #children: Promise<Children> | undefined;

  constructor(run: RunOptions, parts: RunParts, signal: AbortSignal) {
    const { controller, cluster, kinds, log, stopping } = run;
    const { primary } = kinds;
    this.#run = run;
    this.#parts = parts;
    this.#common = commonOptions(run, signal);
    this.#cacheWithin = createCacheReader(kinds, controller, log, signal);
    const clients = this.#clients(signal);
    this.recorder = new Recorder(clients.client, controller.name, log, signal);
    this.shared = {
      ...clients,
      cache: this.#cacheWithin(),
      has: (resource) => kinds.has(resource),
      availability: (resource) => kinds.availability(resource),
      resource: resolved(primary.resource, primary.served ?? kinds.pins.primary.served),
      enqueue: (key: KeyLike) => parts.keys.enqueue(idIn(primary, key), "enqueued"),
      state: undefined,
      log,
      event: (object, event) => this.recorder.record(object, event),
      stopping,
      signal,
      namespaces: Object.freeze([...cluster.namespaces]),
      cluster: cluster.name ?? "host",
    };
    subscribe(kinds.changed$, signal, () => {
      if (primary.served) this.shared.resource = resolved(primary.resource, primary.served);
    });
  }

  forCall(call: HookCall): Context {
    const { log, stopping, signal } = call;
    const { client, host, setStatus, children } = this.#clients(signal, call);
    const context = { ...this.shared, log, stopping, signal, client, host, setStatus, children };
    const { kinds } = this.#run;
    const localShards = kinds.primary.division?.localShards;
    if (!localShards) return context;
    const reach = new ShardReach(kinds, localShards, call.turn.id, call.object);
    context.cache = this.#cacheWithin(reach);
    context.enqueue = (key) =>
      this.#parts.keys.enqueue(reach.checkEnqueue(idIn(kinds.primary, key)), "enqueued");
    return context;
  }

  /** All that writes to a cluster for one hook. */
  #clients(
    signal: AbortSignal,
    call?: HookCall,
  ): Pick<Context, "client" | "host" | "setStatus" | "children"> {
    const { cluster, host, kinds } = this.#run;
    const { ledger } = this.#parts;
    const audience = { turn: call?.turn, span: call?.span, ledger, handed: call?.object };
    const options: ClientOptions = {
      ...this.#common,
      signal,
      finalizing: call?.finalizing,
      subject: call?.object,
      observe: observeRequest.bind(undefined, audience),
    };
    const status = call?.object && new StatusWriter(options, kinds.primary, call.object, call.turn, ledger);
    const client = createClient(options);
    return {
      client,
      host: host === cluster ? client : hostClient(host, options, audience),
      setStatus: status ? (fields) => status.set(fields) : refuseSetStatus,
      children: this.#listChildren.bind(this, options, call),
    };
  }

  async #listChildren(
    client: ClientOptions,
    call: HookCall | undefined,
    list: unknown,
  ): Promise<ChildrenResult> {
    const { subject: owner, signal } = client;
    if (signal.aborted) throw abortError(signal);
    if (!owner || !call?.children?.isOpen)
      throw new InputError(
        "ctx.children can be called only during reconcile, and only once. Give it the whole list.",
      );
    this.#children ??= import("../children/children.js").then(
      ({ Children }) => new Children(this.#run, this.#parts),
    );
    return call.children.pass(
      this.#children.then((children) => children.match(list, owner, client, call.turn)),
    );
  }
}

/** What all clients of a run share. Each call's own fields are here too, as a copy that adds none is far cheaper. */
function commonOptions(
  { controller, cluster, kinds, term, slice }: RunOptions,
  signal: AbortSignal,
): ClientOptions {
  const common = cluster.clientOptions({ fieldManager: controller.name, signal });
  return {
    ...common,
    // Prevents: a write without a look at the lease.
    guard: () => term.check(),
    untilResume: () => slice.untilResume(),
    resolve: (resource, within, live) =>
      (!live && kinds.resolve(resource)) || common.resolve(resource, within, live),
    cachesMetadataOf: (name) => kinds.cachesMetadataOf(name),
    sources: [kinds.primary, ...kinds.secondary.map(({ source }) => source)],
    finalizing: undefined,
    subject: undefined,
    observe: undefined,
  };
}

/** For a call in a member cluster. The run caches nothing of the host, so its ledger is not told. */
function hostClient(host: Cluster, member: ClientOptions, audience: Audience): Client {
  const { fieldManager, signal, guard, untilResume, finalizing } = member;
  const observe: ClientOptions["observe"] = (...sent) =>
    observeRequest({ ...audience, ledger: undefined }, ...sent);
  return host.client({ fieldManager, signal, guard, untilResume, finalizing, observe });
}
