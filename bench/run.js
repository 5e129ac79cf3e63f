// npm run bench -- [--tiny] [--rounds N] [--only CONTENDER,...] [--profile DIR] [MEASURE...]
// It prints figures, and fails only if it cannot take them.
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { startCluster } from "oncrd/testing";
import { ALL, buildContenders, VARIANTS } from "./lineup.js";
import { children, crowded } from "./measures/children.js";
import { controllers, events, idle, objects, start, unrelated, writes } from "./measures/cost.js";
import { diff } from "./measures/diff.js";
import { faults } from "./measures/faults.js";
import { following, handover, neighbour } from "./measures/latency.js";
import { migration } from "./measures/migration.js";
import { reads } from "./measures/reads.js";
import { shards } from "./measures/shards.js";
import { Results } from "./results.js";
import { createStage, now } from "./stage.js";

/** Each with its rounds. Those that leave the server with much to hold come last. */
const MEASURES = {
  start: [start, 11],
  idle: [idle, 5],
  following: [following, 5],
  handover: [handover, 5],
  faults: [faults, 3],
  writes: [writes, 7],
  events: [events, 5],
  children: [children, 3],
  diff: [diff, 5],
  reads: [reads, 3],
  objects: [objects, 5],
  neighbour: [neighbour, 3],
  shards: [shards, 1],
  crowded: [crowded, 3],
  unrelated: [unrelated, 5],
  controllers: [controllers, 3],
  migration: [migration, 3],
};
/** In milliseconds, by flag. */
const DEFAULT_LEASE = { "lease-duration": 15_000, "renew-deadline": 10_000, "retry-period": 2000 };
const SHORT_LEASE = { "lease-duration": 1000, "renew-deadline": 900, "retry-period": 200 };
// biome-ignore format: side by side
const SIZES = {
  full: { cycles: 6, few: 3000, many: 30_000, controllers: 1000, crds: 200, owners: 1000, settleMs: 3000, pauseMs: 300,
    strangers: 10_000, readers: 10_000,
    replicas: 5, held: 256, watchers: 64, watcherPairs: 5, departures: 4, lease: DEFAULT_LEASE },
  tiny: { cycles: 1, few: 30, many: 300, controllers: 10, crds: 2, owners: 10, settleMs: 200, pauseMs: 100,
    strangers: 20, readers: 100,
    replicas: 2, held: 32, watchers: 4, watcherPairs: 1, departures: 2, lease: SHORT_LEASE },
};
/** The most rounds for those that take long and decide little. */
const FEWER_ROUNDS = { contenders: ["fluent-client", ...VARIANTS], rounds: 3 };
/** The peers are slow to load, so a tiny run tries them only where they have the most code. */
const TINY_WITH_PEERS = ["writes", "children"];

const { values, positionals } = parseArgs({
  options: {
    tiny: { type: "boolean" },
    rounds: { type: "string" },
    only: { type: "string" },
    profile: { type: "string" },
  },
  allowPositionals: true,
});
const names = Object.keys(MEASURES);
const known = [...ALL, ...VARIANTS];
const only = values.only?.split(",");
const profiles = values.profile && resolve(values.profile);
const givenRounds = values.rounds ?? (values.tiny ? "1" : undefined);

function demand(condition, message) {
  if (condition) return;
  console.error(message);
  process.exit(2);
}
demand(process.platform === "linux", "The benchmark needs Linux.");
demand(
  positionals.every((name) => names.includes(name)),
  `The measures are: ${names.join(", ")}`,
);
demand(
  (only ?? []).every((name) => known.includes(name)),
  `--only takes some of: ${known.join(",")}`,
);
demand(/^[1-9]\d*$/.test(givenRounds ?? "1"), "--rounds takes a whole number, 1 or more.");

const folder = mkdtempSync(join(tmpdir(), "oncrd-bench-"));
process.on("exit", () => rmSync(folder, { recursive: true }));
const [cluster, commandOf] = await Promise.all([
  startCluster({ useExistingCluster: false }),
  buildContenders(folder, profiles),
]);
const stage = await createStage(cluster, commandOf, profiles);
const results = new Results();

function contendersFor(name) {
  if (!values.tiny) return known;
  return TINY_WITH_PEERS.includes(name) ? ALL : ["oncrd", "floor"];
}

/** What a measure is given. */
function toolsFor(chosen, rounds) {
  /** The contenders of each round, in an order that rotates, so that drift in the machine favours none. */
  function* lineups(contenders) {
    for (let round = 0; round < rounds; round++) {
      const resting = givenRounds || round < FEWER_ROUNDS.rounds ? [] : FEWER_ROUNDS.contenders;
      const lineup = contenders.filter((each) => chosen.includes(each) && !resting.includes(each));
      if (lineup.length > 0) yield lineup.map((_, index) => lineup[(round + index) % lineup.length]);
    }
  }
  return {
    stage,
    size: { ...SIZES[values.tiny ? "tiny" : "full"], rounds },
    record: (title, contender, value) => results.record(title, contender, value),
    /** Calls `take` with one contender at a time. */
    async interleave(contenders, take) {
      for (const contender of [...lineups(contenders)].flat()) {
        await take(contender);
        await stage.stopAll();
      }
    },
    /** Calls `take` with all the contenders of a round. */
    async together(contenders, take) {
      for (const lineup of lineups(contenders)) {
        await take(lineup);
        await stage.stopAll();
      }
    },
  };
}

try {
  const { gitVersion } = await cluster.request("GET", "/version");
  for (const [name, [measure, rounds]] of Object.entries(MEASURES)) {
    if (positionals.length > 0 && !positionals.includes(name)) continue;
    const began = now();
    process.stderr.write(`measuring ${name}: `);
    await measure(toolsFor(only ?? contendersFor(name), Number(givenRounds ?? rounds)));
    await stage.stopAll();
    console.error(`${Math.round((now() - began) / 1000)} s`);
  }
  console.log(
    `\nNode ${process.versions.node} and Kubernetes ${gitVersion.slice(1)}, on ${availableParallelism()} cores of ${cpus()[0].model} that the API server and etcd share.`,
  );
} finally {
  // After a failure too, so that it does not cost the figures before it.
  console.log(`\n${results.tables()}`);
  await stage.stopAll();
  await cluster.stop();
}
