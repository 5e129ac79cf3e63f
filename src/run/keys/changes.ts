import { toJson } from "../../input/json.js";
import { clip } from "../../input/text.js";
import type { KubeObject } from "../../kube/objects.js";

/** Past these, comparing stops: the rest of a change is unknown, and a deep one is named by its ancestor. */
const MOST_DIFFERENCES = 200;
const DEEPEST = 32;
/** More than any key of a label, an annotation or a ConfigMap. */
const LONGEST_KEY = 320;
const SHOWN_FIELDS = 8;
const PATH_BYTES = 120;

type Path = (string | number)[];

export interface Difference {
  readonly path: Readonly<Path>;
  readonly removed: boolean;
}

/** One event of one object. It holds none of the object's values. */
export interface Change {
  readonly event: "created" | "changed" | "deleted";
  readonly uid: string | undefined;
  /** The resourceVersions before and after it. */
  readonly from: string | undefined;
  readonly to: string | undefined;
  readonly isNewGeneration: boolean;
  /** Without the metadata that the server keeps for itself. */
  readonly differences: readonly Difference[];
}

export function changeOf(previous: KubeObject | undefined, current: KubeObject | undefined): Change {
  const differences: Difference[] = [];
  if (previous && current) compare(previous, current, [], differences);
  return {
    event: !previous ? "created" : current ? "changed" : "deleted",
    uid: (current ?? previous)?.metadata.uid,
    from: previous?.metadata.resourceVersion,
    to: current?.metadata.resourceVersion,
    isNewGeneration: previous?.metadata.generation !== current?.metadata.generation,
    differences,
  };
}

/** As many as `fieldsOf` needs. It is always a copy, which has no spare room for a history to keep. */
export function differencesToShow({ differences }: Change): readonly Difference[] {
  return differences.slice(0, SHOWN_FIELDS + 1);
}

/** The paths for a person. They are put into words only now, as most are never asked for. */
export function fieldsOf(differences: readonly Difference[] = []): string[] {
  return differences.map(({ path }, index) => (index < SHOWN_FIELDS ? formatPath(path) : "…"));
}

function formatPath(path: Difference["path"]): string {
  const steps = path.map((step, index) => {
    if (typeof step === "number" || !/^[\w-]+\u2026?$/.test(step)) return `[${JSON.stringify(step)}]`;
    return index > 0 ? `.${step}` : step;
  });
  return clip(steps.join(""), PATH_BYTES);
}

/** Of two values that are not the same one. It runs for every event, and is a fifth slower when split into parts. */
function compare(before: unknown, after: unknown, path: Path, found: Difference[]): void {
  if (found.length >= MOST_DIFFERENCES || isBookkeeping(path)) return;
  if (!isContainer(before) || !isContainer(after) || Array.isArray(before) !== Array.isArray(after)) {
    found.push({ path: path.map(bounded), removed: after === undefined });
  } else if (path.length === DEEPEST) {
    if (toJson(before) !== toJson(after)) found.push({ path: path.map(bounded), removed: false });
  } else if (Array.isArray(before) && Array.isArray(after)) {
    for (let index = 0; index < Math.max(before.length, after.length); index++) {
      if (before[index] === after[index]) continue;
      path.push(index);
      compare(before[index], after[index], path, found);
      path.pop();
    }
  } else {
    const keys = Object.keys(before);
    let kept = 0;
    for (const key in after) {
      // The server keeps the order of fields, which saves looking them up.
      const had = keys[kept] === key || Object.hasOwn(before, key);
      const was = had ? before[key] : undefined;
      if (had) kept++;
      if (was === after[key]) continue;
      path.push(key);
      compare(was, after[key], path, found);
      path.pop();
    }
    if (kept === keys.length) return;
    for (const key of keys)
      if (!Object.hasOwn(after, key)) compare(before[key], undefined, [...path, key], found);
  }
}

function isBookkeeping(path: Path): boolean {
  if (path.length !== 2 || path[0] !== "metadata") return false;
  return path[1] === "resourceVersion" || path[1] === "generation" || path[1] === "managedFields";
}

function bounded(step: string | number): string | number {
  return typeof step === "string" && step.length > LONGEST_KEY ? clip(step, LONGEST_KEY) : step;
}

type Container = Record<string, unknown>;

function isContainer(value: unknown): value is Container {
  return typeof value === "object" && value !== null;
}
