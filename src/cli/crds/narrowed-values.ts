import { isDeepStrictEqual } from "node:util";
import { EXCLUSIVE, type Node, omit, typesOf } from "../../definitions/crd/structural/node.js";
import { flawOf } from "../../definitions/crd/structural/values.js";
import { toJson } from "../../input/json.js";

/** Each enum, bound, pattern or format of `now` that refuses a value which `old` accepts. */
export function narrowedValues(old: Node, now: Node): string[] {
  const isChanged = (keyword: string): boolean =>
    keyword in now && !isDeepStrictEqual(old[keyword], now[keyword]);
  // Where the old values are listed, each can be tried.
  const accepted = old.enum?.filter((value) => value !== null && !flawOf(value, old)) ?? [];
  const refused = accepted.filter((value) => flawOf(value, omit(now, ["allOf", "anyOf", "oneOf", "not"])));
  const narrowed = [
    ...(old.enum ? [] : [...tighterLimits(old, now), ...["enum", "pattern"].filter(isChanged)]),
    ...(REFUSE_NOTHING.includes(now.format ?? "") ? [] : ["format"].filter(isChanged)),
  ].filter((keyword) => appliesTo(old, keyword));
  return [
    ...(refused.length > 0 ? [`it no longer accepts ${refused.map(shown).join(", ")}`] : []),
    ...narrowed.map(
      (keyword) => `its ${keyword} changes from ${limitIn(old, keyword)} to ${limitIn(now, keyword)}`,
    ),
  ];
}

const REFUSE_NOTHING = ["password", "int64", "double"];
const LIMITS = ["imum", "Length", "Items", "Properties"].flatMap((ending) => [
  `min${ending}`,
  `max${ending}`,
]);

const OF_TYPE: Readonly<Record<string, readonly string[]>> = {
  string: ["minLength", "maxLength", "pattern"],
  integer: ["minimum", "maximum", "multipleOf"],
};

/** A field that becomes an integer or a string gains checks which its old values pass untried. */
function appliesTo(node: Node, keyword: string): boolean {
  const type = Object.keys(OF_TYPE).find((each) => OF_TYPE[each]?.includes(keyword));
  return type === undefined || (typesOf(node)?.includes(type) ?? true);
}

function tighterLimits(old: Node, now: Node): string[] {
  const isCoarser = now.multipleOf && Number(old.multipleOf) % Number(now.multipleOf) !== 0;
  return [
    ...LIMITS.filter((keyword) => keyword in now && isTighter(keyword, old, now)),
    ...(isCoarser ? ["multipleOf"] : []),
  ];
}

function isTighter(keyword: string, old: Node, now: Node): boolean {
  const inward = keyword.startsWith("min") ? 1 : -1;
  const stepsIn = (node: Node): number => (node[EXCLUSIVE[keyword] ?? ""] ? 1 : 0);
  const moved = (Number(now[keyword]) - Number(old[keyword] ?? implied(keyword, old))) * inward;
  const excluded = stepsIn(now) - stepsIn(old);
  return (old.type === "integer" ? moved + excluded : moved || excluded) > 0;
}

/** No controller could read an integer beyond the safe ones, which is where Zod ends them. */
function implied(keyword: string, { format }: Node): number {
  if (keyword === "minimum") return format === "int32" ? -(2 ** 31) : Number.MIN_SAFE_INTEGER;
  if (keyword === "maximum") return format === "int32" ? 2 ** 31 - 1 : Number.MAX_SAFE_INTEGER;
  return keyword.startsWith("min") ? 0 : Number.POSITIVE_INFINITY;
}

function limitIn(node: Node, keyword: string): string {
  return `${shown(node[keyword])}${node[EXCLUSIVE[keyword] ?? ""] ? " (exclusive)" : ""}`;
}

export function shown(value: unknown): string {
  return value === undefined ? "none" : toJson(value);
}
