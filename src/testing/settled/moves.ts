import { ALL_SHARDS, SHARDS } from "../../kube/shards.js";
import { Lease, type LeaseObject } from "../../leases/lease.js";
import {
  noteOn,
  REPLICA_OF,
  replicaIdOf,
  replicaLabel,
  type Table,
  tableOn,
} from "../../leases/shards/format.js";
import type { Manager } from "../../manager/manager.js";
import type { Permit } from "../../supervisor/allocator.js";
import type { Asking } from "./lag.js";

/**
 * A move of shards that is under way or due, as a sentence. The objects of a shard that is between two
 * replicas are work that neither knows of, so this goes by the Leases on the server.
 */
export async function findMove(
  { internals }: Manager,
  { transport, signal }: Asking,
): Promise<string | undefined> {
  const { settings, allocator, clusters } = internals;
  if (!settings.leaderElect || allocator.sharded.length === 0) return undefined;
  const namespace = settings.leaderElectionNamespace ?? (await clusters.hostAccess()).namespace;
  const lease = new Lease(transport, namespace, settings.leaderElectionId ?? "");
  const followers = await lease.list(`${REPLICA_OF}=${replicaLabel(lease.name)}`, signal);
  const table = tableOn(await lease.read(signal));
  if (!table) return "no leader divides the shards";
  if (!isComplete(table, followers)) return "a replica is joining or leaving";
  const lagging = allocator.sharded.find((permit) => !follows(permit, table));
  return lagging && `shards of ${lagging.name} are moving`;
}

/** Whether the table names the leader and these, and all of them mean to stay. */
function isComplete({ replicas }: Table, followers: readonly LeaseObject[]): boolean {
  return (
    Object.keys(replicas).length === followers.length + 1 &&
    followers.every((lease) => replicaIdOf(lease) in replicas && !noteOn(lease)?.left)
  );
}

/** Whether each shard has a holder that keeps it, and this replica has taken up its own and no other. */
function follows({ name, localShards, holderOf }: Permit, { controllers, replicas }: Table): boolean {
  const row = controllers.find((each) => each.name === name);
  if (!row || !localShards || row.leaving.length > 0) return false;
  const holders = Object.entries(row.holders);
  const actual = new Map(holders.flatMap(([id, shards]) => shards.map((shard) => [shard, replicas[id]])));
  if (ALL_SHARDS.some((shard) => !actual.get(shard) || actual.get(shard) !== holderOf(shard))) return false;
  const held = localShards.all.flatMap(({ number, leave }) => (leave.signal.aborted ? -1 : number));
  if (held.length === 0) return Object.keys(replicas).length > SHARDS;
  return holders.some(
    ([, shards]) => shards.length === held.length && shards.every((each) => held.includes(each)),
  );
}
