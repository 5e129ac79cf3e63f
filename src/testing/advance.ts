import { setImmediate as nextTurn } from "node:timers/promises";
import { formatCount } from "../cli/wording/text.js";
import { parseDuration } from "../input/duration.js";
import { notNegative } from "../input/validation.js";
import type { Manager } from "../manager/manager.js";
import type { MovableClock } from "./movable-clock.js";
import { type Subject, untilAtRest } from "./settled/settled.js";
import { workOf } from "./settled/work.js";

/** Enough for 30 days of one object that is requeued every minute. */
const MOST_STEPS = 50_000;
/** The pace of this many steps tells whether the rest would be too many. By then a backoff has grown long. */
const SAMPLE_STEPS = 2000;
/** A call that sends no request ends within this many turns of the event loop. */
const QUICK_TURNS = 5;
/** A delay is no work while the clock is being moved, as the next step ends that delay. */
const NO_DELAY = Number.NEGATIVE_INFINITY;

export function millisecondsOf(duration: string | number): number {
  if (typeof duration === "string") return parseDuration(duration);
  notNegative(duration, "advance: the number of milliseconds");
  return duration;
}

/** Fires each timer that is due within this time, once the work of the timer before is done. */
export async function advance(ms: number, clock: MovableClock, subject: Subject): Promise<void> {
  const { manager, ending } = subject;
  const hasWork = (): boolean => manager.internals.board.sorted.some((row) => workOf(row, NO_DELAY));
  let writesAtRest = 0;
  async function rest(): Promise<void> {
    await untilAtRest(subject, NO_DELAY);
    writesAtRest = countWrites(manager);
  }

  await rest();
  const limit = clock.beginMove(ms);
  try {
    for (let steps = 1; clock.step(limit); steps++) {
      if (steps % SAMPLE_STEPS === 0) checkPace(manager, (steps * ms) / (ms - (limit - clock.elapsed())));
      await nextTurn();
      for (let turn = 0; turn < QUICK_TURNS && hasWork(); turn++) await nextTurn();
      // To compare the caches with the server takes far longer than a call that has written nothing.
      if (hasWork() || ending() || countWrites(manager) !== writesAtRest) await rest();
    }
  } finally {
    clock.resume();
  }
  await rest();
}

function countWrites({ internals }: Manager): number {
  let writes = 0;
  for (const counts of internals.clusters.requestCounts)
    for (const [series, count] of counts) if (!series.includes(" GET ")) writes += count;
  return writes;
}

function checkPace({ internals: { board } }: Manager, expectedSteps: number): void {
  if (expectedSteps <= MOST_STEPS) return;
  const [busiest] = board.sorted.toSorted((a, b) => (b.stats?.adds ?? 0) - (a.stats?.adds ?? 0));
  throw new Error(
    `advance: requeues and retries would fall due about ${formatCount(Number(expectedSteps.toPrecision(2)))} times, and the limit is ${formatCount(MOST_STEPS)}. Most are of the controller ${busiest?.id.name}. Give that a longer requeueAfterMs in this test, or advance by less.`,
  );
}
