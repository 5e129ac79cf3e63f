import { vi } from "vitest";
import { ApiError } from "../../src/kube/errors.js";
import { type ApiRequest, abortError, type Transport } from "../../src/kube/transport.js";

/** A request that waits for the test. Each method resolves once the product has reacted. */
export interface Exchange extends ApiRequest {
  readonly verb: "get" | "watch";
  /** On the fake clock. */
  readonly at: number;
  /** Ends a watch cleanly. */
  answer(body?: unknown): Promise<unknown>;
  fail(error: number | Error): Promise<unknown>;
  /** Answers a watch with 200, if that is still to do, and sends these events. */
  send(...events: object[]): Promise<unknown>;
}

export const settle = (ms = 0): Promise<unknown> => vi.advanceTimersByTimeAsync(ms);

/** A transport for unit tests on fake timers, in which the test gives every answer. */
export class ManualTransport implements Transport {
  readonly all: Exchange[] = [];
  readonly open: Exchange[] = [];

  request<T>(request: ApiRequest): Promise<T> {
    return this.#begin(request, undefined) as Promise<T>;
  }

  async watch(request: ApiRequest, onEvent: (event: unknown) => void): Promise<void> {
    await this.#begin(request, onEvent);
  }

  /** The one open request of this verb whose path ends so. */
  only(verb: Exchange["verb"], pathEnd = ""): Exchange {
    const found = this.open.filter((each) => each.verb === verb && each.path.endsWith(pathEnd));
    if (found.length === 1) return found[0] as Exchange;
    const open = this.open.map((each) => `${each.verb} ${each.path}`).join(", ");
    throw new Error(`expected one ${verb} of "${pathEnd}", but these are open: ${open}`);
  }

  /** Runs the clock up to the next request, and resolves with how long that took. */
  async untilNextRequest(): Promise<number> {
    const [count, from] = [this.all.length, performance.now()];
    while (this.all.length === count && vi.getTimerCount() > 0) await vi.advanceTimersToNextTimerAsync();
    return (this.all[count]?.at ?? Number.POSITIVE_INFINITY) - from;
  }

  #begin(request: ApiRequest, onEvent: ((event: unknown) => void) | undefined): Promise<unknown> {
    const { signal } = request;
    if (signal.aborted) return Promise.reject(abortError(signal));
    return new Promise((resolve, reject) => {
      let responded = false;
      const end = (finish: () => void): Promise<unknown> => {
        close();
        finish();
        return settle();
      };
      const close = (): void => {
        signal.removeEventListener("abort", onAbort);
        if (this.open.includes(exchange)) this.open.splice(this.open.indexOf(exchange), 1);
      };
      const onAbort = (): void => {
        close();
        reject(abortError(signal));
      };
      const exchange: Exchange = {
        ...request,
        verb: onEvent ? "watch" : "get",
        at: performance.now(),
        answer: (body) => end(() => resolve(body)),
        fail: (error) => end(() => reject(typeof error === "number" ? new ApiError({ code: error }) : error)),
        send(...events) {
          if (!responded) request.onResponse?.({ headers: {} });
          responded = true;
          try {
            for (const event of events) onEvent?.(event);
          } catch (error) {
            return exchange.fail(error as Error);
          }
          return settle();
        },
      };
      signal.addEventListener("abort", onAbort);
      this.all.push(exchange);
      this.open.push(exchange);
    });
  }
}
