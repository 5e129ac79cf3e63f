import { randomBytes } from "node:crypto";
import { CHILD_APIS } from "../contenders/job.js";
import { forEachIndex, objectPath, seed } from "../fixtures.js";
import { digits } from "../results.js";
import { now } from "../stage.js";

const CONTENDERS = ["oncrd", "client-node", "floor", "floor:default-heap"];
const STRANGER_BYTES = 10_000;

/** The API server's own count of the requests for single owners and children, whatever it answered. */
export async function requestsSoFar(cluster, owners) {
  const counts = { all: 0, childWrites: 0, statusWrites: 0, dryRuns: 0 };
  const metrics = await cluster.request("GET", "/metrics");
  for (const [, labels, value] of metrics.matchAll(/^apiserver_request_total\{(.*)\} (\S+)$/gm)) {
    const pairs = [...labels.matchAll(/(\w+)="([^"]*)"/g)].map(([, name, text]) => [name, text]);
    const { resource, subresource, verb, dry_run: dryRun } = Object.fromEntries(pairs);
    if (verb === "LIST" || verb === "WATCH") continue;
    if (dryRun) counts.dryRuns += Number(value);
    if (resource in CHILD_APIS || resource === owners) counts.all += Number(value);
    if (resource in CHILD_APIS && verb !== "GET" && !dryRun) counts.childWrites += Number(value);
    if (resource === owners && subresource === "status") counts.statusWrites += Number(value);
  }
  return counts;
}

/** One contender's operator, on new owners: each gets a Deployment, a ConfigMap, a Secret and a status. */
export async function operatorOf(contender, plural, { stage, size: { owners, pauseMs } }) {
  const { cluster } = stage;
  await seed(cluster, owners, plural);
  let process;
  let tally;

  /** `act` sets the operator to work, which ends with its `nth` report. `ours` of the requests are the act's. */
  async function costOf(act, { nth = 1, ours = 0 } = {}) {
    const before = await requestsSoFar(cluster, plural);
    const [began, earlier] = [now(), nth > 1 ? tally : { cpuMs: 0, reconciles: 0 }];
    await act();
    const { at } = await process.report("reconciled", nth);
    // What the work's own events set off counts too.
    tally = await process.tallyAtRest(pauseMs);
    const after = await requestsSoFar(cluster, plural);
    return {
      "CPU, ms": tally.cpuMs - earlier.cpuMs,
      "peak RSS, MiB": process.mib("VmHWM"),
      "time, ms": at - began,
      "reconciles for each owner": (tally.reconciles - earlier.reconciles) / owners,
      requests: after.all - before.all - ours,
      "writes to children": after.childWrites - before.childWrites,
      "writes to a status": after.statusWrites - before.statusWrites,
    };
  }

  /** The cost of a new process, with its start-up. `title` names its profile. */
  async function start(title, more, flags) {
    const job = { plural, title, work: "children", marks: [owners, owners + 1, 2 * owners + 1], ...more };
    await stage.stopAll();
    return costOf(() => {
      process = stage.start(contender, job, flags);
    });
  }

  return {
    start,
    async create() {
      const cost = await start("first creation");
      if (cost["writes to children"] < 3 * owners || cost["writes to a status"] < owners)
        throw new Error(`${contender} has left out children or a status`);
      return cost;
    },
    change(count, replicas, nth) {
      const patch = (index) => cluster.request("PATCH", objectPath(plural, index), { spec: { replicas } });
      return costOf(() => forEachIndex(0, count, patch), { nth, ours: count });
    },
    async removeChildren() {
      await stage.stopAll();
      await Promise.all(
        Object.entries(CHILD_APIS).map(([kind, api]) =>
          cluster.request("DELETE", `${api}/namespaces/default/${kind}?labelSelector=tier%3Dbackend`),
        ),
      );
    },
  };
}

/** Records the parts of a cost whose names match. */
function recorder(contender, { size, record }) {
  return (phase, cost, parts = /./) => {
    for (const [what, value] of Object.entries(cost))
      if (parts.test(what)) record(`${digits(size.owners)} owners, ${phase}: ${what}`, contender, value);
  };
}

/** An operator's life. */
export async function children(tools) {
  const { owners, settleMs } = tools.size;
  let serial = 0;
  await tools.interleave(CONTENDERS, async (contender) => {
    const operator = await operatorOf(contender, `owners${serial++}`, tools);
    const record = recorder(contender, tools);
    record("first creation", await operator.create());
    record("one field of one changed", await operator.change(1, 4, 2), /children/);
    record("one field of each changed", await operator.change(owners, 5, 3), /CPU|time|requests|children/);
    record("restart", await operator.start("restart"), /CPU|RSS|time|requests/);
    if (contender === "oncrd") {
      // Nothing changes, so each turn after the first is a resync.
      const cost = await operator.start("resyncs", { turn: 3 }, [`--resync-period=${settleMs}ms`]);
      record("restart and two resyncs", cost, /requests/);
    }
    await operator.removeChildren();
  });
}

/** The same restart, in a cluster that is full of other people's Secrets and ConfigMaps. */
export async function crowded(tools) {
  const { cluster } = tools.stage;
  const { strangers } = tools.size;
  const kindOf = (index) => `/api/v1/namespaces/crowd/${index % 2 === 0 ? "secrets" : "configmaps"}`;
  await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "crowd" } });
  await forEachIndex(0, strangers, (index) => {
    // Random, as keys and certificates are, so that no compression hides its size.
    const content = randomBytes((STRANGER_BYTES * 3) / 4).toString("base64");
    return cluster.request("POST", kindOf(index), {
      metadata: { name: `stranger-${index}` },
      data: { content },
    });
  });

  let serial = 0;
  await tools.interleave(CONTENDERS, async (contender) => {
    const operator = await operatorOf(contender, `crowded${serial++}`, tools);
    await operator.create();
    const phase = `restart among ${digits(strangers)} other Secrets and ConfigMaps`;
    recorder(contender, tools)(phase, await operator.start("crowded restart"), /CPU|RSS|time|requests/);
    await operator.removeChildren();
  });
  await forEachIndex(0, strangers, (index) =>
    cluster.request("DELETE", `${kindOf(index)}/stranger-${index}`),
  );
}
