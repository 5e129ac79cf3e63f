import { onAbort } from "../../async/signals.js";
import { after, type Backoff, backoffMs } from "../../async/time.js";
import { WorkQueue } from "../../async/work-queue.js";
import { Workers } from "../../async/workers.js";
import { hasCode } from "../../kube/errors.js";
import { type ObjectMeta, type Revision, revisionOf } from "../../kube/objects.js";
import type { Transport } from "../../kube/transport.js";
import type { Logger } from "../../telemetry/logger.js";
import type { Entry } from "../entry.js";
import { type Fetched, fetchCrd, NO_CRD } from "./fetch.js";
import { type NameChange, type NameListener, watchCrdNames } from "./names.js";

const FETCHES_AT_ONCE = 8;
const RETRY: Backoff = { firstMs: 250, longestMs: 15_000 };

export interface CrdListener {
  readonly log?: Logger;
  isWanted(name: string): boolean;
  /** Something is known of one CRD that was not before or, with no name, of any. */
  onChange(name?: string): void;
}

interface FailedFetch {
  readonly error: unknown;
  /** In a row. */
  readonly failures: number;
  cancelRetry(): void;
}

/** Knows the name of every CRD, and fetches only those that are wanted. */
export class CrdWatcher {
  readonly #transport: Transport;
  readonly #listener: CrdListener;
  readonly #fetched = new Map<string, Fetched>();
  /** The UID that each CRD had when it was last fetched, until its deletion's event or the next list. */
  readonly #uids = new Map<string, string | undefined>();
  /** Fetches in flight. One is removed if its answer may be older than an event that has been handled. */
  readonly #fetching = new Set<string>();
  /** The latest event for each CRD that is being fetched or is due to be. */
  readonly #announced = new Map<string, Revision>();
  /** CRDs that a fetch found missing or replaced, until their event comes. */
  readonly #foundMissing = new Set<string>();
  readonly #failed = new Map<string, FailedFetch>();
  /** Those of them that got 403. */
  readonly #refused = new Set<string>();
  /** Of the list or the watch. */
  #watchError: unknown;
  #queue: WorkQueue | undefined;
  /** Whether the server has no CRDs at all: it has answered their list with 404, and never with more. */
  notServed = false;
  /** `names` is true as of this revision. */
  revision: Revision = Number.NaN;
  /** `undefined` until the first list. */
  names: ReadonlySet<string> | undefined;

  constructor(transport: Transport, listener: CrdListener) {
    this.#transport = transport;
    this.#listener = listener;
  }

  /** Whether the list, the watch or any fetch is being refused. */
  get forbidden(): boolean {
    return this.notServed || this.#refused.size > 0 || hasCode(this.#watchError, 403);
  }

  /** What is keeping it from an answer, for this CRD or for all. */
  errorOf(name = ""): unknown {
    return this.#failed.get(name)?.error ?? this.#watchError;
  }

  /** `undefined` while it is not known. */
  get(name: string): Entry | undefined {
    return this.#fetched.get(name)?.entry ?? (!this.names || this.names.has(name) ? undefined : NO_CRD);
  }

  /** Whether an object is certainly older than the CRD that has this name now. */
  predates(name: string, { resourceVersion, creationTimestamp = "" }: ObjectMeta): boolean {
    const crd = this.#fetched.get(name);
    // Neither test is enough alone: the revision is that of the CRD's last edit, and the times may be two servers'.
    return (
      crd !== undefined &&
      revisionOf(resourceVersion) < crd.revision &&
      Date.parse(creationTimestamp) < Date.parse(crd.creationTimestamp ?? "")
    );
  }

