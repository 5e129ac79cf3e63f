// What every contender is asked to do, and how it answers. This is all the code that they share.

/**
 * `plural`: the custom resource to follow. `work`: "count", "write", "stamp", "many" or "children". `marks`: the
 * counts of finished reconciles at which to report.
 */
export const job = JSON.parse(process.env.BENCH_JOB);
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

let writing = false;

/** The status to write. The first call marks where the writes begin. */
export function newStatus() {
  if (!writing) report("writing");
  writing = true;
  return { phase: "Ready", writer: process.pid };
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
