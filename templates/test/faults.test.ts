import { type Cluster, startCluster } from "oncrd/testing";
import { afterAll, beforeAll, test } from "vitest";
import controllers, { Greetings } from "../controllers/greeting.js";

let cluster: Cluster;

beforeAll(async () => {
  cluster = await startCluster();
  await cluster.installCRD(Greetings);
});
afterAll(() => cluster?.stop());

// The scenario is played many times, with one fault in each play. Every play must lead to the same objects.
test("the operator recovers from a crash after any write", { timeout: 300_000 }, async () => {
  const { plays } = await cluster.tryFaults({ controllers }, async ({ namespace, settled }) => {
    await cluster.kubectl("apply", "--namespace", namespace, "--filename", "sample.yaml");
    await settled();

    const metadata = { namespace, name: "greeting-style" };
    await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { ending: "?" } });
    await settled();
  });
  console.info(`${plays} plays agreed`);
});
