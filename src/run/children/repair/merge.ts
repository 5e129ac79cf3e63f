// An entry merged into its child as an apply would do it, but with a choice about each thing that the entry lacks.
import { isRecord } from "../../../input/validation.js";
import { type FieldSet, isLeaf, type Step, stepsOf, stepTo, valueAt } from "./field-sets.js";
import type { Holders } from "./managers.js";

/** A field or an item that the child has and its entry lacks, with all that is below it. */
export interface Extra {
  readonly path: readonly Step[];
  readonly value: unknown;
  /** `mixed`: it is a record of which only some fields may be ours. Each of its fields is an extra too. */
  readonly holder: "us" | "others" | "restore" | "nobody" | "mixed";
}

type Keeps = (extra: Extra) => boolean;

interface Place extends Holders {
  readonly path: readonly Step[];
  /** The fields of a new child. They tell the keys of a list that no manager holds yet. */
  readonly fresh: FieldSet | undefined;
}

/** `keeps` is asked about each extra, and about a mixed one after its parts. */
export function merge(
  live: object,
  wanted: object,
  sets: Omit<Place, "path">,
  keeps: Keeps,
): Record<string, unknown> {
  return mergeRecords(live, wanted, { ...sets, path: [] }, keeps);
}

function mergeValues(live: unknown, wanted: unknown, place: Place, keeps: Keeps): unknown {
  if (live === undefined || live === wanted) return wanted;
  // The server reads an empty string as no value, wherever it has a default.
  if (wanted === undefined || wanted === null || wanted === "") return restOf(live, place, keeps) ?? wanted;
  return mergeParts(live, wanted, place, keeps) ?? wanted;
}

/** Nothing if the value is atomic. The managers' sets tell that, so no schema is needed. */
function mergeParts(live: unknown, wanted: unknown, place: Place, keeps: Keeps): object | undefined {
  const held = [place.ours, place.others, place.restored].flatMap(stepsOf);
  if (Array.isArray(live) && Array.isArray(wanted)) {
    const [step, ...steps] = [...held, ...stepsOf(place.fresh)];
    if (step) return mergeLists(live, wanted, [step, ...steps], place, keeps);
    // Applying `[]` to a list with keys removes nothing that a webhook has put there.
    return wanted.length === 0 && !(place.ours || place.others || place.restored) ? live : undefined;
  }
  if (!(isRecord(live) && isRecord(wanted))) return undefined;
  // Applying `{}` gives the same set as an atomic record has.
  const isAtomic = held.length === 0 && (place.others || (place.ours && Object.keys(wanted).length > 0));
  return isAtomic ? undefined : mergeRecords(live, wanted, place, keeps);
}

/** What stays of a value that the entry lacks. */
function restOf(live: unknown, place: Place, keeps: Keeps): unknown {
  const { path, ours, others, insisted, restored } = place;
  const isItem = !path.at(-1)?.startsWith("f:");
  if (ours && !isLeaf(ours) && !isItem) {
    const value = mergeParts(live, Array.isArray(live) ? [] : {}, place, keeps) ?? {};
    return Object.keys(value).length > 0 && keeps({ path, value, holder: "mixed" }) ? value : undefined;
  }
  // Our item goes even if others have added to it, but our `{}` does not.
  const isTheirs = isItem ? insisted?.["."] : (insisted ?? stepsOf(others)[0]);
  const holder = ours && !isTheirs ? "us" : others ? "others" : restored ? "restore" : "nobody";
  return keeps({ path, value: live, holder }) ? live : undefined;
}

function mergeRecords(live: object, wanted: object, place: Place, keeps: Keeps): Record<string, unknown> {
  const merged = Object.keys({ ...live, ...wanted }).map((key) => {
    const step = `f:${key}`;
    return [key, mergeValues(valueAt(live, [step]), valueAt(wanted, [step]), into(place, step), keeps)];
  });
  return Object.fromEntries(merged.filter(([, value]) => value !== undefined));
}

/** An extra item stays behind the item that it follows now, as a new order would restart pods. */
function mergeLists(
  live: readonly unknown[],
  wanted: readonly unknown[],
  known: readonly [Step, ...Step[]],
  place: Place,
  keeps: Keeps,
): unknown[] {
  const front: unknown[] = [];
  const groups = wanted.map((item) => ({ step: stepTo(item, known), items: [item], isMerged: false }));
  let last = front;
  for (const item of live) {
    const step = stepTo(item, known);
    const group = groups.find((each) => each.step === step && !each.isMerged);
    if (group) {
      group.items[0] = mergeValues(item, group.items[0], into(place, step), keeps);
      group.isMerged = true;
      last = group.items;
    } else if (restOf(item, into(place, step), keeps) !== undefined) last.push(item);
  }
  return [...front, ...groups.flatMap(({ items }) => items)];
}

function into({ path, ours, others, insisted, restored, fresh }: Place, step: Step): Place {
  return {
    path: [...path, step],
    ours: ours?.[step],
    others: others?.[step],
    insisted: insisted?.[step],
    restored: restored?.[step],
    fresh: fresh?.[step],
  };
}
