import { forEachIndex, objectPath, seed } from "../fixtures.js";
import { digits } from "../results.js";
import { now } from "../stage.js";

const CHILDREN = { deployments: "/apis/apps/v1", services: "/api/v1", configmaps: "/api/v1" };

/** The API server's own count of the requests for single owners and children, whatever it answered. */
async function requestsSoFar(cluster, owners) {
  const counts = { all: 0, childWrites: 0 };
  const metrics = await cluster.request("GET", "/metrics");
  for (const [, labels, value] of metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
    const pairs = [...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, text]) => [name, text]);
    const { resource, verb, dry_run: dryRun } = Object.fromEntries(pairs);
    if (verb === "LIST" || verb === "WATCH") continue;
    if (resource in CHILDREN || resource === owners) counts.all += Number(value);
    if (resource in CHILDREN && verb !== "GET" && !dryRun) counts.childWrites += Number(value);
  }
  return counts;
}

/** An operator's life: each owner gets a Deployment, a Service, a ConfigMap and a status. */
export async function children({ stage, size: { owners, settleMs, pauseMs }, interleave, record }) {
  const { cluster } = stage;
  let serial = 0;

  await interleave(["oncrd", "client-node"], async (contender) => {
    const plural = await seed(cluster, owners, `owners${serial++}`);
    const job = { plural, work: "children", marks: [owners, owners + 1, 2 * owners + 1] };
    const change = (count, replicas) =>
      forEachIndex(0, count, (index) =>
        cluster.request("PATCH", objectPath(plural, index), { spec: { replicas } }),
      );
    let process;

    /** `act` sets the operator to work, which ends with its `nth` report. `ours` of the requests are the act's. */
    async function costOf(act, { nth = 1, ours = 0 } = {}) {
      const before = await requestsSoFar(cluster, plural);
      const [began, cpuBefore] = [now(), nth > 1 ? process.cpuMs() : 0];
      await act();
      const { at } = await process.report("reconciled", nth);
      // What the work's own events set off counts too.
      const cpu = (await process.cpuMsAtRest(pauseMs)) - cpuBefore;
      const after = await requestsSoFar(cluster, plural);
      return {
        requests: after.all - before.all - ours,
        "writes to children": after.childWrites - before.childWrites,
        "CPU, ms": cpu,
        "time, ms": at - began,
      };
    }
    async function restart(job, flags) {
      await stage.stopAll();
      process = stage.start(contender, job, flags);
    }
    function recordAll(phase, cost) {
      for (const [what, value] of Object.entries(cost))
        record(`${digits(owners)} owners, ${phase}: ${what}`, contender, value);
    }

    const creation = await costOf(() => restart(job));
    if (creation["writes to children"] < 3 * owners) throw new Error(`${contender} has left children out`);
    recordAll("first creation", creation);
    const one = await costOf(() => change(1, 4), { nth: 2, ours: 1 });
    recordAll("one field of one changed", { "writes to children": one["writes to children"] });
    recordAll("one field of each changed", await costOf(() => change(owners, 5), { nth: 3, ours: owners }));
    recordAll("restart", await costOf(() => restart(job)));
    if (contender === "oncrd") {
      // Nothing changes, so each turn after the first is a resync.
      const { requests } = await costOf(() =>
        restart({ ...job, turn: 3 }, [`--resync-period=${settleMs}ms`]),
      );
      recordAll("restart and two resyncs", { requests });
    }

    await stage.stopAll();
    await Promise.all(
      Object.entries(CHILDREN).map(([kind, api]) =>
        cluster.request("DELETE", `${api}/namespaces/default/${kind}?labelSelector=tier%3Dbackend`),
      ),
    );
  });
}
