import { isDeepStrictEqual } from "node:util";
import type { Node } from "../../definitions/crd/structural/node.js";
import { flawOf } from "../../definitions/crd/structural/values.js";

/** Each enum, bound, pattern or format of `now` that refuses a value which `old` accepts. */
export function narrowedValues(old: Node, now: Node): string[] {
  if (old.enum) {
    const refused = old.enum.filter((value) => value !== null && flawOf(value, now));
    return refused.length > 0 ? [`it no longer accepts ${refused.map(shown).join(", ")}`] : [];
  }
  const formatMatters = now.format !== "password" && !["int64", "double"].includes(now.format ?? "");
  const narrowed = [
    ...["minimum", "minLength", "minItems", "minProperties"].filter((keyword) =>
      isTighter(keyword, old, now, 1),
    ),
    ...["maximum", "maxLength", "maxItems", "maxProperties"].filter((keyword) =>
      isTighter(keyword, old, now, -1),
    ),
    ...(now.multipleOf && Number(old.multipleOf) % Number(now.multipleOf) !== 0 ? ["multipleOf"] : []),
    ...["enum", "pattern", "not", ...(formatMatters ? ["format"] : [])].filter(
      (keyword) => keyword in now && !isDeepStrictEqual(old[keyword], now[keyword]),
    ),
  ];
  return narrowed.map(
    (keyword) => `its ${keyword} changes from ${limitIn(old, keyword)} to ${limitIn(now, keyword)}`,
  );
}

const FLAGS: Readonly<Record<string, string>> = { minimum: "exclusiveMinimum", maximum: "exclusiveMaximum" };

/** `inward` is the sign of a step into the range. */
function isTighter(keyword: string, old: Node, now: Node, inward: 1 | -1): boolean {
  const flag = FLAGS[keyword] ?? "";
  // No program of ours could read an integer beyond the safe ones, which is where Zod ends them.
  const widest = flag
    ? old.format === "int32"
      ? 2 ** 31 - (inward < 0 ? 1 : 0)
      : Number.MAX_SAFE_INTEGER
    : inward < 0
      ? Number.POSITIVE_INFINITY
      : 0;
  const [before, after] = [old, now].map((node) => {
    const bound = keyword in node ? Number(node[keyword]) * inward : -widest;
    return node[flag] && old.type === "integer" ? [bound + 1, 0] : [bound, node[flag] ? 1 : 0];
  }) as [[number, number], [number, number]];
  return keyword in now && (after[0] - before[0] || after[1] - before[1]) > 0;
}

function limitIn(node: Node, keyword: string): string {
  return `${shown(node[keyword])}${node[FLAGS[keyword] ?? ""] ? " (exclusive)" : ""}`;
}

export function shown(value: unknown): string {
  return JSON.stringify(value) ?? "none";
}
