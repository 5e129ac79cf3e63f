import { isRecord } from "../../../input/validation.js";
import type { Node } from "./node.js";
import { scalarsOf } from "./scalar-samples.js";

const scalars = new WeakMap<Node, unknown[]>();

/**
 * A value that a node accepts, and another for the next `variant` if it accepts several. An object has none of its
 * named fields yet. Without a valid scalar to be found, it is `undefined`.
 */
export function placeholder(node: Node, variant: number): unknown {
  const extra = variant % 2;
  if (node.type === "object") {
    const values = node.additionalProperties;
    return extra && isRecord(values) ? { a: placeholder(values, variant) } : {};
  }
  if (node.type === "array") {
    const length = Math.min(Number(node.minItems ?? 0) + extra, Number(node.maxItems ?? Infinity));
    return Array.from({ length }, (_, index) => placeholder(node.items ?? {}, variant + index));
  }
  const values = scalars.get(node) ?? [...new Set(scalarsOf(node))];
  scalars.set(node, values);
  return values[variant % values.length];
}
