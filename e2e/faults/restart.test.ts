import { defineController } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { standInCRD } from "../support/crds.js";
import { createRig, WIDGET_WATCH } from "./rig.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const idle = (name, requiresCRD) => defineController({ name, requiresCRD, reconcile() {} });

test("a restart of the API server stops nothing, whether CRDs are watched or discovery is polled", async (context) => {
  const [watching, polling] = [await createRig(cluster, context), await createRig(cluster, context)];
  const rigs = [watching, polling];
  const rules = [
    { apiGroups: ["", "example.com", polling.group], resources: ["*"], verbs: ["get", "list", "watch"] },
  ];
  const withoutCrds = polling.proxy.reroute(await cluster.kubeconfigFor({ rules }));
  for (const rig of rigs) {
    const others = [idle("by-group", { each: { group: rig.group } }), idle("late", "lates.example.com")];
    await rig.start({ others, ...(rig === polling && { kubeconfig: withoutCrds }) });
    await rig.running.waitForState("by-group", "running");
    await rig.running.waitForState("late", "waiting", { reason: "CRDNotFound" });
    rig.proxy.requests.length = 0;
  }
  expect(polling.running.logs.filter(({ message }) => message.includes("polling"))).toHaveLength(1);

  await cluster.restartApiServer(async () => {
    for (const rig of rigs) {
      await rig.running.waitForState("widgets", "running", { reason: "ListFailed" });
      expect(rig.context.cache.list(rig.name)).toHaveLength(4);
    }
  });
  for (const rig of rigs) await waitFor(() => rig.put("kept"));
  for (const rig of rigs) await rig.change();
  await cluster.installCRD(standInCRD("lates.example.com"));

  for (const rig of rigs) {
    await rig.recovered();
    await rig.running.waitForState("late", "running", { starts: 1, timeoutMs: 60_000 });
    expect(rig.row("by-group")).toMatchObject({ state: "running", starts: 1 });
    // Without backoff there would be thousands.
    expect(rig.proxy.matching(WIDGET_WATCH).length).toBeLessThan(40);
  }
  expect(polling.running.logs.filter(({ message }) => message.includes("polling"))).toHaveLength(1);
});
