import { realpath, stat } from "node:fs/promises";
import { relative, sep } from "node:path";
import { watch } from "chokidar";
import type { Logger } from "oncrd";
import { childOf, release } from "../../../src/async/signals.js";
import { type Backoff, BackoffCounter, sleep } from "../../../src/async/time.js";
import { messageOf } from "../messages.js";
import { isHidden } from "./scan.js";

const ROOT_CHECK_MS = 1000;
/** Each takes kilobytes, and links can lead to any number. The rest is left to the periodic scan. */
const MAX_WATCHED = 20_000;
const RETRY: Backoff = { firstMs: 1000, longestMs: 30_000 };

/** Calls `changed` whenever something in the directory may have changed, also after a gap in the watch. */
export async function watchDirectory(
  directory: string,
  changed: () => void,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const backoff = new BackoffCounter(RETRY, RETRY.longestMs);
  while (!signal.aborted) {
    try {
      await watchUntilReplaced(directory, changed, signal);
      changed();
    } catch (error) {
      const retryInMs = backoff.nextMs();
      log.warn("the directory watch failed", { directory, cause: messageOf(error), retryInMs });
      changed();
      await sleep(retryInMs, signal);
    }
  }
}

/** A watch stays with the folder that it began on, even if a link on the way is swapped, as git-sync does. */
async function watchUntilReplaced(
  directory: string,
  changed: () => void,
  signal: AbortSignal,
): Promise<void> {
  const root = await rootOf(directory);
  const failed = childOf(signal);
  const watched = new Set<string>();
  const hasRoomFor = (path: string): boolean =>
    (watched.size < MAX_WATCHED ? watched.add(path) : watched).has(path);
  const watcher = watch(root.path, {
    ignoreInitial: true,
    // A stack that cannot be read says so in its own row, and must not end the watch of the others.
    ignorePermissionErrors: true,
    ignored: (path) => relative(root.path, path).split(sep).some(isHidden) || !hasRoomFor(path),
  })
    .on("all", (event, path) => {
      if (event === "unlink" || event === "unlinkDir") watched.delete(path);
      changed();
    })
    .on("ready", changed)
    .on("error", (error) => failed.abort(error));
  try {
    while (!signal.aborted) {
      await sleep(ROOT_CHECK_MS, failed.signal);
      if (!signal.aborted) failed.signal.throwIfAborted();
      const now = await rootOf(directory);
      if (now.path !== root.path || now.inode !== root.inode) return;
    }
  } finally {
    release(failed);
    await watcher.close();
  }
}

async function rootOf(directory: string): Promise<{ path: string; inode: bigint }> {
  const path = await realpath(directory);
  return { path, inode: (await stat(path, { bigint: true })).ino };
}
