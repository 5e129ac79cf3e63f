// What the status, the metrics, explain and the test kit make of shards.
import { once } from "node:events";
import { hostname } from "node:os";
import { setTimeout } from "node:timers/promises";
import { defineController } from "oncrd";
import { type Cluster, startCluster, waitFor } from "oncrd/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { configMap, configMapsOf, controllerOf, manage, samplesOf } from "../manager/support.js";
import { runCli } from "../support/cli.js";
import { balanced, fleetOf, names, PATIENT } from "./support.js";

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster.stop());

const PROBES = { healthProbeBindAddress: "127.0.0.1:0" };
const shardSamples = async ({ manager }) =>
  Object.fromEntries(
    Object.entries(samplesOf(await manager.metrics.metrics())).filter(([name]) => name.includes("shard")),
  );
const explained = ({ manager }, name, namespace) => manager.explain({ name, namespace }).objects;

test("each of two replicas shows its part, and names the other for the rest", async (context) => {
  const fleet = fleetOf(context, cluster, "shown");
  await fleet.make(12);
  const a = await fleet.start("a", {}, PROBES);
  await balanced(a);
  const b = await fleet.start("b", {}, PROBES);
  await Promise.all([a.settled(), b.settled()]);
  const [own] = fleet.called("reconcile", "b");
  const other = names(12, "shown").find((name) => !fleet.called("reconcile", "b").has(name));
  const leader = (await fleet.leaderLease()).spec.holderIdentity;
  const follower = (await fleet.leases())[0].spec.holderIdentity;

  expect(await shardSamples(b)).toEqual({ oncrd_shards: 64, oncrd_shards_held: 32, oncrd_shard_replicas: 2 });
  const [here] = explained(b, own, "default");
  expect(here).toMatchObject({ state: "idle", replica: follower });
  expect(here).not.toHaveProperty("elsewhere");
  expect(explained(a, own, "default")).toMatchObject([
    { state: "notRunning", shard: here.shard, replica: follower, elsewhere: true },
  ]);
  expect(explained(b, own)).toMatchObject([{ namespace: "default", shard: here.shard }]);
  const [unplaced] = explained(b, other);
  expect(unplaced.message).toBe(
    "this replica's shards have none of that name. Give its namespace to learn which replica has it",
  );
  expect(unplaced).not.toHaveProperty("shard");
  expect([a, b].map(({ manager }) => manager.explain())).toEqual(
    Array(2).fill({ objects: [], partial: true }),
  );

  const url = `http://${await b.address("probes")}`;
  expect((await runCli(["status", "--check", url])).stdout).toMatch(/\(this one\) +follower +32 /);
  const { stdout } = await runCli(["explain", `default/${other}`, url]);
  expect(stdout).toContain(`is held by the replica ${leader}`);
  expect(stdout).toContain(`exec ${hostname()} -- oncrd explain default/${other}`);

  // An object of another kind that has the same name does not hide it.
  await cluster.apply({ apiVersion: "v1", kind: "Secret", metadata: { name: own } });
  a.manager.add(defineController({ name: "secrets", for: "secrets", reconcile() {} }));
  await a.waitForState("secrets", "running");
  expect(explained(a, own, "default")).toMatchObject([{ controller: "secrets" }, { elsewhere: true }]);
});

test("a standby for a controller that the leader runs whole names no replica, and guesses no shard", async (context) => {
  const fleet = fleetOf(context, cluster, "whole");
  await (await fleet.start("a", { sharded: false })).waitForState("whole", "running");
  const b = await fleet.start("b");
  await b.waitForState("whole", "standby");
  const [placed, unplaced] = [...explained(b, "x", "default"), ...explained(b, "x")];
  expect(placed).toMatchObject({ state: "notRunning", shard: expect.any(Number) });
  expect(placed).not.toHaveProperty("replica");
  expect(unplaced).not.toHaveProperty("shard");
  expect(b.manager.explain()).toEqual({ objects: [], standby: true });
  await expect(b.settled({ timeoutMs: 50 })).rejects.toThrow("whole is standby");
});

