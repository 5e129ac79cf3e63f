import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "oncrd/testing";
import { changeObjects, GROUP, range, seed } from "../fixtures.js";
import { Fleet } from "../fleet.js";
import { digits } from "../results.js";
import { LIMIT_MS, now } from "../stage.js";

const LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases";

/** Only the first is followed by a join, since every change costs whole lists. */
const DEPARTURES = [
  ["a follower leaves", "follower", "SIGTERM"],
  ["a follower is killed", "follower", "SIGKILL"],
  ["the leader leaves", "leader", "SIGTERM"],
  ["the leader is killed", "leader", "SIGKILL"],
];

export async function shards({ stage, size, interleave, record }) {
  await interleave(["oncrd"], async (contender) => {
    const tools = {
      stage,
      size,
      record: (title, value) => record(`shards, ${title}`, contender, value),
      /** Resolves once they have settled, with each one's part. */
      async startFleet(replicas, objects, job, flags) {
        const plural = await seed(stage.cluster, objects);
        const fleet = new Fleet(stage, { plural, sharded: true, ...job }, flags);
        fleet.join(replicas);
        return { fleet, plural, parts: await fleet.settled(objects) };
      },
    };
    await seed(stage.cluster, size.few);
    const pairs = await Promise.all([false, true].map((sharded) => startPair(tools, sharded)));
    // Meanwhile the pairs count their requests, which are few and so need a long time.
    await capacity(tools);
    await eventCost(tools, ...pairs);
    for (const pair of pairs) await recordRequests(tools, pair);
    await stage.stopAll();
    await watcherCost(tools);
    await moves(tools, await memory(tools));
  });
}

/** A leader and a follower that stay as they are. */
async function startPair({ size, startFleet }, sharded) {
  const started = await startFleet(2, size.few, { call: "note", sharded });
  const indexOf = (role) => started.parts.findIndex((part) => part.role === role);
  return { ...started, sharded, indexOf, sinceSettled: await started.fleet.count() };
}

async function capacity({ size: { few, replicas, settleMs }, startFleet, record }) {
  const { fleet } = await startFleet(1, few, { call: "wait" });
  async function perSecond() {
    const done = await fleet.count();
    await sleep(settleMs);
    return (await done()).reduce((rate, { names, ms }) => rate + (1000 * names.length) / ms, 0);
  }
  const one = await perSecond();
  fleet.join(replicas - 1);
  await fleet.settled(few);
  const all = await perSecond();
  record("1 replica: reconciles a second", one);
  record(`${replicas} replicas: reconciles a second`, all);
  record(`${replicas} replicas: reconciles a second, % of one's`, (100 * all) / one);
  await fleet.end();
}

/** One sharded replica's objects are changed and then the other's. Before that, all are changed to warm the compiler. */
async function eventCost({ stage, size: { few, pauseMs }, record }, whole, divided) {
  /** Resolves with what the replicas of each pair did. */
  async function change(indexes) {
    const counts = await Promise.all([whole, divided].map(({ fleet }) => fleet.count()));
    await changeObjects(stage.cluster, divided.plural, indexes);
    const hasReconciled = (pair) => pair.flatMap(({ names }) => names).length === indexes.length;
    return waitFor(
      async () => {
        await Promise.all(divided.fleet.live.map((replica) => replica.cpuMsAtRest(pauseMs)));
        const pairs = await Promise.all(counts.map((done) => done()));
        return pairs.every(hasReconciled) && pairs;
      },
      { description: "each pair to reconcile each change once", timeoutMs: LIMIT_MS },
    );
  }
  const [, warmUp] = await change(range(few));
  for (const [holder, { names }] of warmUp.entries()) {
    const [ofWhole, ofDivided] = await change(names.map((name) => name.split("-")[1]));
    const costs = {
      "an event of another replica's object": ofDivided[1 - holder],
      "an event of its own object, and the reconcile": ofDivided[holder],
      "not sharded, an event and the reconcile": ofWhole[whole.indexOf("leader")],
    };
    for (const [what, { cpuMs }] of Object.entries(costs))
      record(`${what}: CPU, µs`, (1000 * cpuMs) / names.length);
  }
}

async function recordRequests({ stage, record }, { sharded, fleet, indexOf, sinceSettled }) {
  const how = sharded ? "sharded" : "not sharded";
  const tallies = await sinceSettled();
  for (const role of ["leader", "follower"]) {
    const { requests, ms } = tallies[indexOf(role)];
    const onLeases = requests.filter((path) => path.startsWith(LEASES));
    record(`${how}, a ${role}: requests on Leases, a minute`, (60_000 * onLeases.length) / ms);
  }
  const sinceStart = (await fleet.tallies()).flatMap(({ requests }) => requests);
  const forFollowers = sinceStart.filter(
    (path) => path.includes("replica-of") || path.startsWith(`${LEASES}/${fleet.lease}-`),
  );
  record(`${how}, both since their start: requests on followers' Leases`, forFollowers.length);
  const { metadata } = await stage.cluster.request("GET", `${LEASES}/${fleet.lease}`);
  record(
    `${how}, the leader's Lease: annotations, bytes`,
    Object.values(metadata.annotations ?? {}).join("").length,
  );
}

