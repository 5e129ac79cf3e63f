import { readFileSync } from "node:fs";
import { startCluster } from "oncrd/testing";
import { of } from "rxjs";
import { afterAll, test } from "vitest";
import { configMap, configMapsOf } from "../manager/support.js";
import { balanced, fleetOf, names, nameThat, secret, secretsOf } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const settled = (...replicas) => Promise.all(replicas.map((replica) => replica.settled()));

test.concurrent.for(["host", "members"])(
  "in the %s, a read reaches another replica's object, and follows it there",
  async (clusters, context) => {
    const id = `far-${clusters}`;
    const [reader, other] = ["stays", "moves"].map((fate) => nameThat(fate, names(20, id)));
    const [Maps, Secrets] = [configMapsOf(id), secretsOf(id)];
    const fleet = fleetOf(context, cluster, id);
    let seen = [];
    const definition = {
      clusters,
      reads: [Secrets],
      async reconcile({ metadata }, { get, list }) {
        if (metadata.name !== reader) return;
        seen = [
          (await get(Maps, other))?.data?.size,
          (await list(Maps, { labels: "tier=web" })).length,
          (await get(Secrets, id))?.data?.key,
        ];
      },
    };
    const members = { clusters: of(new Map([["east", readFileSync(cluster.kubeconfig, "utf8")]])) };
    const start = (name) => fleet.start(name, definition, clusters === "members" ? members : {});
    const a = await start("a");
    await balanced(a);
    await balanced(a, await start("b"));
    const comesToSee = (expected) => context.expect.poll(() => seen).toEqual(expected);
    const inTier = (tier, size) => ({
      ...configMap(other, id),
      metadata: { name: other, namespace: "default", labels: { test: id, tier } },
      data: { size },
    });

    await cluster.apply(configMap(reader, id));
    await comesToSee([undefined, 0, undefined]);
    await cluster.apply(inTier("web", "1"));
    await comesToSee(["1", 1, undefined]);
    await cluster.apply(inTier("db", "2"));
    await comesToSee(["2", 0, undefined]);
    await cluster.apply({ ...secret(id, id), data: { key: "YQ==" } });
    await comesToSee(["2", 0, "YQ=="]);
    await cluster.delete(configMap(other, id));
    await comesToSee([undefined, 0, "YQ=="]);
  },
);

test.concurrent("a subscription moves with its object's shard", async (context) => {
  const id = "moving";
  const name = nameThat("moves", names(20, id));
  const fleet = fleetOf(context, cluster, id);
  const definition = { reads: [secretsOf(id)], reconcile: (_, { need }) => need(secretsOf(id), id) };
  const waiting = ({ manager }) => manager.status().controllers[0].objects.waiting;
  const a = await fleet.start("a", definition);
  await cluster.apply(configMap(name, id));
  await settled(a);
  context.expect(waiting(a)).toBe(1);
  const b = await fleet.start("b", definition);
  await balanced(a, b);
  await settled(a, b);
  context.expect([waiting(a), waiting(b)]).toEqual([0, 1]);

  fleet.calls.length = 0;
  await cluster.apply(secret(id, id));
  await settled(a, b);
  context.expect([fleet.calls, waiting(b)]).toEqual([[{ replica: "b", name, hook: "reconcile" }], 0]);
});
