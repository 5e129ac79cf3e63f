import { defineConfig } from "vitest/config";
import main from "../../vitest.config.js";

// Apart from `npm test`, which must run on a machine that has no PostgreSQL.
export default defineConfig({
  resolve: main.resolve,
  test: { ...main.test, projects: undefined, include: ["e2e/postgres/*.test.ts"], exclude: [] },
});
