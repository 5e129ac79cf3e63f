import { once } from "node:events";
import { Writable } from "node:stream";
import { defineController, defineGroup, defineTask, defineWebhook, Manager } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, describe, expect, test } from "vitest";
import { project } from "../support/cli.js";
import { standInCRD } from "../support/crds.js";
import { faults, isListOf, startProxy } from "../support/proxy.js";
import { configMap, configMapsOf, controllerOf, gate, manage } from "./support.js";

const cluster = await startCluster();
const proxy = await startProxy(cluster);
afterAll(async () => {
  await cluster.stop();
  await proxy.stop();
});

const servers = () => process.getActiveResourcesInfo().filter((kind) => kind === "TCPServerWrap").length;
const serversAtStart = servers();
const listsOf = (test: string) => (request) =>
  isListOf("configmaps")(request) && request.query.get("labelSelector") === `test=${test}`;
const names = (manager: Manager) => manager.status().controllers.map(({ name }) => name);
/** Whether a promise has resolved by the time that the event loop turns. */
const hasResolved = (promise: Promise<unknown>) =>
  Promise.race([promise.then(() => true), new Promise((resolve) => setImmediate(resolve, false))]);

describe("adding and removing", () => {
  test("items, checks and handlers take effect before, during and after start", async () => {
    const addresses: Record<string, string> = {};
    const catalog = proxy.inject(isListOf("customresourcedefinitions"), faults.hold());
    const manager = new Manager({
      controllers: [controllerOf("dropped")],
      kubeconfig: proxy.kubeconfig,
      healthProbeBindAddress: "127.0.0.1:0",
      metricsBindAddress: "127.0.0.1:0",
      logStream: new Writable({
        write(line, _, done) {
          const { server, address } = JSON.parse(line);
          if (address) addresses[server] = address;
          done();
        },
      }),
    });
    const extend = (when: string) => {
      manager.add(controllerOf(when));
      manager.addHealthCheck(when, () => {});
      manager.addReadyCheck(when, () => {});
      manager.addMetricsHandler(`/${when}`, (_, response) => response.end(when));
    };
    extend("before");
    await manager.remove("dropped");
    const shutdown = new AbortController();
    const run = manager.run(shutdown.signal);
    await waitFor(() => catalog.hits.length);
    extend("during");
    manager.add(controllerOf("brief"));
    await manager.remove("brief");
    catalog.remove();
    await manager.elected;
    extend("after");

    await expect
      .poll(() => manager.status().controllers.map(({ name, state }) => `${name} ${state}`))
      .toEqual(["after running", "before running", "during running"]);
    const text = async (server: string, path: string) =>
      (await fetch(`http://${addresses[server]}${path}`)).text();
    for (const when of ["before", "during", "after"]) {
      expect(await text("probes", "/healthz?verbose")).toContain(`[+]${when} ok`);
      expect(await text("probes", "/readyz?verbose")).toContain(`[+]${when} ok`);
      expect(await text("metrics", `/${when}`)).toBe(when);
    }
    expect(() => manager.add(controllerOf("after"))).toThrow('the name "after" is used twice');
    await expect(manager.remove("afte")).rejects.toThrow('nothing is called "afte". Did you mean "after"?');

    shutdown.abort();
    expect(() => manager.add(controllerOf("late"))).toThrow(
      "cannot add to a Manager whose shutdown has begun",
    );
    await run;
    expect(manager.status()).toEqual({ leader: false, controllers: [], informers: [] });
    await expect(manager.run(shutdown.signal)).rejects.toThrow("a Manager runs only once");
  });

  test("remove resolves when the item has stopped, and a namesake starts only then", async (context) => {
    const [work, calls] = [gate(), [] as string[]];
    await cluster.apply(configMap("removed", "removed"));
    const slow = controllerOf("removed", async (_, { stopping }) => {
      calls.push("old began");
      await work.opened;
      calls.push(`old ended: ${stopping.reason}`);
    });
    const { manager } = await manage(context, cluster, { controllers: [slow] });
    await waitFor(() => calls.length);
    const removed = manager.remove("removed");
    manager.add(controllerOf("removed", () => void calls.push("new began")));
    expect(await hasResolved(removed)).toBe(false);
    work.open();
    await removed;
    await expect.poll(() => calls).toEqual(["old began", "old ended: Removed", "new began"]);
  });

  test("the status tells an informer of metadata from one of whole objects", async (context) => {
    const thin = defineController({
      name: "thin",
      for: { ...configMapsOf("whole"), metadataOnly: true },
      reconcile() {},
    });
    const { manager } = await manage(context, cluster, { controllers: [controllerOf("whole"), thin] });
    await manager.elected;
    const shown = manager.status().informers.map(({ users, metadataOnly }) => `${users} ${metadataOnly}`);
    expect(shown.sort()).toEqual(["thin true", "whole undefined"]);
  });

  test("an unusable certificate is fatal, and leaves no server behind", async (context) => {
    const folder = project({ "tls.crt": "", "tls.key": "" });
    const running = await manage(context, cluster, {
      controllers: [defineWebhook({ path: "/a", admit: () => ({ allowed: true }) }), controllerOf("never")],
      healthProbeBindAddress: "127.0.0.1:0",
      webhookBindAddress: "127.0.0.1:0",
      webhookCertDir: folder,
    });
    await running.waitForLine({ message: "shutting down" });
    await expect(running.stop()).rejects.toThrow(
      new RegExp(`cannot use the webhook certificate in ${folder}: .*--webhook-bind-address 0`),
    );
    expect(running.lines({ controller: "never" })).toEqual([]);
    await expect.poll(servers).toBe(serversAtStart);
  });

  test("with the webhook server off, no certificate is needed", async (context) => {
    const { waitForState } = await manage(context, cluster, {
      controllers: [defineWebhook({ path: "/a", admit: () => ({ allowed: true }) }), controllerOf("local")],
      webhookBindAddress: "0",
      webhookCertDir: project({}),
    });
    await waitForState("local", "running");
  });

  test("a request that outlasts the graceful timeout is named", async (context) => {
    const running = await manage(context, cluster, {
      metricsBindAddress: "127.0.0.1:0",
      gracefulShutdownTimeoutMs: 50,
    });
    const asked = gate();
    running.manager.addMetricsHandler("/slow", asked.open);
    const answer = running.get("/slow", "metrics").catch(() => "cut off");
    await asked.opened;
    await expect(running.stop()).rejects.toThrow("timeout of 0.05 s: metrics (a request for /slow)");
    expect(await answer).toBe("cut off");
  });
});

