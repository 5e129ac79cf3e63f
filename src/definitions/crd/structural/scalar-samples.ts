import { type Arbitrary, constantFrom, nat, sample, string, stringMatching } from "fast-check";
import { unlessThrows } from "../../../input/unless-throws.js";
import { INT_OR_STRING, type Node } from "./node.js";
import { jsPattern } from "./patterns.js";
import { flawOf } from "./values.js";

export const SEED = 1;
const CANDIDATES = 20;
/** Values stay ordinary, because a conversion that multiplies would overflow at the ends of the integers. */
const SPAN = 1000;

/** Two values of each format that the API server checks. */
const FORMAT_SAMPLES: Readonly<Record<string, readonly [string, string]>> = {
  bsonobjectid: ["507f1f77bcf86cd799439011", "607f1f77bcf86cd799439012"],
  byte: ["YQ==", "Yg=="],
  cidr: ["10.0.0.0/8", "192.0.2.0/24"],
  date: ["2030-01-02", "2031-03-04"],
  "date-time": ["2030-01-02T03:04:05Z", "2031-06-07T08:09:10Z"],
  datetime: ["2030-01-02T03:04:05Z", "2031-06-07T08:09:10Z"],
  duration: ["1s", "2m"],
  email: ["a@one.example", "b@two.example"],
  hexcolor: ["#112233", "#445566"],
  hostname: ["one.example", "two.example"],
  ipv4: ["192.0.2.1", "198.51.100.2"],
  ipv6: ["2001:db8::1", "2001:db8::2"],
  mac: ["02:00:00:00:00:01", "02:00:00:00:00:02"],
  uri: ["http://one.example:1/a", "https://two.example:2/b"],
  uuid: ["123e4567-e89b-42d3-a456-426614174000", "223e4567-e89b-42d3-a456-426614174001"],
};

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

function some<T>(arbitrary: Arbitrary<T>): T[] {
  return sample(arbitrary, { seed: SEED, numRuns: CANDIDATES, unbiased: true });
}

function numbers({ type, minimum, maximum, multipleOf }: Node): number[] {
  const from = Math.max(Number(minimum ?? -Infinity), Math.min(Number(maximum ?? 0), 0) - SPAN);
  const to = Math.min(Number(maximum ?? Infinity), Math.max(from, 0) + SPAN * Number(multipleOf ?? 1));
  const step = Number(multipleOf ?? (type === "integer" ? 1 : 0));
  const spread = some(nat(9973)).map((part) => from + ((to - from) * part) / 9973);
  return [0, 1, to, ...spread].map((value) => (step ? Math.round(value / step) * step + 0 : value));
}

function strings({ format = "", pattern, minLength = 1, maxLength }: Node): string[] {
  if (FORMAT_SAMPLES[format]?.some((value) => !flawOf(value, { pattern })))
    return [...FORMAT_SAMPLES[format]];
  if (pattern) {
    const regex = jsPattern(pattern.replace(/^\(\?i\)/, ""));
    // A repeat in the pattern is short at the first size, and so may miss `minLength`.
    const sizes = Number(minLength) > 1 ? (["xsmall", "small", "medium"] as const) : (["xsmall"] as const);
    return unlessThrows(() => regex && sizes.flatMap((size) => some(stringMatching(regex, { size })))) ?? [];
  }
  const most = Math.min(Number(maxLength ?? Infinity), Number(minLength) + 8);
  const unit = constantFrom(..."abcdefXYZ0123");
  return some(string({ unit, minLength: Math.min(Number(minLength), most), maxLength: most }));
}
