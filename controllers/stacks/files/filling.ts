import { type Scan, TOP } from "./scan.js";

/** Tells a folder that has been emptied from a volume that is not filled yet. */
export interface Filling {
  /** The IDs of the folders that have been seen to hold a stack's file. */
  readonly filled: ReadonlySet<string>;
  /** The names of the other subfolders, and `TOP` if the directory is such a folder itself. */
  readonly unfilled: ReadonlySet<string>;
}

export function fillingAfter({ listings }: Scan, before?: Filling): Filling {
  const hasFile = (name: string): boolean =>
    name !== TOP && (listings.get(name)?.entries.some((entry) => "stamp" in entry) ?? false);
  const filled = new Set<string>();
  const unfilled = new Set<string>();
  for (const [name, { id }] of listings) {
    const holdsFile = name === TOP ? [...listings.keys()].some(hasFile) : hasFile(name);
    // Prevents: a last stack that is never pruned.
    const wasFilled = before?.filled.has(id);
    if (holdsFile || wasFilled) filled.add(id);
    else unfilled.add(name);
  }
  return { filled, unfilled };
}
