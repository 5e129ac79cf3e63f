import { isDeepStrictEqual } from "node:util";
import { ALL_SHARDS, SHARDS } from "../../kube/shards.js";
import type { Note, Row, Table } from "./format.js";

/** Another replica's Lease, as the leader last listed it. */
export interface Sighting {
  readonly id: string;
  /** Unset if it cannot be read. */
  readonly note: Note | undefined;
  /** Whether the leader has seen it unchanged for a lease duration. */
  readonly expired: boolean;
}

/** All that the leader knows. It holds no time, only what the leader's own clock has measured. */
export interface Facts {
  readonly table: Table;
  readonly own: { readonly id: string; readonly note: Note };
  /** The controllers that the leader has and does not divide. */
  readonly undivided: ReadonlySet<string>;
  readonly sightings: readonly Sighting[];
  /** The replicas that were evicted, or that the stored table has not named for a lease duration. */
  readonly fenced: ReadonlySet<string>;
  /** Whether the epoch is so young that replicas may still be joining it. */
  readonly gathering: boolean;
}

export interface Decision {
  /** The same object if nothing is to change. */
  readonly table: Table;
  /** The replicas whose Leases are to be deleted, unless they have changed since they were listed. */
  readonly evict: readonly string[];
}

/** What the leader does next. */
export function decide(facts: Facts): Decision {
  const { table, own, sightings, undivided, gathering } = facts;
  const others = sightings.flatMap(({ id, note, expired }) => (note && !expired ? { id, note } : []));
  const live = new Map(
    [own, ...others].flatMap(({ id, note }) =>
      note.epoch === table.epoch && !note.left ? [[id, note]] : [],
    ),
  );
  // Prevents: a new epoch that waits for nobody.
  const settled =
    table.settled ||
    sightings.every(({ note, expired }) => expired || note?.left || note?.epoch === table.epoch);

  const rows = table.controllers.flatMap((row) => nextRow(row, facts, live) ?? []);
  // The leader's own way comes first.
  for (const [name, by] of [...live.values()].flatMap(({ offers }) => Object.entries(offers))) {
    if (!settled || gathering || undivided.has(name) || rows.some((row) => row.name === name)) continue;
    rows.push(nextRow({ name, by, holders: {}, leaving: [] }, facts, live) as Row);
  }

  const replicas = Object.fromEntries([...live].map(([id, { identity }]) => [id, identity]));
  const next = { ...table, settled, replicas, controllers: rows };
  return {
    table: isDeepStrictEqual(next, table) ? table : { ...next, version: table.version + 1 },
    // The note of one that has left is kept until a stored table has made use of it.
    evict: sightings.flatMap(({ id, note, expired }) =>
      expired ||
      // Prevents: Leases that pile up.
      (note?.left && !holdersOf(table).has(id))
        ? id
        : [],
    ),
  };
}

/** Frees what has drained, and evens out the rest with as few moves as can be. Nothing once nobody needs the row. */
function nextRow(row: Row, facts: Facts, live: ReadonlyMap<string, Note>): Row | undefined {
  const holders = new Map(
    Object.entries(row.holders).map(([id, shards]) => [
      id,
      shards.filter((shard) => !isFree(row, id, shard, facts)),
    ]),
  );
  const taken = new Set([...holders.values()].flat());
  const free = ALL_SHARDS.filter((shard) => !taken.has(shard));
  const staying = (id: string): number[] =>
    holders.get(id)?.filter((each) => !row.leaving.includes(each)) ?? [];
  // Those that have most get the larger quotas.
  const willing = [...live]
    .flatMap(([id, { offers }]) => (offers[row.name] === row.by ? id : []))
    .sort((a, b) => staying(b).length - staying(a).length || (a < b ? -1 : 1));
  // Prevents: another way of dividing before the old row is empty.
  const isEmpty = taken.size === 0;
  if (willing.length === 0 && isEmpty) return undefined;

  const leaving = new Set(taken);
  for (const [rank, id] of willing.entries()) {
    const quota = Math.floor(SHARDS / willing.length) + (rank < SHARDS % willing.length ? 1 : 0);
    const kept = staying(id).slice(0, quota);
    for (const shard of kept) leaving.delete(shard);
    holders.set(id, [...(holders.get(id) ?? []), ...free.splice(0, quota - kept.length)].sort(ascending));
  }
  return {
    ...row,
    holders: Object.fromEntries([...holders].filter(([, shards]) => shards.length > 0)),
    leaving: [...leaving].sort(ascending),
  };
}

/** Whether its holder has certainly stopped work on a shard, and will not take it up again. */
function isFree(row: Row, holder: string, shard: number, { table, own, sightings, fenced }: Facts): boolean {
  const note = [own, ...sightings].find(({ id }) => id === holder)?.note;
  if (fenced.has(holder) || note?.left) return true;
  if (note?.epoch !== table.epoch || !row.leaving.includes(shard)) return false;
  // Prevents: a note on an earlier table taken for an answer.
  if (note.version !== table.version) return false;
  // Prevents: a takeover before the drain.
  return !note.draining.includes(`${row.name}/${shard}`);
}

export function holdersOf({ controllers }: Table): Set<string> {
  return new Set(controllers.flatMap(({ holders }) => Object.keys(holders)));
}

/** The shards that a row lets a replica work on. */
export function grantedTo(id: string, { holders, leaving }: Row): number[] {
  return holders[id]?.filter((shard) => !leaving.includes(shard)) ?? [];
}

const ascending = (a: number, b: number): number => a - b;
