import { changeObjects, seed } from "../fixtures.js";
import { digits } from "../results.js";

/** Each object reads the ones that follow it, so it has as many readers too. */
const READS = 3;

/** Objects that read others with `ctx.get`, against the same controller with no reads. */
export async function reads({ stage, size: { readers, pauseMs }, interleave, record }) {
  const { cluster } = stage;

  /** A process that has reconciled each object and come to rest, with its CPU until then and its live heap. */
  async function settled(count, reads) {
    await stage.stopAll();
    const plural = await seed(cluster, count);
    const process = stage.start("oncrd", {
      plural,
      title: `${count} read ${reads}`,
      work: "reads",
      count,
      reads,
      marks: [count, count + 1],
    });
    await process.report("reconciled");
    const { cpuMs } = await process.tallyAtRest(pauseMs);
    return { plural, process, cpuMs, heap: await process.liveHeap() };
  }

  await interleave(["oncrd"], async (contender) => {
    const cpu = [];
    for (const count of [readers / 10, readers]) {
      const recordOwn = (what, value) =>
        record(`${digits(count)} objects that each read ${READS}: ${what}`, contender, value);
      const without = await settled(count, 0);
      const { plural, process, cpuMs, heap } = await settled(count, READS);
      recordOwn("CPU, ms", cpuMs);
      recordOwn("CPU if they read none, ms", without.cpuMs);
      recordOwn("live heap for each subscription, bytes", (heap - without.heap) / (count * READS));
      cpu.push(cpuMs);

      const before = await process.tallyAtRest(pauseMs);
      await changeObjects(cluster, plural, [0]);
      await process.report("reconciled", 2);
      const { reconciles } = await process.tallyAtRest(pauseMs);
      // The changed object has a reconcile of its own.
      recordOwn(
        `others reconciled after a change of one, which has ${READS} readers`,
        reconciles - before.reconciles - 1,
      );
    }
    record("ten times the objects that read: CPU, times as much", contender, cpu[1] / cpu[0]);
  });
}
