import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { vi } from "vitest";
import { type Cluster, startCluster } from "../../src/testing/index.js";
import { findProgram } from "../../src/testing/programs.js";

/**
 * Starts a cluster with a shell script in place of etcd. The script runs in `folder`, beside `./real-etcd`.
 * This changes the environment, so start one at a time.
 */
export async function startClusterThrough(script: string, folder: string): Promise<Cluster> {
  symlinkSync(await findProgram("etcd"), join(folder, "real-etcd"));
  symlinkSync(await findProgram("kube-apiserver"), join(folder, "kube-apiserver"));
  writeFileSync(join(folder, "etcd"), `#!/bin/sh\ncd "$(dirname "$0")"\n${script}`, { mode: 0o755 });
  vi.stubEnv("KUBEBUILDER_ASSETS", folder);
  return startCluster().finally(() => vi.unstubAllEnvs());
}
