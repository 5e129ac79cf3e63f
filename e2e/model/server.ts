import { ApiError } from "../../src/kube/errors.js";
import { type ApiRequest, abortError, type Transport } from "../../src/kube/transport.js";
import { revisionIn } from "../support/revisions.js";
import { answer, checkServed, eventOf, type Target, targetOf } from "./answers.js";
import { Backup } from "./backup.js";
import { LANES, Lane, RETRY_MS } from "./lane.js";
import { type Change, DEFINITIONS, RESOURCES, State, type Stored } from "./state.js";

/**
 * What a client sees of the server's restart at a restore. Behind a load balancer its watches are just `closed`
 * or `reset`. Otherwise it is `refused` for a while, and others get to write first.
 */
export const RESTARTS = ["closed", "reset", "refused"] as const;
export type Restart = (typeof RESTARTS)[number];

const networkError = (code: string): Error => Object.assign(new Error(code), { code });

interface Watch extends Target {
  readonly request: ApiRequest;
  /** Set once it tells of no more changes, and is about to end. */
  closing?: NodeJS.Timeout;
  end(error?: unknown, isRoutine?: boolean): void;
}

/** An API server in memory, behind the interface through which the product reaches a real one. */
export class Server implements Transport {
  readonly state = new State();
  readonly backup = new Backup(this.state);
  readonly watches = new Set<Watch>();
  readonly open = new Set<ApiRequest>();
  /** Every request so far. */
  readonly requests: ApiRequest[] = [];
  /** The UID in the last answer about each CRD. Discovery tells none. */
  readonly toldUids = new Map<string, string | undefined>();
  onWrite: (request: ApiRequest, object: Stored | undefined) => void = () => {};
  readonly #lanes = new Map<string, Lane>(LANES.map((name) => [name, new Lane()]));
  #failedCalls = 0;
  #wasRefused = false;
  #downUntil = 0;

  lane(name: string): Lane {
    return this.#lanes.get(name) as Lane;
  }

