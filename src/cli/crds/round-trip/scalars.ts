import fc from "fast-check";
import { INT_OR_STRING, type Node } from "../../../definitions/crd/structural/node.js";
import { jsPattern } from "../../../definitions/crd/structural/patterns.js";
import { FORMAT_SAMPLES } from "../../../definitions/crd/structural/placeholders.js";
import { flawOf } from "../../../definitions/crd/structural/values.js";
import { unlessThrows } from "../../../input/unless-throws.js";

export const SEED = 1;
const CANDIDATES = 20;
/** Values stay ordinary, because a conversion that multiplies would overflow at the ends of the integers. */
const SPAN = 1000;

/** Some values that a node accepts. There may be none, as for two patterns that few strings match together. */
export function scalarsOf(node: Node): unknown[] {
  const listed = node.enum ?? node.allOf?.find((part) => part.enum)?.enum;
  const candidates = listed ?? [...candidatesFor(node), node.example, node.default];
  return candidates.filter((value) => value !== undefined && !flawOf(value, node));
}

function candidatesFor(node: Node): unknown[] {
  if (node[INT_OR_STRING]) return [...numbers({ ...node, type: "integer" }), ...strings(node)];
  if (node.type === "boolean") return [true, false];
  if (node.type === "string") return strings(node);
  return node.type ? numbers(node) : ["text", 7, true, { any: ["thing"] }];
}

function sample<T>(arbitrary: fc.Arbitrary<T>): T[] {
  return fc.sample(arbitrary, { seed: SEED, numRuns: CANDIDATES, unbiased: true });
}

function numbers({ type, minimum, maximum, multipleOf }: Node): number[] {
  const from = Math.max(Number(minimum ?? -Infinity), Math.min(Number(maximum ?? 0), 0) - SPAN);
  const to = Math.min(Number(maximum ?? Infinity), Math.max(from, 0) + SPAN * Number(multipleOf ?? 1));
  const step = Number(multipleOf ?? (type === "integer" ? 1 : 0));
  const spread = sample(fc.nat(9973)).map((part) => from + ((to - from) * part) / 9973);
  return [0, 1, to, ...spread].map((value) => (step ? Math.round(value / step) * step + 0 : value));
}

function strings({ format = "", pattern, minLength = 1, maxLength }: Node): string[] {
  if (FORMAT_SAMPLES[format]?.some((value) => !flawOf(value, { pattern })))
    return [...FORMAT_SAMPLES[format]];
  if (pattern) {
    const regex = jsPattern(pattern.replace(/^\(\?i\)/, ""));
    return unlessThrows(() => regex && sample(fc.stringMatching(regex, { size: "xsmall" }))) ?? [];
  }
  const most = Math.min(Number(maxLength ?? Infinity), Number(minLength) + 8);
  const unit = fc.constantFrom(..."abcdefXYZ0123");
  return sample(fc.string({ unit, minLength: Math.min(Number(minLength), most), maxLength: most }));
}
