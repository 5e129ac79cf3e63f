// Whichever replica is asked, it tells whether the whole operator is well.
import { hostname } from "node:os";
import { defineController } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { configMapsOf, controllerOf, manage } from "../manager/support.js";
import { runCli } from "../support/cli.js";
import { faults } from "../support/proxy.js";
import { balanced, fleetOf, LEASES, names, ownProxy } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const OFTEN = { healthProbeBindAddress: "127.0.0.1:0", leaderElectRetryPeriodMs: 150 };
const replicasAt = ({ manager }) => manager.status().replicas;
const identityOf = (running) => replicasAt(running).find(({ self }) => self).identity;
const failingAt = (running) =>
  replicasAt(running).flatMap(({ identity, report }) => (report?.objects.failing ? identity : []));
const ask = async (running, ...words) => runCli([...words, `http://${await running.address("probes")}`]);
const fail = () => Promise.reject(new Error("hunter2"));

test("an object that fails at one of three replicas shows at each, and no Lease has its name", async (context) => {
  const fleet = fleetOf(context, cluster, "three");
  await fleet.make(12);
  const proxy = await ownProxy(context, cluster);
  let broken = "";
  const reconcile = ({ metadata }) => (metadata.name === broken ? fail() : undefined);
  const start = (replica, options) => fleet.start(replica, { reconcile }, { ...OFTEN, ...options });
  const a = await start("a");
  await balanced(a);
  const [b, c] = [await start("b", { kubeconfig: proxy.kubeconfig }), await start("c")];
  await balanced(a, b, c);
  await Promise.all([a, b, c].map((each) => each.settled()));
  const table = (await fleet.leaderLease()).metadata.annotations["oncrd.dev/shards"];

  broken = names(12, "three").find((name) => c.manager.explain({ name }).objects[0].state === "idle");
  await cluster.request("PATCH", `/api/v1/namespaces/default/configmaps/${broken}`, { data: { new: "1" } });
  await expect.poll(() => [a, b, c].map(failingAt)).toEqual(Array(3).fill([identityOf(c)]));
  const name = identityOf(c).slice(0, hostname().length + 9);
  expect(await ask(b, "status", "--check")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`the replica ${name} has 1 object failing (three)`),
  });
  expect((await ask(b, "status", "--check", "--local")).code).toBe(0);
  expect(b.manager.explain().replicasToAsk).toEqual([identityOf(c)]);

  const leader = await fleet.leaderLease();
  expect(JSON.stringify([leader, await fleet.leases()])).not.toMatch(new RegExp(`hunter2|${broken}\\b`));
  expect(leader.metadata.annotations["oncrd.dev/shards"]).toBe(table);
  // A follower learns of the others without asking for their Leases.
  expect(proxy.matching(/leases/).filter(({ query }) => query.get("labelSelector"))).toEqual([]);

  // The leader has more controllers, and one of them finds nothing wrong with the object.
  for (const name of names(5, "more"))
    a.manager.add(
      defineController({ name, for: configMapsOf(name === "more-0" ? "three" : name), reconcile() {} }),
    );
  await Promise.all(names(5, "more").map((name) => a.waitForState(name, "running")));
  expect((await ask(a, "explain", broken)).stdout).toMatch(
    new RegExp(`^Another replica.*held by the replica ${identityOf(c)}.* -- oncrd explain ${broken}`, "s"),
  );

  await a.stop();
  await expect
    .poll(() => replicasAt(b).map(({ identity }) => identity))
    .toEqual([b, c].map(identityOf).sort());
});

test("a standby shows its leader's report, and whom to ask", async (context) => {
  const fleet = fleetOf(context, cluster, "pair");
  await fleet.make(1);
  const start = (replica) => fleet.start(replica, { sharded: false, reconcile: fail }, OFTEN);
  const a = await start("a");
  await a.waitForState("pair", "running");
  const b = await start("b");
  await expect.poll(() => failingAt(b)).toEqual([identityOf(a)]);
  const { code, stdout } = await ask(b, "status", "--check");
  expect(code).toBe(1);
  expect(stdout).toMatch(/ leader +- +1 of 1 +1 +\d+s ago +1 object failing \(pair\)/);
  expect(stdout).toMatch(/\(this one\) +standby /);
  expect(b.manager.explain({ name: "pair-0" }).replicasToAsk).toEqual([identityOf(a)]);
});

test("a leader's report is missing until it writes one, and stale once the standby cannot read it", async (context) => {
  const spec = { holderIdentity: "old-0_1f", leaseDurationSeconds: 900 };
  await cluster.request("POST", LEASES, { metadata: { name: "old" }, spec });
  const proxy = await ownProxy(context, cluster);
  const standby = await manage(context, cluster, {
    controllers: [controllerOf("old")],
    kubeconfig: proxy.kubeconfig,
    leaderElect: true,
    leaderElectionId: "old",
    leaderElectLeaseDurationMs: 2000,
    leaderElectRenewDeadlineMs: 1900,
    ...OFTEN,
  });
  const leader = () => replicasAt(standby)?.find(({ self }) => !self);
  await waitFor(leader);
  expect(await ask(standby, "status", "--check")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("the replica old-0 has no report"),
  });

  // Its clock is decades behind, and its report is two seconds short of stale.
  const { report } = replicasAt(standby).find(({ self }) => self);
  const reports = { holder: "old-0_1f", replicas: [{ identity: "old-0_1f", ageMs: 898_000, report }] };
  await cluster.request("PATCH", `${LEASES}/old`, {
    metadata: { annotations: { "oncrd.dev/reports": JSON.stringify(reports) } },
    spec: { renewTime: "1999-01-01T00:00:00.000000Z" },
  });
  expect(await waitFor(() => leader().report && leader())).not.toHaveProperty("stale");
  proxy.inject("/leases", faults.status(500));
  await waitFor(() => leader().stale);
});
