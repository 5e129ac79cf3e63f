import { defineController, generationChanged, resource } from "oncrd";

const HOUR_MS = 3_600_000;
const WIDGETS = "widgets.churn.example.com";
const NOTES = "notes.shards.example.com";
const ROUTES = "routes.shards.example.com";
const CLAIMS = "claims.reads.example.com";
const POOLS = "pools.reads.example.com";
const configMaps = (role) => resource("configmaps", { labelSelector: `soak=${role}` });

/** The Leases outlast a heap snapshot, during which a process renews none. */
export const ELECTION = {
  leaderElect: true,
  leaderElectionId: "soak",
  leaderElectLeaseDurationMs: 30_000,
  leaderElectRenewDeadlineMs: 25_000,
};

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

  shards: ({ tally }) => [
    defineController({
      name: "sites",
      requiresCRD: "sites.shards.example.com",
      sharded: true,
      owns: [configMaps("page"), ROUTES],
      // No child's name is seen twice.
      async reconcile({ metadata, spec }, { children, setStatus }) {
        const name = `${metadata.name}-of-${spec.round}`;
        // Nothing reports on these routes, and a page goes only once its route is known to work.
        const route = { resource: ROUTES, object: { metadata: { name }, spec }, ready: () => true };
        const page = {
          resource: configMaps("page"),
          object: { metadata: { name, labels: { soak: "page", site: spec.site } } },
        };
        const { condition } = await children([{ anyOf: [route, page] }]);
        await setStatus({ conditions: [condition] });
      },
    }),
    defineController({
      name: "notes",
      requiresCRD: NOTES,
      // All are reconciled in each round, so that the histories are soon at their limit and turn over.
      watches: [
        {
          resource: "sites.shards.example.com",
          map: ({ spec, status }, { cache }) => (spec.site === "passing" && !status ? cache.list(NOTES) : []),
        },
      ],
      filter(previous, current) {
        const passes = generationChanged(previous, current);
        if (!passes) tally("filtered");
        return passes;
      },
      reconcile({ metadata, spec }) {
        if (spec.fails) throw new Error(`${metadata.name} fails`, { cause: new Error(metadata.uid) });
      },
    }),
  ],

  reads: () => [
    defineController({
      name: "claims",
      requiresCRD: CLAIMS,
      reads: [POOLS, "secrets"],
      condition: "Ready",
      async reconcile({ spec }, { need, effect }) {
        if (!spec.pool) return;
        await need(POOLS, spec.pool);
        const { data } = await need("secrets", spec.pool);
        await effect(`connect to ${spec.pool}`, () => data.key);
      },
    }),
    defineController({
      name: "pools",
      requiresCRD: POOLS,
      reads: [CLAIMS, "secrets"],
      condition: "Ready",
      finalizer: "reads.example.com/in-use",
      async reconcile({ metadata }, { need }) {
        await need("secrets", metadata.name);
      },
      async finalize({ metadata: { namespace, name } }, { list, wait }) {
        const claims = await list(CLAIMS, { namespace, fields: { "spec.pool": name } });
        if (claims.length > 0) return wait("InUse", `${claims.length} claims use ${name}`);
      },
    }),
  ],
};
