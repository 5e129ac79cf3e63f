import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Source, YamlError } from "../../../src/input/yaml/source.js";
import { PARENT_PREFIX } from "../applyset.js";
import { type Manifest, parseManifests } from "../manifests.js";
import { messageOf } from "../messages.js";
import type { Entry } from "./scan.js";

export type File = { readonly entry: Entry } & (
  | { readonly state: "parsed"; readonly manifests: readonly Manifest[] }
  /** Nothing but white space: what a failed or unfinished `command > file` leaves. */
  | { readonly state: "blank" }
  | { readonly state: "invalid"; readonly error: string; readonly text: string }
  | { readonly state: "unreadable"; readonly error: string }
);

/** What a stack's subfolder holds. */
export interface Folder {
  readonly files: readonly File[];
  /** Those of the files that parse, in order. */
  readonly manifests: readonly Manifest[];
  /** Why the stack cannot be applied. */
  readonly errors: readonly string[];
}

const MAX_FILE_MIB = 8;
const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const STACK_NAME = new RegExp(`^(?=.{1,${253 - PARENT_PREFIX.length}}$)${LABEL}(\\.${LABEL})*$`);

export const isSame = (one: unknown, other: unknown): boolean =>
  JSON.stringify(one) === JSON.stringify(other);

/** Reads the files that differ from `previous`, and returns `previous` itself if none does. */
export async function readFolder(
  directory: string,
  name: string,
  entries: readonly Entry[],
  previous?: Folder,
): Promise<Folder> {
  const known = new Map(previous?.files.map((file) => [JSON.stringify(file.entry), file]));
  const files: File[] = [];
  for (const entry of entries) {
    const file = known.get(JSON.stringify(entry));
    files.push(file && file.state !== "unreadable" ? file : await read(directory, entry));
  }
  const isUnchanged = (file: File, index: number): boolean =>
    file === previous?.files[index] || (file.state === "unreadable" && isSame(file, previous?.files[index]));
  return previous?.files.length === files.length && files.every(isUnchanged)
    ? previous
    : toFolder(name, files);
}

export function toFolder(name: string, files: readonly File[]): Folder {
  const errors = files.flatMap((file) => ("error" in file ? [file.error] : []));
  if (!STACK_NAME.test(name)) {
    errors.unshift(
      `${name}: a stack's name takes lower-case letters, digits, "-" and ".". Rename the folder.`,
    );
  }
  return {
    files,
    errors,
    manifests: files.flatMap((file) => (file.state === "parsed" ? file.manifests : [])),
  };
}

async function read(directory: string, entry: Entry): Promise<File> {
  const unreadable = (cause: string): File => ({
    entry,
    state: "unreadable",
    error: `${entry.path}: ${cause}`,
  });
  if ("error" in entry) return unreadable(entry.error);
  if (entry.size > MAX_FILE_MIB * 2 ** 20) return unreadable(`larger than ${MAX_FILE_MIB} MiB. Split it.`);
  let source: Source | undefined;
  try {
    source = new Source(entry.path, await readFile(join(directory, entry.path)));
    if (source.text.trim() === "") return { entry, state: "blank" };
    return { entry, state: "parsed", manifests: await parseManifests(source) };
  } catch (error) {
    if (!source || !(error instanceof YamlError)) return unreadable(messageOf(error));
    return { entry, state: "invalid", error: error.message, text: source.text };
  }
}
