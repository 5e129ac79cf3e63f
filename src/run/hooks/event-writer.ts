import { randomBytes } from "node:crypto";
import type { Client } from "../../kube/client/types.js";
import { hasCode, isObjectNotFound, leavingNamespace } from "../../kube/errors.js";
import type { Key } from "../../kube/objects.js";
import { type Logger, messageOf } from "../../telemetry/logger.js";

const PARALLEL_WRITES = 64;
/** Bounds what piles up while the server does not answer. */
const MAX_WAITING = 16_384;

/** What all the repeats of an Event have in common. */
export interface EventHead {
  readonly involvedObject: Key & Partial<Record<"apiVersion" | "kind" | "uid", string>>;
  readonly type: string;
  readonly reason: string;
}

/** The repeats of one Event. */
export class Series {
  readonly head: EventHead;
  readonly key: Key;
  readonly firstTimestamp = new Date().toISOString();
  latest = { count: 0, message: "", lastTimestamp: this.firstTimestamp };
  /** The count that the server has. */
  written = 0;
  /** A budget has let it through at least once. */
  wasAllowed = false;

  constructor(head: EventHead) {
    const { namespace, name } = head.involvedObject;
    this.head = head;
    this.key = {
      namespace: namespace ?? "default",
      name: `${name.slice(0, 200)}.${randomBytes(8).toString("hex")}`,
    };
  }

  repeat(message: string): void {
    this.latest = { count: this.latest.count + 1, message, lastTimestamp: new Date().toISOString() };
  }
}

/** Sends series to the server, a few at a time. Nothing here rejects, or logs once `signal` has fired. */
export class EventWriter {
  readonly #client: Client;
  readonly #component: string;
  readonly #log: Logger;
  readonly #signal: AbortSignal;
  /** Chains of writes. A series keeps to one, so its counts arrive in order. */
  readonly #lanes: Promise<void>[] = [];
  readonly #waiting = new Map<Series, Promise<void>>();
  #warned = false;

  constructor(client: Client, component: string, log: Logger, signal: AbortSignal) {
    this.#client = client;
    this.#component = component;
    this.#log = log;
    this.#signal = signal;
  }

  /** A write of this series that has not begun, and so will carry whatever is counted now. */
  waitingWriteOf(series: Series): Promise<void> | undefined {
    return this.#waiting.get(series);
  }

  async write(series: Series): Promise<void> {
    if (this.#waiting.has(series)) return this.#waiting.get(series);
    if (this.#waiting.size >= MAX_WAITING)
      return this.#complain(series, `${MAX_WAITING} others wait for the server`);
    // The name ends in random digits.
    const lane = Number.parseInt(series.key.name.slice(-2), 16) % PARALLEL_WRITES;
    const done = Promise.resolve(this.#lanes[lane])
      .then(() => this.#send(series))
      .catch((error) => this.#complain(series, error));
    this.#lanes[lane] = done;
    this.#waiting.set(series, done);
    return done;
  }

  /** Resolves once every write that was asked for so far has ended. */
  async settled(): Promise<void> {
    await Promise.all(this.#lanes);
  }

  async #send(series: Series): Promise<void> {
    this.#waiting.delete(series);
    const { head, key, firstTimestamp, latest, written } = series;
    if (latest.count === written) return;
    const from = { source: { component: this.#component }, reportingComponent: this.#component };
    const create = () =>
      this.#client.create("events", { ...head, ...from, ...latest, metadata: key, firstTimestamp });
    // The server drops an Event after an hour.
    const createIfGone = (error: unknown) => (isObjectNotFound(error) ? create() : Promise.reject(error));
    const patch = () => this.#client.patch("events", key, latest);
    // An earlier create may have landed although its answer was lost.
    const patchIfThere = (error: unknown) => (hasCode(error, 409) ? patch() : Promise.reject(error));
    await (written === 0 ? create().catch(patchIfThere) : patch().catch(createIfGone));
    series.written = latest.count;
  }

  #complain({ head: { reason } }: Series, error: unknown): void {
    if (this.#signal.aborted) return;
    const fields = { reason, error: messageOf(error) };
    if (leavingNamespace(error)) {
      this.#log.debug("cannot record an Event", fields);
      return;
    }
    // Without the right to create Events, every reconcile would otherwise add a line.
    this.#log[this.#warned ? "debug" : "warn"]("cannot record an Event", fields);
    this.#warned = true;
  }
}
