// Who is measured, and the command line of each.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";

export const ALL = ["oncrd", "client-node", "fluent-client", "floor"];
/** They show what our choice of settings does to the peer. Each gets a row of its own. */
export const VARIANTS = ["client-node:default-heap", "client-node:bundled"];

/** The limit that both Dockerfiles give oncrd. Change the three together. */
const SAME_HEAP = "--max-semi-space-size=4";

const file = (path) => fileURLToPath(new URL(path, import.meta.url));

/** Builds into `folder`. Resolves with a function from a contender to its arguments for `node`. */
export async function buildContenders(folder) {
  const clientNode = file("contenders/client-node.js");
  const bundled = join(folder, "client-node.mjs");
  const out = join(folder, "oncrd");
  await Promise.all([
    promisify(execFile)(process.execPath, [
      file("../dist/src/cli/main.js"),
      "build",
      file("contenders/oncrd.js"),
      `--out=${out}`,
    ]),
    build({
      entryPoints: [clientNode],
      outfile: bundled,
      bundle: true,
      minify: true,
      keepNames: true,
      platform: "node",
      format: "esm",
      banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
    }),
  ]);
  return (contender) =>
    ({
      // As the chart runs it. The Lease is a new one, because the last holder was killed.
      oncrd: [
        SAME_HEAP,
        join(out, "operator.mjs"),
        "run",
        "--health-probe-bind-address=127.0.0.1:0",
        "--leader-elect",
        `--leader-election-id=${randomUUID()}`,
      ],
      "client-node": [SAME_HEAP, clientNode],
      "client-node:default-heap": [clientNode],
      "client-node:bundled": [SAME_HEAP, bundled],
      "fluent-client": [SAME_HEAP, file("contenders/fluent-client.js")],
      floor: [SAME_HEAP, file("contenders/floor.js")],
    })[contender];
}
