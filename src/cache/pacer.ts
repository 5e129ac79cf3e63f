import { childOf, onAbort, release } from "../async/signals.js";
import { Slots } from "../async/slots.js";
import { after } from "../async/time.js";
import { type ApiRequest, abortError, type Transport } from "../kube/transport.js";

/** Of one controller's kind in all its namespaces: this many lists, and as many watches that have no answer yet. */
export const MOST_OF_A_KIND = 16;
/** Of all kinds together. */
export const MOST_IN_ALL = 32;
/** A request counts among those only for this long, so that kinds that hang do not stop the others. */
const COUNTED_MS = 1000;

/**
 * Spreads out the requests of one cluster's informers. Thousands may want a list or a connection at the same moment:
 * at the start, or when all connections break. Done at once, their handshakes would block the event loop for seconds,
 * and the lease would be lost. Requests for the lease, the catalog and the clients do not pass through here.
 */
export class Pacer {
  readonly #transport: Transport;
  readonly #lists = new Slots(MOST_OF_A_KIND);
  /** Apart from lists, so that a watch follows its own list at once, before that list's revision is too old. */
  readonly #watches = new Slots(MOST_OF_A_KIND);
  readonly #all = new Slots(MOST_IN_ALL);

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Informers that give the same `kind` share its limits. */
  transportFor(kind: string): Transport {
    const transport = this.#transport;
    return {
      request: <T>(request: ApiRequest) =>
        this.#inTurn(this.#lists, kind, request.signal, () => transport.request<T>(request)),
      watch: (request, onEvent) =>
        this.#inTurn(this.#watches, kind, request.signal, (endTurn) => {
          const onResponse: ApiRequest["onResponse"] = (response) => {
            endTurn();
            request.onResponse?.(response);
          };
          return transport.watch({ ...request, onResponse }, onEvent);
        }),
    };
  }

  async #inTurn<T>(
    slots: Slots,
    kind: string,
    signal: AbortSignal,
    send: (endTurn: () => void) => Promise<T>,
  ): Promise<T> {
    const turn = childOf(signal);
    const counted = childOf(turn.signal);
    try {
      const behindOwn = slots.take(turn.signal, kind);
      if (behindOwn) await behindOwn;
      const behindOthers = this.#all.take(counted.signal);
      if (behindOthers) await behindOthers;
      if (signal.aborted) throw abortError(signal);
      onAbort(
        counted.signal,
        after(COUNTED_MS, () => release(counted)),
      );
      return await send(() => release(turn));
    } finally {
      release(turn);
    }
  }
}
