import { once } from "node:events";
import { defineController, defineGroup, defineTask } from "oncrd";
import { describe, expect } from "vitest";
import { faults } from "../support/proxy.js";
import { eventually, gate, startSuite } from "./support.js";

const { test } = await startSuite();

const define = (definition) =>
  defineController({ name: "c", for: "configmaps", reconcile() {}, ...definition });

describe.concurrent("a row keeps its last error", () => {
  test("while onStart is tried again, and not once it has succeeded", async ({ scope }) => {
    const second = gate();
    let calls = 0;
    const onStart = () => (++calls === 1 ? Promise.reject(new Error("no database")) : second.opened);
    const run = await scope.run(define({ onStart }));
    const { message } = await run
      .waitForState("c", "starting", { reason: "StartFailed" })
      .finally(second.open);
    expect(message).toBe("onStart is running again. It last threw: no database");
    expect(await run.waitForState("c", "running")).not.toHaveProperty("message");
  });

  test("with its cause, even if it has no message of its own", async ({ scope }) => {
    const onStart = () => Promise.reject(new Error("", { cause: new Error("connection refused") }));
    const run = await scope.run(define({ onStart }));
    const { message } = await run.waitForState("c", "failed");
    expect(message).toBe("onStart threw: Error with no message; caused by: connection refused");
    expect(run.logs).toContainEqual(
      expect.objectContaining({ level: "error", message: `failed: ${message}` }),
    );
  });

  test("while a task is run again", async ({ scope }) => {
    let calls = 0;
    const task = defineTask({
      name: "t",
      run: ({ stopping }) =>
        ++calls === 1 ? Promise.reject(new Error("no queue")) : once(stopping, "abort"),
    });
    const run = await scope.run(task);
    const { message } = await run.waitForState("t", "running", { starts: 2 });
    expect(message).toBe("its last run threw: no queue");
  });
});

test("a controller in a group names every other that holds it back", async ({ scope }) => {
  const [widgets, gadgets] = [scope.kind("widgets"), scope.kind("gadgets")];
  const controllers = [
    define({ name: "a" }),
    define({ name: "b", requiresCRD: [widgets.name] }),
    define({ name: "c", requiresCRD: [gadgets.name] }),
  ];
  const run = await scope.run(defineGroup({ name: "g", controllers }));
  await eventually(() =>
    expect(run.row("a").message).toMatch(/^b is waiting: widgets.*; c is waiting: gadgets/),
  );
});

test("an instance's history outlasts its CRD, and goes on when that comes back", async ({ scope }) => {
  const widgets = await scope.installed("widgets");
  const audit = defineController({
    name: "c",
    requiresCRD: { each: { group: scope.group } },
    reconcile() {},
  });
  const run = await scope.run(audit, { healthProbeBindAddress: "127.0.0.1:0" });
  await run.waitForState("c", "running");
  const { address } = run.logs.find(({ server }) => server === "probes");
  const read = async () => (await fetch(`http://${address}/statusz?history`)).json();
  const states = ({ history }) => history.map(({ state }) => state).join(" ");

  await widgets.uninstall();
  await eventually(async () => expect((await read()).departed).toMatchObject([{ instance: widgets.name }]));
  expect(states((await read()).departed[0])).toMatch(/running stopping waiting$/);
  expect(run.manager.status()).not.toHaveProperty("departed");

  await widgets.install();
  await run.waitForState("c", "running", { starts: 1 });
  const { controllers, departed } = await read();
  expect(states(controllers[0])).toMatch(/running stopping waiting .*running$/);
  expect(departed).toBeUndefined();
});

test("an outage of the API server is in the status for as long as it lasts", async ({ scope }) => {
  const proxy = await scope.proxy();
  const run = await scope.run(define({}), { kubeconfig: proxy.kubeconfig });
  await run.waitForState("c", "running");
  let latest = run.manager.status();
  run.manager.status$.subscribe((status) => {
    latest = status;
  });

  const outage = proxy.inject("/", faults.status(503));
  proxy.resetConnections();
  await eventually(() =>
    expect(latest.outages).toEqual([{ message: expect.stringContaining("503"), since: expect.any(String) }]),
  );
  outage.remove();
  await eventually(() => expect(latest).not.toHaveProperty("outages"));
});
