import { startCluster } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { runCli } from "../support/cli.js";
import { launch, manage, samplesOf } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const { kubeconfig } = cluster;

/** A controller that does `stray` on SIGUSR2. */
const moduleWith = (stray, { name = "c", onStop = "" } = {}) => `
  export default defineController({
    name: "${name}", for: Own("none"), reconcile() {},
    onStart() { process.on("SIGUSR2", () => { ${stray}; }); },
    async onStop({ log, stopping }) { log.info("in onStop", { why: stopping.reason }); ${onStop}; },
  });`;
const THROW = 'throw new Error("the emitter broke")';

test("an uncaught exception stops the process in order, with status 1", async (context) => {
  const flags = ["--leader-elect", "--leader-election-id=uncaught"];
  // The other tests' processes would stand by for a leader of their controller's name.
  const cli = launch(context, moduleWith(THROW, { name: "elected" }), flags, { kubeconfig });
  await cli.waitForState("elected", "running");
  cli.signal("SIGUSR2");
  await cli.waitForLine({ message: "uncaught exception", error: "the emitter broke", stack: /module\.js/ });
  await cli.waitForLine({ message: "in onStop", why: "Shutdown" });
  const { code, stderr } = await cli.exited;
  expect(code).toBe(1);
  expect(stderr).toMatch(/\nerror: stopped by an uncaught exception: the emitter broke\n$/);
  const lease = await cluster.request(
    "GET",
    "/apis/coordination.k8s.io/v1/namespaces/default/leases/uncaught",
  );
  expect(lease.spec.holderIdentity ?? "").toBe("");
});

test.for([
  ["SIGUSR2", "SIGTERM"],
  ["SIGTERM", "SIGUSR2"],
])("a stop that %s began is not cut short by %s, and has status 1", async ([first, second], context) => {
  const onStop = `await new Promise((resolve) => process.once("${second}", () => setImmediate(resolve))); log.info("cleaned up")`;
  const stray = `process.nextTick(() => { ${THROW} })`;
  const cli = launch(context, moduleWith(stray, { onStop }), [], { kubeconfig });
  await cli.waitForState("c", "running");
  cli.signal(first);
  await cli.waitForLine({ message: "in onStop" });
  cli.signal(second);
  await cli.waitForLine({ message: "cleaned up" });
  expect(await cli.exited).toMatchObject({ code: 1 });
});

test("an uncaught exception ends a load that would never finish", async (context) => {
  const module = `setInterval(() => { throw undefined; }, 10); await new Promise(() => {});`;
  const { code, stderr } = await launch(context, module, [], { kubeconfig }).exited;
  expect([code, stderr]).toEqual([1, expect.stringContaining("error: stopped by an uncaught exception")]);
});

test("unhandled rejections end nothing, and are trouble in the status, the check and the metrics", async (context) => {
  const module = moduleWith('Promise.reject(new Error("first")); Promise.reject(new Error("second"))');
  const cli = launch(context, module, ["--metrics-bind-address=127.0.0.1:0"], { kubeconfig });
  const counted = async () => samplesOf(await cli.metrics()).oncrd_unhandled_rejections_total;
  await cli.waitForState("c", "running");
  expect(await cli.status()).not.toHaveProperty("unhandledRejections");
  expect(await counted()).toBe(0);

  cli.signal("SIGUSR2");
  await cli.waitForLine({ message: "unhandled rejection", error: "second" });
  expect(await counted()).toBe(2);
  expect(
    await runCli(["status", await cli.address(), "--check"], { cleanUp: context.onTestFinished }),
  ).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/\n2 unhandled rejections, the latest \w+ ago: second\n/),
    stderr: "error: the check failed: the process has had 2 unhandled rejections\n",
  });
  expect(await cli.stop()).toMatchObject({ code: 0 });
});

test("an embedded Manager leaves stray errors to its program", async (context) => {
  const handlers = () =>
    ["uncaughtException", "unhandledRejection"].map((name) => process.listenerCount(name));
  const before = handlers();
  const { manager } = await manage(context, cluster, {});
  expect(handlers()).toEqual(before);
  expect(await manager.metrics.metrics()).not.toMatch(/^oncrd_unhandled_rejections_total/m);
});