describe("elected", () => {
  test("a stuck kind holds back its own controller and elected, but not the election", async (context) => {
    const stuck = proxy.inject(listsOf("stuck"), faults.hold());
    const { manager, waitForState } = await manage(context, cluster, {
      controllers: [controllerOf("stuck"), controllerOf("free"), defineTask({ name: "task", run() {} })],
      kubeconfig: proxy.kubeconfig,
      leaderElect: true,
      leaderElectionId: "stuck",
    });
    await Promise.all([waitForState("free", "running"), waitForState("task", "running")]);
    expect([manager.status().leader, await hasResolved(manager.elected)]).toEqual([true, false]);
    stuck.remove();
    await manager.elected;
    expect(manager.status().informers).toHaveLength(2);
    await waitForState("stuck", "running");
  });

  test("it resolves once a list has failed, and does not wait for an absent CRD", async (context) => {
    proxy.inject(listsOf("failing"), faults.status(500));
    const absent = defineController({ name: "absent", requiresCRD: "absents.example.com", reconcile() {} });
    const { manager } = await manage(context, cluster, {
      controllers: [controllerOf("failing"), absent],
      kubeconfig: proxy.kubeconfig,
    });
    await manager.elected;
    expect(manager.status().controllers.map(({ reason }) => reason)).toEqual(["CRDNotFound", "ListFailed"]);
  });

  test("a shutdown before the caches have synced does not resolve it", async (context) => {
    proxy.inject(listsOf("unsynced"), faults.hold());
    const { manager, stop } = await manage(context, cluster, {
      controllers: [controllerOf("unsynced")],
      kubeconfig: proxy.kubeconfig,
    });
    await waitFor(() => manager.status().leader);
    await stop();
    expect(await hasResolved(manager.elected)).toBe(false);
  });
});

