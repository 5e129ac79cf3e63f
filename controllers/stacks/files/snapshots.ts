import type { Logger } from "oncrd";
import { sleep } from "../../../src/async/time.js";
import { Wake } from "../wake.js";
import { type Folder, isSame, readFolder } from "./folder.js";
import { type Scan, scan, signatureOf } from "./scan.js";
import { watchDirectory } from "./watch.js";

/** How long a folder must rest before it is read, so that a file is not caught between two writes. */
const SETTLE_MS = 200;
/** For changes that raise no event, as on a network file system. */
const RESCAN_MS = 30_000;

/** The directory as last read. */
export interface Snapshot {
  /** A folder keeps its identity while it is unchanged, and its old contents while it is changing. */
  readonly folders: ReadonlyMap<string, Folder>;
  /** Why the directory cannot be read. `folders` then says nothing. */
  readonly error?: string;
  /** Of the scan that `folders` matches. Absent while any folder is changing. */
  readonly signature?: string;
  /** When it was taken, by `performance.now()`. */
  readonly since: number;
}

/** Publishes a snapshot of the directory, and another after each change. */
export async function followDirectory(
  directory: string,
  publish: (snapshot: Snapshot) => void,
  log: Logger,
  signal: AbortSignal,
): Promise<void> {
  const wake = new Wake();
  const watching = watchDirectory(directory, wake.now, log, signal);
  let last: Snapshot | undefined;
  let strays: readonly string[] = [];
  while (!signal.aborted) {
    const scanned = await scan(directory);
    if ("strays" in scanned && !isSame(scanned.strays, strays)) {
      strays = scanned.strays;
      if (strays.length > 0) log.warn("ignoring files that are in no subfolder", { files: strays });
    }
    await sleep(SETTLE_MS, signal);
    const next = await read(directory, scanned, last, signal);
    if (signal.aborted) break;
    if (next && !(last && isUnchanged(last, next))) {
      last = next;
      publish(next);
    }
    if (next?.signature) await wake.wait(RESCAN_MS, signal);
  }
  await watching;
}

/** Whether the files are still, at this moment, what the snapshot says. */
export async function isCurrent(directory: string, { signature }: Snapshot): Promise<boolean> {
  return signature === signatureOf(await scan(directory));
}

/** Reads what was scanned, and trusts only the folders that a second scan finds the same. */
async function read(
  directory: string,
  before: Scan,
  last: Snapshot | undefined,
  signal: AbortSignal,
): Promise<Snapshot | undefined> {
  const folders = new Map<string, Folder>();
  for (const [name, entries] of "folders" in before ? before.folders : []) {
    if (signal.aborted) return undefined;
    folders.set(name, await readFolder(directory, name, entries, last?.folders.get(name)));
  }
  const after = await scan(directory);
  const [signature, since] = [signatureOf(after), performance.now()];
  if (signature === signatureOf(before)) {
    return { folders, signature, since, ...("error" in after && { error: after.error }) };
  }
  if ("error" in before || "error" in after) return undefined;
  for (const name of new Set([...before.folders.keys(), ...after.folders.keys()])) {
    if (isSame(before.folders.get(name), after.folders.get(name))) continue;
    const old = last?.folders.get(name);
    if (old) folders.set(name, old);
    else folders.delete(name);
  }
  return { folders, since };
}

function isUnchanged(last: Snapshot, next: Snapshot): boolean {
  return (
    last.signature === next.signature &&
    last.folders.size === next.folders.size &&
    [...next.folders].every(([name, folder]) => last.folders.get(name) === folder)
  );
}
