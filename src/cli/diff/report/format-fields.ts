import { toJson } from "../../../input/json.js";
import { colored, type Display, plain } from "../../terminal.js";
import { counted, formatCount } from "../../wording/text.js";
import type { Change } from "./changes.js";
import type { FieldChange } from "./fields.js";
import { groupsOf } from "./groups.js";
import { HIDDEN } from "./secrets.js";

const MOST_FIELDS = 20;
const MOST_VARIANTS = 3;
const WIDEST_VALUE = 100;
/** How much is shown before the first difference of two long values. */
const CONTEXT = 30;

/** The lines for changes that all have the same paths. */
export function formatFields(group: readonly [Change, ...Change[]], display: Display): string[] {
  const [{ fields }] = group;
  const lines = fields.slice(0, MOST_FIELDS).flatMap(({ path }, index) => {
    const all = group.map((change) => change.fields[index] as FieldChange);
    const variants = groupsOf(all, ({ from, to }) => ({ from, to }));
    if (variants.length === 1) return `${plain(path)}: ${formatValues(all[0] as FieldChange, display)}`;
    const shown = variants.slice(0, MOST_VARIANTS);
    const rest = variants.slice(MOST_VARIANTS).flat().length;
    return [
      `${plain(path)}:`,
      ...shown.map((each) => `  ${formatValues(each[0], display)} in ${formatCount(each.length)}`),
      ...(rest > 0 ? [`  other values in ${formatCount(rest)}`] : []),
    ];
  });
  if (fields.length > MOST_FIELDS) lines.push(`and ${counted(fields.length - MOST_FIELDS, "more field")}`);
  return lines.map((line) => `      ${line}`);
}

function formatValues({ from, to }: FieldChange, display: Display): string {
  const [before, after] = [textOf(from), textOf(to)];
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const start = Math.max(before.length, after.length) > WIDEST_VALUE ? Math.max(0, same - CONTEXT) : 0;
  const part = (text: string): string =>
    plain(
      `${start > 0 ? "…" : ""}${text.slice(start, start + WIDEST_VALUE)}${text.length > start + WIDEST_VALUE ? "…" : ""}`,
    );
  return `${colored(part(before), "red", display)} → ${colored(part(after), "green", display)}`;
}

function textOf(value: unknown): string {
  if (value === undefined) return "(none)";
  return value === HIDDEN ? HIDDEN : toJson(value);
}
