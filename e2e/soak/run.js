// Repeats starts and stops hundreds of times, and fails if the Manager's process grows.
import { writeFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { startCluster } from "oncrd/testing";
import { brokenBounds, census, describeGrowth, figures, mib } from "./bounds.js";
import { plot } from "./plot.js";
import { SCENARIOS } from "./scenarios.js";
import { startSubject } from "./subject.js";

const PLOT = new URL("../../docs/internals/soak.svg", import.meta.url);

const { values, positionals } = parseArgs({
  options: { short: { type: "boolean" } },
  allowPositionals: true,
});
const names = positionals.length > 0 ? positionals : Object.keys(SCENARIOS);
const unknown = names.find((name) => !Object.hasOwn(SCENARIOS, name));
if (unknown) {
  console.error(
    `soak: no scenario is called "${unknown}". Choose from ${Object.keys(SCENARIOS).join(", ")}.`,
  );
  process.exit(2);
}

async function soak(name, cluster) {
  const scenario = SCENARIOS[name];
  const size = values.short ? scenario.short : scenario.full;
  const title = scenario.title(size);
  console.log(`${name}: ${title}`);
  await scenario.prepare(cluster, size);
  const subject = startSubject(name, cluster.kubeconfig);
  const startedAt = performance.now();
  const memory = [];
  let first;
  try {
    for (let round = 1; round <= size.rounds; round++) {
      await scenario.round({ cluster, subject, size, round });
      if (round === size.baseline) first = await census(subject);
      memory.push(await subject.call("memory"));
      if (round % (size.rounds / 10) !== 0) continue;
      const seconds = Math.round((performance.now() - startedAt) / 1000);
      console.log(`${name}: round ${round}/${size.rounds}: ${mib(memory.at(-1))} MiB after ${seconds} s`);
    }
    const last = await census(subject, first);
    await subject.stop();
    const broken = brokenBounds(first, last);
    console.log(`\n${title}\n${figures(first, last, size)}\n`);
    if (broken.length > 0) console.log(`  FAILED: ${broken.join("; ")}\n${describeGrowth(first, last)}\n`);
    return { title, memory, size, broken };
  } finally {
    subject.kill();
  }
}

const cluster = await startCluster({ useExistingCluster: false });
const results = await Promise.all(names.map((name) => soak(name, cluster))).finally(() => cluster.stop());
if (!values.short && positionals.length === 0) {
  writeFileSync(PLOT, plot(results));
  console.log("\nwrote docs/internals/soak.svg");
}
const passed = results.every(({ broken }) => broken.length === 0);
console.log(passed ? "\nevery bound held" : "\na bound was broken");
process.exitCode = passed ? 0 : 1;
