import { unlessAborted } from "../../async/signals.js";
import { type Backoff, backoffMs, sleep } from "../../async/time.js";
import type { Client } from "../../kube/client/types.js";
import { parseId } from "../../kube/objects.js";
import type { RunOptions } from "../options.js";
import { readSelected } from "../reads/selected.js";
import type { Ledger } from "./ledger.js";
import { isBehind } from "./own-write.js";

/** It slows down, since a watch that is only late is the likelier cause. */
const BETWEEN_LOOKS: Backoff = { firstMs: 5000, longestMs: 20_000 };

/**
 * Asks the server about each write that the cache is slow to show, until the run stops. One that a restore
 * of etcd has undone has no event, so its key would wait for good, or the write never made again.
 */
export async function lookForLostWrites(
  { kinds: { primary }, stopping }: RunOptions,
  ledger: Ledger,
  client: Client,
): Promise<void> {
  // The last run may have left some.
  let since = performance.now() - BETWEEN_LOOKS.firstMs;
  for (let looks = 0; !stopping.aborted; ) {
    const doubtful = ledger.settle().filter(([id, { at }]) => at <= since && primary.get(id));
    looks = doubtful.length > 0 ? looks + 1 : 0;
    for (const [id, write] of doubtful) {
      if (stopping.aborted) return;
      const isAwaited = (): boolean => ledger.unshownWriteTo(id) === write;
      if (!isAwaited()) continue;
      // The informer reports a server that does not answer, and there will be another look.
      const reading = readSelected(client, primary.resource, parseId(id)).catch(() => undefined);
      const stored = await unlessAborted(reading, stopping);
      // Prevents: a wait for a write that a restore has undone.
      if (stored && isBehind(stored, write) && isAwaited()) ledger.lost(id, stored);
    }
    await ledger.untilUnshown();
    since = performance.now();
    await sleep(backoffMs(BETWEEN_LOOKS, looks), stopping);
  }
}
