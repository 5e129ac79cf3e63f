import { setTimeout as sleep } from "node:timers/promises";
import { CRDS, crdOf, forEachIndex, largeCrdOf, objectPath, seed } from "../fixtures.js";
import { now } from "../stage.js";

const ALL = ["oncrd", "client-node", "floor"];

async function startIdle(stage, contender) {
  const process = stage.start(contender, { plural: await seed(stage.cluster, 0) });
  await process.report("running");
  return process;
}

export async function idle({ stage, size, interleave, record }) {
  await interleave(ALL, async (contender) => {
    const process = await startIdle(stage, contender);
    await sleep(size.settleMs);
    record("idle RSS", contender, process.mib("VmRSS"));
  });
}

/** From the process's start until each object has been reconciled once. */
export async function objects({ stage, size, interleave, record }) {
  for (const amount of ["few", "many"]) {
    const plural = await seed(stage.cluster, size[amount]);
    await interleave(amount === "many" ? ALL : ["oncrd"], async (contender) => {
      const process = stage.start(contender, { plural, marks: [size[amount]] });
      const { at, cpuMs } = await process.report("reconciled");
      record(`${amount} time`, contender, at - process.startedAt);
      record(`${amount} CPU`, contender, cpuMs);
      record(`${amount} RSS`, contender, process.mib("VmHWM"));
    });
  }
}

/** From the first write to the last, so the watch events that they cause count too. */
export async function writes({ stage, size, interleave, record }) {
  const plural = await seed(stage.cluster, size.few);
  await interleave(ALL, async (contender) => {
    const process = stage.start(contender, { plural, work: "write", marks: [size.few] });
    const [from, to] = [await process.report("writing"), await process.report("reconciled")];
    record("writes CPU", contender, to.cpuMs - from.cpuMs);
  });
}

/** Each object is changed twice. The first round warms the compiler, and is not counted. */
export async function events({ stage, size: { few }, interleave, record }) {
  const plural = await seed(stage.cluster, few);
  await interleave(ALL, async (contender) => {
    const process = stage.start(contender, { plural, marks: [few, 2 * few, 3 * few] });
    await process.report("reconciled");
    async function changeAll(nth) {
      const patch = { spec: { replicas: Math.round(now()) } };
      await forEachIndex(
        0,
        few,
        (index) => stage.cluster.request("PATCH", objectPath(plural, index), patch),
        4,
      );
      return process.report("reconciled", nth);
    }
    const [from, to] = [await changeAll(2), await changeAll(3)];
    record("event CPU", contender, (1000 * (to.cpuMs - from.cpuMs)) / few);
  });
}

/** Each controller has a CRD of its own, with no objects. */
export async function controllers({ stage, size, interleave, record }) {
  await stage.cluster.installCRD(
    Array.from({ length: size.controllers }, (_, index) => crdOf(`kinds${index}`)),
  );
  for (const [amount, count] of Object.entries({ few: size.controllers / 10, many: size.controllers })) {
    await interleave(["oncrd"], async (contender) => {
      const process = stage.start(contender, { plural: "kinds", work: "many", controllers: count });
      record(
        `${amount} controllers time`,
        contender,
        (await process.report("running", count)).at - process.startedAt,
      );
      await sleep(size.settleMs);
      record(`${amount} controllers RSS`, contender, process.mib("VmRSS"));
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
    record("CRDs arrive", "oncrd", process.mib("VmRSS") - before[index]);
  await stage.stopAll();
  for (const [index, process] of (await startSome()).entries())
    record("CRDs present", "oncrd", process.mib("VmRSS") - before[index]);
}
