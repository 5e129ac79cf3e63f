import { WorkQueue } from "../../async/work-queue.js";
import { runWorkers } from "../../async/workers.js";
import { hasCode } from "../../kube/errors.js";
import type { Transport } from "../../kube/transport.js";
import type { Entry } from "../entry.js";
import { fetchCrd, NO_CRD } from "./fetch.js";
import { watchCrdNames } from "./names.js";

const FETCHES_AT_ONCE = 8;
/** The key of the list and watch among errors. No CRD has this name. */
const ALL = "";

export interface CrdListener {
  isWanted(name: string): boolean;
  /** Something is known of one CRD that was not before or, with no name, of any. */
  onChange(name?: string): void;
}

/** Knows the name of every CRD, and fetches only those that are wanted. */
export class CrdWatcher {
  readonly #transport: Transport;
  readonly #listener: CrdListener;
  readonly #fetched = new Map<string, { entry: Entry; revision: number }>();
  /** Fetches in flight. One is removed if its answer may be older than an event that has been handled. */
  readonly #fetching = new Set<string>();
  /** The latest event for each CRD that is being fetched or is due to be. */
  readonly #announced = new Map<string, number>();
  readonly #errors = new Map<string, unknown>();
  #queue: WorkQueue | undefined;
  /** `names` is true as of this revision. */
  revision = Number.NaN;
  /** `undefined` until the first list. */
  names: ReadonlySet<string> | undefined;

  constructor(transport: Transport, listener: CrdListener) {
    this.#transport = transport;
    this.#listener = listener;
  }

  get forbidden(): boolean {
    return [...this.#errors.values()].some((error) => hasCode(error, 403));
  }

  /** What is keeping it from an answer, for this CRD or for all. */
  errorOf(name: string = ALL): unknown {
    return this.#errors.get(name) ?? this.#errors.get(ALL);
  }

  /** `undefined` while it is not known. */
  get(name: string): Entry | undefined {
    return this.#fetched.get(name)?.entry ?? (!this.names || this.names.has(name) ? undefined : NO_CRD);
  }

  /** Fetches a CRD that has become wanted, unless it is known already. */
  want(name: string): void {
    if (!this.get(name) && this.names && !this.#fetching.has(name)) this.#queue?.add(name);
  }

  async run(signal: AbortSignal): Promise<void> {
    const queue = new WorkQueue({ firstMs: 250, longestMs: 15_000 }, signal);
    this.#queue = queue;
    const onList = (names: ReadonlySet<string>, revision: number): void => {
      // A row shows no version, so any CRD may have changed since the last list.
      const vanished = [...(this.names ?? [])].filter((name) => !names.has(name));
      this.names = names;
      this.revision = revision;
      for (const each of [this.#fetched, this.#fetching, this.#announced]) each.clear();
      for (const name of names) if (this.#listener.isWanted(name)) queue.add(name);
      for (const name of vanished) this.#listener.onChange(name);
      this.#listener.onChange();
    };
    const onChange = (name: string, { deleted, revision }: { deleted: boolean; revision: number }): void => {
      this.revision = revision;
      // A fetch can be ahead of the watch.
      if (revision <= (this.#fetched.get(name)?.revision ?? Number.NaN)) return;
      this.#fetched.delete(name);
      this.#announced.delete(name);
      if (deleted || !this.#listener.isWanted(name)) {
        this.#fetching.delete(name);
      } else {
        this.#announced.set(name, revision);
        queue.add(name);
      }
      this.#listener.onChange(name);
    };
    await Promise.all([
      watchCrdNames(
        this.#transport,
        undefined,
        { onList, onChange, onFailure: (failure) => this.#setError(ALL, failure?.error) },
        signal,
      ),
      runWorkers(queue, { concurrency: FETCHES_AT_ONCE }, (name) => this.#fetch(name, queue)),
    ]);
  }

  async #fetch(name: string, queue: WorkQueue): Promise<void> {
    const upToDate = (this.#fetched.get(name)?.revision ?? Number.NaN) >= (this.#announced.get(name) ?? 0);
    try {
      if (!upToDate && this.names?.has(name) && this.#listener.isWanted(name)) {
        this.#fetching.add(name);
        const fetched = await fetchCrd(this.#transport, name, queue.closed);
        // A CRD that has just gone is left to its event, which says as of when.
        if (this.#fetching.delete(name) && fetched.entry !== NO_CRD) {
          this.#fetched.set(name, fetched);
          this.#listener.onChange(name);
        }
      } else if (!upToDate) {
        this.#fetched.delete(name);
      }
      queue.forget(name);
      this.#setError(name, undefined);
    } catch (error) {
      this.#fetching.delete(name);
      if (queue.closed.aborted) return;
      queue.retry(name);
      this.#setError(name, error);
    }
  }

  #setError(name: string, error: unknown): void {
    // A refusal stands until something succeeds: what was known before it is out of date.
    if (error !== undefined && hasCode(this.#errors.get(name), 403)) return;
    if (error !== undefined) this.#errors.set(name, error);
    else if (!this.#errors.delete(name)) return;
    this.#listener.onChange();
  }
}
