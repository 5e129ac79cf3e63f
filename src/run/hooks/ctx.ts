import { subscribe } from "../../async/signals.js";
import type { ChildrenResult } from "../../definitions/children.js";
import type { NewCondition } from "../../definitions/conditions.js";
import type { Cache, Context } from "../../definitions/context.js";
import type { Reads } from "../../definitions/reads.js";
import { InputError } from "../../input/validation.js";
import { createClient } from "../../kube/client/client.js";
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
import { type CacheCall, createCacheReader, idIn } from "../reads/cache-reader.js";
import { CallReads, type Hook, type ReadParts } from "../reads/call-reads.js";
import { Reader } from "../reads/reader.js";
import { ShardReach } from "../reads/shard-reach.js";
import { refuseSetStatus, StatusWriter } from "../writes/set-status.js";
import { HookClients, type Writing } from "./clients.js";
import { runEffect } from "./effect.js";
import { Recorder } from "./events.js";

type Mutable<T> = { -readonly [K in keyof T]: T[K] };

/** One call of a hook about one key. */
export interface HookCall {
  readonly turn: Turn;
  /** Only a reconcile has one. */
  readonly children: ChildrenGate | undefined;
  /** Only a reconcile and a finalize have their own. */
  readonly reads: CallReads | undefined;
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
  readonly #hookClients: HookClients;
  readonly #readParts: ReadParts;
  readonly #cacheWithin: (call?: CacheCall) => Cache;
  /** Loaded by the first call of `ctx.children`. */
  #children: Promise<Children> | undefined;

  constructor(run: RunOptions, parts: RunParts, signal: AbortSignal) {
    const { controller, cluster, kinds, log, stopping } = run;
    const { primary } = kinds;
    this.#run = run;
    this.#parts = parts;
    this.#hookClients = new HookClients(run, parts.ledger, signal);
    this.#cacheWithin = createCacheReader(kinds, parts.ledger, controller, log, signal);
    const clients = this.#clients(signal);
    const { ledger, subscriptions } = parts;
    this.#readParts = { kinds, subscriptions, reader: new Reader(ledger, clients.client) };
    this.recorder = new Recorder(clients.client, controller.name, log, signal);
    this.shared = {
      ...clients,
      ...methodsOf(this.readsFor("other", undefined, signal)),
      cache: this.#cacheWithin(),
      has: (resource) => kinds.has(resource),
      availability: (resource) => kinds.availability(resource),
      resource: resolved(primary.resource, primary.served ?? kinds.pins.primary.served),
      enqueue: (key: KeyLike) => parts.keys.enqueue(idIn(primary, key), "enqueued"),
      now: () => run.clock.now(),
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

  readsFor(hook: Hook, turn: Turn | undefined, signal: AbortSignal): CallReads {
    return new CallReads(this.#readParts, hook, turn, signal);
  }

  forCall(call: HookCall): Context {
    const { turn, log, stopping, signal } = call;
    const { kinds } = this.#run;
    const localShards = kinds.primary.division?.localShards;
    const reach = localShards && new ShardReach(kinds, localShards, turn.id, call.object);
    const cacheCall: CacheCall = { reach, beganAt: turn.startedAt, resourcesRead: undefined };
    const cache = this.#cacheWithin(cacheCall);
    const { client, host, setStatus, children, effect } = this.#clients(signal, call, cacheCall);
    const { get, list, need, wait } = methodsOf(call.reads ?? this.readsFor("other", turn, signal));
    // biome-ignore format: one line
    const context = { ...this.shared, log, stopping, signal, cache, client, host, setStatus, children, effect, get, list, need, wait };
    if (reach)
      context.enqueue = (key) =>
        this.#parts.keys.enqueue(reach.checkEnqueue(idIn(kinds.primary, key)), "enqueued");
    return context;
  }

  /** Writes the controller's `condition` after a call. Its echo is no news to anyone. */
  setCondition(
    call: Writing & { readonly object: KubeObject; readonly signal: AbortSignal },
    condition: NewCondition,
  ): Promise<void> {
    const options = this.#hookClients.optionsFor(call.signal, call, () => true);
    const status = new StatusWriter(options, this.#run, call.object, call.turn, this.#parts.ledger);
    return status.set(undefined, { conditions: [condition] });
  }

  /** All that changes anything for one hook. */
  #clients(
    signal: AbortSignal,
    call?: HookCall,
    cacheCall?: CacheCall,
  ): Pick<Context, "client" | "host" | "setStatus" | "children" | "effect"> {
    const { controller, cluster, host } = this.#run;
    const options = this.#hookClients.optionsFor(signal, call);
    const status =
      call?.object && new StatusWriter(options, this.#run, call.object, call.turn, this.#parts.ledger);
    const client = createClient(options);
    return {
      client,
      host: host === cluster ? client : this.#hookClients.host(options, call),
      setStatus: status ? status.set.bind(status, controller.condition) : refuseSetStatus,
      children: this.#listChildren.bind(this, signal, call, cacheCall),
      effect: (name, action) => runEffect(this.#run, options, call, name, action),
    };
  }

  async #listChildren(
    signal: AbortSignal,
    call: HookCall | undefined,
    cacheCall: CacheCall | undefined,
    list: unknown,
  ): Promise<ChildrenResult> {
    const owner = call?.object;
    if (signal.aborted) throw abortError(signal);
    if (call?.reads?.ended) throw call.reads.ended;
    if (!owner || !call?.children?.isOpen)
      throw new InputError(
        "ctx.children can be called only during reconcile, and only once. Give it the whole list.",
      );
    // What `ctx.get` and `ctx.list` have read brings a call of its own.
    const client = this.#hookClients.optionsFor(
      signal,
      call,
      (resource) => !cacheCall?.resourcesRead?.has(resource),
    );
    this.#children ??= import("../children/children.js").then(
      ({ Children }) => new Children(this.#run, this.#parts),
    );
    return call.children.pass(
      this.#children.then((children) => children.match(list, owner, client, call.turn)),
    );
  }
}

function methodsOf(reads: CallReads): Reads {
  const methods = {
    get: reads.get.bind(reads),
    list: reads.list.bind(reads),
    need: reads.need.bind(reads),
    wait: reads.waitFor.bind(reads),
  };
  return methods as Reads;
}
