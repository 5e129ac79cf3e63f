import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { LIMIT_MS, now } from "../stage.js";

const path = (relative) => fileURLToPath(new URL(`../../${relative}`, import.meta.url));

/** The template's own fault test, as `npm test` runs it, on a cluster that it starts itself. */
export async function faults({ interleave, record }) {
  await interleave(["oncrd"], async (contender) => {
    const flags = ["--config", path("bench/template.config.js"), "--reporter=default", "--reporter=json"];
    const began = now();
    const { stdout } = await promisify(execFile)(
      path("node_modules/.bin/vitest"),
      ["run", "faults", ...flags],
      {
        cwd: path("templates"),
        timeout: LIMIT_MS,
      },
    );
    const wholeMs = now() - began;
    const plays = Number(/(\d+) plays agreed/.exec(stdout)?.[1]);
    const [{ duration }] = JSON.parse(/^\{.*\}$/m.exec(stdout)[0]).testResults[0].assertionResults;
    record("the template's fault test: plays", contender, plays);
    record("the template's fault test: one play, ms", contender, duration / plays);
    record("the template's fault test: whole, with vitest and its cluster, s", contender, wholeMs / 1000);
  });
}
