import type { BigIntStats } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { digestOf } from "../../../src/input/digest.js";
import { messageOf } from "../messages.js";

/** A manifest file, or something that could not be looked at and so may hold manifests. */
export type Entry =
  /** `stamp` changes whenever the file may have. */
  | { readonly path: string; readonly stamp: string; readonly size: number }
  | { readonly path: string; readonly error: string };

/** The manifest files of one stack, or those that are in no subfolder. */
export interface Listing {
  /** Tells the folder from another that takes its path, as a new volume does. */
  readonly id: string;
  readonly entries: readonly Entry[];
}

/** The directory at one moment, without the contents of its files. Paths are relative to it. */
export type Scan = {
  /** By subfolder, and under `TOP` the directory's own. Empty if there is an `error`. */
  readonly listings: ReadonlyMap<string, Listing>;
  /** How many files and folders were looked at. */
  readonly cost: number;
  readonly error?: string;
};

/** Stands for the directory itself among the names of its subfolders. */
export const TOP = ".";

const MANIFEST = /\.(ya?ml|json)$/i;
/** Files of any type, and folders. Links can make a few folders lead to any number. */
const MAX_PATHS = { stack: 50_000, directory: 100_000 };

/** Covers the swap and lock files of editors, `.git`, and the `..data` of a mounted ConfigMap. */
export const isHidden = (name: string): boolean => name.startsWith(".") || name === "lost+found";

export async function scan(directory: string): Promise<Scan> {
  try {
    const root = await stat(directory, { bigint: true });
    const strays: Entry[] = [];
    const listings = new Map<string, Listing>([[TOP, { id: idOf(root), entries: strays }]]);
    let cost = 1;
    for (const name of await namesIn(directory)) {
      // A link that leads nowhere is a folder that cannot be read, not one that was removed.
      const stats = await stat(join(directory, name), { bigint: true }).catch(() => undefined);
      const { entries, paths } = await walk(directory, name, root);
      if (stats?.isDirectory() ?? true) listings.set(name, { id: stats ? idOf(stats) : "", entries });
      else strays.push(...entries);
      cost += paths;
      if (cost > MAX_PATHS.directory) throw new Error(tooMany(MAX_PATHS.directory));
    }
    return { listings, cost };
  } catch (error) {
    return { listings: new Map(), cost: 1, error: `cannot read the directory: ${messageOf(error)}` };
  }
}

/** Equal for two scans only if nothing changed between them. */
export function signatureOf({ listings, error }: Scan): string {
  return digestOf(error, [...listings]);
}

async function walk(
  directory: string,
  start: string,
  root: BigIntStats,
): Promise<{ entries: Entry[]; paths: number }> {
  const entries: Entry[] = [];
  let paths = 1;

  async function visit(path: string, above: readonly string[]): Promise<void> {
    try {
      const stats = await stat(join(directory, path), { bigint: true });
      if (stats.isDirectory()) {
        if (above.includes(inodeOf(stats))) throw new Error("a link leads back to a folder above it");
        const names = await namesIn(join(directory, path));
        paths += names.length;
        for (const name of names) {
          if (paths <= MAX_PATHS.stack) await visit(`${path}/${name}`, [...above, inodeOf(stats)]);
        }
      } else if (MANIFEST.test(path)) {
        // Reading a named pipe would never end.
        if (!stats.isFile()) throw new Error("not a regular file");
        const stamp = `${inodeOf(stats)} ${stats.mtimeNs} ${stats.ctimeNs}`;
        entries.push({ path, stamp, size: Number(stats.size) });
      }
    } catch (error) {
      entries.push({ path, error: messageOf(error) });
    }
  }

  await visit(start, [inodeOf(root)]);
  if (paths <= MAX_PATHS.stack) return { entries, paths };
  return { entries: [{ path: start, error: tooMany(MAX_PATHS.stack) }], paths: 1 };
}

async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder)).filter((name) => !isHidden(name)).sort();
}

const tooMany = (limit: number): string => `more than ${limit} files and folders. Move some out.`;
const inodeOf = ({ dev, ino }: BigIntStats): string => `${dev}:${ino}`;
/** A new folder often gets the inode of one that was just removed. */
const idOf = (stats: BigIntStats): string => `${inodeOf(stats)} ${stats.birthtimeNs}`;
