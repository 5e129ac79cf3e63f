import { once } from "node:events";
import { defineTask } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { faults, isListOf, isWatchOf, startProxy } from "../support/proxy.js";
import { configMap, controllerOf, launch, manage, samplesOf } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const LEASES = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
const leaseOf = async (name: string) => (await cluster.request("GET", `${LEASES}/${name}`)).spec;
const heldBy = (name: string, holderIdentity: string, leaseDurationSeconds: number, renewTime: string) => ({
  apiVersion: "coordination.k8s.io/v1",
  kind: "Lease",
  metadata: { name },
  spec: { holderIdentity, leaseDurationSeconds, renewTime, leaseTransitions: 4 },
});
const writesLease = ({ method, path }) => method !== "GET" && path.startsWith(LEASES);

/** It polls so rarely that only an event, or the expiry that it has worked out, can wake it in a test. */
const patient = (id: string) => ({
  controllers: [controllerOf(id)],
  leaderElect: true,
  leaderElectionId: id,
  leaderElectLeaseDurationMs: 900_000,
  leaderElectRenewDeadlineMs: 600_000,
  leaderElectRetryPeriodMs: 300_000,
});
const flags = (id: string, lease: string, deadline: string, retry: string) => [
  "--leader-elect",
  `--leader-election-id=${id}`,
  `--leader-elect-lease-duration=${lease}`,
  `--leader-elect-renew-deadline=${deadline}`,
  `--leader-elect-retry-period=${retry}`,
];
const moduleOf = (id: string) =>
  `export default defineController({ name: "${id}", for: Own("${id}"), reconcile: (_, { log }) => log.info("reconciled") });`;

async function ownProxy(context) {
  const proxy = await startProxy(cluster);
  context.onTestFinished(() => proxy.stop());
  return proxy;
}

test("after SIGTERM a standby with warm caches takes over on the event", async (context) => {
  await cluster.apply(configMap("term", "term"));
  const proxy = await ownProxy(context);
  const start = (kubeconfig: string) =>
    launch(
      context,
      moduleOf("term"),
      [...flags("term", "15m", "10m", "5m"), "--metrics-bind-address=127.0.0.1:0"],
      {
        kubeconfig,
      },
    );
  const leading = async (cli) => samplesOf(await cli.metrics())['leader_election_master_status{name="term"}'];
  const first = start(cluster.kubeconfig);
  await first.waitForState("term", "running");
  const second = start(proxy.kubeconfig);
  await second.waitForState("term", "standby");
  await waitFor(() => proxy.matching(isWatchOf("leases")).length);
  expect(await second.status()).toMatchObject({ leader: false, informers: [{ objects: 1 }] });
  expect((await second.fetch("/readyz")).status).toBe(200);
  expect([await leading(first), await leading(second)]).toEqual([1, 0]);
  expect(second.lines({ message: "reconciled" })).toEqual([]);

  expect(await first.stop()).toMatchObject({ code: 0 });
  await second.waitForLine({ message: "reconciled" });
  expect(proxy.matching(isListOf("configmaps"))).toHaveLength(1);
  expect(await leaseOf("term")).toMatchObject({
    holderIdentity: second.lines({ message: "became the leader" })[0].identity,
    leaseDurationSeconds: 900,
    leaseTransitions: 1,
  });
});

test("after SIGKILL a standby takes over, but not before the lease has run out", async (context) => {
  const leader = launch(context, moduleOf("kill"), flags("kill", "3s", "2900ms", "200ms"), {
    kubeconfig: cluster.kubeconfig,
  });
  await leader.waitForLine({ state: "running" });
  // Held, so that a leader that is starved of CPU is not replaced before it is killed.
  const proxy = await ownProxy(context);
  const early = proxy.inject(writesLease, faults.hold());
  const standby = await manage(context, cluster, { ...patient("kill"), kubeconfig: proxy.kubeconfig });
  await standby.waitForState("kill", "standby");
  await leader.kill();
  const { renewTime } = await leaseOf("kill");
  early.remove();
  await standby.waitForState("kill", "running");
  expect(Date.parse((await leaseOf("kill")).acquireTime) - Date.parse(renewTime)).toBeGreaterThanOrEqual(
    2990,
  );
});

test("a leader that was frozen past its lease starts no write, and stands by until it leads again", async (context) => {
  const proxy = await ownProxy(context);
  await cluster.apply(configMap("frozen", "frozen"));
  const frozen = launch(
    context,
    `import { writeSync } from "node:fs";
    let froze = false;
    export default defineController({ name: "frozen", for: Own("frozen"), async reconcile(object, { client, signal, stopping }) {
      if (froze) return;
      // It leaves a connection open, so that nothing but the fence stands before the write.
      await client.get("configmaps", object);
      froze = true;
      writeSync(1, "freezing\\n");
      process.kill(process.pid, "SIGSTOP");
      const outcome = await client.patch("configmaps", object, { data: { by: "zombie" } }).then(() => "written", () => "refused");
      console.log(outcome, stopping.reason, signal.reason);
    } });`,
    flags("frozen", "3s", "2900ms", "200ms"),
    { kubeconfig: proxy.kubeconfig },
  );
  await waitFor(() => frozen.stdout);
  const successor = await manage(context, cluster, patient("frozen"));
  await successor.waitForState("frozen", "running");

  frozen.signal("SIGCONT");
  await frozen.waitForState("frozen", "standby");
  await expect.poll(() => frozen.stdout).toBe("freezing\nrefused LeaseLost LeaseLost\n");
  await successor.stop();
  await frozen.waitForState("frozen", "running");
  expect(proxy.matching(({ method }) => method === "PATCH")).toEqual([]);
});

