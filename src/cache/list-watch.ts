import { after, type Backoff, backoffMs, jittered, sleep } from "../async/time.js";
import { ApiError, hasCode, isWarmingUp } from "../kube/errors.js";
import type { KubeObject } from "../kube/objects.js";
import { TooLargeError } from "../kube/responses.js";
import type { ApiRequest, Transport } from "../kube/transport.js";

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
  readonly watch: Pick<ApiRequest, "path" | "query" | "headers">;
  /**
   * Set for what may be a custom resource. An edit of its CRD ends the watch, which for its last second
   * has been pruning objects by the old schema. Only a new list sets those right.
   */
  readonly hasSchema?: boolean;
  onEvent(event: WatchEvent<T>): void;
  /** Called with each failure that is worth showing, and with `undefined` once it has healed. */
  onFailure(failure: Failure | undefined): void;
}

const AFTER_ERROR: Backoff = { firstMs: 250, longestMs: 15_000 };
/** For what is to be expected around a change of a CRD, and is over within tens of milliseconds. */
const AFTER_HICCUP: Backoff = { firstMs: 10, longestMs: 15_000 };
/** This many hiccups in a row take over two seconds, and are a failure. */
const HICCUPS = 8;
/** An error inside a stream follows its 200 at once, so a watch that has been open this long works. */
const STEADY_MS = 1000;
const TIMER_SLACK_MS = 100;

/** The watch cannot be resumed from where it was. */
class StreamError extends ApiError {}

/** Lists, then watches from there, and recovers from every error until `signal` fires. */
export async function listAndWatch<T extends { metadata?: { resourceVersion?: string } }>(
  transport: Transport,
  source: ListWatch<T>,
  signal: AbortSignal,
): Promise<void> {
  let resourceVersion: string | undefined;
  let failure: Failure | undefined;
  let errors = 0;
  let hiccups = 0;
  let hasWatched = false;

  function report(next: Failure | undefined): void {
    if (signal.aborted || next === failure) return;
    failure = next;
    source.onFailure(next);
  }

  /** Resolves with whether the watch was steady before the server ended it. */
  async function watch(): Promise<boolean> {
    let steady = false;
    let cancelTimer: (() => void) | undefined;
    const onResponse = (): void => {
      hasWatched = true;
      cancelTimer = after(STEADY_MS, () => {
        [steady, errors, hiccups] = [true, 0, 0];
        report(undefined);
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
    await transport
      .watch({ ...source.watch, query, signal, onResponse }, (value) => {
        const event = value as WatchEvent<T> | { type: "ERROR"; object: ApiError };
        if (signal.aborted) return;
        if (event.type === "ERROR") throw new StreamError(event.object);
        const reached = event.object.metadata?.resourceVersion;
        source.onEvent(event);
        resourceVersion = reached || resourceVersion;
        report(undefined);
      })
      .finally(() => cancelTimer?.());
    if (source.hasSchema && performance.now() < dueAt - TIMER_SLACK_MS) resourceVersion = undefined;
    return steady;
  }

  while (!signal.aborted) {
    const verb = resourceVersion === undefined ? "list" : "watch";
    try {
      if (verb === "list") {
        resourceVersion = await source.list();
        if (failure?.verb === "list") report(undefined);
      } else if (!(await watch())) {
        throw new EndedEarly("the server ended the watch at once");
      }
    } catch (error) {
      // A server that is restarting refuses for a moment what it has always allowed.
      const stray = hasWatched && hasCode(error, 403) && hiccups < HICCUPS;
      if (!stray && needsNewList(error)) resourceVersion = undefined;
      const hiccup = stray || isHiccup(verb, error);
      if (!hiccup || hiccups >= HICCUPS) report({ verb, error });
      const delayMs = hiccup ? backoffMs(AFTER_HICCUP, hiccups++) : backoffMs(AFTER_ERROR, errors++);
      await sleep(Math.max(jittered(delayMs), hiccup ? 0 : retryAfterMs(error)), signal);
    }
  }
}

class EndedEarly extends Error {}

function needsNewList(error: unknown): boolean {
  if (error instanceof StreamError) return error.code !== 429;
  // With no right to watch, listing again is the only way to learn of changes.
  return hasCode(error, 403, 404, 410, 504) || error instanceof TooLargeError;
}

function isHiccup(verb: Failure["verb"], error: unknown): boolean {
  if (error instanceof ApiError) return isWarmingUp(error) || hasCode(error, 404, 410);
  return (
    verb === "watch" && (error instanceof EndedEarly || (error as { code?: string }).code === "ECONNRESET")
  );
}

function retryAfterMs(error: unknown): number {
  const seconds = error instanceof ApiError ? (error.details?.retryAfterSeconds ?? 0) : 0;
  return Math.min(seconds * 1000, AFTER_ERROR.longestMs);
}