  async request<T>(request: ApiRequest): Promise<T> {
    const { resource = "discovery", name } = targetOf(request.path) ?? {};
    const lane = this.lane(resource === DEFINITIONS && name ? "one CRD" : resource);
    const isObjects = RESOURCES.some((each) => each === resource);
    this.#admit(request);
    if (request.method) this.onWrite(request, this.state.of(resource).objects.get(name ?? ""));
    let result: () => T;
    try {
      this.#refuseIfFaulty(lane, false);
      const text = JSON.stringify(answer(this.state, request));
      result = () => JSON.parse(text);
    } catch (error) {
      result = () => {
        const { code, details } = error as ApiError;
        // A controller's own calls back off for longer than lists do.
        const isCall = isObjects && (name || request.headers);
        if (code !== 409 && !details?.name)
          lane.disturb(RETRY_MS + (isCall ? Math.min(1e6, 250 * 2 ** this.#failedCalls++) : 0));
        throw error;
      };
    }
    if (lane.fault === "slow" || lane.fault === "late")
      await this.#hold(lane, request, lane.fault === "late" && isObjects && !name && !request.headers);
    const value = result();
    if (resource === DEFINITIONS && name)
      this.toldUids.set(name, this.#mayBePolling ? undefined : (value as Stored).metadata.uid);
    if (request.path === "/apis") this.#forgetOldUids();
    return value;
  }

  async watch(request: ApiRequest, onEvent: (event: unknown) => void): Promise<void> {
    const target = targetOf(request.path) as Target;
    const lane = this.lane(target.resource);
    const { history, listeners, oldest } = this.state.of(target.resource);
    const from = revisionIn(request.query?.resourceVersion);
    this.#admit(request);
    const { promise, resolve, reject } = deferred();
    const watch: Watch = {
      ...target,
      request,
      end: (error, isRoutine) => {
        clearTimeout(timeout);
        clearTimeout(watch.closing);
        listeners.delete(onChange);
        this.state.of(DEFINITIONS).listeners.delete(onCrdChange);
        this.watches.delete(watch);
        request.signal.removeEventListener("abort", onAbort);
        lane.held = lane.held.filter(({ to }) => to !== watch);
        if (!request.signal.aborted && !isRoutine) lane.disturb();
        return error ? reject(error) : resolve();
      },
    };
    // Every watch has a timeout, but only one from a revision that is yet to come depends on it.
    const timeoutMs = Number(request.query?.timeoutSeconds) * 1000;
    const timeout =
      from > this.state.revision ? setTimeout(watch.end, timeoutMs, undefined, true) : undefined;
    const onAbort = (): void => watch.end(abortError(request.signal));
    const send = (event: object): void => {
      const deliver = (): void => {
        lane.lastEventAt = performance.now();
        try {
          if (this.watches.has(watch)) onEvent(JSON.parse(JSON.stringify(event)));
        } catch (error) {
          watch.end(error);
        }
      };
      const holds = lane.fault === "slow" || lane.fault === "late" || lane.fault === "lagging";
      if (holds || lane.held.some(({ to }) => to === watch)) lane.held.push({ to: watch, deliver });
      else queueMicrotask(deliver);
    };
    const onChange = (change: Change): void => {
      const event =
        watch.closing || change.revision <= from ? undefined : eventOf(target.resource, request, change);
      if (event) send(event);
    };
    // The server ends a kind's watches a second after its CRD has gone or had its spec changed.
    const onCrdChange = ({ previous, current }: Change): void => {
      if (
        watch.closing ||
        previous?.metadata.name !== target.resource ||
        previous.versions === current?.versions
      )
        return;
      watch.closing = setTimeout(watch.end, 1000);
    };
    this.watches.add(watch);
    request.signal.addEventListener("abort", onAbort);
    try {
      this.#refuseIfFaulty(lane, true);
      checkServed(this.state, target);
      request.onResponse?.({ headers: {} });
      if (from < oldest) {
        onEvent({ type: "ERROR", object: { code: 410, reason: "Expired" } });
        watch.end();
        return promise;
      }
      for (const change of history) onChange(change);
      listeners.add(onChange);
      this.state.of(DEFINITIONS).listeners.add(onCrdChange);
    } catch (error) {
      watch.end(error);
    }
    return promise;
  }

  /** Whether all that is true of a lane has been told. */
  isCalm(name: string): boolean {
    const deaf = [...this.watches].some((watch) => watch.resource === name && watch.closing);
    return this.lane(name).calm && !deaf;
  }

  /** Resets the connections of a resource's watches, losing what they had yet to deliver. */
  cut(resource: string): void {
    for (const watch of [...this.watches])
      if (watch.resource === resource) watch.end(networkError("ECONNRESET"));
  }

  /** Restores etcd from the backup, and restarts. */
  restore(restart: Restart): void {
    if (!this.backup.canRestore) return;
    for (const watch of [...this.watches])
      watch.end(restart === "closed" ? undefined : networkError("ECONNRESET"));
    this.backup.restore(restart === "refused");
    if (restart === "refused") this.#downUntil = performance.now() + RETRY_MS;
    for (const lane of this.#lanes.values()) {
      lane.noteRestore();
      if (restart === "refused") lane.flush();
    }
  }

  /** Discovery can tell of a new CRD before the CRD watcher does. */
  #forgetOldUids(): void {
    for (const [name, uid] of this.toldUids)
      if (this.state.crd(name)?.metadata.uid !== uid) this.toldUids.delete(name);
  }

  get #mayBePolling(): boolean {
    return this.#wasRefused && !(this.isCalm(DEFINITIONS) && this.isCalm("one CRD"));
  }

  #admit(request: ApiRequest): void {
    if (request.signal.aborted) throw abortError(request.signal);
    request.guard?.();
    this.requests.push(request);
  }

  #refuseIfFaulty(lane: Lane, isWatch: boolean): void {
    if (performance.now() < this.#downUntil) throw networkError("ECONNREFUSED");
    const { fault } = lane;
    const isCatalogs = lane === this.lane(DEFINITIONS) || lane === this.lane("one CRD");
    if (fault === "forbidden" && isCatalogs) {
      this.#wasRefused = true;
      this.toldUids.clear();
    }
    if (fault === "failing" || (isWatch && fault === "unwatchable")) throw new ApiError({ code: 500 });
    if (fault === "forbidden") throw new ApiError({ code: 403, reason: "Forbidden" });
    if (isWatch && fault === "warming")
      throw new ApiError({
        code: 429,
        message: "storage is (re)initializing",
        details: { retryAfterSeconds: 1 },
      });
  }

  async #hold(lane: Lane, request: ApiRequest, despiteAbort: boolean): Promise<void> {
    const { promise, resolve, reject } = deferred();
    const onAbort = (): void => {
      this.open.delete(request);
      if (despiteAbort) return;
      lane.held = lane.held.filter(({ to }) => to !== request);
      reject(abortError(request.signal));
    };
    this.open.add(request);
    request.signal.addEventListener("abort", onAbort);
    lane.held.push({ to: request, deliver: resolve });
    await promise.finally(() => {
      this.open.delete(request);
      request.signal.removeEventListener("abort", onAbort);
    });
  }
}

export function deferred(): { promise: Promise<void>; resolve(): void; reject(error: unknown): void } {
  let settle = { resolve() {}, reject(_: unknown) {} };
  const promise = new Promise<void>((resolve, reject) => {
    settle = { resolve, reject };
  });
  return { promise, ...settle };
}
