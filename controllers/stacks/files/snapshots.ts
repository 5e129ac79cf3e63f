import { isDeepStrictEqual } from "node:util";
import type { Logger } from "oncrd";
import { sleep } from "../../../src/async/time.js";
import { Wake } from "../../../src/async/wake.js";
import type { File } from "./file.js";
import { type Filling, fillingAfter } from "./filling.js";
import { type Folder, readFolders } from "./folder.js";
import { type Scan, scan, signatureOf, TOP } from "./scan.js";
import { watchDirectory } from "./watch.js";

/** How long a folder must rest before it is read, so that a file is not caught between two writes. */
const SETTLE_MS = 200;
/** For changes that raise no event, as on a network file system. */
const RESCAN_MS = 30_000;

/** The directory as last read. */
export interface Snapshot {
  /** A folder keeps its identity while it is unchanged, and its old contents while it is changing. */
  readonly folders: ReadonlyMap<string, Folder>;
  /** The files that are in no subfolder. */
  readonly strays: readonly File[];
  readonly unfilled: Filling["unfilled"];
  /** Why the directory cannot be read. The rest then says nothing. */
  readonly error?: string | undefined;
  /** Of the scan that `folders` matches. Absent while any folder is changing. */
  readonly signature?: string | undefined;
  /** When it was taken, by `performance.now()`. */
  readonly since: number;
  /** How many events the watch has raised by now. */
  events(): number;
}

/** With the files of the top level among its folders, as `TOP`. */
type Reading = Pick<Snapshot, "folders" | "error" | "signature">;

/** Publishes a snapshot of the directory, and another after each change. */
export async function followDirectory(
  directory: string,
  publish: (snapshot: Snapshot) => void,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const wake = new Wake();
  let events = 0;
  const changed = (): void => {
    events++;
    wake.now();
  };
  const watching = watchDirectory(directory, changed, log, signal);
  let last: Reading | undefined;
  let filling: Filling | undefined;
  let ignored: readonly string[] = [];
  while (!signal.aborted) {
    const scanned = await scan(directory);
    filling = fillingAfter(scanned, filling);
    const paths = scanned.listings.get(TOP)?.entries.map(({ path }) => path) ?? ignored;
    if (paths.length > 0 && !isDeepStrictEqual(paths, ignored)) {
      log.warn("ignoring files that are in no subfolder", { files: paths });
    }
    ignored = paths;
    await sleep(SETTLE_MS, signal);
    const next = await read(directory, scanned, last?.folders ?? new Map(), signal);
    if (signal.aborted) break;
    if (next && !(last && isUnchanged(last, next))) {
      last = next;
      publish({
        ...next,
        folders: new Map([...next.folders].filter(([name]) => name !== TOP)),
        // Prevents: a top level that is not read.
        strays: next.folders.get(TOP)?.files ?? [],
        unfilled: filling.unfilled,
        since: performance.now(),
        events: () => events,
      });
    }
    if (next?.signature) await wake.wait(RESCAN_MS, signal);
  }
  await watching;
}

/** Reads what was scanned, and trusts only the folders that a second scan finds the same. */
async function read(
  directory: string,
  before: Scan,
  last: Reading["folders"],
  signal: AbortSignal,
): Promise<Reading | undefined> {
  if (signal.aborted) return undefined;
  const folders = await readFolders(directory, before.listings, last, signal);
  const after = await scan(directory);
  const signature = signatureOf(after);
  if (signature === signatureOf(before)) return { folders, signature, error: after.error };
  if (before.error || after.error) return undefined;
  for (const name of new Set([...before.listings.keys(), ...after.listings.keys()])) {
    if (isDeepStrictEqual(before.listings.get(name), after.listings.get(name))) continue;
    const old = last.get(name);
    if (old) folders.set(name, old);
    else folders.delete(name);
  }
  return { folders };
}

function isUnchanged(last: Reading, next: Reading): boolean {
  return (
    last.signature === next.signature &&
    last.folders.size === next.folders.size &&
    [...next.folders].every(([name, folder]) => last.folders.get(name) === folder)
  );
}