  /** Fetches a CRD that has become wanted, unless it is known already. */
  want(name: string): void {
    if (!this.get(name) && this.names && !this.#fetching.has(name)) this.#queue?.add(name);
  }

  async run(signal: AbortSignal): Promise<void> {
    const queue = new WorkQueue(signal);
    this.#queue = queue;
    onAbort(signal, () => {
      for (const { cancelRetry } of this.#failed.values()) cancelRetry();
    });
    const listener: NameListener = {
      log: this.#listener.log,
      isAhead: () =>
        this.#foundMissing.size > 0 ||
        [...this.#fetched.values()].some(({ revision }) => revision > this.revision),
      onList: (names, revision) => this.#onList(names, revision),
      onChange: (name, change) => this.#onEvent(name, change),
      onFailure: (failure) => this.#onWatchError(failure?.error),
    };
    await Promise.all([
      watchCrdNames(this.#transport, undefined, listener, signal),
      new Workers(queue, { concurrency: FETCHES_AT_ONCE }, (name) => this.#work(name, signal)).run(),
    ]);
  }

  #onList(names: ReadonlySet<string>, revision: Revision): void {
    const vanished = [...(this.names ?? [])].filter((name) => !names.has(name));
    this.names = names;
    // After a restore of etcd, what is cached has revisions that cannot be compared with this one.
    this.revision = revision < this.revision ? Number.NaN : revision;
    // A row shows no version, so any CRD may have changed since the last list.
    for (const each of [this.#fetched, this.#uids, this.#fetching, this.#announced, this.#foundMissing])
      each.clear();
    for (const name of names) if (this.#listener.isWanted(name)) this.#queue?.add(name);
    for (const name of vanished) this.#listener.onChange(name);
    this.#listener.onChange();
  }

  /** An event holds only a name, so a CRD that is wanted is queued to be fetched. */
  #onEvent(name: string, { deleted, revision }: NameChange): void {
    this.revision = revision;
    this.#foundMissing.delete(name);
    // A fetch can be ahead of the watch.
    if (revision <= (this.#fetched.get(name)?.revision ?? Number.NaN)) return;
    this.#fetched.delete(name);
    this.#announced.delete(name);
    if (deleted) this.#uids.delete(name);
    if (deleted || !this.#listener.isWanted(name)) {
      this.#fetching.delete(name);
    } else {
      this.#announced.set(name, revision);
      this.#queue?.add(name);
    }
    this.#listener.onChange(name);
  }

  async #work(name: string, signal: AbortSignal): Promise<void> {
    this.#failed.get(name)?.cancelRetry();
    try {
      await this.#fetchIfDue(name, signal);
      if (this.#failed.delete(name)) this.#onFetchError(name, undefined);
    } catch (error) {
      this.#fetching.delete(name);
      if (!signal.aborted) this.#retryLater(name, error);
    }
  }

  async #fetchIfDue(name: string, signal: AbortSignal): Promise<void> {
    if ((this.#fetched.get(name)?.revision ?? Number.NaN) >= (this.#announced.get(name) ?? 0n)) return;
    if (!this.names?.has(name) || !this.#listener.isWanted(name)) {
      this.#fetched.delete(name);
      return;
    }
    this.#fetching.add(name);
    const fetched = await fetchCrd(this.#transport, name, signal);
    if (!this.#fetching.delete(name)) return;
    // A CRD that has just gone is left to its event, which says as of when. So is one that is back already.
    if (fetched.entry === NO_CRD || (this.#uids.get(name) ?? fetched.uid) !== fetched.uid) {
      this.#foundMissing.add(name);
      return;
    }
    this.#fetched.set(name, fetched);
    this.#uids.set(name, fetched.uid);
    this.#listener.onChange(name);
  }

  #retryLater(name: string, error: unknown): void {
    const { error: earlier, failures = 0 } = this.#failed.get(name) ?? {};
    const cancelRetry = after(backoffMs(RETRY, failures), () => this.#queue?.add(name));
    const standing = standingError(earlier, error);
    this.#failed.set(name, { error: standing, failures: failures + 1, cancelRetry });
    if (standing !== earlier) this.#onFetchError(name, standing);
  }

  /** It concerns other CRDs only if it is the first refusal, or the end of the last. */
  #onFetchError(name: string, error: unknown): void {
    const wasForbidden = this.forbidden;
    if (hasCode(error, 403)) this.#refused.add(name);
    else this.#refused.delete(name);
    this.#listener.onChange(this.forbidden === wasForbidden ? name : undefined);
  }

  #onWatchError(error: unknown): void {
    const earlier = this.#watchError;
    this.notServed = error !== undefined && (this.notServed || (!this.names && hasCode(error, 404)));
    this.#watchError = standingError(earlier, error);
    if (this.#watchError !== earlier) this.#listener.onChange();
  }
}

/** A refusal stands until something succeeds: what was known before it is out of date. */
function standingError(earlier: unknown, latest: unknown): unknown {
  return latest !== undefined && hasCode(earlier, 403) ? earlier : latest;
}
