// After a restore, `managedFields` no longer tell what we had applied. The digest in the child's mark may.
import { isRecord } from "../../../input/validation.js";
import type { KubeObject } from "../../../kube/objects.js";
import { shapeDigest } from "../wanted.js";
import type { Extra } from "./merge.js";

const MOST_TRIED = 256;

/**
 * Those of the extras that have left the entry since the backup. They are the ones with which the entry gets back the
 * shape that the child is marked with. If no choice does that, any of them may be another writer's.
 */
export function lostSinceBackup(
  child: KubeObject,
  markedShape: string | undefined,
  extras: readonly Extra[],
  entryWith: (extras: readonly Extra[]) => object,
): readonly Extra[] {
  const fits = (choice: readonly Extra[]): boolean =>
    shapeDigest(withoutGains(entryWith(choice), child) as KubeObject) === markedShape;
  let choices: Extra[][] = [[]];
  while (choices.length > 0 && choices.length <= MOST_TRIED) {
    const fitting = choices.filter(fits);
    // Two items of a list can have the same shape.
    if (fitting.length > 0) return extras.filter((extra) => fitting.every((each) => each.includes(extra)));
    choices = choices.flatMap((choice) => {
      const later = extras.slice(extras.indexOf(choice.at(-1) as Extra) + 1);
      return later.slice(0, MOST_TRIED + 1).map((extra) => [...choice, extra]);
    });
  }
  return fits(extras) ? extras : [];
}

/** What the child lacks, the entry has gained since. The server may have left out an empty value, though. */
function withoutGains(entry: unknown, child: unknown): unknown {
  if (child === undefined) return isEmpty(entry) ? entry : undefined;
  if (Array.isArray(entry) && Array.isArray(child))
    return entry.slice(0, child.length).map((item, at) => withoutGains(item, child[at]));
  if (!(isRecord(entry) && isRecord(child))) return entry;
  const fields = Object.entries(entry).map(([key, value]) => [key, withoutGains(value, child[key])]);
  return Object.fromEntries(fields);
}

const isEmpty = (value: unknown): boolean =>
  !value || (typeof value === "object" && Object.keys(value).length === 0);
