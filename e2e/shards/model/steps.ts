import { NOTE, REPLICA_OF, TABLE } from "../../../src/leases/shards/format.js";
import type { Pod } from "./replica.js";
import { comeToRest, heldBy, longestDrain, unevenness, within } from "./rest.js";
import { LEADER } from "./server.js";
import type { Who, World } from "./world.js";

/** What the requests of a handover may take together, with the 300 ms in which a new epoch gathers. */
const HANDOVER_MS = 600;

const annotated = (lease, change) => {
  const key = lease.metadata.name === LEADER ? TABLE : NOTE;
  const annotations = { [key]: change(lease.metadata.annotations?.[key], key) };
  return { ...lease, metadata: { ...lease.metadata, annotations } };
};
const specified = (lease, spec) => ({ ...lease, spec: { ...lease.spec, ...spec } });

/** What someone with kubectl does to a Lease. */
export const EDITS = {
  delete: () => undefined,
  empty: (lease) => specified(lease, { holderIdentity: "" }),
  shorten: (lease) => specified(lease, { leaseDurationSeconds: 1 }),
  giveAway: (lease) => specified(lease, { holderIdentity: "stranger" }),
  touch: (lease) => specified(lease, { acquireTime: new Date().toISOString() }),
  unlabel: (lease) => ({ ...lease, metadata: { ...lease.metadata, labels: { [REPLICA_OF]: undefined } } }),
  strip: (lease) => annotated(lease, () => undefined),
  forge: (lease) =>
    annotated(lease, (text) => text?.replace('"left":false', '"left":true').replace("[0,", "[")),
  /** Puts back the annotation of three changes ago, whose digest is right. */
  revert: (lease, { changes }) =>
    annotated(lease, (text, key) => {
      const own = changes.filter(({ name }) => name === lease.metadata.name);
      return [...new Set(own.map(({ after }) => after?.metadata.annotations?.[key]))].at(-4) ?? text;
    }),
  /** Puts back the whole Lease as its last holder left it, or else as it first was. */
  restore(lease, { changes }) {
    const past = changes.flatMap(({ name, after }) => (name === lease.metadata.name && after) || []);
    return past.findLast(({ spec }) => spec.holderIdentity !== lease.spec.holderIdentity) ?? past[0];
  },
};

const troubled = (world: World, ms: number) => {
  world.troubledUntil = Math.max(world.troubledUntil, world.clock.now + ms + 10);
};

/** Acts once the replica has sent this many more requests, which is how a fault gets between two of them. */
function afterRequests(world: World, replica, count: number, act: () => void): void {
  if (count === 0) {
    act();
    return;
  }
  const [due, until] = [replica.link.requests + count, world.clock.now + 3000];
  troubled(world, 3000);
  replica.link.onRequest = () => {
    if (replica.link.requests === due && world.clock.now < until) world.clock.after(0, undefined, act);
  };
}

