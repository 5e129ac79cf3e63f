import { defineController, defineGroup } from "oncrd";
import { waitFor } from "oncrd/testing";
import { NEVER, of } from "rxjs";
import { expect } from "vitest";
import { samplesOf } from "../manager/support.js";
import { runCli } from "../support/cli.js";
import { faults } from "../support/proxy.js";
import { eventually, gate, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

const SOON = { stuckAfterMs: 50 };
const define = (definition) =>
  defineController({ name: "c", for: "configmaps", reconcile() {}, ...definition });
const stalled = (run, name, expected) =>
  eventually(() => expect(run.row(name)).toMatchObject({ ...expected, stalledSince: expect.any(String) }));

test("an onStart that hangs fails the check and shows in the metrics, until it returns", async ({
  scope,
  onTestFinished,
}) => {
  const started = gate();
  const controller = define({ onStart: () => started.opened });
  const run = await scope.run(controller, { ...SOON, healthProbeBindAddress: "127.0.0.1:0" });
  const gauge = async () =>
    samplesOf(await run.manager.metrics.metrics())['oncrd_controller_stalled{controller="c"}'];
  try {
    await stalled(run, "c", { message: "onStart is running" });
    const { address } = run.logs.find(({ server }) => server === "probes");
    expect(await runCli(["status", address, "--check"], { cleanUp: onTestFinished })).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/stalled for \w+; onStart is running/),
      stderr: "error: the check failed: c is stalled\n",
    });
    expect(await gauge()).toBe(1);
  } finally {
    started.open();
  }
  expect(await run.waitForState("c", "running")).not.toHaveProperty("stalledSince");
  expect(await gauge()).toBe(0);
});

test("a controller that has never been able to list is stalled, and so is its group", async ({ scope }) => {
  const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["list", "watch"] }];
  const controllers = [define({ for: "secrets" }), define({ name: "peer" })];
  const kubeconfig = await cluster.kubeconfigFor({ rules });
  const run = await scope.run(defineGroup({ name: "g", controllers }), { ...SOON, kubeconfig });
  await stalled(run, "c", { state: "starting", reason: "Forbidden" });
  await stalled(run, "peer", { reason: "GroupNotReady" });
});

test("a controller that runs or finalizes is stalled while its informer fails", async ({ scope }) => {
  const proxy = await scope.proxy();
  const finalizing = define({ name: "f", when: () => of(false), finalizer: "example.com/f", finalize() {} });
  const run = await scope.run([define(), finalizing], { ...SOON, kubeconfig: proxy.kubeconfig });
  await run.waitForState("c", "running");
  await run.waitForState("f", "finalizing");
  const fault = proxy.inject("/configmaps", faults.status(500));
  proxy.resetConnections();
  await stalled(run, "c", { state: "running", reason: "ListFailed" });
  await stalled(run, "f", { state: "finalizing", reason: "ListFailed" });
  fault.remove();
  await waitFor(() => !run.row("c").stalledSince && !run.row("f").stalledSince);
});

test("a stop that hangs is stalled", async ({ scope }) => {
  const stopped = gate();
  const run = await scope.run(define({ onStop: () => stopped.opened }), SOON);
  await run.waitForState("c", "running");
  run.manager.restart("c");
  await stalled(run, "c", { state: "stopping" }).finally(stopped.open);
});

test("a condition that never answers is stalled, unlike a false one, an absent CRD or having no members", async ({
  scope,
}) => {
  const run = await scope.run(
    [
      define({ name: "silent", when: () => NEVER }),
      defineGroup({ name: "g", when: () => NEVER, controllers: [define({ name: "in-group" })] }),
      define({ name: "false", when: () => of(false) }),
      define({ name: "absent", requiresCRD: [scope.kind("widgets").name] }),
      define({ name: "members", clusters: "members" }),
    ],
    SOON,
  );
  await run.waitForState("false", "waiting", { reason: "ConditionFalse" });
  await run.waitForState("absent", "waiting", { reason: "CRDNotFound" });
  await stalled(run, "silent", { reason: "ConditionFalse" });
  await stalled(run, "in-group", { reason: "GroupNotReady" });
  const names = run.manager
    .status()
    .controllers.flatMap(({ name, stalledSince }) => (stalledSince ? name : []));
  expect(names).toEqual(["in-group", "silent"]);
});
