import type { BigIntStats } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../messages.js";

/** A manifest file, or something that could not be looked at and so may hold manifests. */
export type Entry =
  /** `stamp` changes whenever the file may have. */
  | { readonly path: string; readonly stamp: string; readonly size: number }
  | { readonly path: string; readonly error: string };

/** The directory at one moment, without the contents of its files. Paths are relative to it. */
export type Scan =
  | { readonly folders: ReadonlyMap<string, readonly Entry[]>; readonly strays: readonly string[] }
  | { readonly error: string };

const MANIFEST = /\.(ya?ml|json)$/i;

/** Covers the swap and lock files of editors, `.git`, and the `..data` of a mounted ConfigMap. */
export const isHidden = (name: string): boolean => name.startsWith(".") || name === "lost+found";

export async function scan(directory: string): Promise<Scan> {
  const folders = new Map<string, Entry[]>();
  const strays: string[] = [];
  try {
    const root = await stat(directory, { bigint: true });
    for (const name of await namesIn(directory)) {
      // A link that leads nowhere is a folder that cannot be read, not one that was removed.
      const stats = await stat(join(directory, name)).catch(() => undefined);
      if (stats?.isDirectory() ?? true) folders.set(name, await walk(directory, name, [inodeOf(root)]));
      else if (MANIFEST.test(name)) strays.push(name);
    }
    return { folders, strays };
  } catch (error) {
    return { error: `cannot read the directory: ${messageOf(error)}` };
  }
}

/** Equal for two scans only if nothing changed between them. */
export function signatureOf(scanned: Scan): string {
  return JSON.stringify("error" in scanned ? scanned.error : [...scanned.folders]);
}

async function walk(directory: string, path: string, above: readonly string[]): Promise<Entry[]> {
  try {
    const stats = await stat(join(directory, path), { bigint: true });
    if (stats.isDirectory()) {
      if (above.includes(inodeOf(stats))) return [{ path, error: "a link leads back to a folder above it" }];
      const entries: Entry[] = [];
      for (const name of await namesIn(join(directory, path))) {
        entries.push(...(await walk(directory, `${path}/${name}`, [...above, inodeOf(stats)])));
      }
      return entries;
    }
    if (!MANIFEST.test(path)) return [];
    // Reading a named pipe would never end.
    if (!stats.isFile()) return [{ path, error: "not a regular file" }];
    return [{ path, stamp: `${inodeOf(stats)} ${stats.mtimeNs} ${stats.ctimeNs}`, size: Number(stats.size) }];
  } catch (error) {
    return [{ path, error: messageOf(error) }];
  }
}

async function namesIn(folder: string): Promise<string[]> {
  return (await readdir(folder)).filter((name) => !isHidden(name)).sort();
}

const inodeOf = ({ dev, ino }: BigIntStats): string => `${dev}:${ino}`;
