import { scan, signatureOf } from "./scan.js";
import type { Snapshot } from "./snapshots.js";

/** A scan of more paths than this answers for several deletes, so that each pays for this many. */
const PATHS_PER_CHECK = 16;
/** But for no longer than this, and not past an event of the watch. */
const GOOD_FOR_MS = 1000;

/**
 * Gives a check, to be made before each delete, that the files are still what the snapshot says. The
 * watch can lag or miss a change, so the disk has the last word.
 */
export function recheckOf(directory: string, snapshot: Snapshot): () => Promise<boolean> {
  let credit = { checks: 0, until: 0, events: 0 };
  return async () => {
    const events = snapshot.events();
    if (--credit.checks > 0 && performance.now() < credit.until && events === credit.events) return true;
    const scanned = await scan(directory);
    const isCurrent = snapshot.signature === signatureOf(scanned);
    const checks = isCurrent ? scanned.cost / PATHS_PER_CHECK : 0;
    credit = { checks, until: performance.now() + GOOD_FOR_MS, events };
    return isCurrent;
  };
}
