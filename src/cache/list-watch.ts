import { childOf } from "../async/signals.js";
import { after, type Backoff, BackoffCounter, jittered, sleep } from "../async/time.js";
import { ApiError, hasCode } from "../kube/errors.js";
import { type KubeObject, type Revision, revisionOf } from "../kube/objects.js";
import type { ApiRequest, Transport } from "../kube/transport.js";
import type { Logger } from "../telemetry/logger.js";
import { historyStart } from "./history-start.js";
import { decideStep, type Outcome, type Pause, type Step, StreamError } from "./list-watch-steps.js";
import { presentRevision } from "./present-revision.js";

export interface WatchEvent<T = KubeObject> {
  readonly type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK";
  readonly object: T;
}

export interface Failure {
  readonly verb: "list" | "watch";
  readonly error: unknown;
}

export interface ListWatch<T> {
  /** Makes a consistent list, puts it in place of what was known, and resolves with its resourceVersion. */
  list(): Promise<string>;
  readonly watch: Pick<ApiRequest, "path" | "query" | "headers" | "onWarning">;
  /**
   * Set for what may be a custom resource. An edit of its CRD ends the watch, which for its last second
   * has been pruning objects by the old schema. Only a new list sets those right.
   */
  readonly hasSchema?: boolean;
  /** Set if it is known to have no watch. Otherwise a 405 tells. */
  readonly listOnly?: boolean | undefined;
  /** Whether more is known, by another way, than the watch has told. A restore may have undone that unseen. */
  isAhead?(): boolean;
  readonly log?: Logger | undefined;
  onEvent(event: WatchEvent<T>): void;
  /** Called with each failure that is worth showing, and with `undefined` once it has healed. */
  onFailure(failure: Failure | undefined): void;
}

const AFTER_ERROR: Backoff = { firstMs: 250, longestMs: 15_000 };
const AFTER_HICCUP: Backoff = { firstMs: 10, longestMs: 15_000 };
/** Between the lists of what cannot be watched. */
const BETWEEN_POLLS: Backoff = { firstMs: 1000, longestMs: 15_000 };
/** An error inside a stream follows its 200 at once, so a watch that has been open this long works. */
const STEADY_MS = 1000;
/** An edit of a CRD ends its watches a second later, so a watch that is younger may have begun after the edit. */
const YOUNG_MS = 3000;
const TIMER_SLACK_MS = 100;
const WENT_BACK = "the server's revision has gone back";

interface Versioned {
  metadata?: { resourceVersion?: string };
}

/** Lists, then watches from there, and recovers from every error until `signal` fires. */
export function listAndWatch<T extends Versioned>(
  transport: Transport,
  source: ListWatch<T>,
  signal: AbortSignal,
): Promise<void> {
  return new ListWatchLoop(transport, source, signal).run();
}

