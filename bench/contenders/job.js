// What every contender is asked to do, and how it answers. This is all the code that they share.

/**
 * `plural`: the custom resource to follow. `work`: "count", "write", "stamp", "many", "children" or "replica".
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

let reconciled = 0;

export function count(object) {
  if (!object.spec.image) throw new Error("the object is not whole");
  if (job.marks?.includes(++reconciled)) report("reconciled", { count: reconciled });
}

const turns = new Map();

/** Counts each generation of an object once: at its first reconcile, or at the job's `turn`. */
export function countTurn(object) {
  const key = `${object.metadata.name}/${object.metadata.generation}`;
  turns.set(key, (turns.get(key) ?? 0) + 1);
  if (turns.get(key) === (job.turn ?? 1)) count(object);
}

/** It differs from what the last process wrote, so the server stores it and sends an event. */
export const newStatus = () => ({ phase: "Ready", writer: process.pid });

export function childrenOf({ metadata: { name, labels }, spec: { image, replicas, ports, env, resources } }) {
  const child = (resource, apiVersion, kind, fields) => ({
    resource,
    object: { apiVersion, kind, metadata: { name, labels }, ...fields },
  });
  const containers = [{ name: "app", image, env, resources: { requests: resources } }];
  const template = { metadata: { labels }, spec: { containers } };
  return [
    child("deployments.apps", "apps/v1", "Deployment", {
      spec: { replicas, selector: { matchLabels: labels }, template },
    }),
    child("services", "v1", "Service", { spec: { selector: labels, ports } }),
    child("configmaps", "v1", "ConfigMap", { data: { settings: JSON.stringify(env) } }),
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
