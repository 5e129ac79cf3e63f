import { isFailed } from "../../definitions/report.js";
import { firstFew } from "../../input/text.js";
import type { Status } from "../../supervisor/status.js";
import { complaintsAbout, linesOf } from "../wording/replicas.js";
import { describeProblems, problemsOf, rowName } from "../wording/rows.js";
import { counted, joined } from "../wording/text.js";

const MOST_NAMED = 10;

/** Why `--check` fails, if it does. */
export function complaintOf({ controllers, replicas = [], unhandledRejections }: Status): string | undefined {
  const complaints = controllers.flatMap((row) => {
    const name = rowName(row.name, row);
    if (isFailed(row)) return [`${name} has failed`];
    if (row.stalledSince) return [`${name} is stalled`];
    return problemsOf(row).length > 0 ? [`${name} has ${describeProblems(row)}`] : [];
  });
  if (unhandledRejections)
    complaints.unshift(`the process has had ${counted(unhandledRejections.count, "unhandled rejection")}`);
  const parts = [complaints, complaintsAbout(replicas)].map((some) => firstFew(some, MOST_NAMED));
  return joined("; ", ...parts) || undefined;
}

/** Changes when `--watch` has news. Counts change all the time, and would bury the changes of state. */
export function newsIn(status: Status): string {
  const {
    leader,
    shuttingDown,
    replicas = [],
    shards,
    controllers,
    outages = [],
    unhandledRejections,
  } = status;
  const rows = controllers.map((row) => ({ ...row, objects: problemsOf(row) }));
  return JSON.stringify([
    leader,
    shuttingDown,
    linesOf(replicas).map(({ name, role, trouble }) => [name, role, trouble !== ""]),
    shards,
    rows,
    outages.map(({ cluster }) => cluster),
    Boolean(unhandledRejections),
  ]);
}
