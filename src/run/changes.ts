import { clip } from "../input/text.js";
import type { KubeObject } from "../kube/objects.js";

/** Past these, comparing stops: the rest of a change is unknown, and a deep one is named by its ancestor. */
const MOST_DIFFERENCES = 200;
const DEEPEST = 32;
const SHOWN_FIELDS = 8;
const PATH_BYTES = 120;
/** They change with every write, and say nothing of it. */
const BOOKKEEPING: readonly unknown[] = ["resourceVersion", "generation", "managedFields"];

export interface Difference {
  readonly path: readonly (string | number)[];
  readonly removed: boolean;
}

/** One event of one object. It holds none of the object's values. */
export interface Change {
  readonly event: "created" | "changed" | "deleted";
  /** What the write that caused it was answered with. */
  readonly stamp: string;
  /** The resourceVersion before it. */
  readonly from: string | undefined;
  readonly differences: readonly Difference[];
}

export function changeOf(previous: KubeObject | undefined, current: KubeObject | undefined): Change {
  const differences: Difference[] = [];
  if (previous && current) compare(previous, current, [], differences);
  return {
    event: !previous ? "created" : current ? "changed" : "deleted",
    stamp: stampOf((current ?? previous) as KubeObject, !current),
    from: previous?.metadata.resourceVersion,
    differences,
  };
}

export function stampOf({ metadata }: KubeObject, gone: boolean): string {
  return `${metadata.uid} ${gone ? "gone" : metadata.resourceVersion}`;
}

/** The paths to show a person. */
export function fieldsOf({ differences }: Change): string[] {
  const shown = differences.filter(({ path }) => !(path[0] === "metadata" && BOOKKEEPING.includes(path[1])));
  const fields = shown.slice(0, SHOWN_FIELDS).map(({ path }) => formatPath(path));
  return shown.length > SHOWN_FIELDS ? [...fields, "…"] : fields;
}

function formatPath(path: Difference["path"]): string {
  const steps = path.map((step, index) =>
    typeof step === "string" && /^[\w-]+$/.test(step)
      ? index > 0
        ? `.${step}`
        : step
      : `[${JSON.stringify(step)}]`,
  );
  const text = steps.join("");
  return text.length > PATH_BYTES ? clip(text, PATH_BYTES) : text;
}

function compare(before: unknown, after: unknown, path: (string | number)[], found: Difference[]): void {
  if (found.length >= MOST_DIFFERENCES) return;
  if (!isContainer(before) || !isContainer(after) || Array.isArray(before) !== Array.isArray(after)) {
    found.push({ path: [...path], removed: after === undefined });
  } else if (path.length === DEEPEST) {
    if (JSON.stringify(before) !== JSON.stringify(after)) found.push({ path: [...path], removed: false });
  } else if (Array.isArray(before) && Array.isArray(after)) {
    for (let index = 0; index < Math.max(before.length, after.length); index++)
      descend(index, before[index], after[index], path, found);
  } else {
    for (const key in after)
      descend(key, Object.hasOwn(before, key) ? before[key] : undefined, after[key], path, found);
    for (const key in before)
      if (!Object.hasOwn(after, key)) descend(key, before[key], undefined, path, found);
  }
}

function descend(
  step: string | number,
  before: unknown,
  after: unknown,
  path: (string | number)[],
  found: Difference[],
): void {
  if (before === after) return;
  path.push(step);
  compare(before, after, path, found);
  path.pop();
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}
