import { getEventListeners } from "node:events";
import { onAbort } from "../../async/signals.js";
import { after } from "../../async/time.js";
import type { Logger } from "../../telemetry/logger.js";

const MOST_LISTENERS = 1000;
/** A call in progress may have a few requests and timers that listen. */
const FOR_EACH_CALL = 5;
const LOOK_EVERY_MS = 5000;
/** A burst of requests has as many listeners as a leak, but does not keep them. */
const CONFIRM_AFTER_MS = 1000;
const NAMES = ["signal", "stopping"] as const;

type Signals = Readonly<Record<(typeof NAMES)[number], AbortSignal>>;

export interface Listened {
  /** The signals that hooks are given, which differ from shard to shard. */
  signals(): Iterable<Signals>;
  /** How many calls are in progress. */
  calls(): number;
}

/**
 * Warns once if listeners pile up on the signals of a run, until `signal` fires. Node's own warning is turned off for
 * them, as it cannot name the controller and counts each request in flight. Counting on a timer costs a call nothing.
 */
export function warnOfListenerLeaks({ signals, calls }: Listened, log: Logger, signal: AbortSignal): void {
  function findPile(): { name: string; listeners: number } | undefined {
    const all = [...signals()];
    return NAMES.map((name) => ({
      name,
      listeners: all.reduce((sum, each) => sum + getEventListeners(each[name], "abort").length, 0),
    })).find(
      ({ listeners }) => listeners > MOST_LISTENERS && listeners > MOST_LISTENERS + FOR_EACH_CALL * calls(),
    );
  }

  function look(): void {
    cancel = findPile() ? after(CONFIRM_AFTER_MS, confirm) : after(LOOK_EVERY_MS, look);
  }

  function confirm(): void {
    const pile = findPile();
    if (!pile) look();
    else
      log.warn(
        `abort listeners pile up on ctx.${pile.name}, which outlives a call. They take memory, and each makes the next slower to add. Remove a listener when its work ends.`,
        { listeners: pile.listeners },
      );
  }

  let cancel = after(LOOK_EVERY_MS, look);
  onAbort(signal, () => cancel());
}
