import { OBJECT_PROBLEMS } from "../../definitions/explanation.js";
import type { ReplicaReport, ReplicaStatus } from "../../supervisor/status.js";
import { counted, formatCount, joined } from "./text.js";
import { formatAge } from "./time.js";

/** One line of the table of replicas, for the terminal and the page alike. */
export interface ReplicaLine {
  readonly name: string;
  readonly self: boolean;
  readonly role: "leader" | "follower" | "standby";
  readonly shards: string;
  /** As in `4 of 5`. */
  readonly running: string;
  readonly objects: string;
  /** The age of its report. */
  readonly reported: string;
  /** What fails `--check`, as in `3 objects failing in webapp`. Empty if it is well. */
  readonly trouble: string;
  /** What else there is to say. */
  readonly remark: string;
}

/** An identity is a host's name and a UUID. Nothing if it has another form, so the result is safe in a command. */
export function podOf(identity: string): string | undefined {
  return /^([a-z0-9][-.a-z0-9]*)_/i.exec(identity)?.[1];
}

export function linesOf(replicas: readonly ReplicaStatus[]): ReplicaLine[] {
  const pods = replicas.map(({ identity }) => podOf(identity));
  return replicas.map((replica, index) => {
    const { identity, self = false, leader, report, ageMs = 0 } = replica;
    const pod = pods[index];
    // A container that has restarted is a second replica in one pod, until the first one's Lease runs out.
    const isShared = pods.indexOf(pod) !== pods.lastIndexOf(pod);
    return {
      name: pod === undefined ? identity : isShared ? identity.slice(0, pod.length + 9) : pod,
      self,
      role: leader ? "leader" : self && !report?.shards ? "standby" : "follower",
      shards: report?.shards === undefined ? "-" : `${report.shards}`,
      running: report ? `${formatCount(report.rows.running)} of ${formatCount(report.rows.total)}` : "-",
      objects: report ? formatCount(report.objects.total) : "-",
      reported: self ? "now" : report ? `${formatAge(ageMs)} ago` : "never",
      trouble: troubleOf(replica),
      remark: joined(
        ", ",
        report?.shuttingDown && "shutting down",
        report && report.objects.waiting > 0 && `${counted(report.objects.waiting, "object")} waiting`,
      ),
    };
  });
}

/** A sentence for each other replica that is not known to be well, with no full stop. */
export function complaintsAbout(replicas: readonly ReplicaStatus[]): string[] {
  return linesOf(replicas).flatMap(({ name, self, trouble }) =>
    trouble && !self ? `the replica ${name} has ${trouble}` : [],
  );
}

function troubleOf({ report, stale }: ReplicaStatus): string {
  if (!report) return "no report, so it may run an earlier release";
  const reported = describeReport(report);
  return stale ? joined(", which had ", "only a stale report", reported) : reported;
}

function describeReport(report: ReplicaReport): string {
  const { rows, objects, troubled, omittedTroubled, unhandledRejections } = report;
  const counts = joined(
    ", ",
    rows.failed > 0 && `${counted(rows.failed, "controller")} failed`,
    rows.stalled > 0 && `${counted(rows.stalled, "controller")} stalled`,
    ...OBJECT_PROBLEMS.map((each) => objects[each] > 0 && `${counted(objects[each], "object")} ${each}`),
  );
  const names = joined(" and ", troubled.join(", "), omittedTroubled > 0 && `${omittedTroubled} more`);
  return joined(
    ", ",
    counts && joined(" ", counts, troubled.length > 0 && `(${names})`),
    unhandledRejections > 0 && counted(unhandledRejections, "unhandled rejection"),
  );
}