const STEPS = {
  wait: (world: World, ms: number) => world.advance(ms),
  rest: comeToRest,
  join: (world: World, pod: Pod) => void world.join(pod),
  leave(world: World, ...whos: Who[]) {
    for (const replica of new Set(whos.map((who) => world.pick(who))))
      if (replica?.isLeaving === false) replica.leave();
    troubled(world, 0);
  },
  crash(world: World, who: Who, requests = 0) {
    const replica = world.pick(who);
    if (!replica) return;
    afterRequests(world, replica, requests, () => {
      world.note(`${replica.name} crashes`);
      replica.state = "gone";
      troubled(world, 0);
    });
  },
  freeze(world: World, who: Who, ms: number, requests = 0) {
    const [replica, { clock, witness }] = [world.pick(who), world];
    if (!replica) return;
    troubled(world, ms + (requests && 3000));
    afterRequests(world, replica, requests, () => {
      if (replica.state !== "running") return;
      world.note(`${replica.name} freezes`);
      replica.state = "frozen";
      clock.after(0, replica, () => witness.writeAll(replica));
      clock.after(ms, undefined, () => clock.thaw(replica));
    });
  },
  fault(world: World, who: Who | "all", kind, target, ms: number) {
    troubled(world, ms);
    for (const replica of who === "all" ? world.live : [world.pick(who)])
      replica?.link.faults.push({ kind, target, until: world.clock.now + ms });
  },
  lag(world: World, who: Who | "all", ms: number, forMs: number, there?: number) {
    troubled(world, forMs + ms);
    for (const replica of who === "all" ? world.live : [world.pick(who)])
      if (replica) replica.link.lag = { ms, there, until: world.clock.now + forMs };
  },
  skew(world: World, who: Who, ms: number) {
    const replica = world.pick(who);
    if (replica) replica.skewMs += ms;
  },
  set(world: World, who: Who, name: string, way: string | null) {
    const replica = world.pick(who);
    if (replica?.isLeaving === false) replica.set(name, way ?? undefined);
    troubled(world, replica?.drainMs ?? 0);
  },
  edit(world: World, who: Who, edit: keyof typeof EDITS) {
    const { server } = world;
    const lease = who === 0 ? server.leases.get(LEADER) : world.pick(who) && world.leaseOf(world.pick(who));
    if (!lease) return;
    troubled(world, 0);
    if (lease.metadata.name === LEADER && ["delete", "restore", "empty", "shorten"].includes(edit))
      world.oust(edit === "delete" || edit === "restore");
    server.store(lease.metadata.name, EDITS[edit](lease, server));
  },
  /** Saves a follower's Lease under another name, for a while. */
  copy(world: World, who: Who) {
    const lease = world.leaseOf(world.pick(who));
    const name = `saved-${lease.metadata.name}`;
    world.server.store(name, { ...lease, metadata: { ...lease.metadata, name } });
    world.clock.after(20_000, undefined, () => world.server.store(name, undefined));
    troubled(world, 20_000);
  },

  async together(world: World, ...steps: Step[]) {
    for (const step of steps) await take(world, step);
  },

  /** Replaces each replica, the new one first. */
  async roll(world: World, pod: Pod, gapMs: number) {
    for (const old of world.staying) {
      world.join(pod);
      await world.advance(gapMs);
      if (!old.isLeaving) old.leave();
      await world.advance(gapMs);
    }
    troubled(world, 0);
  },

  /** From rest, replicas of one build join or leave. That is quick, and interrupts no more than it must. */
  async cleanly(world: World, change: { join: Pod; count: number } | { leave: Who[]; gapMs: number }) {
    await comeToRest(world);
    const before = new Map(world.staying.map((each) => [each, { ...each, held: heldBy(world, each) }]));
    const ways = JSON.stringify([...(world.staying[0]?.ways ?? [])]);
    for (let count = 0; count < (change.count ?? 0); count++) world.join(change.join);
    const isUniform = world.staying.every((each) => JSON.stringify([...each.ways]) === ways);
    for (const replica of new Set(change.leave?.map((who) => world.pick(who)))) {
      replica?.leave();
      await world.advance(change.gapMs);
    }
    if (!isUniform) return troubled(world, 0);
    await within(world, HANDOVER_MS + 2 * longestDrain(world), unevenness);
    await within(world, HANDOVER_MS + longestDrain(world), ({ live, staying }) =>
      live.length > staying.length ? "a replica has not exited" : undefined,
    );
    await comeToRest(world);
    for (const replica of world.staying) {
      const { termsLost = 0, shardsTakenAway = 0, held = 0 } = before.get(replica) ?? {};
      if (replica.termsLost > termsLost) await world.fail(`a clean change ended a term of ${replica.name}`);
      const [taken, surplus] = [replica.shardsTakenAway - shardsTakenAway, held - heldBy(world, replica)];
      if (before.has(replica) && taken > Math.max(0, surplus))
        await world.fail(
          `a clean change took ${taken} shards from ${replica.name}, whose share fell by ${surplus}`,
        );
    }
  },

  /** The shares become even within this time. */
  evenOut: (world: World, ms: number) => within(world, ms, unevenness),

  /** For this long, no term ends and no shard is taken away. */
  async undisturbed(world: World, ms: number) {
    const losses = ({ termsLost, shardsTakenAway }) => termsLost + shardsTakenAway;
    const before = new Map(world.staying.map((replica) => [replica, losses(replica)]));
    for (const until = world.clock.now + ms; world.clock.now < until; await world.advance(250))
      for (const [replica, count] of before)
        if (losses(replica) > count) await world.fail(`${replica.name} was interrupted`);
  },

  /** From rest, one is killed. Its work is taken over in the stated time, and only a leader's death ends terms. */
  async kill(world: World, who: Who) {
    await comeToRest(world);
    const [victim, { holder }] = [world.pick(who), world];
    if (!victim) return;
    victim.state = "gone";
    const lost = () => world.staying.reduce((sum, { termsLost }) => sum + termsLost, 0);
    const before = lost();
    const limitMs = world.longest("leaseDurationMs") + world.longest("retryPeriodMs");
    await within(world, limitMs + HANDOVER_MS + longestDrain(world), unevenness);
    if (victim !== holder && lost() > before) await world.fail("a follower's death ended a term of another");
    if (victim === holder) troubled(world, 0);
  },
};

export type Step = readonly [keyof typeof STEPS, ...unknown[]];

export async function take(world: World, [name, ...args]: Step): Promise<void> {
  world.note(`STEP ${JSON.stringify([name, ...args])}`);
  await STEPS[name](world, ...args);
  for (const replica of world.live) world.clock.after(0, replica, () => world.witness.writeAll(replica));
  await world.advance(0);
}
