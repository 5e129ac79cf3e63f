import { onAbort } from "../../async/signals.js";
import { after, type Backoff, BackoffCounter } from "../../async/time.js";
import { WorkQueue } from "../../async/work-queue.js";
import { Workers } from "../../async/workers.js";
import { hasCode } from "../../kube/errors.js";
import { type ObjectMeta, type Revision, revisionOf } from "../../kube/objects.js";
import type { Transport } from "../../kube/transport.js";
import type { Logger } from "../../telemetry/logger.js";
import type { Entry } from "../entry.js";
import { type CrdNews, type CrdState, nextCrdState, UNREAD } from "./crd-state.js";
import { fetchCrd, NO_CRD } from "./fetch.js";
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
  readonly backoff: BackoffCounter;
  cancelRetry(): void;
}

/** Knows the name of every CRD, and fetches only those that are wanted. */
export class CrdWatcher {
  readonly #transport: Transport;
  readonly #listener: CrdListener;
  /** A CRD that is not here is `UNREAD`. */
  readonly #crds = new Map<string, CrdState>();
  readonly #failed = new Map<string, FailedFetch>();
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
    if (this.notServed || hasCode(this.#watchError, 403)) return true;
    return [...this.#failed.values()].some(({ error }) => hasCode(error, 403));
  }

  /** What is keeping it from an answer, for this CRD or for all. */
  errorOf(name = ""): unknown {
    return this.#failed.get(name)?.error ?? this.#watchError;
  }

  /** `undefined` while it is not known. */
  get(name: string): Entry | undefined {
    return this.#crds.get(name)?.copy?.entry ?? (!this.names || this.names.has(name) ? undefined : NO_CRD);
  }

  /** Whether an object is certainly older than the CRD that has this name now. */
  predates(name: string, { resourceVersion, creationTimestamp = "" }: ObjectMeta): boolean {
    const crd = this.#crds.get(name)?.copy;
    // Neither test is enough alone: the revision is that of the CRD's last edit, and the times may be two servers'.
    return (
      crd !== undefined &&
      revisionOf(resourceVersion) < crd.revision &&
      Date.parse(creationTimestamp) < Date.parse(crd.creationTimestamp ?? "")
    );
  }

  /** Fetches a CRD that has become wanted, unless it is known already. */
  want(name: string): void {
    if (!this.get(name) && this.names && this.#crds.get(name)?.state !== "fetching") this.#queue?.add(name);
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
        [...this.#crds.values()].some(
          ({ copy, foundGone }) => foundGone || (copy && copy.revision > this.revision),
        ),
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
    this.#crds.clear();
    for (const name of names) if (this.#listener.isWanted(name)) this.#queue?.add(name);
    for (const name of vanished) this.#listener.onChange(name);
    this.#listener.onChange();
  }

  #onEvent(name: string, { deleted, revision }: NameChange): void {
    this.revision = revision;
    const wanted = !deleted && this.#listener.isWanted(name);
    const { copy } = this.#advance(
      name,
      deleted ? { type: "deleted", revision } : { type: "changed", revision, wanted },
    );
    // Only a copy that has the change already outlasts an event.
    if (copy) return;
    if (wanted) this.#queue?.add(name);
    this.#listener.onChange(name);
  }

  #advance(name: string, news: CrdNews): CrdState {
    const next = nextCrdState(this.#crds.get(name) ?? UNREAD, news);
    if (next === UNREAD) this.#crds.delete(name);
    else this.#crds.set(name, next);
    return next;
  }

  async #work(name: string, signal: AbortSignal): Promise<void> {
    this.#failed.get(name)?.cancelRetry();
    try {
      await this.#fetchIfDue(name, signal);
      this.#setFailure(name, undefined);
    } catch (error) {
      this.#advance(name, { type: "failed" });
      if (!signal.aborted) this.#retryLater(name, error);
    }
  }

  async #fetchIfDue(name: string, signal: AbortSignal): Promise<void> {
    const wanted = Boolean(this.names?.has(name)) && this.#listener.isWanted(name);
    if (this.#advance(name, { type: "due", wanted }).state !== "fetching") return;
    const answer = await fetchCrd(this.#transport, name, signal);
    if (this.#advance(name, { type: "answered", answer }).copy === answer) this.#listener.onChange(name);
  }

  #retryLater(name: string, error: unknown): void {
    const { error: earlier, backoff = new BackoffCounter(RETRY) } = this.#failed.get(name) ?? {};
    const cancelRetry = after(backoff.nextMs(), () => this.#queue?.add(name));
    this.#setFailure(name, { error: standingError(earlier, error), backoff, cancelRetry });
  }

  #setFailure(name: string, failure: FailedFetch | undefined): void {
    const isNews = failure?.error !== this.#failed.get(name)?.error;
    const wasForbidden = isNews && this.forbidden;
    if (failure) this.#failed.set(name, failure);
    else this.#failed.delete(name);
    // It concerns other CRDs only if it is the first refusal, or the end of the last.
    if (isNews) this.#listener.onChange(this.forbidden === wasForbidden ? name : undefined);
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
