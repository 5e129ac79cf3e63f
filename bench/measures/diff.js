import { digits } from "../results.js";
import { now } from "../stage.js";
import { operatorOf, requestsSoFar } from "./children.js";

/** A preview of the build that has just run, against a restart of that build. */
export async function diff(tools) {
  const { stage, size, record } = tools;
  let round = 0;
  await tools.interleave(["oncrd"], async (contender) => {
    const plural = `previewed${round++}`;
    const operator = await operatorOf(contender, plural, tools);
    await operator.create();

    async function preview() {
      await stage.stopAll();
      const before = await requestsSoFar(stage.cluster, plural);
      const process = stage.start("oncrd diff", { plural, title: "diff", work: "children" });
      const code = await process.exited();
      const ms = now() - process.startedAt;
      const [report] = process.reports;
      if (code !== 0 || report.objects !== size.owners)
        throw new Error(`the preview exited with ${code}: ${JSON.stringify(report)?.slice(0, 2000)}`);
      return { ms, dryRuns: (await requestsSoFar(stage.cluster, plural)).dryRuns - before.dryRuns };
    }

    const early = round % 2 === 0 ? await preview() : undefined;
    const restartMs = (await operator.start("restart"))["time, ms"];
    const { ms, dryRuns } = early ?? (await preview());
    const title = `${digits(size.owners)} unchanged owners, oncrd diff`;
    record(`${title}: time, ms`, contender, ms);
    record(`${title}: time, % of a restart`, contender, (100 * ms) / restartMs);
    record(`${title}: dry runs`, contender, dryRuns);
    await operator.removeChildren();
  });
}
