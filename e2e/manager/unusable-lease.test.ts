// A replica that cannot use its Lease does no work, and must not pass for a healthy standby.
import { defineTask } from "oncrd";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { runCli } from "../support/cli.js";
import { faults, startProxy } from "../support/proxy.js";
import { controllerOf, manage } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const replica = (context, name, options = {}) =>
  manage(context, cluster, {
    controllers: [controllerOf(name), defineTask({ name: "task", run() {} })],
    leaderElect: true,
    leaderElectionId: name,
    leaderElectionNamespace: "default",
    leaderElectLeaseDurationMs: 900_000,
    leaderElectRenewDeadlineMs: 600_000,
    leaderElectRetryPeriodMs: 100,
    stuckAfterMs: 50,
    ...options,
  });
const rowsOf = ({ manager }) => manager.status().controllers;
const stalled = (row) => Array(2).fill({ state: "standby", stalledSince: expect.any(String), ...row });

test.for([
  { lacks: "every right", verbs: ["watch"] },
  { lacks: "the right to write", verbs: ["get", "list", "watch"] },
])("a replica that lacks $lacks to its Lease fails the check, and says why", async ({ verbs }, context) => {
  const kubeconfig = await cluster.kubeconfigFor({
    rules: [
      { apiGroups: [""], resources: ["configmaps"], verbs: ["list", "watch"] },
      { apiGroups: ["coordination.k8s.io"], resources: ["leases"], verbs },
    ],
  });
  const running = await replica(context, "rights", { kubeconfig, healthProbeBindAddress: "127.0.0.1:0" });
  const message = expect.stringContaining("cannot use the Lease default/rights (403). Grant");
  await expect.poll(() => rowsOf(running)).toMatchObject(stalled({ reason: "Forbidden", message }));
  const { address } = await running.waitForLine({ server: "probes" });
  expect(await runCli(["status", address, "--check"], { cleanUp: context.onTestFinished })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/rights is stalled.*task is stalled/),
  });
});

test("a standby is stalled only while it cannot read the Lease", async (context) => {
  await (await replica(context, "flaky")).waitForState("flaky", "running");
  const proxy = await startProxy(cluster);
  context.onTestFinished(() => proxy.stop());
  const outage = proxy.inject("/leases", faults.status(500));
  const standby = await replica(context, "flaky", { kubeconfig: proxy.kubeconfig });
  const message = expect.stringContaining("cannot use the Lease default/flaky: ");
  await expect.poll(() => rowsOf(standby)).toMatchObject(stalled({ message }));
  outage.remove();
  await expect
    .poll(() => rowsOf(standby).map(({ message, stalledSince }) => [message, stalledSince]))
    .toEqual(Array(2).fill(["another replica leads", undefined]));
});
