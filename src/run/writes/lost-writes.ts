import { unlessAborted } from "../../async/signals.js";
import { type Backoff, BackoffCounter, sleep } from "../../async/time.js";
import type { Client } from "../../kube/client/types.js";
import { parseId } from "../../kube/objects.js";
import { overlayOf } from "../reads/overlay.js";
import { readSelected } from "../reads/selected.js";
import type { Ledger, PlacedWrite } from "./ledger.js";
import { isBehind, knownTo } from "./own-write.js";

/** It slows down, since a watch that is only late is the likelier cause. */
const BETWEEN_LOOKS: Backoff = { firstMs: 5000, longestMs: 20_000 };

/**
 * Asks the server about each write that the cache is slow to show, until the run stops. One that a restore
 * of etcd has undone has no event, so its key would wait for good, or the write never made again.
 */
export async function lookForLostWrites(
  ledger: Ledger,
  client: Client,
  stopping: AbortSignal,
): Promise<void> {
  const isAwaited = ({ source, id, write }: PlacedWrite): boolean =>
    ledger.unshownWrite(source, id) === write;

  async function lookFor(placed: PlacedWrite): Promise<void> {
    const { source, id, write } = placed;
    const stored = await readSelected(client, source.resource, parseId(id));
    if (stopping.aborted || !isAwaited(placed)) return;
    // Prevents: a wait for a write that a restore has undone.
    if (stored ? isBehind(stored, write) : !knownTo(source, id)) ledger.lost(placed, stored);
  }

  const backoff = new BackoffCounter(BETWEEN_LOOKS);
  // The last run may have left some.
  let since = performance.now() - BETWEEN_LOOKS.firstMs;
  while (!stopping.aborted) {
    const doubtful = ledger.settle().filter((placed) => placed.write.at <= since && matters(placed));
    if (doubtful.length === 0) backoff.reset();
    for (const placed of doubtful) {
      if (stopping.aborted) return;
      // The informer reports a server that does not answer, and there will be another look.
      if (isAwaited(placed))
        await unlessAborted(
          lookFor(placed).catch(() => {}),
          stopping,
        );
    }
    await ledger.untilUnshown();
    since = performance.now();
    await sleep(backoff.nextMs(), stopping);
  }
}

/** Whether anyone is shown or denied an object because of it. */
function matters({ source, id, write }: PlacedWrite): boolean {
  return Boolean(knownTo(source, id) ?? overlayOf(source, id, write).object);
}
