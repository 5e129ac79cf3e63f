import { defineController, resource } from "oncrd";

const HOUR_MS = 3_600_000;
const WIDGETS = "widgets.churn.example.com";
const configMaps = (role) => resource("configmaps", { labelSelector: `soak=${role}` });

/** The controllers of each scenario. Between them they use most of what holds state in a run. */
export const controllersOf = {
  restarts: ({ tally }) => [
    defineController({
      name: "items",
      requiresCRD: "items.example.com",
      owns: [configMaps("owned")],
      indexes: { shard: (item) => [item.spec.shard] },
      concurrency: 4,
      timeoutMs: HOUR_MS,
      onStart: () => ({ seen: new Set() }),
      reconcile(item, { cache, resource: items, state }) {
        state.seen.add(item.metadata.uid);
        if (cache.list(items, { index: ["shard", item.spec.shard] }).length > 0) tally("items");
        return { requeueAfterMs: HOUR_MS };
      },
    }),
  ],

  crds: ({ tally, unlessResting }) => [
    defineController({
      name: "widgets",
      requiresCRD: WIDGETS,
      reconcile() {
        tally("widgets");
        throw new Error("a retry is pending at each stop");
      },
    }),
    defineController({
      name: "each",
      requiresCRD: { each: { group: "churn.example.com" } },
      async reconcile(object, { client, resource: kind }) {
        if (object.status) tally("each");
        else await client.patchStatus(kind, object, { seen: true });
        return { requeueAfterMs: HOUR_MS };
      },
      deleted: () => tally("deleted"),
    }),
    defineController({
      name: "busy",
      for: configMaps("busy"),
      watches: [{ resource: WIDGETS }],
      rateLimit: { perSecond: 50 },
      // Each write causes the next reconcile.
      async reconcile(counter, { client, resource: kind, log }) {
        await unlessResting();
        await client.patch(kind, counter, { data: { count: `${Number(counter.data.count) + 1}` } });
        log.info("counted");
        tally("busy");
      },
    }),
  ],

  members: ({ tally }) => [
    defineController({
      name: "fleet",
      clusters: "members",
      requiresCRD: "gadgets.example.com",
      async reconcile(gadget, { client, resource: gadgets }) {
        if (await client.get(gadgets, gadget)) tally("fleet");
        return { requeueAfterMs: HOUR_MS };
      },
    }),
  ],
};
