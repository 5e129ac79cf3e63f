import { OBJECT_PROBLEMS, type ObjectCounts } from "../definitions/explanation.js";
import { isFailed } from "../definitions/report.js";
import {
  type ControllerStatus,
  MOST_TROUBLED,
  type ReplicaReport,
  type Status,
} from "../supervisor/status.js";

export type OwnStatus = Pick<Status, "shards" | "controllers" | "unhandledRejections" | "shuttingDown">;

/**
 * What a replica tells the others. More people can read a Lease than the log, so it has no message and no reason.
 * Nor has it a row's instance or cluster, as those are the names of objects.
 */
export function reportOf({
  shards,
  controllers,
  unhandledRejections,
  shuttingDown,
}: OwnStatus): ReplicaReport {
  const sumOf = (count: keyof ObjectCounts): number =>
    controllers.reduce((sum, { objects }) => sum + (objects?.[count] ?? 0), 0);
  const troubled = [...new Set(controllers.filter(isTroubled).map(({ name }) => name))];
  return {
    ...(shards && { shards: shards.held }),
    rows: {
      total: controllers.length,
      running: controllers.filter(({ state }) => state === "running").length,
      failed: controllers.filter(isFailed).length,
      stalled: controllers.filter((row) => row.stalledSince && !isFailed(row)).length,
    },
    objects: {
      total: sumOf("total"),
      queued: sumOf("queued"),
      waiting: sumOf("waiting"),
      failing: sumOf("failing"),
      stuck: sumOf("stuck"),
      looping: sumOf("looping"),
    },
    troubled: troubled.slice(0, MOST_TROUBLED),
    omittedTroubled: Math.max(0, troubled.length - MOST_TROUBLED),
    unhandledRejections: unhandledRejections?.count ?? 0,
    ...(shuttingDown && { shuttingDown }),
  };
}

function isTroubled(row: ControllerStatus): boolean {
  return isFailed(row) || Boolean(row.stalledSince) || OBJECT_PROBLEMS.some((each) => row.objects?.[each]);
}
