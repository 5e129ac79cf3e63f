import type { ClientOptions } from "../../kube/client/options.js";
import type { Client } from "../../kube/client/types.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Span } from "../../telemetry/tracing.js";
import type { Turn } from "../explain/turn.js";
import type { RunOptions } from "../options.js";
import type { CallReads } from "../reads/call-reads.js";
import { newestOf } from "../reads/overlay.js";
import type { Ledger } from "../writes/ledger.js";
import { type Audience, observeRequest } from "../writes/requests.js";

/** What a client needs to know of its call. */
export interface Writing {
  readonly turn: Turn;
  readonly span: Span | undefined;
  readonly object: KubeObject | undefined;
  readonly reads?: CallReads | undefined;
  readonly finalizing?: boolean;
}

/** Ties the clients of one run to its lease, its caches and its ledger. */
export class HookClients {
  readonly #run: RunOptions;
  readonly #ledger: Ledger;
  readonly #common: ClientOptions;

  constructor(run: RunOptions, ledger: Ledger, signal: AbortSignal) {
    this.#run = run;
    this.#ledger = ledger;
    this.#common = commonOptions(run, ledger, signal);
  }

  optionsFor(
    signal: AbortSignal,
    call: Writing | undefined,
    isAccountedFor?: Audience["isAccountedFor"],
  ): ClientOptions {
    const audience = {
      run: this.#run,
      cluster: this.#run.cluster,
      turn: call?.turn,
      span: call?.span,
      ledger: this.#ledger,
      handed: call?.object,
      isAccountedFor,
    };
    return {
      ...this.#common,
      signal,
      guard: guardRequest.bind(undefined, this.#run.term, call?.reads),
      finalizing: call?.finalizing,
      subject: call?.object,
      observe: observeRequest.bind(undefined, audience),
    };
  }

  /** For a call in a member cluster. The run caches nothing of the host, so its ledger is not told. */
  host(member: ClientOptions, call: Writing | undefined): Client {
    const { fieldManager, signal, guard, untilResume, finalizing } = member;
    const audience = {
      run: this.#run,
      cluster: this.#run.host,
      turn: call?.turn,
      span: call?.span,
      ledger: undefined,
      handed: undefined,
    };
    const observe = observeRequest.bind(undefined, audience);
    return this.#run.host.client({ fieldManager, signal, guard, untilResume, finalizing, observe });
  }
}

function guardRequest(term: RunOptions["term"], reads: CallReads | undefined, method: string): void {
  // Prevents: a write without a look at the lease.
  term.check();
  if (reads?.ended && method !== "GET") throw reads.ended;
}

/** What all clients of a run share. Each call's own fields are here too, as a copy that adds none is far cheaper. */
function commonOptions(
  { controller, cluster, kinds, slice }: RunOptions,
  ledger: Ledger,
  signal: AbortSignal,
): ClientOptions {
  const common = cluster.clientOptions({ fieldManager: controller.name, signal });
  return {
    ...common,
    guard: undefined,
    untilResume: () => slice.untilResume(),
    resolve: (resource, within, live) =>
      (!live && kinds.resolve(resource)) || common.resolve(resource, within, live),
    cachesMetadataOf: (name) => kinds.cachesMetadataOf(name),
    sources: kinds.sources.map((source) => ({
      resource: source.resource,
      get served() {
        return source.served;
      },
      get: (id) => newestOf(ledger, source, id),
      leavesOut: (id) => source.leavesOut(id) && !newestOf(ledger, source, id),
      offer: (object) => source.offer(object),
    })),
    finalizing: undefined,
    subject: undefined,
    observe: undefined,
  };
}
