// npm run bench [-- --tiny] [-- MEASURE...]. It prints figures, and fails only if it cannot take them.
import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { startCluster } from "oncrd/testing";
import { children } from "./measures/children.js";
import { controllers, events, idle, objects, unrelated, writes } from "./measures/cost.js";
import { following, handover, neighbour } from "./measures/latency.js";
import { createStage } from "./stage.js";
import { table } from "./table.js";

/** Those that leave the server with much to hold come last. */
const MEASURES = {
  following,
  idle,
  handover,
  writes,
  events,
  objects,
  neighbour,
  controllers,
  unrelated,
  children,
};
const FULL = {
  rounds: 5,
  cycles: 6,
  few: 3000,
  many: 30_000,
  controllers: 200,
  crds: 200,
  owners: 1000,
  settleMs: 3000,
  pauseMs: 300,
};
const TINY = {
  rounds: 1,
  cycles: 1,
  few: 30,
  many: 300,
  controllers: 10,
  crds: 2,
  owners: 10,
  settleMs: 200,
  pauseMs: 200,
};

const { values, positionals } = parseArgs({ options: { tiny: { type: "boolean" } }, allowPositionals: true });
const unknown = positionals.find((name) => !Object.hasOwn(MEASURES, name));
if (unknown || process.platform !== "linux") {
  console.error(
    unknown ? `The measures are: ${Object.keys(MEASURES).join(", ")}` : "The benchmark needs Linux.",
  );
  process.exit(2);
}

const size = values.tiny ? TINY : FULL;
const samples = new Map();
const cluster = await startCluster({ useExistingCluster: false });
const stage = await createStage(cluster);

function record(measure, contender, value) {
  if (!Number.isFinite(value)) throw new Error(`${measure} of ${contender} is ${value}`);
  const key = `${measure}/${contender}`;
  samples.set(key, [...(samples.get(key) ?? []), value]);
}

/** One contender at a time, in an order that rotates, so that drift in the machine favours none. */
async function interleave(contenders, take) {
  for (let round = 0; round < size.rounds; round++) {
    for (const index of contenders.keys()) {
      await take(contenders[(round + index) % contenders.length]);
      await stage.stopAll();
    }
  }
}

try {
  for (const [name, measure] of Object.entries(MEASURES)) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    console.error(`measuring: ${name}`);
    await measure({ stage, size, interleave, record });
  }
  const { gitVersion } = await cluster.request("GET", "/version");
  console.log(`\n${table(samples, size)}\n`);
  console.log(
    `Medians (least to most) of ${size.rounds} rounds. Node ${process.version}, Kubernetes ${gitVersion}.`,
  );
  console.log(`${availableParallelism()} cores of ${cpus()[0].model}, shared with the API server and etcd.`);
} finally {
  await stage.stopAll();
  await cluster.stop();
}
