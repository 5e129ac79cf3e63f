import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { defineConfig, type UserWorkspaceConfig } from "vitest/config";
import type { ProjectConfig } from "vitest/node";

const source = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

const FOLDERS = ["src", "controllers", "status-page", "e2e"];

/** Signs that a test changes or measures what a whole process shares: modules, clocks, variables, the heap. */
const PROCESS_WIDE = [
  /\bvi\s*\.(?!fn\b|setConfig\b)/,
  /\bprocess\.(?!execPath|platform)|globalThis|configureGlobal/,
  /"(node:v8|node:diagnostics_channel|prom-client|@opentelemetry\/.*)"/,
  // Helpers that use `vi`.
  /\/(model\/.*|play|plant|restorable-cluster)\.js"/,
];

function needsOwnProcess(path: string): boolean {
  const text = readFileSync(source(path), "utf8");
  return path.includes("/model/") || PROCESS_WIDE.some((sign) => sign.test(text));
}

/** `npm test` leaves out the random searches with their planted bugs, the differential test, and the folders that go through many slow cases. */
const isLong = (path: string): boolean =>
  /\/(model|planted|search|differential|bugs|shipped)\.test\.ts$|^e2e\/(faults|build|connecting|migrate|shards)\/|^e2e\/diff\/harmless/.test(
    path,
  );

const files = FOLDERS.flatMap((folder) =>
  readdirSync(source(folder), { recursive: true, encoding: "utf8" }).map((path) => `${folder}/${path}`),
).filter((path) => path.endsWith(".test.ts"));
const long = files.filter(isLong);
const alone = files.filter((path) => !isLong(path) && needsOwnProcess(path));

const usesServer = (path: string): boolean => path.startsWith("e2e/") && !path.includes("/model/");

/** Little code gets hot in tests that wait for a server, and optimizing it took a tenth of their CPU. */
const UNOPTIMIZED = { execArgv: ["--no-opt"] };

const resolve = {
  alias: {
    "oncrd/testing": source("src/testing/index.ts"),
    "oncrd/client-node": source("src/client-node.ts"),
    "oncrd/controllers": source("controllers/index.ts"),
    "oncrd/kinds": source("src/kinds.ts"),
    oncrd: source("src/index.ts"),
  },
};

const common = {
  exclude: ["e2e/pod/**", "e2e/package/**", "e2e/postgres/**"],
  env: {
    // These tests are destructive, so they never run on a developer's own cluster.
    USE_EXISTING_CLUSTER: "false",
    // etcd and kube-apiserver then take less CPU, for about 130 MiB more memory.
    GOGC: "400",
    GOMAXPROCS: "1",
  },
  // Limits for a test that hangs, generous enough for a loaded machine. No test measures speed.
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 60_000, interval: 20 } },
};

/** Not with `extends`, which would put this file's `maxWorkers` before the command line's. */
const project = (test: ProjectConfig): UserWorkspaceConfig => ({ resolve, test: { ...common, ...test } });

/** To load the product and warm it up takes a new process about a second of CPU, so these files take turns in one. */
const together = (folders: string): ProjectConfig => ({
  isolate: false,
  include: [`${folders}/**/*.test.ts`],
  exclude: [...common.exclude, ...alone, ...long],
});

export default defineConfig({
  resolve,
  test: {
    ...common,
    // They begin in the order of their names, so the quick files fill the gaps at the end.
    projects: [
      project({ name: "alone", include: alone.filter((path) => !usesServer(path)) }),
      project({ name: "alone-e2e", include: alone.filter(usesServer), ...UNOPTIMIZED }),
      project({ name: "e2e", ...together("e2e"), ...UNOPTIMIZED }),
      project({ name: "unit", ...together("{src,controllers,status-page}") }),
      project({ name: "long", include: long }),
      project({
        name: "types",
        include: [],
        typecheck: {
          enabled: true,
          include: ["{src,controllers,e2e}/**/*.test-d.ts"],
          tsconfig: "tsconfig.test-d.json",
        },
      }),
    ],
    // Much of an e2e test's time is spent waiting for its API server.
    maxWorkers: 3,
  },
});
