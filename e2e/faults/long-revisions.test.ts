import { defineController } from "oncrd";
import { expect } from "vitest";
import { eventually, suiteOn } from "../authoring/support.js";
import { map, operatorIn } from "../children/support.js";
import { startClusterAt } from "../support/long-revisions-cluster.js";
import { faults, isWatchOf } from "../support/proxy.js";

const FIRST = 1_760_342_223_637_167_018n;
const { test } = suiteOn(await startClusterAt(FIRST));

test("the server counts in 19 digits", async ({ scope }) => {
  const { resourceVersion } = (await scope.configMaps.create("one")).metadata;
  expect(BigInt(resourceVersion)).toBeGreaterThan(FIRST);
});

test("while the watch lags, no reconcile gets an object from before its own write", async ({ scope }) => {
  const orders = await scope.installed("orders");
  const names = Array.from({ length: 10 }, (_, index) => `order-${index}`);
  for (const name of names) await orders.create(name);
  const proxy = await scope.proxy();
  const held = proxy.inject(isWatchOf("orders"), faults.holdResponse());
  const bought = [];
  const controller = defineController({
    name: "buyer",
    requiresCRD: orders.name,
    async reconcile({ metadata, status }, { setStatus }) {
      if (status?.receipt) return;
      await setStatus({ receipt: bought.push(metadata.name) });
      return { requeueAfterMs: 1 };
    },
  });
  const run = await scope.run(controller, { kubeconfig: proxy.kubeconfig });
  await eventually(() => {
    const waits = (name) => run.manager.explain({ name }).objects[0]?.message.includes("waits for the cache");
    expect(bought.length > names.length || names.every(waits)).toBe(true);
  });
  held.remove();
  await run.settled();
  expect(bought.toSorted()).toEqual(names);
});

test("while the watch of owners lags, a child that is listed is not deleted", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.settle([map("one")]);
  const { labels, annotations, ownerReferences } = (await scope.configMaps.get("one")).metadata;
  await operator.settle([]);
  await operator.run.stop();
  const held = operator.proxy.inject(isWatchOf("apps"), faults.holdResponse());
  await operator.restart();

  await operator.list([map("one")]);
  const made = await scope.configMaps.create("one", { metadata: { labels, annotations, ownerReferences } });
  await eventually(() =>
    expect(operator.explain().reconciles[0]).toMatchObject({
      causes: [{ type: "owned" }],
      outcome: "success",
    }),
  );
  held.remove();
  await operator.settled();
  expect((await scope.configMaps.get("one")).metadata.uid).toBe(made.metadata.uid);
});
