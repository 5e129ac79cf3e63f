import type { Node } from "../../../definitions/crd/structural/node.js";
import { entryOf } from "../../../definitions/crd/structural/storing.js";
import { isRecord } from "../../../input/validation.js";

export interface Fate {
  /** Such as `.spec.ports[*].name`. */
  readonly path: string;
  readonly before: unknown;
  readonly after: unknown;
  readonly isLost: boolean;
}

/** Multiplying and dividing again may change a fraction's last digits. */
const TOLERANCE = 1e-9;

/** What has become of each value of `before`. A field that `after` gains is no loss, nor is an empty one that it lacks. */
export function fatesOf(before: unknown, after: unknown, node: Node | undefined, path = ""): Fate[] {
  const fate = (isLost: boolean): Fate => ({ path, before, after, isLost });
  if (isRecord(before) && (isRecord(after) || after === undefined)) {
    const inner = Object.entries(before).flatMap(([name, value]) => {
      const step = node?.additionalProperties ? "*" : name;
      return fatesOf(value, after?.[name], entryOf(node, name), `${path}.${step}`);
    });
    // An object that is gone as a whole is one loss.
    return after ? [fate(false), ...inner] : [fate(inner.some(({ isLost }) => isLost))];
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length)
    return [
      fate(false),
      ...before.flatMap((item, index) => fatesOf(item, after[index], node?.items, `${path}[*]`)),
    ];
  return [fate(!isKept(before, after, node))];
}

function isKept(before: unknown, after: unknown, node: Node | undefined): boolean {
  if (Array.isArray(before)) return before.length === 0 && after === undefined;
  // The API server would refuse the next write of an integer that has come back with a fraction.
  if (typeof before === "number" && typeof after === "number" && node?.type === "number")
    return Math.abs(before - after) <= TOLERANCE * Math.abs(before);
  return before === after;
}
