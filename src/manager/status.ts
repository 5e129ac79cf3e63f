import type { ReplicaStatus, Status } from "../supervisor/status.js";
import type { Parts } from "./parts.js";
import { type OwnStatus, reportOf } from "./replica-report.js";

/** What a change of the status changes. It is quick to compare, as rows and informers stay the same objects until then. */
export function stateOf({ leads, allocator, board, clusters }: Parts): unknown {
  const [rows, informers] = [board.shown, clusters.informers].map((all) => all.map(({ status }) => status));
  return [leads, board.isShuttingDown, allocator.status, clusters.outages, rows, informers];
}

/** A document that its receiver may change. */
export function documentOf(parts: Parts, withHistory = false): Status {
  const { leads, board, clusters } = parts;
  const { informers, outages } = clusters;
  // So that the timelines agree with the counts.
  if (withHistory) for (const row of board.rows) row.lookForTrouble();
  const own = ownStatusOf(parts, withHistory);
  const replicas = replicasOf(parts, own);
  return {
    leader: leads,
    ...(replicas && { replicas }),
    ...own,
    informers: informers.map(({ status, views }) => ({
      ...status,
      objects: views.size,
      users: [...status.users],
    })),
    ...(outages.length > 0 && { outages: outages.map((outage) => ({ ...outage })) }),
    ...(withHistory && board.departed.size > 0 && { departed: [...board.departed.values()] }),
  };
}

/** The part of the document that this replica's report sums up. */
export function ownStatusOf({ allocator, board, strays }: Parts, withHistory = false): OwnStatus {
  const shards = allocator.status;
  return {
    ...(board.isShuttingDown && { shuttingDown: true }),
    ...(shards && { shards }),
    controllers: board.shown.map((row) => {
      const status = withHistory ? row.statusWithHistory : row.status;
      const objects = row.inspector?.counts;
      return {
        ...status,
        ...(status.missing && { missing: [...status.missing] }),
        ...(objects && { objects }),
      };
    }),
    ...(strays?.rejections && { unhandledRejections: { ...strays.rejections } }),
  };
}

/** In the same order at every replica. */
function replicasOf({ reports, leads }: Parts, own: OwnStatus): ReplicaStatus[] | undefined {
  if (!reports) return undefined;
  const { identity, others } = reports;
  const self: ReplicaStatus = { identity, self: true, leader: leads, report: reportOf(own), ageMs: 0 };
  return [self, ...others].sort((a, b) => (a.identity < b.identity ? -1 : 1));
}
