import { setTimeout as sleep } from "node:timers/promises";
import { CRDS, changeObjects, crdOf, forEachIndex, largeCrdOf, range, seed } from "../fixtures.js";
import { ALL, PEER_VARIANTS } from "../lineup.js";
import { digits } from "../results.js";

async function startIdle(stage, contender) {
  const process = stage.start(contender, { plural: await seed(stage.cluster, 0) });
  await process.report("running");
  return process;
}

export async function start({ stage, interleave, record }) {
  const plural = await seed(stage.cluster, 1);
  await interleave([...ALL, "client-node:bundled"], async (contender) => {
    const process = stage.start(contender, { plural, marks: [1] });
    const { at, cpuMs } = await process.report("reconciled");
    record("process start to the first reconcile: time, ms", contender, at - process.startedAt);
    record("process start to the first reconcile: CPU, ms", contender, cpuMs);
  });
}

export async function idle({ stage, size, together, record }) {
  await together([...ALL, ...PEER_VARIANTS], async (contenders) => {
    const readings = [];
    for (const contender of contenders) {
      const process = await startIdle(stage, contender);
      readings.push(
        sleep(size.settleMs).then(() => record("idle RSS, MiB", contender, process.mib("VmRSS"))),
      );
    }
    await Promise.all(readings);
  });
}

/** From the process's start until each object has been reconciled once. */
async function onePass({ stage, interleave, record }, contenders, count, what, work) {
  const plural = await seed(stage.cluster, count);
  await interleave(contenders, async (contender) => {
    const process = stage.start(contender, { plural, work, marks: [count] });
    const { at, cpuMs } = await process.report("reconciled");
    record(`${digits(count)} ${what}: CPU, ms`, contender, cpuMs);
    record(`${digits(count)} ${what}: peak RSS, MiB`, contender, process.mib("VmHWM"));
    record(`${digits(count)} ${what}: time, ms`, contender, at - process.startedAt);
  });
}

export async function objects(tools) {
  await onePass(tools, ["oncrd"], tools.size.few, "objects");
  await onePass(tools, [...ALL, ...PEER_VARIANTS], tools.size.many, "objects");
}

export const writes = (tools) =>
  onePass(tools, [...ALL, ...PEER_VARIANTS], tools.size.few, "status writes", "write");

/** All see the same events. Each object is changed twice, and the first time warms the compiler. */
export async function events({ stage, size: { few }, together, record }) {
  const plural = await seed(stage.cluster, few);
  await together([...ALL, "client-node:default-heap"], async (contenders) => {
    const processes = contenders.map((each) => stage.start(each, { plural, marks: [few, 2 * few, 3 * few] }));
    const reports = (event, nth) => Promise.all(processes.map((process) => process.report(event, nth)));
    async function changeAll(nth) {
      await changeObjects(stage.cluster, plural, range(few));
      return reports("reconciled", nth);
    }
    await reports("reconciled");
    const [from, to] = [await changeAll(2), await changeAll(3)];
    for (const [index, contender] of contenders.entries())
      record(
        "one event and its reconcile: CPU, µs",
        contender,
        (1000 * (to[index].cpuMs - from[index].cpuMs)) / few,
      );
  });
}

/** Each controller has a CRD of its own, with no objects. */
export async function controllers({ stage, size, interleave, record }) {
  const { cluster } = stage;
  await forEachIndex(0, size.controllers, (index) => cluster.installCRD(crdOf(`kinds${index}`)), 32);
  for (const count of [size.controllers / 10, size.controllers]) {
    await interleave(["oncrd"], async (contender) => {
      const process = stage.start(contender, { plural: "kinds", work: "many", controllers: count });
      const { at, cpuMs } = await process.report("running", count);
      await sleep(size.settleMs);
      record(`${digits(count)} controllers: CPU, ms`, contender, cpuMs);
      record(`${digits(count)} controllers: RSS, MiB`, contender, process.mib("VmRSS"));
      record(`${digits(count)} controllers: time until all run, ms`, contender, at - process.startedAt);
    });
  }
}

/** Growth of processes that watch the CRDs arrive, and of those that start afterwards. */
export async function unrelated({ stage, size, record }) {
  async function startSome() {
    const processes = [];
    for (let round = 0; round < size.rounds; round++) processes.push(await startIdle(stage, "oncrd"));
    await sleep(size.settleMs);
    return processes;
  }
  const watching = await startSome();
  const before = watching.map((process) => process.mib("VmRSS"));
  await forEachIndex(
    0,
    size.crds,
    (index) => stage.cluster.request("POST", CRDS, largeCrdOf(`unrelated${index}`)),
    1,
  );
  await sleep(size.settleMs);
  for (const [index, process] of watching.entries())
    record(`${size.crds} large CRDs arrive: more RSS, MiB`, "oncrd", process.mib("VmRSS") - before[index]);
  await stage.stopAll();
  for (const [index, process] of (await startSome()).entries())
    record(`${size.crds} large CRDs at start: more RSS, MiB`, "oncrd", process.mib("VmRSS") - before[index]);
}
