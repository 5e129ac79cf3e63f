import { build, type Plugin } from "esbuild";
import { DIST, UNMAPPED } from "./libraries.js";

/** Two fifths of a small bundle, though most processes load none of them. They are for a kubeconfig, a certificate and a proxy. */
const SELDOM_LOADED = /^(yaml|@peculiar\/x509|socks)$/;

/**
 * Puts oncrd's copy of each into the bundle as a string, which is compiled when it is imported.
 * V8 scans all code at the start, even what is never run, and gets through a string much faster.
 */
export const dormantPackages: Plugin = {
  name: "dormant",
  setup({ onResolve, onLoad, initialOptions: { target = [] } }) {
    onResolve({ filter: SELDOM_LOADED }, ({ path, importer }) =>
      importer.startsWith(DIST) ? { path, namespace: "dormant" } : undefined,
    );
    onLoad({ filter: /./, namespace: "dormant" }, async ({ path }) => {
      const name = JSON.stringify(path);
      const { outputFiles } = await build({
        stdin: { contents: `export * from ${name}`, resolveDir: DIST },
        bundle: true,
        format: "cjs",
        platform: "node",
        target,
        minify: true,
        keepNames: true,
        logLevel: "silent",
        write: false,
      });
      const code = JSON.stringify(outputFiles[0]?.text);
      const compiled = `require("node:vm").compileFunction(${code}, ["module", "require"], { filename: ${name} })`;
      return { contents: `${compiled}(module, require)${UNMAPPED}` };
    });
  },
};
