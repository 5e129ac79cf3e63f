import { defineController, defineTask, Manager, resource } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { Items } from "../../src/manager/items.js";
import * as statusView from "../../src/manager/status-view.js";
import { Row } from "../../src/supervisor/board.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
afterEach(() => vi.restoreAllMocks());

/** Subscribes before anything starts. */
function start({ onTestFinished }, controllers, subscriber) {
  const { kubeconfig } = cluster;
  const manager = new Manager({ kubeconfig, controllers, healthProbeBindAddress: "0", logLevel: "error" });
  manager.status$.subscribe(subscriber);
  const stop = new AbortController();
  const running = manager.run(stop.signal);
  onTestFinished(() => {
    stop.abort();
    return running;
  });
  return manager;
}

const many = (count, fieldsOf) =>
  Array.from({ length: count }, (_, index) =>
    defineController({ name: `c${index}`, ...fieldsOf(index), reconcile() {} }),
  );

test("a change of one row describes that row alone, and a subscriber sees each, in order of name", async (context) => {
  const controllers = many(100, (index) => ({ requiresCRD: `kind${index}s.example.com` }));
  const described = vi.spyOn(Row.prototype, "status", "get");
  const reasons = new Map(controllers.map(({ name }) => [name, new Set()]));
  const manager = start(context, controllers, (status) => {
    for (const { name, reason } of status.controllers) reasons.get(name).add(reason);
  });
  await manager.elected;

  for (const seen of reasons.values()) expect([...seen]).toEqual(["ClusterUnknown", "CRDNotFound"]);
  expect(manager.status().controllers.map(({ name }) => name)).toEqual([...reasons.keys()].sort());
  expect(new Set(described.mock.results.map(({ value }) => value)).size).toBe(2 * controllers.length);
});

test("neither the informers nor the items are gone through again for each row that syncs", async (context) => {
  const controllers = many(50, (index) => ({
    for: resource("configmaps", { labelSelector: `part=${index}` }),
  }));
  const [described, listed] = [vi.spyOn(statusView, "showInformer"), vi.spyOn(Items.prototype, "all", "get")];
  const manager = start(context, controllers, () => {});
  await manager.elected;

  expect(manager.status().informers).toHaveLength(controllers.length);
  expect(described).toHaveBeenCalledTimes(controllers.length);
  expect(listed.mock.calls.length).toBeLessThan(10);
});

test("what a subscriber does to a status reaches no later one", async (context) => {
  const controllers = many(1, () => ({ for: "configmaps", owns: ["nones.example.com"] }));
  const emitted = [];
  const manager = start(context, controllers, (status) => {
    emitted.push(structuredClone(status));
    for (const row of status.controllers) Object.assign(row, { name: "spoilt" }).missing?.push("spoilt");
    for (const informer of status.informers) informer.users.push("spoilt");
    status.controllers.length = 0;
  });
  await manager.elected;
  manager.add(defineTask({ name: "task", run() {} }));
  await waitFor(() => emitted.at(-1).controllers.length === 2);

  expect(emitted.at(-1)).toMatchObject({
    controllers: [{ name: "c0", missing: ["nones.example.com"] }, { name: "task" }],
    informers: [{ users: ["c0"] }],
  });
});
