// Who is measured, and the command line of each.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { libraries } from "../dist/src/cli/build/libraries.js";

export const ALL = ["oncrd", "client-node", "fluent-client", "floor"];
/** They show what our choice of settings does to the peer. Each gets a row of its own. */
export const PEER_VARIANTS = ["client-node:default-heap", "client-node:bundled"];
/** The floor gets one too, where a target is a multiple of it. */
export const VARIANTS = [...PEER_VARIANTS, "floor:default-heap"];

/** The limit that both Dockerfiles give oncrd. Change the three together. */
const SAME_HEAP = "--max-semi-space-size=4";

const file = (path) => fileURLToPath(new URL(path, import.meta.url));

const BUNDLE = {
  bundle: true,
  keepNames: true,
  platform: "node",
  format: "esm",
  banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
};

/** What `oncrd build` makes, but not minified, so that a profile has the names of functions. */
function buildReadable(module, outfile) {
  const runtime = (name) => file(`../dist/src/cli/build/runtime/${name}.js`);
  const contents = `
    import { main } from ${JSON.stringify(runtime("main"))};
    await main("profiled", [{ file: "oncrd.js", load: () => import(${JSON.stringify(module)}) }]);`;
  const root = file("..");
  const stdin = { contents, resolveDir: root };
  return build({ ...BUNDLE, stdin, outfile, inject: [runtime("commonjs")], plugins: [libraries(root)] });
}

/**
 * Builds into `folder`, and oncrd into `profiles` if that is given. Resolves with a function from a contender to its
 * arguments for `node`.
 */
export async function buildContenders(folder, profiles) {
  const [oncrd, clientNode] = [file("contenders/oncrd.js"), file("contenders/client-node.js")];
  const bundled = join(folder, "client-node.mjs");
  const out = profiles ?? join(folder, "oncrd");
  await Promise.all([
    profiles
      ? buildReadable(oncrd, join(out, "operator.mjs"))
      : promisify(execFile)(process.execPath, [
          file("../dist/src/cli/main.js"),
          "build",
          oncrd,
          `--out=${out}`,
        ]),
    build({ ...BUNDLE, entryPoints: [clientNode], outfile: bundled, minify: true }),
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
      "oncrd diff": [SAME_HEAP, join(out, "operator.mjs"), "diff", "--json"],
      "client-node": [SAME_HEAP, clientNode],
      "client-node:default-heap": [clientNode],
      "client-node:bundled": [SAME_HEAP, bundled],
      "fluent-client": [SAME_HEAP, file("contenders/fluent-client.js")],
      floor: [SAME_HEAP, file("contenders/floor.js")],
      "floor:default-heap": [file("contenders/floor.js")],
    })[contender];
}
