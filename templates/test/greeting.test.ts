import { ConfigMaps } from "oncrd/kinds";
import { type Cluster, type RunningManager, startCluster } from "oncrd/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import controllers, { Greetings } from "../controllers/greeting.js";

let cluster: Cluster;
let operator: RunningManager;

beforeAll(async () => {
  cluster = await startCluster();
  await cluster.installCRD(Greetings);
  operator = await cluster.runManager({ controllers });
});
afterAll(() => cluster?.stop());

const apiVersion = "example.com/v1alpha1";
const greet = (name: string, who: string) =>
  cluster.apply({ apiVersion, kind: "Greeting", metadata: { name }, spec: { who } });
const messageOf = async (name: string) => (await cluster.get(ConfigMaps, { name }))?.data?.message;

test("a Greeting's ConfigMap follows its spec", async () => {
  for (const who of ["world", "cluster"]) {
    await greet("changing", who);
    await operator.settled();
    expect(await messageOf("changing-greeting")).toBe(`Hello, ${who}!`);
  }
});

test("a deleted ConfigMap comes back", async () => {
  await greet("lasting", "world");
  await operator.settled();

  await cluster.delete({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "lasting-greeting" } });
  await operator.settled();
  expect(await messageOf("lasting-greeting")).toBe("Hello, world!");
});

test("a Greeting follows the ConfigMap that it reads", async () => {
  await greet("styled", "world");
  await operator.settled();

  const style = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "greeting-style" } };
  await cluster.apply({ ...style, data: { ending: "?" } });
  await operator.settled();
  expect(await messageOf("styled-greeting")).toBe("Hello, world?");

  await cluster.delete(style);
  await operator.settled();
  expect(await messageOf("styled-greeting")).toBe("Hello, world!");
});

test("the webhook refuses to greet nobody", async () => {
  await expect(greet("lonely", "nobody")).rejects.toThrow("must be somebody");
});
