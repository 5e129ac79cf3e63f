import { defineController, Manager } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { MOST_OF_A_KIND } from "../../src/cache/pacer.js";
import { controllerOf, launch, manage } from "../manager/support.js";
import { faults, isListOf, isWatchOf, startProxy } from "../support/proxy.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const namespaces = (count) => Array.from({ length: count }, (_, index) => `team-${index}`);

test("lists and new watches take turns, and neither the lease nor another controller waits for them", async (context) => {
  const proxy = await startProxy(cluster);
  context.onTestFinished(() => proxy.stop());
  const namespace = namespaces(3 * MOST_OF_A_KIND);
  const renewals = () =>
    proxy.matching(({ method, path }) => method === "PUT" && path.includes("/leases/")).length;
  async function expectBounded({ hits }) {
    await waitFor(() => hits.length >= MOST_OF_A_KIND);
    const before = renewals();
    await waitFor(() => renewals() >= before + 3);
    expect(hits).toHaveLength(MOST_OF_A_KIND);
  }

  const lists = proxy.inject(isListOf("secrets"), faults.hold());
  const running = await manage(context, cluster, {
    controllers: [defineController({ name: "held", for: "secrets", reconcile() {} }), controllerOf("free")],
    kubeconfig: proxy.kubeconfig,
    namespace,
    leaderElect: true,
    leaderElectionId: "many",
    leaderElectRetryPeriodMs: 100,
  });
  await running.waitForState("free", "running");
  await expectBounded(lists);
  lists.remove();
  await running.waitForState("held", "running");
  const open = () => proxy.matching(isWatchOf("secrets")).filter((request) => request.open).length;
  await waitFor(() => open() === namespace.length);

  const watches = proxy.inject(isWatchOf("secrets"), faults.hold());
  proxy.resetConnections();
  await expectBounded(watches);
  watches.remove();
  await waitFor(() => open() === namespace.length);
  expect(running.lines({ message: "lost the lease" })).toEqual([]);
});

test("500 namespaces are accepted, and a repeated name counts once", () => {
  expect(new Manager({ namespace: [...namespaces(500), "team-0"] }).status().informers).toEqual([]);
});

test("more are refused before any module is loaded", async (context) => {
  const flags = [`--namespace=${namespaces(501)}`];
  const { code, stderr } = await launch(context, 'throw new Error("loaded");', flags, {}).exited;
  expect(stderr).toMatch(/--namespace names 501 namespaces, and the limit is 500.*Leave it out/);
  expect(code).toBe(2);
});
