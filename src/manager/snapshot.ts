import { OBJECT_PROBLEMS } from "../definitions/explanation.js";
import { STATES } from "../definitions/report.js";
import type { Row } from "../supervisor/board.js";
import type { Snapshot } from "../telemetry/metrics.js";
import type { Parts } from "./parts.js";

/** What a manager's metrics show now. */
export function snapshotOf(parts: Parts, unhandledRejections: number | undefined): Snapshot {
  const { board, clusters, settings, leads, allocator } = parts;
  return {
    controllers: [...board.rows].map(snapshotOfRow),
    informers: clusters.informers.map(({ status: { resource, version, cluster }, store }) => ({
      labels: { resource, version, cluster },
      objects: store.objects.size,
    })),
    requests: clusters.requestCounts,
    election: settings.leaderElect ? { name: settings.leaderElectionId ?? "", leader: leads } : undefined,
    shards: allocator.status,
    unhandledRejections,
  };
}

function snapshotOfRow({ status, stats, inspector }: Row): Snapshot["controllers"][number] {
  const counts = inspector?.counts;
  return {
    // Prometheus gives every target a label called "instance".
    labels: { controller: status.name, [stats ? "crd" : "part"]: status.instance, cluster: status.cluster },
    states: STATES.map((state) => [state, state === status.state]),
    starts: status.starts,
    stalled: status.stalledSince !== undefined,
    stats,
    problems: stats ? OBJECT_PROBLEMS.map((problem) => [problem, counts?.[problem] ?? 0]) : [],
  };
}
