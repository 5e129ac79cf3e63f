import { defineController, Manager } from "oncrd";
import { startCluster } from "oncrd/testing";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import * as listWatch from "../../src/cache/list-watch.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
afterEach(() => vi.restoreAllMocks());

test.for([
  ["an informer", { for: "configmaps" }, ({ path }) => path.endsWith("/configmaps")],
  [
    "the watch of labelled CRDs",
    { requiresCRD: { each: { labels: { a: "b" } } } },
    ({ query }) => query.labelSelector,
  ],
])("if %s ends with an error, the Manager shuts down and rejects with it", async ([, fields, isBroken]) => {
  const error = new Error("a fault in the loop");
  const { listAndWatch } = listWatch;
  vi.spyOn(listWatch, "listAndWatch").mockImplementation((transport, source, signal) =>
    isBroken(source.watch) ? Promise.reject(error) : listAndWatch(transport, source, signal),
  );
  const manager = new Manager({
    kubeconfig: cluster.kubeconfig,
    healthProbeBindAddress: "0",
    logLevel: "error",
    controllers: [defineController({ name: "c", ...fields, reconcile() {} })],
  });
  await expect(manager.run(new AbortController().signal)).rejects.toBe(error);
});
