import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    // Longer than oncrd/testing's own waits, whose messages say what went wrong.
    testTimeout: 60_000,
    // The first run may have to download etcd and kube-apiserver.
    hookTimeout: 600_000,
  },
});
