import { ApiError } from "../../../src/kube/errors.js";
import { abortError } from "../../../src/kube/transport.js";
import { LEADER } from "./server.js";

const VERBS = { GET: "get", POST: "create", PUT: "update", DELETE: "delete" };
/** After this much silence the real transport gives a watch up. */
const SILENCE_MS = 35_000;

/** Which requests a fault strikes. */
export const TARGETS = {
  all: () => true,
  some: () => Math.random() < 0.3,
  writes: (verb) => ["create", "update", "delete"].includes(verb),
  reads: (verb) => verb === "get",
  lists: (verb) => verb === "list",
  deletes: (verb) => verb === "delete",
  watches: (verb) => verb === "watch",
  leader: (_, name) => name === LEADER,
  /** What the Role of a release without shards does not allow. */
  others: (_, name) => name !== LEADER,
};

/** `late` holds a request back on its way there, where it lands even if its sender has given up. */
export const FAULTS = ["lost", "unanswered", "late", "slow", "failed", "forbidden"] as const;

export interface Fault {
  readonly kind: (typeof FAULTS)[number];
  readonly target: keyof typeof TARGETS;
  readonly until: number;
}

/** Each request takes `ms` more, and each event of a watch half of that. */
export interface Lag {
  readonly ms: number;
  /** The part of it that passes before the server acts. Default: another for each request. */
  readonly there?: number;
  readonly until: number;
}

const latency = () => 0.5 + Math.random() * 5;

/** One replica's way to the server, as a `Transport`. */
export class Link {
  faults: Fault[] = [];
  lag: Lag | undefined;
  requests = 0;
  /** Requests and watches that have not ended. */
  readonly open = new Set<{ isWatch: boolean; isDead?: boolean; fail(error: Error): void }>();
  /** Called with each request that is sent. */
  onRequest: (() => void) | undefined;
  readonly #world;
  readonly #replica;

  constructor(world, replica) {
    this.#world = world;
    this.#replica = replica;
  }

  request(request) {
    const { clock } = this.#world;
    const name = request.body?.metadata?.name ?? request.path.split("/leases/")[1];
    const verb = name ? VERBS[request.method ?? "GET"] : "list";
    return this.#exchange(request, false, (resolve, reject, exchange) => {
      const { kind, leftMs } = this.#faultFor(verb, name ?? (request.query.fieldSelector && LEADER));
      exchange.isDead = kind === "lost" || kind === "unanswered";
      if (kind === "lost") return;
      const delayMs = (slowedBy) => latency() + (kind === slowedBy ? Math.random() * leftMs : 0);
      const [thereMs, backMs] = this.#lags();
      clock.after(delayMs("late") + thereMs, undefined, () => {
        let tell: () => void;
        try {
          if (kind === "failed" || kind === "forbidden")
            throw new ApiError({ code: kind === "failed" ? 500 : 403 });
          const answer = this.#world.serve(this.#replica, verb, name, request);
          tell = () => resolve(answer);
        } catch (error) {
          if (!(error instanceof ApiError)) throw error;
          tell = () => reject(error);
        }
        if (kind !== "unanswered") this.#deliver(delayMs("slow") + backMs, tell);
      });
    });
  }

  watch(request, onEvent) {
    const { clock, server } = this.#world;
    const name = request.query.fieldSelector && LEADER;
    let stop: (() => void) | undefined;
    const watching = this.#exchange(request, true, (resolve, reject, exchange) => {
      const inbox = [];
      let dueAt = 0;
      /** In order, whatever the lag. */
      const send = (tell) => {
        const { kind, leftMs } = this.#faultFor("watch", name);
        if (exchange.isDead) return;
        const lagMs = kind === "late" || kind === "slow" ? Math.random() * leftMs : 0;
        exchange.isDead = kind === "lost" || kind === "unanswered";
        dueAt = Math.max(
          dueAt,
          clock.now + latency() + this.#lagMs / 2 + (exchange.isDead ? SILENCE_MS : lagMs),
        );
        const code = kind === "forbidden" ? 403 : 500;
        inbox.push(kind && !lagMs ? () => reject(new ApiError({ code })) : tell);
        this.#deliver(dueAt - clock.now, () => this.open.has(exchange) && inbox.shift()());
      };
      send(() => request.onResponse({ headers: {} }));
      const unwatch = server.watch(request.query, (event) => send(() => onEvent(event)));
      const timeout = clock.after(request.query.timeoutSeconds * 1000, undefined, () => {
        unwatch();
        send(resolve);
      });
      stop = () => {
        unwatch();
        clock.cancel(timeout);
      };
    });
    return watching.finally(() => stop?.());
  }

  /** Ends the faults. Dead connections are reset. */
  heal(): void {
    this.faults = [];
    for (const each of this.open) if (each.isDead) this.#deliver(0, () => each.fail(new Error("reset")));
  }

  /** An answer is no timer of the replica's, but it waits for one that is frozen. */
  #deliver(ms: number, tell: () => void): void {
    const { clock } = this.#world;
    clock.after(ms, undefined, () => clock.after(0, this.#replica, tell));
  }

  get #lagMs(): number {
    return this.lag?.until > this.#world.clock.now ? this.lag.ms : 0;
  }

  /** On the way there, and on the way back. */
  #lags(): [number, number] {
    const ms = this.#lagMs;
    const thereMs = ms && ms * (this.lag.there ?? Math.random());
    return [thereMs, ms - thereMs];
  }

  #faultFor(verb, name) {
    const { now } = this.#world.clock;
    const fault = this.faults.find(({ target, until }) => until > now && TARGETS[target](verb, name));
    return { kind: fault?.kind, leftMs: fault && fault.until - now };
  }

  #exchange({ signal }, isWatch: boolean, begin) {
    if (signal.aborted) return Promise.reject(abortError(signal));
    this.requests++;
    this.onRequest?.();
    return new Promise((resolve, reject) => {
      const ending = (end) => (value) => {
        signal.removeEventListener("abort", onAbort);
        this.open.delete(exchange);
        end(value);
      };
      const exchange = { isWatch, fail: ending(reject) };
      const onAbort = () => exchange.fail(abortError(signal));
      signal.addEventListener("abort", onAbort);
      this.open.add(exchange);
      begin(ending(resolve), exchange.fail, exchange);
    });
  }
}
