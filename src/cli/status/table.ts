import { isFailed, type State } from "../../definitions/report.js";
import type { ControllerStatus, ShardStatus, Status } from "../../supervisor/status.js";
import { type Cell, type Color, colored, type Display, formatColumns, plain } from "../terminal.js";
import { linesOf, type ReplicaLine } from "../wording/replicas.js";
import {
  describeMissing,
  describeOutage,
  describeRejections,
  describeTrouble,
  describeWaiting,
  MESSAGES_WITHHELD,
  problemsOf,
  rowName,
  SHUTTING_DOWN,
} from "../wording/rows.js";
import { joined } from "../wording/text.js";
import { ageOf } from "../wording/time.js";

const HEADINGS = ["CONTROLLER", "STATE", "REASON", "AGE", "STARTS", "OBJECTS", "QUEUED", "MESSAGE"];
const REPLICA_HEADINGS = ["REPLICA", "ROLE", "SHARDS", "RUNNING", "OBJECTS", "REPORTED", "HEALTH"];
const ONLY_OWN_ROWS = "The first table has only this replica's controllers and objects.";

const STATE_COLORS = new Map<State, Color>([
  ["waiting", "yellow"],
  ["starting", "cyan"],
  ["standby", "blue"],
  ["running", "green"],
  ["finalizing", "magenta"],
  ["stopping", "cyan"],
  ["stopped", "gray"],
  ["disabled", "gray"],
]);

/** The table of `oncrd status`. */
export function formatStatus(status: Status, display: Display): string {
  const { leader, shards, controllers, replicas = [], outages = [] } = status;
  const { shuttingDown, unhandledRejections, messagesWithheld } = status;
  const table = formatColumns([HEADINGS, ...controllers.map((row) => cellsOf(row, display.now))], display);
  const notes = outages.map((outage) =>
    colored(plain(describeOutage(outage, `for ${ageOf(outage.since, display.now)}`)), "red", display),
  );
  if (shuttingDown) notes.unshift(colored(SHUTTING_DOWN, "yellow", display));
  if (unhandledRejections) {
    const when = `${ageOf(unhandledRejections.latestAt, display.now)} ago`;
    notes.push(colored(plain(describeRejections(unhandledRejections, when)), "red", display));
  }
  if (shards?.message) notes.push(colored(plain(`Shards: ${shards.message}`), "yellow", display));
  const lines = replicas.length > 1 ? linesOf(replicas) : [];
  notes.push(...(lines.length > 0 ? [ONLY_OWN_ROWS] : describeRole(leader, shards)));
  const reports = replicas.flatMap(({ report }) => report ?? []);
  if ([...controllers, ...reports].some((each) => problemsOf(each).length > 0))
    notes.push('"oncrd explain" lists the objects that have a problem.');
  else if (controllers.some(describeWaiting)) notes.push('"oncrd explain" lists the objects that wait.');
  if (messagesWithheld) notes.push(MESSAGES_WITHHELD);
  const ofReplicas =
    lines.length > 0 ? formatColumns([REPLICA_HEADINGS, ...lines.map(replicaCellsOf)], display) : [];
  return joined("\n\n", ...[table, ofReplicas, notes].map((part) => part.join("\n")));
}

function replicaCellsOf(line: ReplicaLine): Cell[] {
  const { name, self, role, shards, running, objects, reported, trouble, remark } = line;
  const health: Cell = { text: joined("; ", trouble || "well", remark), color: trouble ? "red" : "green" };
  return [self ? `${name} (this one)` : name, role, shards, running, objects, reported, health];
}

function describeRole(leader: boolean, shards: ShardStatus | undefined): string[] {
  if (!shards) return leader ? [] : ["This replica is not the leader."];
  const { held, total, replicas } = shards;
  const holds = `holds ${held} of ${total} shards`;
  if (!leader && held === 0) return [`This replica is not the leader, and ${holds}.`];
  if (replicas <= 1) return [`This replica ${holds}.`];
  return [
    `This replica, ${leader ? "the leader" : "a follower"} among ${replicas}, ${holds}.`,
    "It counts only its own objects, and knows only their problems.",
  ];
}

function cellsOf(row: ControllerStatus, now: number): Cell[] {
  const trouble = describeTrouble(row, now);
  return [
    rowName(row.name, row),
    { text: row.state, color: trouble || isFailed(row) ? "red" : STATE_COLORS.get(row.state) },
    `${row.reason || "-"}`,
    ageOf(row.since, now),
    `${row.starts}`,
    `${row.objects?.total ?? "-"}`,
    `${row.objects?.queued ?? "-"}`,
    joined("; ", trouble, describeWaiting(row), row.message, describeMissing(row)),
  ];
}
