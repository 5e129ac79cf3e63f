import { cpSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Cluster } from "../../src/testing/index.js";
import { temporaryFolder } from "../../src/testing/tether.js";
import { startClusterThrough } from "./etcd-stand-in.js";

/** Stands in for etcd. Each time that the real one is killed, it starts it again on the backup. */
const RESTORING_ETCD = `
while :; do
  ./real-etcd "$@" &
  echo $! > pid
  wait $!
  rm -rf data/* && cp -R backup/* data/ || exit 1
done
`;

export interface RestorableCluster extends Cluster {
  /** Copies etcd's data directory. */
  backUp(): void;
  /** Stops both servers, awaits `whileDown`, and starts them on the last copy. */
  restore(whileDown?: () => unknown): Promise<void>;
}

/** A real cluster whose etcd can be set back. It changes the environment, so start one at a time. */
export async function startRestorableCluster(): Promise<RestorableCluster> {
  const folder = temporaryFolder();
  const own = (name: string): string => join(folder.path, name);
  const cluster = await startClusterThrough(RESTORING_ETCD, folder.path);
  const data = join(dirname(cluster.kubeconfig), "etcd");
  symlinkSync(data, own("data"));
  const signalEtcd = (signal: NodeJS.Signals): boolean =>
    process.kill(Number(readFileSync(own("pid"), "utf8")), signal);

  return {
    ...cluster,
    backUp() {
      // Paused, so that all files are of one moment.
      signalEtcd("SIGSTOP");
      try {
        cpSync(data, own("backup"), { recursive: true });
      } finally {
        signalEtcd("SIGCONT");
      }
    },
    restore: (whileDown) =>
      cluster.restartApiServer(() => {
        signalEtcd("SIGKILL");
        return whileDown?.();
      }),
    stop: () => cluster.stop().finally(folder.remove),
  };
}