test.concurrent.for([
  ["past", "2001-01-01T00:00:00.000000Z"],
  ["future", "2201-01-01T00:00:00.000000Z"],
])(
  "expiry is judged by the local clock, although the holder's is in the %s",
  async ([id, renewTime], context) => {
    await cluster.apply(heldBy(id, "other", 2, renewTime));
    const startedAt = Date.now();
    const { manager } = await manage(context, cluster, patient(id));
    await manager.elected;
    const { acquireTime, leaseTransitions } = await leaseOf(id);
    expect(Date.parse(acquireTime) - startedAt).toBeGreaterThanOrEqual(1990);
    expect(leaseTransitions).toBe(5);
  },
);

test.concurrent("a leader that cannot renew steps down, and comes back when it can", async (context) => {
  const proxy = await ownProxy(context);
  const { waitForState, waitForLine } = await manage(context, cluster, {
    ...patient("cut"),
    kubeconfig: proxy.kubeconfig,
    leaderElectRenewDeadlineMs: 3000,
    leaderElectRetryPeriodMs: 200,
  });
  await waitForState("cut", "running");
  const outage = proxy.inject(LEASES, faults.hold());
  await waitForLine({ message: "lost the lease", cause: "it was not renewed within 3 s" });
  await waitForState("cut", "standby");
  outage.remove();
  await waitForState("cut", "running");
});

test.concurrent("a leader whose Lease is deleted makes it again, and keeps working", async (context) => {
  const { manager, waitForState } = await manage(context, cluster, patient("deleted"));
  await waitForState("deleted", "running");
  const { holderIdentity } = await leaseOf("deleted");
  await cluster.request("DELETE", `${LEASES}/deleted`);
  expect(await waitFor(() => leaseOf("deleted"))).toMatchObject({ holderIdentity });
  expect(manager.status()).toMatchObject({ leader: true, controllers: [{ state: "running", starts: 1 }] });
});

test.concurrent("a standby gives the holder of a deleted Lease the usual time to make it again", async (context) => {
  const proxy = await ownProxy(context);
  await cluster.apply(heldBy("orphan", "other", 900, "2001-01-01T00:00:00.000000Z"));
  await manage(context, cluster, {
    ...patient("orphan"),
    kubeconfig: proxy.kubeconfig,
    leaderElectRetryPeriodMs: 50,
  });
  const reads = (code: number) => proxy.matching(`${LEASES}/orphan`).filter(({ status }) => status === code);
  await waitFor(() => reads(200).length > 1);
  await cluster.request("DELETE", `${LEASES}/orphan`);
  await waitFor(() => reads(404).length > 2);
  expect(proxy.matching(writesLease)).toEqual([]);
});

test.concurrent("a stolen Lease ends leader work at once, leaves always tasks alone, and is not released", async (context) => {
  const ended: string[] = [];
  const task = (stage: "always" | "leader") =>
    defineTask({
      name: stage,
      stage,
      async run({ signal, stopping }) {
        await once(signal, "abort");
        ended.push(`${stage} ${stopping.reason} ${signal.reason}`);
      },
    });
  const running = await manage(context, cluster, {
    ...patient("stolen"),
    controllers: [task("always"), task("leader"), defineTask({ name: "returned", run() {} })],
    gracefulShutdownTimeoutMs: 0,
  });
  await running.waitForState("leader", "running");
  await cluster.request("PATCH", `${LEASES}/stolen`, { spec: { holderIdentity: "thief" } });
  await running.waitForState("leader", "standby");
  expect(ended).toEqual(["leader LeaseLost LeaseLost"]);
  expect(running.lines({ message: "lost the lease" })).toMatchObject([{ cause: "it is held by thief" }]);
  await running.waitForState("returned", "standby");
  expect(running.lines({ controller: "returned", message: "abandoned run" })).toEqual([]);
  await expect(running.stop()).rejects.toThrow(/: always \(run\)$/);
  expect(await leaseOf("stolen")).toMatchObject({ holderIdentity: "thief" });
});

test.concurrent("the client has been cut off by the time that the lease is released", async (context) => {
  const proxy = await ownProxy(context);
  const { manager, stop } = await manage(context, cluster, {
    ...patient("cut-off"),
    kubeconfig: proxy.kubeconfig,
  });
  await manager.elected;
  await manager.client.create("configmaps", configMap("in-time", "none"));
  const release = proxy.inject(writesLease, faults.holdResponse());
  const stopped = stop();
  await waitFor(() => release.hits.length);
  await expect(manager.client.create("configmaps", configMap("too-late", "none"))).rejects.toThrow("aborted");
  release.remove();
  await stopped;
  expect(await waitFor(async () => (await leaseOf("cut-off")).holderIdentity === "")).toBe(true);
});
