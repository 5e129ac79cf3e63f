import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { CONCURRENCY } from "../../dist/src/cli/migrate/each-object.js";
import { CRDS, crdOf, forEachIndex, GROUP, seed } from "../fixtures.js";
import { digits } from "../results.js";
import { LIMIT_MS, now } from "../stage.js";

const MAIN = fileURLToPath(new URL("../../dist/src/cli/main.js", import.meta.url));
const REPORT_PEAK = `data:text/javascript,process.on("exit", () => console.log(process.resourceUsage().maxRSS))`;

/** The kind with two like versions, of which this one is stored. */
function storedIn(plural, stored) {
  const crd = crdOf(plural);
  crd.spec.versions = ["v1", "v2"].map((name) => ({
    ...crd.spec.versions[0],
    name,
    storage: name === stored,
  }));
  return crd;
}

/** `oncrd migrate` with a new stored version, against one plain write to each object. */
export async function migration({ stage: { cluster }, size: { few, many }, interleave, record }) {
  /** Resolves with its peak RSS in MiB. */
  async function migrate(crd) {
    const args = ["--max-semi-space-size=4", "--import", REPORT_PEAK, MAIN, "migrate", "-"];
    const options = {
      env: { KUBECONFIG: cluster.kubeconfig },
      stdio: ["pipe", "pipe", "inherit"],
      timeout: 4 * LIMIT_MS,
    };
    const child = spawn(process.execPath, args, options);
    child.stdin.end(JSON.stringify(crd));
    const [output, [code]] = await Promise.all([text(child.stdout), once(child, "close")]);
    if (code !== 0) throw new Error(`migrate ended with ${code}`);
    return Number(output.trim().split("\n").at(-1)) / 1024;
  }

  for (const count of [few, many]) {
    const plural = await seed(cluster, count, `moved${count}`);
    let stored = "v1";
    await migrate(storedIn(plural, stored));
    await interleave(["oncrd"], async (contender) => {
      const recordOwn = (what, value) =>
        record(`migrating ${digits(count)} objects: ${what}`, contender, value);
      stored = stored === "v1" ? "v2" : "v1";
      const began = now();
      const peak = await migrate(storedIn(plural, stored));
      const migrateMs = now() - began;
      const { storedVersions } = (await cluster.request("GET", `${CRDS}/${plural}.${GROUP}`)).status;
      if (storedVersions.join() !== stored) throw new Error(`the stored versions are ${storedVersions}`);

      const path = (index) => `/apis/${GROUP}/${stored}/namespaces/default/${plural}/object-${index}/status`;
      const writing = now();
      await forEachIndex(
        0,
        count,
        (index) => cluster.request("PATCH", path(index), { status: { began } }),
        CONCURRENCY,
      );
      const writesMs = now() - writing;

      recordOwn("time, ms", migrateMs);
      recordOwn("time of as many plain writes, ms", writesMs);
      recordOwn("time, % of the plain writes'", (100 * migrateMs) / writesMs);
      recordOwn("peak RSS, MiB", peak);
    });
  }
}
