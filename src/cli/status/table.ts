import type { State } from "../../definitions/report.js";
import type { ControllerStatus, Status } from "../../supervisor/status.js";
import { type Cell, type Color, colored, type Display, formatColumns, plain } from "../terminal.js";
import {
  describeMissing,
  describeOutage,
  describeProblems,
  isFailed,
  problemsOf,
  rowName,
} from "../wording/rows.js";
import { joined } from "../wording/text.js";
import { ageOf } from "../wording/time.js";

const HEADINGS = ["CONTROLLER", "STATE", "REASON", "AGE", "STARTS", "OBJECTS", "QUEUED", "MESSAGE"];

const STATE_COLORS = new Map<State, Color>([
  ["waiting", "yellow"],
  ["starting", "cyan"],
  ["standby", "blue"],
  ["running", "green"],
  ["finalizing", "magenta"],
  ["stopping", "cyan"],
  ["disabled", "gray"],
]);

/** The table of `oncrd status`. */
export function formatStatus({ leader, controllers, outages = [] }: Status, display: Display): string {
  const table = formatColumns([HEADINGS, ...controllers.map((row) => cellsOf(row, display.now))], display);
  const notes = outages.map((outage) =>
    colored(plain(describeOutage(outage, `for ${ageOf(outage.since, display.now)}`)), "red", display),
  );
  if (!leader) notes.push("This replica is not the leader.");
  if (controllers.some((row) => problemsOf(row).length > 0))
    notes.push('"oncrd explain" lists the objects that have a problem.');
  return [...table, ...(notes.length > 0 ? ["", ...notes] : [])].join("\n");
}

function cellsOf(row: ControllerStatus, now: number): Cell[] {
  const problems = describeProblems(row);
  return [
    rowName(row.name, row),
    { text: row.state, color: problems || isFailed(row) ? "red" : STATE_COLORS.get(row.state) },
    `${row.reason || "-"}`,
    ageOf(row.since, now),
    `${row.starts}`,
    `${row.objects?.total ?? "-"}`,
    `${row.objects?.queued ?? "-"}`,
    joined("; ", problems, row.message, describeMissing(row)),
  ];
}
