import { defineConfig } from "vitest/config";

// No alias for "oncrd" here: these tests reach it only as an installed package.
export default defineConfig({
  test: {
    include: ["e2e/package/*.test.ts"],
    testTimeout: 240_000,
    hookTimeout: 240_000,
    maxWorkers: 2,
    env: { USE_EXISTING_CLUSTER: "false" },
  },
});
