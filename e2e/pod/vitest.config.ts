import { defineConfig } from "vitest/config";
import base from "../../vitest.config.js";

export default defineConfig({
  ...base,
  test: {
    ...base.test,
    projects: undefined,
    include: ["e2e/pod/*.test.ts"],
    exclude: [],
    typecheck: { enabled: false },
    // The files share one cluster.
    maxWorkers: 1,
    expect: { poll: { timeout: 60_000, interval: 200 } },
    reporters: ["verbose"],
  },
});
