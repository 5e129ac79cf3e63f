import { isDeepStrictEqual } from "node:util";
import { digestOf } from "../../../src/input/digest.js";
import { PARENT_PREFIX } from "../applyset.js";
import type { Manifest } from "../manifests.js";
import { indexManifests, type ManifestOf } from "./declarations.js";
import { type File, MAX_FILE_BYTES, readEntry, unreadable } from "./file.js";
import type { Entry, Listing } from "./scan.js";

/** What a stack's subfolder holds. */
export interface Folder {
  readonly files: readonly File[];
  /** Those of the files that parse, in order. */
  readonly manifests: readonly Manifest[];
  readonly manifestOf: ManifestOf;
  /** Why the stack cannot be applied. */
  readonly errors: readonly string[];
  /** If it was too large: of its entries and the room that it had, so that it is not read again in vain. */
  readonly refusal?: string;
}

/** What all folders together may keep in memory. */
const MAX_TOTAL_MIB = 64;
/** What a file or an object counts for at least. */
const LEAST_BYTES = 1024;
const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const STACK_NAME = new RegExp(`^(?=.{1,${253 - PARENT_PREFIX.length}}$)${LABEL}(\\.${LABEL})*$`);

/** Reads the files that differ from `previous`. A folder in which none does keeps its identity. */
export async function readFolders(
  directory: string,
  listings: ReadonlyMap<string, Listing>,
  previous: ReadonlyMap<string, Folder>,
  signal: AbortSignal,
): Promise<Map<string, Folder>> {
  const sized = [...listings].map(([name, { entries }]) => ({ name, entries, size: sum(entries, sizeOf) }));
  const folders: [string, Folder][] = [];
  let room = MAX_TOTAL_MIB * 2 ** 20;
  // The smallest first, so that it is the largest that is refused.
  for (const { name, entries, size } of sized.sort((one, other) => one.size - other.size)) {
    const old = previous.get(name);
    const refusal = digestOf(entries, room);
    const isHopeless = size > room || old?.refusal === refusal;
    const files = isHopeless ? undefined : await readFiles(directory, entries, old, room, signal);
    const folder = files ? toFolder(name, files) : tooLarge(name, refusal);
    folders.push([name, old && hasSameFiles(old, folder) ? old : folder]);
    room -= sum(files ?? [], weightOf);
  }
  return new Map(folders.sort(([one], [other]) => (one < other ? -1 : 1)));
}

export function toFolder(name: string, files: readonly File[]): Folder {
  const errors = files.flatMap((file) => ("error" in file ? [file.error] : []));
  if (!STACK_NAME.test(name)) {
    errors.unshift(
      `${name}: a stack's name takes lower-case letters, digits, "-" and ".". Rename the folder.`,
    );
  }
  const manifests = files.flatMap((file) => (file.state === "parsed" ? file.manifests : []));
  return { files, errors, manifests, manifestOf: indexManifests(manifests) };
}

/** `undefined` if they need more than `room`, or on abort. */
async function readFiles(
  directory: string,
  entries: readonly Entry[],
  previous: Folder | undefined,
  room: number,
  signal: AbortSignal,
): Promise<File[] | undefined> {
  const known = new Map(previous?.files.map((file) => [file.entry.path, file]));
  const files: File[] = [];
  let weight = 0;
  for (const entry of entries) {
    const old = known.get(entry.path);
    const isKnown = old && old.state !== "unreadable" && isDeepStrictEqual(old.entry, entry);
    const file = isKnown ? old : await readEntry(directory, entry);
    weight += weightOf(file);
    if (weight > room || signal.aborted) return undefined;
    files.push(file);
  }
  return files;
}

function tooLarge(name: string, refusal: string): Folder {
  const error = `with it, the directory's manifests take more than ${MAX_TOTAL_MIB} MiB. Move some out.`;
  return { ...toFolder(name, [unreadable({ path: name, error }, error)]), refusal };
}

function hasSameFiles(old: Folder, { files, refusal }: Folder): boolean {
  const isKept = (file: File, index: number): boolean =>
    file.state === "unreadable" ? isDeepStrictEqual(file, old.files[index]) : file === old.files[index];
  return old.refusal === refusal && old.files.length === files.length && files.every(isKept);
}

function sizeOf(entry: Entry): number {
  return Math.max(LEAST_BYTES, "size" in entry && entry.size <= MAX_FILE_BYTES ? entry.size : 0);
}

/** Aliases can make a file's objects larger than the file. */
function weightOf(file: File): number {
  const manifests = file.state === "parsed" ? file.manifests : [];
  return Math.max(
    sizeOf(file.entry),
    sum(manifests, ({ bytes }) => Math.max(LEAST_BYTES, bytes)),
  );
}

function sum<T>(items: readonly T[], of: (item: T) => number): number {
  return items.reduce((total, item) => total + of(item), 0);
}