/** The same changes are made with one watch open and with many, so what the writes cost drops out. */
async function watcherCost({ stage, size: { few, watchers, watcherPairs }, record }) {
  const { cluster } = stage;
  const plural = await seed(cluster, few);
  const changed = range(few / 3);
  async function serverSeconds() {
    const metrics = await cluster.request("GET", "/metrics");
    return Number(/^process_cpu_seconds_total (\S+)$/m.exec(metrics)[1]);
  }
  async function secondsWith(watches) {
    let heard = 0;
    const stops = await Promise.all(
      range(watches).map(() => stage.watch(`/apis/${GROUP}/v1/${plural}?`, () => heard++)),
    );
    const before = await serverSeconds();
    await changeObjects(cluster, plural, changed);
    await waitFor(() => heard === watches * changed.length, {
      description: "every watch to hear all",
      timeoutMs: LIMIT_MS,
    });
    const seconds = (await serverSeconds()) - before;
    for (const stop of stops) stop();
    return seconds;
  }
  // A difference of two readings is noisy, so it is taken several times.
  for (let pair = 0; pair < watcherPairs; pair++) {
    const [one, all] = [await secondsWith(1), await secondsWith(watchers)];
    record("the API server, a write and its event for one watcher: CPU, µs", (1e6 * one) / changed.length);
    record(
      "the API server, that event for each further watcher: CPU, µs",
      (1e6 * (all - one)) / changed.length / (watchers - 1),
    );
  }
}

/** Resolves with all replicas, whose calls for the first few objects last until they are interrupted. */
async function memory({ size: { many, replicas, held, settleMs, lease }, startFleet, record }) {
  const flags = Object.entries(lease).map(([flag, ms]) => `--leader-elect-${flag}=${ms}ms`);
  async function fullestOf(count, who) {
    const { fleet, parts } = await startFleet(count, many, { call: "hold", held }, flags);
    await sleep(settleMs);
    const { cached, replica } = parts.reduce((a, b) => (b.cached > a.cached ? b : a));
    record(`${who}: RSS, MiB`, replica.mib("VmRSS"));
    return { fleet, cached, bytes: await replica.liveHeap() };
  }
  const one = await fullestOf(1, `${digits(many)} objects, 1 replica`);
  await one.fleet.end();
  const who = `${digits(many)} objects, the fullest of ${replicas} replicas`;
  const { fleet, cached, bytes } = await fullestOf(replicas, who);
  const fairShare = many / replicas;
  record(`${who}: objects cached`, cached);
  record(`${who}: % of its fair share of ${digits(fairShare)}`, (100 * cached) / fairShare);
  record("each cached object: live heap, bytes", (one.bytes - bytes) / (one.cached - cached));
  return fleet;
}

async function moves({ size, record }, fleet) {
  const seconds = (flag) => digits(size.lease[flag] / 1000);
  const waits = `, with a lease of ${seconds("lease-duration")} s and a retry period of ${seconds("retry-period")} s`;
  async function costOf(what, act, settings = "") {
    const parts = await fleet.settled(size.many);
    const since = now();
    await act(parts);
    await fleet.settled(size.many);
    const resumed = successions(fleet.calls()).filter(([, next]) => next.began > since);
    const moved = resumed.filter(([last, next]) => last.replica !== next.replica);
    const pauses = moved.map(([last, { began, listMs }]) => ({ ms: began - last.interrupted, listMs }));
    const longest = pauses.reduce((a, b) => (b.ms > a.ms ? b : a));
    record(`${what}${settings}: longest pause, ms`, longest.ms);
    record(`${what}: its new holder's list, ms`, longest.listMs);
    record(
      `${what}: longest pause less the list, ms`,
      Math.max(...pauses.map(({ ms, listMs }) => ms - listMs)),
    );
    record(`${what}: calls interrupted that did not move, of ${size.held}`, resumed.length - moved.length);
  }
  for (const [index, [what, role, signal]] of DEPARTURES.slice(0, size.departures).entries()) {
    const depart = (parts) => fleet.stop(parts.find((part) => part.role === role).replica, signal);
    await costOf(what, depart, signal === "SIGKILL" ? waits : "");
    if (index === 0) await costOf("a replica joins", () => fleet.join());
  }
  const overlaps = successions(fleet.calls()).filter(([last, next]) => !(last.ended <= next.began));
  record("all those changes: calls that overlapped on one object", overlaps.length);
}

/** Each call that has a next one for its object, with that. */
function successions(calls) {
  const latest = new Map();
  return calls.flatMap((call) => {
    const last = latest.get(call.name);
    latest.set(call.name, call);
    return last ? [[last, call]] : [];
  });
}
