// What every contender is asked to do, and how it answers. This is all the code that they share.

/**
 * `plural`: the custom resource to follow. `work`: "count", "write", "stamp", "many", "children", "reads" or "replica".
 * `marks`: the counts of finished reconciles at which to report. `oncrd build` loads this with no job.
 */
export const job = JSON.parse(process.env.BENCH_JOB ?? "{}");
export const GROUP = "bench.oncrd.dev";
export const WORKERS = 16;

/** `at` is on the machine's monotonic clock, which all processes share. */
export function report(event, fields) {
  const { user, system } = process.cpuUsage();
  const at = Number(process.hrtime.bigint()) / 1e6;
  process.stdout.write(`${JSON.stringify({ event, at, cpuMs: (user + system) / 1000, ...fields })}\n`);
}

// Node writes a CPU profile only at an exit of its own.
if (job.isProfiled) process.on("SIGALRM", () => process.exit());

/** From now on it reports `tally()` on SIGUSR2, and its live heap on SIGURG. */
export function answerSignals(tally = () => ({ reconciles })) {
  process.on("SIGUSR2", () => report("tally", tally()));
  process.on("SIGURG", () => {
    process.getBuiltinModule("v8").setFlagsFromString("--expose-gc");
    process.getBuiltinModule("vm").runInNewContext("gc()");
    report("heap", { bytes: process.memoryUsage().heapUsed });
  });
}

let reconciled = 0;

export function count(object) {
  if (!object.spec.image) throw new Error("the object is not whole");
  if (job.marks?.includes(++reconciled)) report("reconciled", { count: reconciled });
}

const turns = new Map();
let reconciles = 0;

/** Counts each generation of an object once: at its first reconcile, or at the job's `turn`. */
export function countTurn(object) {
  reconciles++;
  const key = `${object.metadata.name}/${object.metadata.generation}`;
  turns.set(key, (turns.get(key) ?? 0) + 1);
  if (turns.get(key) === (job.turn ?? 1)) count(object);
}

/** It differs from what the last process wrote, so the server stores it and sends an event. */
export const newStatus = () => ({ phase: "Ready", writer: process.pid });

/** The kinds of an owner's children, each with the path of its API. */
export const CHILD_APIS = { deployments: "/apis/apps/v1", configmaps: "/api/v1", secrets: "/api/v1" };

export function childrenOf({ metadata: { name, labels }, spec: { image, replicas, ports, env, resources } }) {
  const child = (resource, apiVersion, kind, fields) => ({
    resource,
    object: { apiVersion, kind, metadata: { name, labels }, ...fields },
  });
  const containers = [
    {
      name: "app",
      image,
      env,
      ports: ports.map(({ name, port }) => ({ name, containerPort: port })),
      resources: { requests: resources },
    },
  ];
  const template = { metadata: { labels }, spec: { containers } };
  return [
    child("deployments.apps", "apps/v1", "Deployment", {
      spec: { replicas, selector: { matchLabels: labels }, template },
    }),
    child("configmaps", "v1", "ConfigMap", { data: { settings: JSON.stringify(env) } }),
    child("secrets", "v1", "Secret", { data: { password: btoa(`the password of ${name}`) } }),
  ];
}

/** Runs `work` on each object that is pushed, in a pool. */
export function pool(work) {
  const waiting = [];
  let next = 0;
  let busy = 0;
  return async (object) => {
    waiting.push(object);
    if (busy === WORKERS) return;
    busy++;
    while (next < waiting.length) await work(waiting[next++]);
    busy--;
  };
}