/** Takes one step after another, and leaves the choice of the next to `decideStep`. */
class ListWatchLoop<T extends Versioned> {
  readonly #transport: Transport;
  readonly #source: ListWatch<T>;
  readonly #signal: AbortSignal;
  readonly #backoffs: Record<Pause["type"], BackoffCounter> = {
    error: new BackoffCounter(AFTER_ERROR),
    hiccup: new BackoffCounter(AFTER_HICCUP),
    poll: new BackoffCounter(BETWEEN_POLLS),
  };
  /** The source has been told of everything up to here. */
  #resourceVersion: string | undefined;
  #hasWatched = false;
  /** The failure that the source has last been told of. */
  #shown: Failure | undefined;

  constructor(transport: Transport, source: ListWatch<T>, signal: AbortSignal) {
    this.#transport = transport;
    this.#source = source;
    this.#signal = signal;
  }

  async run(): Promise<void> {
    for (let step: Step = "list"; !this.#signal.aborted; ) {
      if (step === "check" && this.#source.isAhead?.()) step = "list";
      const outcome = await this.#take(step);
      const next = decideStep({
        step,
        outcome,
        hasWatched: this.#hasWatched,
        hiccups: this.#backoffs.hiccup.count,
      });
      if (next.pause) await this.#pause(next.pause, step === "list" ? "list" : "watch");
      step = next.step;
    }
  }

  async #take(step: Step): Promise<Outcome> {
    try {
      if (step === "list") return await this.#list();
      return this.#source.listOnly ? { type: "unwatchable" } : await this.#watch(step);
    } catch (error) {
      return step !== "list" && hasCode(error, 405) ? { type: "unwatchable" } : { type: "failed", error };
    }
  }

  async #list(): Promise<Outcome> {
    const source = this.#source;
    const [from, to] = [this.#resourceVersion, await source.list()];
    if (!this.#signal.aborted && revisionOf(to) < revisionOf(from))
      source.log?.warn(`${WENT_BACK}, as after a restore of etcd`, { path: source.watch.path, from, to });
    this.#resourceVersion = to;
    if (this.#shown?.verb === "list") this.#show(undefined);
    return { type: "listed" };
  }

  async #watch(step: "watch" | "check"): Promise<Outcome> {
    const source = this.#source;
    const open = childOf(this.#signal);
    const from = revisionOf(this.#resourceVersion);
    let steady = false;
    let delivered = false;
    let cancelTimer: (() => void) | undefined;
    let checking: Promise<void> | undefined;
    const onResponse = (): void => {
      this.#hasWatched = true;
      cancelTimer = after(STEADY_MS, () => {
        steady = true;
        for (const backoff of Object.values(this.#backoffs)) backoff.reset();
        this.#show(undefined);
      });
      if (step !== "check" || Number.isNaN(from)) return;
      checking = presentRevision(this.#transport, source.watch, open.signal).then((present) => {
        // Prevents: a watch from a revision that a restore has undone.
        if (present < from) open.abort(WENT_BACK);
      });
    };
    // Ending it often is what makes a silent connection stand out.
    const timeoutSeconds = Math.round(jittered(30));
    const began = performance.now();
    const query = {
      ...source.watch.query,
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion: this.#resourceVersion,
      timeoutSeconds,
    };
    try {
      await this.#transport.watch({ ...source.watch, query, signal: open.signal, onResponse }, (value) => {
        const event = value as WatchEvent<T> | { type: "ERROR"; object: ApiError };
        if (open.signal.aborted) return;
        if (event.type === "ERROR") throw new StreamError(event.object);
        const reached = event.object.metadata?.resourceVersion;
        source.onEvent(event);
        this.#resourceVersion = reached || this.#resourceVersion;
        delivered = true;
        this.#show(undefined);
      });
    } catch (error) {
      if (open.signal.reason !== WENT_BACK) throw error;
    } finally {
      cancelTimer?.();
      open.abort("the watch has ended");
      await checking;
    }
    if (open.signal.reason === WENT_BACK) return { type: "wentBack" };
    const lastedMs = performance.now() - began;
    const isEarly = lastedMs < timeoutSeconds * 1000 - TIMER_SLACK_MS;
    const edited = isEarly && (await this.#mayBeEdited(from, lastedMs));
    return { type: "ended", steady, delivered, edited };
  }

  /**
   * Whether an edit of the CRD may be what has ended a watch early, and not a proxy. It is not if the server's history
   * still reaches back to where that watch began. To ask needs no right to read CRDs.
   */
  async #mayBeEdited(from: Revision, lastedMs: number): Promise<boolean> {
    if (!this.#source.hasSchema) return false;
    if (lastedMs < YOUNG_MS) return true;
    const reachesBack = (await historyStart(this.#transport, this.#source.watch, this.#signal)) <= from;
    return !reachesBack;
  }

  #pause(pause: Pause, verb: Failure["verb"]): Promise<void> {
    const backoffs = this.#backoffs;
    if (pause.type === "poll") {
      const { log, watch } = this.#source;
      if (backoffs.poll.count === 0 && !this.#signal.aborted)
        log?.info("this kind cannot be watched, so it is listed every few seconds", { path: watch.path });
      backoffs.error.reset();
      backoffs.hiccup.reset();
      this.#show(undefined);
    } else if (pause.isShown) {
      this.#show({ verb, error: pause.error });
    }
    const leastMs = pause.type === "error" ? retryAfterMs(pause.error) : 0;
    return sleep(Math.max(jittered(backoffs[pause.type].nextMs()), leastMs), this.#signal);
  }

  #show(failure: Failure | undefined): void {
    if (this.#signal.aborted || failure === this.#shown) return;
    this.#shown = failure;
    this.#source.onFailure(failure);
  }
}

function retryAfterMs(error: unknown): number {
  const seconds = error instanceof ApiError ? (error.details?.retryAfterSeconds ?? 0) : 0;
  return Math.min(seconds * 1000, AFTER_ERROR.longestMs);
}
