import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { digestOf } from "../../../src/input/digest.js";
import { Source, YamlError } from "../../../src/input/yaml/source.js";
import { type Manifest, parseManifests } from "../manifests.js";
import { messageOf } from "../messages.js";
import type { Entry } from "./scan.js";

export type File = { readonly entry: Entry } & (
  | { readonly state: "parsed"; readonly manifests: readonly Manifest[] }
  /** What a failed or unfinished `command > file` leaves: nothing, `---`, `null` or an empty List. */
  | { readonly state: "blank" }
  /** `digest` is of its path and its text. */
  | { readonly state: "invalid"; readonly error: string; readonly content: Buffer; readonly digest: string }
  | { readonly state: "unreadable"; readonly error: string }
);

export const MAX_FILE_BYTES = 8 * 2 ** 20;

export function unreadable(entry: Entry, cause: string): File {
  return { entry, state: "unreadable", error: `${entry.path}: ${cause}` };
}

export async function readEntry(directory: string, entry: Entry): Promise<File> {
  if ("error" in entry) return unreadable(entry, entry.error);
  if (entry.size > MAX_FILE_BYTES) {
    return unreadable(entry, `larger than ${MAX_FILE_BYTES / 2 ** 20} MiB. Split it.`);
  }
  try {
    return await parseFile(entry, await readFile(join(directory, entry.path)));
  } catch (error) {
    return unreadable(entry, messageOf(error));
  }
}

export async function parseFile(entry: Entry, content: Buffer): Promise<File> {
  const source = new Source(entry.path, content);
  try {
    const manifests = source.text.trim() === "" ? [] : await parseManifests(source);
    if (manifests.length === 0 && !isOnlyComments(source.text)) return { entry, state: "blank" };
    return { entry, state: "parsed", manifests };
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    const digest = digestOf(entry.path, source.text);
    return { entry, state: "invalid", error: error.message, content, digest };
  }
}

/** The way to say that a file is empty on purpose. */
function isOnlyComments(text: string): boolean {
  // Prevents: null taken for an empty file.
  return text.includes("#") && !/^(?:---|\.\.\.)?[ \t]*(?!---|\.\.\.)[^\s#]/m.test(text);
}
