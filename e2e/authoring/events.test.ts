import { defineController, defineTask } from "oncrd";
import { waitFor } from "oncrd/testing";
import { describe, expect, vi } from "vitest";
import { aborted } from "../../src/async/signals.js";
import { faults } from "../support/proxy.js";
import { eventually, gate, startSuite } from "./support.js";

const { cluster, test } = await startSuite();
const SEEN = { reason: "Seen", message: "it" };

/** Runs a controller of ConfigMaps, of which there is one. */
async function start(scope, hooks = {}, options = {}, others = []) {
  const object = await scope.configMaps.create("a");
  const started = gate();
  const controller = defineController({
    name: "c",
    for: "configmaps",
    onStart: started.open,
    reconcile() {},
    ...hooks,
  });
  const run = await scope.run([controller, ...others], options);
  await run.waitForState("c", "running");
  return { object, run, event: (await started.opened).event };
}

test("200 messages that vary make ten Events, and a stop brings the last one's count up to date", async ({
  scope,
}) => {
  const { object, run, event } = await start(scope);
  for (let n = 1; n <= 200; n++) await event(object, { reason: "Tried", message: `attempt ${n}` });
  const merged = async () => (await scope.events.list()).filter(({ count }) => count > 1);
  expect(await scope.events.list()).toHaveLength(10);
  expect(await merged()).toMatchObject([
    { count: 16, message: "(combined from similar events): attempt 25" },
  ]);
  await run.stop();
  expect(await merged()).toMatchObject([
    { count: 191, message: "(combined from similar events): attempt 200" },
  ]);
});

test("a long reason and a long message are cut between characters", async ({ scope }) => {
  const { object, event } = await start(scope);
  await event(object, { reason: "R".repeat(1000), message: "😀".repeat(60_000) });
  expect(await scope.events.list()).toMatchObject([
    { reason: `${"R".repeat(125)}…`, message: `${"😀".repeat(255)}…` },
  ]);
});

test("an Event that onStop does not await lands", async ({ scope }) => {
  const onStop = ({ cache, event }) => void event(cache.get("configmaps", scope.key("a")), SEEN);
  const { run } = await start(scope, { onStop });
  await run.stop();
  expect(await scope.events.list()).toMatchObject([SEEN]);
});

test("an Event that onStart does not await lands, although onStart then throws", async ({ scope }) => {
  const object = await scope.configMaps.create("a");
  const onStart = ({ event }) => {
    event(object, SEEN);
    throw new Error("no database");
  };
  const run = await scope.run(defineController({ name: "c", for: "configmaps", onStart, reconcile() {} }));
  await run.waitForState("c", "failed");
  expect(await scope.events.list()).toContainEqual(expect.objectContaining(SEEN));
});

test("an Event outlives the call that did not await it, under timeoutMs too", async ({ scope }) => {
  const proxy = await scope.proxy();
  const held = proxy.inject("/events", faults.hold());
  let callSignal: AbortSignal | undefined;
  const reconcile = async (object, { event, signal }) => {
    callSignal = signal;
    event(object, SEEN);
    await aborted(signal);
  };
  await start(scope, { timeoutMs: 50, reconcile }, { kubeconfig: proxy.kubeconfig });
  await waitFor(() => held.hits.length > 0 && callSignal?.aborted);
  held.remove();
  await eventually(async () => expect(await scope.events.list()).toMatchObject([SEEN]));
});

test.for([1500, 600_000])(
  "an Event that gets no answer neither fails nor holds a stop that has %d ms",
  async (gracefulShutdownTimeoutMs, { scope }) => {
    const proxy = await scope.proxy();
    const held = proxy.inject("/events", faults.hold());
    // It stops after the controller, and needs a round trip to do so.
    const task = defineTask({
      name: "later",
      run: ({ stopping, client }) => aborted(stopping).then(() => client.get("configmaps", scope.key("a"))),
    });
    const options = { kubeconfig: proxy.kubeconfig, gracefulShutdownTimeoutMs };
    const { object, run, event } = await start(scope, { onStop() {} }, options, [task]);
    const recorded = event(object, SEEN);
    await waitFor(() => held.hits.length);
    await run.stop();
    await recorded;
    expect(run.complaints()).toEqual([]);
  },
);

// In a block of its own, so that it runs after the others, which must not see its variable.
describe("in a pod", () => {
  test("the pod gets an Event for the start of each of many controllers", async ({
    scope,
    onTestFinished,
  }) => {
    vi.stubEnv("POD_NAME", scope.namespace);
    onTestFinished(() => void vi.unstubAllEnvs());
    const names = Array.from({ length: 40 }, (_, n) => `c${n}`);
    await scope.run(names.map((name) => defineController({ name, for: "configmaps", reconcile() {} })));
    await eventually(async () => {
      const { items } = await cluster.request(
        "GET",
        `/api/v1/events?fieldSelector=involvedObject.name=${scope.namespace}`,
      );
      expect(items.map(({ message }) => message).sort()).toEqual(
        names.map((name) => `${name} is running`).sort(),
      );
    });
  });
});
