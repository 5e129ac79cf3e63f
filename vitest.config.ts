import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  resolve: {
    alias: {
      "oncrd/testing": source("src/testing/index.ts"),
      "oncrd/controllers": source("controllers/index.ts"),
      "oncrd/kinds": source("src/kinds.ts"),
      oncrd: source("src/index.ts"),
    },
  },
  test: {
    include: ["{src,controllers,status-page,e2e}/**/*.test.ts"],
    exclude: ["e2e/pod/**", "e2e/package/**"],
    typecheck: {
      enabled: true,
      include: ["{src,controllers,e2e}/**/*.test-d.ts"],
      tsconfig: "tsconfig.test-d.json",
    },
    // These tests are destructive, so they never run on a developer's own cluster.
    env: { USE_EXISTING_CLUSTER: "false" },
    // Limits for a test that hangs, generous enough for a loaded machine. No test measures speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 20 } },
    // Most of an e2e test's time is spent waiting for its API server.
    maxWorkers: 3,
  },
});