describe("tasks", () => {
  test("one that throws is logged and run again, and its rows go with each run", async (context) => {
    let runs = 0;
    const task = defineTask({
      name: "flaky",
      run({ report }) {
        report(`run-${++runs}`, { state: "running" });
        if (runs < 3) throw new Error(`failure ${runs}`);
      },
    });
    const { manager, lines, waitForState } = await manage(context, cluster, { controllers: [task] });
    await waitForState("flaky", "running", { instance: "run-3" });
    expect(lines({ level: "error" })).toMatchObject([
      { state: "failed", reason: "StartFailed", message: "failed: it threw: failure 1" },
      { state: "failed", reason: "StartFailed", message: "failed: it threw: failure 2" },
    ]);
    expect(
      manager
        .status()
        .controllers.map(({ instance }) => instance)
        .sort(),
    ).toEqual(["run-3", undefined]);
  });

  test("one can follow a kind with served, and show it with report", async (context) => {
    const task = defineTask({
      name: "follower",
      run({ served, report }) {
        served({ apiVersion: "example.com/v1", kind: "Gadget" }).subscribe((found) =>
          report("gadgets", found && { state: "running", message: `${found.name} ${found.version}` }),
        );
      },
    });
    const { manager, waitForState } = await manage(context, cluster, { controllers: [task] });
    await waitForState("follower", "running");
    await cluster.installCRD(standInCRD("gadgets.example.com"));
    expect(await waitForState("follower", "running", { instance: "gadgets" })).toMatchObject({
      message: "gadgets.example.com v1",
    });
    await cluster.uninstallCRD("gadgets.example.com");
    await expect.poll(() => names(manager)).toEqual(["follower"]);
  });
});

describe("a soft restart", () => {
  test("requests that overlap are merged, and the caches are listed afresh", async (context) => {
    const [work, reasons] = [gate(), [] as unknown[]];
    await cluster.apply(configMap("merged", "merged"));
    const slow = controllerOf("merged", async (_, { stopping }) => {
      reasons.push("began");
      await work.opened;
      reasons.push(stopping.reason);
    });
    // It shares the informer, and so would keep the old one alive.
    const sharer = defineController({ name: "sharer", for: configMapsOf("merged"), reconcile() {} });
    const { manager, waitForState } = await manage(context, cluster, {
      controllers: [slow, sharer],
      kubeconfig: proxy.kubeconfig,
    });
    await waitFor(() => reasons.length);
    manager.restart();
    manager.restart();
    await waitForState("sharer", "running", { starts: 2 });
    expect(proxy.matching(listsOf("merged"))).toHaveLength(2);
    manager.restart("merged");
    work.open();
    await expect.poll(() => reasons).toEqual(["began", "Restart", "began", undefined]);
    expect(manager.status().controllers).toMatchObject([{ starts: 2 }, { starts: 2 }]);
  });

  test("a reconcile can ask for one, of its own controller alone", async (context) => {
    let asked = false;
    const asking = controllerOf("asking", () => {
      if (!asked) running.manager.restart("asking");
      asked = true;
    });
    const group = defineGroup({ name: "pair", controllers: [controllerOf("left"), controllerOf("right")] });
    const running = await manage(context, cluster, { controllers: [asking, group] });
    await running.manager.elected;
    await cluster.apply(configMap("asking", "asking"));
    await running.waitForState("asking", "running", { starts: 2 });
    expect(running.manager.status().controllers.map(({ starts }) => starts)).toEqual([2, 1, 1]);
    running.manager.restart("pair");
    await Promise.all(["left", "right"].map((name) => running.waitForState(name, "running", { starts: 2 })));
    expect(() => running.manager.restart("pairs")).toThrow('Did you mean "pair"?');
  });

  test("a shutdown during a restart wins", async (context) => {
    const [work, taskWork, began] = [gate(), gate(), [] as string[]];
    await cluster.apply(configMap("overtaken", "overtaken"));
    const slow = controllerOf("overtaken", async () => {
      began.push("reconcile");
      await work.opened;
    });
    const task = defineTask({
      name: "task",
      async run({ stopping }) {
        began.push("task");
        await once(stopping, "abort");
        await taskWork.opened;
      },
    });
    const { manager, stop, waitForState } = await manage(context, cluster, { controllers: [slow, task] });
    await waitFor(() => began.length === 2);
    manager.restart();
    await waitForState("overtaken", "stopping", { reason: "Restart" });
    const stopped = stop();
    await waitForState("overtaken", "stopping", { reason: "Shutdown" });
    manager.restart();
    taskWork.open();
    expect(await hasResolved(stopped)).toBe(false);
    work.open();
    await stopped;
    expect(began).toEqual(["task", "reconcile"]);
  });
});
