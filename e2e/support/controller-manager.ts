import { existsSync, readFileSync, realpathSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { type Cluster, waitFor } from "../../src/testing/index.js";
import { findProgram } from "../../src/testing/programs.js";
import { startProgram } from "../../src/testing/tether.js";

const apiServer = await findProgram("kube-apiserver");

/** The program's path. Not every download has it, so its tests use `skipIf(!CONTROLLER_MANAGER)`. */
export const CONTROLLER_MANAGER: string | undefined = [
  dirname(apiServer),
  dirname(realpathSync(apiServer)),
  ...(process.env.PATH?.split(delimiter).filter(Boolean) ?? []),
]
  .map((folder) => join(folder, "kube-controller-manager"))
  .find((path) => existsSync(path));

/**
 * Runs some of Kubernetes' own controllers, such as `garbage-collector-controller` or
 * `namespace-controller`. The garbage collector looks for new kinds only every 30 s, so install CRDs first.
 */
export async function startControllerManager(
  { kubeconfig }: Pick<Cluster, "kubeconfig">,
  controllers: readonly string[],
): Promise<{ stop(): Promise<void> }> {
  if (!CONTROLLER_MANAGER) throw new Error("Put kube-controller-manager beside kube-apiserver, or on PATH.");
  const args = [
    `--kubeconfig=${kubeconfig}`,
    `--controllers=${controllers.join(",")}`,
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=500",
    "--kube-api-burst=500",
    // It says at this level that a controller has started.
    "--v=1",
  ];
  const log = join(dirname(kubeconfig), "kube-controller-manager.log");
  const program = startProgram(CONTROLLER_MANAGER, args, log);
  const started = (): boolean =>
    readFileSync(log, "utf8").split('"Started controller"').length > controllers.length;
  const outcome = await waitFor(() => program.failure() ?? started(), {
    description: "kube-controller-manager to start",
  }).catch((error: Error) => new Error(`${error.message}\n${program.logTail()}`));
  if (!(outcome instanceof Error)) return { stop: program.kill };
  await program.kill();
  throw outcome;
}
