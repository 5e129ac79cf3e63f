import { problemsOf, rowName } from "../../src/cli/wording/rows.js";
import { counted, formatCount, joined } from "../../src/cli/wording/text.js";
import { OBJECT_PROBLEMS, type ObjectCounts } from "../../src/definitions/explanation.js";
import { isFailed, type Report } from "../../src/definitions/report.js";
import type { RowWithHistory, StatusWithHistory } from "../../src/supervisor/status.js";

export interface Row extends RowWithHistory {
  /** Set if it went with its CRD or its cluster. */
  readonly gone?: true;
}

export type Tone = "danger" | "warning" | "calm";

/** One of the header's counts. Its `tag` picks the rows that it stands for. */
export interface Count {
  readonly tag: string;
  readonly text: string;
  readonly tone: Tone;
}

/** What the reader has narrowed the rows to. */
export interface Filter {
  readonly tag: string;
  readonly text: string;
}

export const ALL = "all";

const DANGERS: readonly string[] = ["failed", "stalled", ...OBJECT_PROBLEMS];
/** The tag `waiting` is the state of a controller. */
const WAITING_OBJECTS = "waiting-objects";
const TAGS = [ALL, ...DANGERS, "degraded", "running", "waiting", WAITING_OBJECTS];
const UNREADABLE = ["Forbidden", "ListFailed"];

/** It cannot do all of its work, and not just for want of a CRD. */
function isDegraded({ state, reason = "" }: Report): boolean {
  return UNREADABLE.includes(reason) || (state === "running" && reason !== "");
}

export function toneOf(report: Report & Pick<Row, "objects" | "stalledSince">): Tone {
  if (isFailed(report) || report.stalledSince || problemsOf(report).length > 0) return "danger";
  return isDegraded(report) ? "warning" : "calm";
}

function tagsOf(row: Row): string[] {
  if (row.gone) return ["gone"];
  if (isFailed(row)) return ["failed"];
  const trouble = row.stalledSince ? ["stalled"] : isDegraded(row) ? ["degraded"] : [];
  return [row.state, ...problemsOf(row), ...trouble, ...(row.objects?.waiting ? [WAITING_OBJECTS] : [])];
}

/** The worst first, and otherwise in the server's order, which is by name. */
export function byTrouble({ controllers, departed = [] }: StatusWithHistory): Row[] {
  const rank = (row: Row): number => (isFailed(row) ? 0 : { danger: 1, warning: 2, calm: 3 }[toneOf(row)]);
  const gone = departed.toReversed().map((row): Row => ({ ...row, gone: true }));
  return [...controllers.toSorted((a, b) => rank(a) - rank(b)), ...gone];
}

/** The `chosen` tag stays when it has dropped to none, so that the reader sees why there are no rows. */
export function countsOf(rows: readonly Row[], chosen: string): Count[] {
  const totals = new Map([[chosen, 0]]).set(ALL, rows.filter(({ gone }) => !gone).length);
  for (const row of rows) {
    for (const tag of tagsOf(row)) {
      const count = objectCountOf(tag);
      totals.set(tag, (totals.get(tag) ?? 0) + (count ? (row.objects?.[count] ?? 0) : 1));
    }
  }
  const place = (tag: string): number => (TAGS.includes(tag) ? TAGS.indexOf(tag) : TAGS.length);
  return [...totals]
    .sort(([a], [b]) => place(a) - place(b) || a.localeCompare(b))
    .map(([tag, total]) => ({
      tag,
      text: countText(tag, total),
      tone: total === 0 ? "calm" : DANGERS.includes(tag) ? "danger" : tag === "degraded" ? "warning" : "calm",
    }));
}

/** Which of a row's counts of objects a tag stands for. Unset if it counts rows. */
function objectCountOf(tag: string): keyof ObjectCounts | undefined {
  return tag === WAITING_OBJECTS ? "waiting" : OBJECT_PROBLEMS.find((problem) => problem === tag);
}

function countText(tag: string, total: number): string {
  if (tag === ALL) return `all ${formatCount(total)}`;
  const count = objectCountOf(tag);
  if (count) return `${counted(total, "object")} ${count}`;
  return `${tag === "waiting" ? counted(total, "controller") : formatCount(total)} ${tag}`;
}

export function matches(row: Row, { tag, text }: Filter): boolean {
  const tags = tagsOf(row);
  if (tag !== ALL && !tags.includes(tag)) return false;
  const said = joined(" ", rowName(row.name, row), ...tags, row.reason, row.message).toLowerCase();
  return text
    .toLowerCase()
    .split(/\s+/)
    .every((word) => said.includes(word));
}
