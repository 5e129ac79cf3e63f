// Runs the tests of the project that `oncrd init` writes, against this checkout's build.
import { fileURLToPath } from "node:url";
import { mergeConfig } from "vitest/config";
import template from "../templates/vitest.config.ts";

const built = (path) => fileURLToPath(new URL(`../dist/src/${path}`, import.meta.url));

export default mergeConfig(template, {
  cacheDir: fileURLToPath(new URL("../node_modules/.vite", import.meta.url)),
  resolve: {
    alias: {
      "oncrd/testing": built("testing/index.js"),
      "oncrd/kinds": built("kinds.js"),
      oncrd: built("index.js"),
    },
  },
  // Node loads it, as it does an installed package.
  test: { server: { deps: { external: [built("")] } } },
});
