// What must come true once the faults have ended.
import { SHARDS } from "../../../src/kube/shards.js";
import { REPLICA_OF, tableOn } from "../../../src/leases/shards/format.js";
import { LEADER } from "./server.js";
import type { World } from "./world.js";

/** The longest that a watch waits before it tries again. */
const WATCH_BACKOFF_MS = 15_000;

export function heldBy(world: World, replica, name?: string): number {
  const own = world.witness.open.filter(
    (work) => work.replica === replica && work.name === (name ?? work.name),
  );
  return own.reduce((sum, { shards }) => sum + shards.size, 0);
}

/** Why not all work is being done in even shares, if so. */
export function unevenness(world: World): string | undefined {
  const { staying, holder, server, witness } = world;
  if (staying.length === 0) return undefined;
  if (!staying.includes(holder) || !holder.leads) return "nobody leads";
  const divides = tableOn(server.leases.get(LEADER))?.leader === holder.identity;
  for (const name of ["app", "jobs"]) {
    const by = witness.open.find((work) => work.name === name)?.by;
    const isOffered = staying.some(({ ways }) => (ways.get(name) ?? "whole") !== "whole");
    if (!by && (holder.ways.has(name) || (divides && isOffered))) return `nobody runs ${name}`;
    const willing = (by === "whole" ? [holder] : staying).filter(({ ways }) => by && ways.get(name) === by);
    const counts = willing.map((replica) => heldBy(world, replica, name));
    const isEven = Math.max(...counts) - Math.min(...counts) <= 1;
    if (by && (!isEven || counts.reduce((a, b) => a + b, 0) !== SHARDS))
      return `${name} is held as ${counts}`;
  }
  return undefined;
}

/** Why the replicas have not come to rest, if so. */
function unrest(world: World): string | undefined {
  const { live, staying, server, holder } = world;
  if (live.length > staying.length) return "a replica has not exited";
  if (staying.length === 0) return undefined;
  const table = tableOn(server.leases.get(LEADER));
  const divides = table && table.leader === server.holder;
  // A Lease that has been robbed of its label cannot be found.
  const owners = [...server.leases.values()].flatMap(({ metadata, spec }) =>
    metadata.name === LEADER || metadata.labels[REPLICA_OF] ? spec.holderIdentity : [],
  );
  const isSurplus = (owner, index) =>
    owners.indexOf(owner) !== index || !staying.some(({ identity }) => identity === owner);
  if (divides && owners.some(isSurplus)) return "a Lease of a replica that has gone is still there";
  if (divides && (!table.settled || table.controllers.some(({ leaving }) => leaving.length > 0)))
    return "the table is not at rest";
  if (server.leases.get(LEADER)?.spec.leaseDurationSeconds * 1000 !== holder?.timing.leaseDurationMs)
    return "the Lease has not its holder's duration";
  const watches = ({ link }) => [...link.open].filter(({ isWatch }) => isWatch).length;
  if (staying.some((replica) => watches(replica) !== (divides && replica === holder ? 2 : 1)))
    return "a watch is missing, or one too many";
  return unevenness(world);
}

export async function within(world: World, limitMs: number, whyNot: (world: World) => string | undefined) {
  const deadline = world.clock.now + limitMs;
  for (let why = whyNot(world); why; why = whyNot(world)) {
    if (world.clock.now >= deadline) await world.fail(`after ${Math.round(limitMs)} ms, ${why}`);
    await world.advance(Math.min(250, deadline - world.clock.now + 0.01));
  }
}

export const longestDrain = (world: World): number =>
  Math.max(0, ...world.live.map(({ drainMs, speed }) => drainMs / speed));

/** Ends the faults, and waits until the replicas are at rest and have stayed so for a round. */
export async function comeToRest(world: World): Promise<void> {
  const hadTrouble = world.troubledUntil > 0;
  await world.advance(Math.max(0, world.troubledUntil - world.clock.now));
  for (const { link } of world.live) link.heal();
  world.troubledUntil = 0;
  // A Lease that is passed to a dead replica expires, and then the next leader must see the others' expire.
  const limitMs = 3 * world.longest("leaseDurationMs") + WATCH_BACKOFF_MS + 3 * longestDrain(world);
  // A term that a fault has shortened may yet run out.
  const quietMs = hadTrouble ? world.longest("renewDeadlineMs") : 500;
  let restlessAt = world.clock.now;
  await within(world, limitMs + quietMs, () => {
    const why = unrest(world);
    if (why) restlessAt = world.clock.now;
    return why ?? (world.clock.now < restlessAt + quietMs ? "the rest does not last" : undefined);
  });
}

/** At rest no term ends, no shard moves, and each round takes a few requests. */
export async function stayAtRest(world: World): Promise<void> {
  const { staying } = world;
  const before = staying.map(({ link, termsLost, shardsTakenAway }) => [
    link.requests,
    termsLost + shardsTakenAway,
  ]);
  const periodMs = Math.min(...staying.map(({ timing }) => timing.renewDeadlineMs / 5));
  const ms = 2 * world.longest("retryPeriodMs");
  await world.advance(ms);
  for (const [index, { name, link, termsLost, shardsTakenAway }] of staying.entries()) {
    const [requests, losses] = before[index];
    if (termsLost + shardsTakenAway > losses) await world.fail(`${name} was interrupted at rest`);
    if (link.requests - requests > 4 * (ms / periodMs) + 4)
      await world.fail(`${name} made ${link.requests - requests} requests in ${ms} ms at rest`);
  }
}
