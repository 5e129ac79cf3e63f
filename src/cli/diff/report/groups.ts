import { toJson } from "../../../input/json.js";
import { formatCount } from "../../wording/text.js";

/** The items that are alike, with the largest group first. */
export function groupsOf<T>(items: readonly T[], likenessOf: (item: T) => unknown): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = toJson([likenessOf(item)]);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()].sort((a, b) => b.length - a.length);
}

/** As in `a, b and 410 more`. */
export function someOf(names: readonly string[], most: number): string {
  const shown = names.slice(0, most).join(", ");
  return names.length > most ? `${shown} and ${formatCount(names.length - most)} more` : shown;
}
