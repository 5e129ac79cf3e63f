// When a key's turns are a loop, and which of its causes then wait.
import { type Cause, provokerOf } from "./causes.js";

/** This many turns in a row that only own writes have caused are a loop, until none has come for a while. */
export const LOOP_TURNS = 50;
export const LOOP_ENDS_MS = 5000;
/** How long a cause that keeps a loop going waits. */
export const LOOP_DELAY_MS = 2000;
/** A loop that someone's change has interrupted is known again after this many turns. */
const TURNS_TO_RESUME = 10;

export interface Loop {
  readonly type: "looping";
  /** The one of its latest causes that tells the most. */
  cause: Cause;
  /** Who made that change. It is `asked` for once after each turn, until it is known. */
  writer: LoopWriter | "asked" | undefined;
  /** Whether its next turn has waited long enough. */
  isDue: boolean;
  /** Of the timer that ends it, if no further turn comes. */
  cancel(): void;
}

export type LoopWriter =
  { readonly type: "controller" | "admission" } | { readonly type: "other"; readonly manager: string };

/**
 * How many turns of a key in a row, this one included, nothing but the controller's own writes have caused, directly
 * or through a reaction. Each write passes its turn's count on, so a key that sets off itself needs no history for it.
 * Through another key's write it grows no faster than this key's own turns, of which the last had `before`.
 */
export function ownInARow(id: string, causes: readonly Cause[], before: number): number {
  let most = 0;
  let isInterrupted = false;
  for (const cause of causes) {
    const origin = provokerOf(cause);
    if (!origin) isInterrupted = true;
    else most = Math.max(most, origin.id === id ? origin.ownInARow : Math.min(origin.ownInARow, before));
  }
  if (!isInterrupted) return most + 1;
  return most >= LOOP_TURNS ? LOOP_TURNS - TURNS_TO_RESUME : 0;
}

/** Whether a cause would only take a loop round again. One whose turns fail counts as failing, but is slowed too. */
export function continuesLoop(id: string, trouble: "looping" | "failing" | undefined, cause: Cause): boolean {
  const origin = provokerOf(cause);
  if (!trouble || !origin) return false;
  // Another key's write may pass on a person's edit.
  if (trouble === "looping") return origin.ownInARow > 0;
  return origin.id === id && origin.ownInARow >= LOOP_TURNS;
}

/** The loop after a turn with these causes. Its writer stays known while the same kind of change keeps it going. */
export function loopAfter(last: Loop | undefined, causes: readonly Cause[], cancel: () => void): Loop {
  const cause = causes.reduce((best, each) => (weightOf(each) >= weightOf(best) ? each : best));
  const isKnown = typeof last?.writer === "object" && causes.some((each) => isSameKind(each, last.cause));
  return isKnown
    ? { ...last, isDue: false, cancel }
    : { type: "looping", cause, writer: undefined, isDue: false, cancel };
}

/** Has a loop go by a new cause if that tells more, or may tell its writer. Returns whether its writer is to be looked up. */
export function offerCause(loop: Loop, cause: Cause): boolean {
  const gain = weightOf(cause) - weightOf(loop.cause);
  if (gain < 0 || (gain === 0 && loop.writer !== undefined)) return false;
  loop.cause = cause;
  loop.writer = "asked";
  return true;
}

function isSameKind(one: Cause, other: Cause): boolean {
  return one.resource === other.resource && weightOf(one) === weightOf(other);
}

/** How much a cause tells of why a loop goes on. Our own write's event is no news if someone overwrites it. */
function weightOf({ reaction }: Cause): number {
  return reaction?.type === "overwrite" ? 2 : reaction?.type === "status" ? 0 : 1;
}
