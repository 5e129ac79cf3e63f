// The process that is measured: one Manager, and a few commands over IPC.
import { subscribe } from "node:diagnostics_channel";
import { fstatSync, readdirSync } from "node:fs";
import { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { writeHeapSnapshot } from "node:v8";
import { Manager } from "oncrd";
import { BehaviorSubject } from "rxjs";
import { controllersOf, ELECTION } from "./controllers.js";

/** A write leaves a timer for five seconds, and a new watch for one. */
const REST_MS = 5500;

const [scenario, kubeconfig] = process.argv.slice(2);
const tallies = {};
let resting;
let resume;
const members$ = new BehaviorSubject(new Map());
const manager = new Manager({
  ...(scenario === "shards" && ELECTION),
  // The scenarios share a cluster, and following the Lease of another would add a timer to the count.
  ignoreLeader: true,
  kubeconfig,
  controllers: controllersOf[scenario]({
    tally: (name) => {
      tallies[name] = (tallies[name] ?? 0) + 1;
    },
    unlessResting: () => resting,
  }),
  clusters: members$,
  healthProbeBindAddress: "0",
  logLevel: "debug",
  logStream: new Writable({ write: (_line, _encoding, done) => done() }),
});

// The host's pool is as large as the last burst of requests left it, so a census empties it first.
// The members' pools are left alone: they must go with their clusters.
let hostAgent;
subscribe("http.client.request.start", ({ request }) => {
  hostAgent ??= request.agent;
});

function isSocket(descriptor) {
  try {
    return fstatSync(Number(descriptor)).isSocket();
  } catch {
    return false;
  }
}

/** Leaves out what comes from a fixed set as it first happens: prom-client's own series, and status codes. */
async function countSeries() {
  const series = (await manager.metrics.metrics()).match(/^(?!nodejs_|process_)\w.* /gm);
  return new Set(series.map((each) => each.replace(/code="[^"]*"/, ""))).size;
}

async function memory() {
  // Buffers are freed in the turn after the collection that finds them dead.
  globalThis.gc();
  await sleep(0);
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

const commands = {
  memory,
  progress: () => ({ ...manager.status(), tallies }),
  explain: (queries) => queries.flatMap((query) => manager.explain(query).objects),
  restart: () => manager.restart(),
  setMembers: (entries) => members$.next(new Map(entries)),
  rest() {
    resting = new Promise((resolve) => {
      resume = resolve;
    });
    return sleep(REST_MS);
  },
  resume: () => resume(),
  async census(snapshotPath) {
    for (const socket of Object.values(hostAgent.freeSockets).flat()) socket.destroy();
    const series = await countSeries();
    const held = {
      memory: await memory(),
      // Standard output and the IPC channel can be sockets too.
      sockets: readdirSync("/dev/fd").filter((each) => Number(each) > 3 && isSocket(each)).length,
      timers: process.getActiveResourcesInfo().filter((type) => type === "Timeout").length,
      series,
    };
    writeHeapSnapshot(snapshotPath);
    return held;
  },
};

const shutdown = new AbortController();
process.on("message", async ({ command, argument }) =>
  process.send({ result: await commands[command](argument) }),
);
process.on("disconnect", () => shutdown.abort());
// This is how listeners that pile up on an EventEmitter show.
process.on("warning", (warning) => {
  if (warning.name === "MaxListenersExceededWarning") throw warning;
});
await manager.run(shutdown.signal);
