import { sleep } from "../async/time.js";
import type { Trouble } from "./status.js";

const MOST_KEPT = 20;
const LOOK_EVERY_MS = 2000;

/** A row's troubles after one more look at it. */
export function troublesAfter(troubles: readonly Trouble[], isTroubled: boolean): readonly Trouble[] {
  const last = troubles.at(-1);
  const open = last?.until === undefined ? last : undefined;
  if (isTroubled === (open !== undefined)) return troubles;
  const now = new Date().toISOString();
  if (open) return [...troubles.slice(0, -1), { ...open, until: now }];
  return [...troubles, { since: now }].slice(-MOST_KEPT);
}

/** An object becomes stuck with no event, and counts are no change of a row, so the timeline has to look. */
export async function followTroubles(
  rows: Iterable<{ lookForTrouble(): void }>,
  signal: AbortSignal,
): Promise<void> {
  while (!signal.aborted) {
    for (const row of rows) row.lookForTrouble();
    await sleep(LOOK_EVERY_MS, signal);
  }
}
