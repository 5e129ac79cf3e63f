import { childOf } from "../async/signals.js";
import { after, type Backoff, backoffMs, jittered, sleep } from "../async/time.js";
import { ApiError, hasCode, isNetworkError, isWarmingUp } from "../kube/errors.js";
import { type KubeObject, revisionOf } from "../kube/objects.js";
import { TooLargeError } from "../kube/responses.js";
import type { ApiRequest, Transport } from "../kube/transport.js";
import type { Logger } from "../telemetry/logger.js";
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
/** For what is to be expected around a change of a CRD, and is over within tens of milliseconds. */
const AFTER_HICCUP: Backoff = { firstMs: 10, longestMs: 15_000 };
/** Between the lists of what cannot be watched. */
const BETWEEN_POLLS: Backoff = { firstMs: 1000, longestMs: 15_000 };
/** This many hiccups in a row take over two seconds, and are a failure. */
const HICCUPS = 8;
/** An error inside a stream follows its 200 at once, so a watch that has been open this long works. */
const STEADY_MS = 1000;
const TIMER_SLACK_MS = 100;
const WENT_BACK = "the server's revision has gone back";

/** The watch cannot be resumed from where it was. */
class StreamError extends ApiError {}

/**
 * `check` is a watch with a look at the server's revision beside it. A server whose etcd was restored
 * accepts a watch from a revision that it has yet to reach, and then sends nothing, not even bookmarks.
 */
type Step = "list" | "watch" | "check";

/** Lists, then watches from there, and recovers from every error until `signal` fires. */
export async function listAndWatch<T extends { metadata?: { resourceVersion?: string } }>(
  transport: Transport,
  source: ListWatch<T>,
  signal: AbortSignal,
): Promise<void> {
  let resourceVersion: string | undefined;
  let step = "list" as Step;
  let failure: Failure | undefined;
  let errors = 0;
  let hiccups = 0;
  let polls = 0;
  let hasWatched = false;

  function report(next: Failure | undefined): void {
    if (signal.aborted || next === failure) return;
    failure = next;
    source.onFailure(next);
  }

  async function list(): Promise<void> {
    const [from, to] = [resourceVersion, await source.list()];
    if (!signal.aborted && revisionOf(to) < revisionOf(from))
      source.log?.warn(`${WENT_BACK}, as after a restore of etcd`, { path: source.watch.path, from, to });
    [resourceVersion, step] = [to, "watch"];
    if (failure?.verb === "list") report(undefined);
  }

  async function watch(): Promise<void> {
    const open = childOf(signal);
    const from = revisionOf(resourceVersion);
    let steady = false;
    let delivered = false;
    let cancelTimer: (() => void) | undefined;
    let checking: Promise<void> | undefined;
    const onResponse = (): void => {
      hasWatched = true;
      cancelTimer = after(STEADY_MS, () => {
        [steady, errors, hiccups, polls] = [true, 0, 0, 0];
        report(undefined);
      });
      if (step !== "check" || Number.isNaN(from)) return;
      checking = presentRevision(transport, source.watch, open.signal).then((present) => {
        // Prevents: a watch from a revision that a restore has undone.
        if (present < from) open.abort(WENT_BACK);
      });
    };
    // Ending it often is what makes a silent connection stand out.
    const timeoutSeconds = Math.round(jittered(30));
    const dueAt = performance.now() + timeoutSeconds * 1000;
    const query = {
      ...source.watch.query,
      watch: true,
      allowWatchBookmarks: true,
      resourceVersion,
      timeoutSeconds,
    };
    try {
      await transport.watch({ ...source.watch, query, signal: open.signal, onResponse }, (value) => {
        const event = value as WatchEvent<T> | { type: "ERROR"; object: ApiError };
        if (open.signal.aborted) return;
        if (event.type === "ERROR") throw new StreamError(event.object);
        const reached = event.object.metadata?.resourceVersion;
        source.onEvent(event);
        resourceVersion = reached || resourceVersion;
        delivered = true;
        report(undefined);
      });
    } catch (error) {
      if (open.signal.reason !== WENT_BACK) throw error;
    } finally {
      cancelTimer?.();
      open.abort("the watch has ended");
      await checking;
    }
    const wentBack = open.signal.reason === WENT_BACK;
    const edited = source.hasSchema && performance.now() < dueAt - TIMER_SLACK_MS;
    step = wentBack || edited ? "list" : delivered ? "watch" : "check";
    if (!steady && !wentBack) throw new EndedEarly("the server ended the watch at once");
  }

  /** Takes the place of a watch where there is none, which is no failure. */
  async function awaitNextList(): Promise<void> {
    if (polls === 0 && !signal.aborted)
      source.log?.info("this kind cannot be watched, so it is listed every few seconds", {
        path: source.watch.path,
      });
    [step, errors, hiccups] = ["list", 0, 0];
    report(undefined);
    await sleep(jittered(backoffMs(BETWEEN_POLLS, polls++)), signal);
  }

  while (!signal.aborted) {
    if (step === "check" && source.isAhead?.()) step = "list";
    const verb = step === "list" ? "list" : "watch";
    try {
      await (verb === "list" ? list() : source.listOnly ? awaitNextList() : watch());
    } catch (error) {
      if (verb === "watch" && hasCode(error, 405)) {
        await awaitNextList();
        continue;
      }
      // A server that is restarting refuses for a moment what it has always allowed.
      const stray = hasWatched && hasCode(error, 403) && hiccups < HICCUPS;
      step = stepAfter(step, error, stray);
      const hiccup = stray || isHiccup(verb, error);
      if (!hiccup || hiccups >= HICCUPS) report({ verb, error });
      const delayMs = hiccup ? backoffMs(AFTER_HICCUP, hiccups++) : backoffMs(AFTER_ERROR, errors++);
      await sleep(Math.max(jittered(delayMs), hiccup ? 0 : retryAfterMs(error)), signal);
    }
  }
}

class EndedEarly extends Error {}

function stepAfter(step: Step, error: unknown, stray: boolean): Step {
  if (step === "list" || (!stray && needsNewList(error))) return "list";
  // A cache that is warming up is the usual end of the first watch of a new CRD.
  return isWarmingUp(error) ? step : "check";
}

function needsNewList(error: unknown): boolean {
  if (error instanceof StreamError) return error.code !== 429;
  // A server that was down may be back with older data, and have passed our revision again before we ask.
  // Prevents: a watch resumed on a server that was down.
  if (isNetworkError(error, "ECONNREFUSED")) return true;
  // With no right to watch, listing again is the only way to learn of changes.
  return hasCode(error, 403, 404, 410, 504) || error instanceof TooLargeError;
}

function isHiccup(verb: Failure["verb"], error: unknown): boolean {
  if (error instanceof ApiError) return isWarmingUp(error) || hasCode(error, 404, 410);
  return verb === "watch" && (error instanceof EndedEarly || isNetworkError(error, "ECONNRESET"));
}

function retryAfterMs(error: unknown): number {
  const seconds = error instanceof ApiError ? (error.details?.retryAfterSeconds ?? 0) : 0;
  return Math.min(seconds * 1000, AFTER_ERROR.longestMs);
}
