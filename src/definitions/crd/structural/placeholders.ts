import { isRecord } from "../../../input/validation.js";
import { type Node, omit, within } from "./node.js";
import { scalarsOf } from "./scalar-samples.js";
import { filled } from "./storing.js";
import { flawOf } from "./values.js";

/** A function may take a value apart, and a part such as a unit is often the same in two values. */
export const VARIANTS = 8;

const scalars = new WeakMap<Node, readonly unknown[]>();

/** An object with a placeholder for each missing field that is required or has a default. Siblings get different ones. */
export function completed<T>(object: T, schema: Node, variant: number): T {
  return filled(
    object,
    schema,
    (field, isRequired, index) =>
      isRequired || "default" in field ? placeholder(field, variant + index) : undefined,
    (node, value) => chosen(node, value, variant),
  );
}

/** A value for a node, and another for the next `variant`. An object has none of its named fields yet. */
export function placeholder(node: Node, variant: number): unknown {
  const extra = variant % 2;
  if (node.type === "object") {
    const values = node.additionalProperties;
    const length = isRecord(values) ? Number(node.minProperties ?? 0) + extra : 0;
    return Object.fromEntries(
      Array.from({ length }, (_, index) => [`key${variant + index}`, placeholder(values as Node, variant)]),
    );
  }
  if (node.type === "array") {
    const length = Math.min(Number(node.minItems ?? 0) + extra, Number(node.maxItems ?? Infinity));
    return Array.from({ length }, (_, index) => placeholder(node.items ?? {}, variant + index));
  }
  const values = scalars.get(node) ?? scalarsFor(node);
  scalars.set(node, values);
  return values[variant % values.length];
}

/** Small positive numbers come first, because a conversion often takes 0 for "none". */
function scalarsFor(node: Node): readonly unknown[] {
  const least = Math.max(Number(node.minimum ?? 0), 0) + 1;
  const plain = Array.from({ length: VARIANTS }, (_, each) =>
    (node.type === "string" ? String : Number)(least + each),
  );
  const fitting = node.type === "string" && node.format ? [] : plain.filter((value) => !flawOf(value, node));
  if (fitting.length > 1) return fitting;
  const valid = [...new Set(scalarsOf(node))];
  // With no valid values to be found, one of the right type does for most functions.
  return valid.length > 1 || node.enum || node.example ? valid : [...valid, ...plain];
}

/** Of a union's choices, one that the object is whole in, or else in turn those that it has the most fields of. */
function chosen(node: Node, value: object, variant: number): Node {
  const possible = (node.oneOf ?? node.anyOf ?? [])
    .filter((choice) => !flawOf(value, omit(choice, ["required"])))
    .map((choice) => within(node, choice));
  const given = ({ required = [] }: Node): number => required.filter((name) => name in value).length;
  const whole = possible.find((choice) => given(choice) === choice.required?.length);
  const likeliest = possible.filter((choice) => given(choice) === Math.max(...possible.map(given)));
  return whole ?? likeliest[variant % likeliest.length] ?? node;
}
