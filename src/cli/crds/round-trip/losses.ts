import type { Node } from "../../../definitions/crd/structural/node.js";
import { entryOf } from "../../../definitions/crd/structural/storing.js";
import { isRecord } from "../../../input/validation.js";

export interface Loss {
  /** Such as `.spec.ports[*].name`. */
  readonly path: string;
  readonly before: unknown;
  readonly after: unknown;
}

/** Multiplying and dividing again may change a fraction's last digits. */
const TOLERANCE = 1e-9;

/** The values of `before` that `after` lacks or has changed. A field that it gains is no loss, nor is an empty one. */
export function lossesOf(before: unknown, after: unknown, node: Node | undefined, path = ""): Loss[] {
  if (isRecord(before) && (isRecord(after) || after === undefined)) {
    return Object.entries(before).flatMap(([name, value]) => {
      const step = node?.additionalProperties ? "*" : name;
      const losses = lossesOf(value, after?.[name], entryOf(node, name), `${path}.${step}`);
      // An object that is gone as a whole is one loss.
      return after === undefined && losses.length > 0 ? [{ path, before, after }] : losses;
    });
  }
  if (Array.isArray(before) && Array.isArray(after) && before.length === after.length)
    return before.flatMap((item, index) => lossesOf(item, after[index], node?.items, `${path}[*]`));
  return isKept(before, after, node) ? [] : [{ path, before, after }];
}

function isKept(before: unknown, after: unknown, node: Node | undefined): boolean {
  if (Array.isArray(before)) return before.length === 0 && after === undefined;
  // The API server would refuse the next write of an integer that has come back with a fraction.
  if (typeof before === "number" && typeof after === "number" && node?.type === "number")
    return Math.abs(before - after) <= TOLERANCE * Math.abs(before);
  return before === after;
}
