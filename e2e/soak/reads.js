// The scenario `reads`. In each round, objects wait for references whose names are never seen again.
import { forEachOf, named, pathOf, put, rowOf, standInCRD } from "./objects.js";

const CLAIMS = standInCRD("claims.reads.example.com");
const POOLS = standInCRD("pools.reads.example.com");
const SECRETS = "/api/v1/namespaces/default/secrets";

export const reads = {
  // So many pass that the histories are at their limit by the baseline.
  full: { rounds: 100, baseline: 30, claims: 5, passing: 30 },
  short: { rounds: 8, baseline: 3, claims: 3, passing: 2 },
  title: ({ rounds, claims, passing }) =>
    `${rounds} rounds in which ${claims + passing} objects wait for a new reference, and its deletion waits for them`,

  prepare: (cluster) => Promise.all([CLAIMS, POOLS].map((crd) => cluster.installCRD(crd))),

  async round({ cluster, subject, size, round }) {
    const pool = `pool-${round}`;
    const passing = named(`claim-${round}-passing`, size.passing);
    const claims = [...named("claim", size.claims), ...passing];
    const until = (description, name, total, waiting) =>
      subject.until(description, (seen) => {
        const counts = rowOf(seen, name)?.objects;
        return counts?.total === total && counts.waiting === waiting && counts.queued + counts.failing === 0;
      });

    await forEachOf(claims, (name) => put(cluster, CLAIMS, name, { pool }));
    await until("the claims to wait for their pool", "claims", claims.length, claims.length);
    await put(cluster, POOLS, pool, {});
    await until("the pool to wait for its Secret", "pools", 1, 1);
    await cluster.request("POST", SECRETS, {
      metadata: { name: pool },
      stringData: { key: pool.repeat(1000) },
    });
    await until("the claims to be served", "claims", claims.length, 0);

    await cluster.request("DELETE", pathOf(POOLS, pool));
    await until("the pool's deletion to wait for its claims", "pools", 1, 1);
    await forEachOf(passing, (name) => cluster.request("DELETE", pathOf(CLAIMS, name)));
    await forEachOf(named("claim", size.claims), (name) => put(cluster, CLAIMS, name, { pool: "" }));
    await cluster.request("DELETE", `${SECRETS}/${pool}`);
    await until("the pool to go", "pools", 0, 0);
    await until("the lasting claims to need nothing", "claims", size.claims, 0);
  },
};
