import { setTimeout as sleep } from "node:timers/promises";
import { waitFor } from "oncrd/testing";
import { objectPath, seed } from "../fixtures.js";

const OWNERS = "owners";
const CHILDREN = ["deployments", "services", "configmaps"];
const DEPLOYMENT = "/apis/apps/v1/namespaces/default/deployments?labelSelector=app%3Dobject-0";

/** The API server's own count of the requests for single owners and children, whatever it answered. */
async function requestsSoFar(cluster) {
  const counts = { writes: 0, "dry runs": 0, reads: 0, "owner writes": 0 };
  const metrics = await cluster.request("GET", "/metrics");
  for (const [, labels, value] of metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
    const pairs = [...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, text]) => [name, text]);
    const { resource, verb, dry_run: dryRun } = Object.fromEntries(pairs);
    if (![OWNERS, ...CHILDREN].includes(resource) || verb === "LIST" || verb === "WATCH") continue;
    const write = resource === OWNERS ? "owner writes" : "writes";
    counts[dryRun ? "dry runs" : verb === "GET" ? "reads" : write] += Number(value);
  }
  return counts;
}

const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count);

/** Each owner has a Deployment, a Service and a ConfigMap, and a Ready condition. */
export async function children({ stage, size, interleave, record }) {
  const { cluster } = stage;
  const { owners, settleMs } = size;
  const job = { plural: await seed(cluster, owners, OWNERS), work: "children", owners };

  async function costOf(work) {
    const before = await requestsSoFar(cluster);
    await work();
    // What the work's own events set off counts too.
    await sleep(settleMs);
    const after = await requestsSoFar(cluster);
    return Object.fromEntries(Object.keys(after).map((sort) => [sort, after[sort] - before[sort]]));
  }

  // The second pass is for the children's own events.
  const creation = await costOf(() => stage.start("oncrd", job).report("pass", 2));
  if (creation.writes < 3 * owners) throw new Error(`the server has counted only ${creation.writes} writes`);
  for (const [sort, count] of Object.entries(creation)) record(`creation ${sort}`, "oncrd", count);
  await stage.stopAll();

  let replicas = 3;
  await interleave(["oncrd"], async (contender) => {
    record(
      "restart requests",
      contender,
      total(await costOf(() => stage.start(contender, job).report("pass"))),
    );

    const change = await costOf(async () => {
      await cluster.request("PATCH", objectPath(OWNERS, 0), { spec: { replicas: ++replicas } });
      // By a list, which is not counted.
      await waitFor(
        async () => (await cluster.request("GET", DEPLOYMENT)).items[0].spec.replicas === replicas,
      );
    });
    record("change writes", contender, change.writes);
    record("change others", contender, change["dry runs"] + change.reads);
    await stage.stopAll();

    // Nothing changes, so each pass after the start's is a resync.
    const twoResyncs = () => stage.start(contender, job, [`--resync-period=${settleMs}ms`]).report("pass", 3);
    record("resync requests", contender, total(await costOf(twoResyncs)));
  });
}
