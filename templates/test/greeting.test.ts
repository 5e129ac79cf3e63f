import { type Cluster, type RunningManager, startCluster, waitFor } from "oncrd/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import controller from "../controllers/greeting.js";

const crd = new URL("../crds/greetings.yaml", import.meta.url);

const greeting = (name: string, who: string) => ({
  apiVersion: "example.com/v1",
  kind: "Greeting",
  metadata: { name },
  spec: { who },
});
const configMap = (name: string) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });

let cluster: Cluster;
let operator: RunningManager;

beforeAll(async () => {
  cluster = await startCluster();
  operator = await cluster.runManager({ controllers: [controller] });
});
afterAll(() => cluster?.stop());

test("the controller starts and stops with its CRD", async () => {
  await cluster.installCRD(crd);
  await operator.waitForState("greeting", "running");

  await cluster.uninstallCRD("greetings.example.com");
  const { reason } = await operator.waitForState("greeting", "waiting");
  expect(reason).toBe("CRDNotFound");
});

test("a Greeting's ConfigMap follows its spec", async () => {
  await cluster.installCRD(crd);
  for (const who of ["world", "cluster"]) {
    const applied = await cluster.apply(greeting("changing", who));
    await cluster.waitForCondition(applied, "Ready");
    expect(await cluster.get(configMap("changing-greeting"))).toMatchObject({
      data: { message: `Hello, ${who}!` },
    });
  }
});

test("a deleted ConfigMap comes back", async () => {
  await cluster.installCRD(crd);
  await cluster.waitForCondition(await cluster.apply(greeting("lasting", "world")), "Ready");

  await cluster.delete(configMap("lasting-greeting"));
  const restored = await waitFor(() => cluster.get(configMap("lasting-greeting")));
  expect(restored.data).toEqual({ message: "Hello, world!" });
});
