import { firstFew } from "../../input/text.js";
import type { Status } from "../../supervisor/status.js";
import { describeProblems, isFailed, problemsOf, rowName } from "../wording/rows.js";
import { counted } from "../wording/text.js";

const MOST_NAMED = 10;

/** Why `--check` fails, if it does. */
export function complaintOf({ controllers, unhandledRejections }: Status): string | undefined {
  const complaints = controllers.flatMap((row) => {
    const name = rowName(row.name, row);
    if (isFailed(row)) return [`${name} has failed`];
    if (row.stalledSince) return [`${name} is stalled`];
    return problemsOf(row).length > 0 ? [`${name} has ${describeProblems(row)}`] : [];
  });
  if (unhandledRejections)
    complaints.unshift(`the process has had ${counted(unhandledRejections.count, "unhandled rejection")}`);
  return firstFew(complaints, MOST_NAMED) || undefined;
}

/** Changes when `--watch` has news. Counts change all the time, and would bury the changes of state. */
export function newsIn({ leader, shards, controllers, outages = [], unhandledRejections }: Status): string {
  const rows = controllers.map((row) => ({ ...row, objects: problemsOf(row) }));
  return JSON.stringify([
    leader,
    shards,
    rows,
    outages.map(({ cluster }) => cluster),
    Boolean(unhandledRejections),
  ]);
}
