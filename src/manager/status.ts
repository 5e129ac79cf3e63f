import type { Status } from "../supervisor/status.js";
import type { Parts } from "./parts.js";

/** What a change of the status changes. It is quick to compare, as rows and informers stay the same objects until then. */
export function stateOf({ leads, allocator, board, clusters }: Parts): unknown {
  const [rows, informers] = [board.sorted, clusters.informers].map((all) => all.map(({ status }) => status));
  return [leads, allocator.status, clusters.outages, rows, informers];
}

/** A document that its receiver may change. */
export function documentOf(
  { leads, allocator, board, clusters, strays }: Parts,
  withHistory = false,
): Status {
  const shards = allocator.status;
  const { informers, outages } = clusters;
  return {
    leader: leads,
    ...(shards && { shards }),
    controllers: board.sorted.map((row) => {
      const status = withHistory ? row.statusWithHistory : row.status;
      const objects = row.inspector?.counts;
      return {
        ...status,
        ...(status.missing && { missing: [...status.missing] }),
        ...(objects && { objects }),
      };
    }),
    informers: informers.map(({ status, views }) => ({
      ...status,
      objects: views.size,
      users: [...status.users],
    })),
    ...(outages.length > 0 && { outages: outages.map((outage) => ({ ...outage })) }),
    ...(strays?.rejections && { unhandledRejections: { ...strays.rejections } }),
    ...(withHistory && board.departed.size > 0 && { departed: [...board.departed.values()] }),
  };
}