test("a replica whose controller has no run still names the holder", async (context) => {
  const fleet = fleetOf(context, cluster, "unstarted");
  const a = await fleet.start("a");
  await balanced(a);
  let starts = 0;
  const b = await fleet.start("b", { onStart: ({ stopping }) => starts++ > 0 && once(stopping, "abort") });
  await balanced(a, b);
  b.manager.restart("unstarted");
  await waitFor(() => starts === 2);
  const all = names(12, "x").flatMap((name) => explained(b, name, "default"));
  const { holderIdentity } = (await fleet.leaderLease()).spec;
  const { shard, message } = all.find(({ elsewhere }) => elsewhere);
  expect(message).toBe(
    `the controller is starting: onStart is running; its shard, ${shard}, is held by the replica ${holderIdentity}`,
  );
  expect(all.find(({ elsewhere }) => !elsewhere).message).toBe(
    "the controller is starting: onStart is running",
  );
});

test("one process with no election speaks of no other replica, and one that shards nothing of no shards", async (context) => {
  const fleet = fleetOf(context, cluster, "alone");
  await fleet.make(1);
  const alone = await fleet.start("a", {}, { leaderElect: false });
  await alone.settled();
  expect(await shardSamples(alone)).toEqual({
    oncrd_shards: 64,
    oncrd_shards_held: 64,
    oncrd_shard_replicas: 1,
  });
  const answers = ["alone-0", "absent"].flatMap((name) =>
    ["default", undefined].map((namespace) => alone.manager.explain({ name, namespace })),
  );
  expect(answers.map(({ objects }) => objects[0].state)).toEqual(["idle", "idle", "notCached", "notCached"]);
  expect(JSON.stringify(answers)).not.toMatch(/replica|partial|elsewhere/);

  const plain = await manage(context, cluster, { controllers: [controllerOf("alone")] });
  await plain.settled();
  expect(await shardSamples(plain)).toEqual({});
});

test("once every replica has settled, all children are made, also while replicas join and leave", async (context) => {
  const owner = defineController({
    name: "owner",
    for: configMapsOf("owner"),
    owns: ["secrets"],
    sharded: true,
    concurrency: 4,
    async reconcile({ metadata: { name }, data }, { children }) {
      await setTimeout(10);
      await children([{ resource: "secrets", object: { metadata: { name }, stringData: data } }]);
    },
  });
  const start = (leaderElect = true) =>
    manage(context, cluster, {
      // Followers are on standby for the second.
      controllers: [owner, controllerOf("undivided")],
      leaderElect,
      leaderElectionId: "owner",
      ...PATIENT,
    });
  const change = (round) =>
    Promise.all(names(16, "owner").map((name) => cluster.apply(configMap(name, "owner", { round }))));
  async function expectSettled(round, ...replicas) {
    await Promise.all(replicas.map((replica) => replica.settled()));
    const { items } = await cluster.request("GET", "/api/v1/namespaces/default/secrets");
    const made = items.filter(({ metadata }) => metadata.name.startsWith("owner-"));
    expect(made.map(({ data }) => atob(data.round))).toEqual(Array(16).fill(round));
  }

  await change("no election");
  const only = await start(false);
  await expectSettled("no election", only);
  await only.stop();

  await change("one");
  const a = await start();
  await expectSettled("one", a);

  await change("joined");
  const [b, c] = [await start(), await start()];
  await expectSettled("joined", a, b, c);
  expect([a, b, c].map(({ manager }) => manager.status().shards.held).sort()).toEqual([21, 21, 22]);

  await cluster.request("DELETE", "/api/v1/namespaces/default/secrets");
  await expectSettled("joined", a, b, c);

  await change("a follower left");
  await c.stop();
  await expectSettled("a follower left", a, b);

  await change("the leader left");
  await a.stop();
  await expectSettled("the leader left", b);
});
