import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { InputError } from "../input/validation.js";
import { findKubeconfigs, hostAccess } from "../kube/credentials/host.js";
import { HttpTransport } from "../kube/transport.js";
import { type Connection, requester } from "./connection.js";
import { runKubectl } from "./kubectl.js";

/** Tests change the cluster that they run on, so anything but a plain yes or no is refused. */
export function asksForExistingCluster(value = ""): boolean {
  if (/^(true|1)$/i.test(value.trim())) return true;
  if (/^(false|0|)$/i.test(value.trim())) return false;
  throw new InputError(`USE_EXISTING_CLUSTER must be "true" or "false", not ${JSON.stringify(value)}`);
}

/** Connects to kubectl's current context, through a copy: switching context later changes nothing. */
export async function connectToExistingCluster(folder: string): Promise<Connection> {
  let view: string;
  try {
    // kubectl would quote a KUBECONFIG that holds a kubeconfig's text.
    const KUBECONFIG = findKubeconfigs().join(delimiter);
    view = await runKubectl(["config", "view", "--minify", "--flatten", "--output=json"], { KUBECONFIG });
  } catch (error) {
    throw new InputError(
      `There is no existing cluster to use. Check KUBECONFIG.\n${(error as Error).message}`,
    );
  }
  const kubeconfig = join(folder, "kubeconfig");
  writeFileSync(kubeconfig, view, { mode: 0o600 });
  const [{ cluster }] = (JSON.parse(view) as { clusters: [Pick<Connection, "cluster">] }).clusters;

  const access = await hostAccess({ kubeconfig });
  const transport = new HttpTransport(async () => access);
  const request = requester(transport);
  await request("GET", "/version");
  return {
    cluster,
    kubeconfig,
    transport,
    request,
    restartApiServer: () =>
      Promise.reject(new Error("An existing cluster's API server cannot be restarted.")),
    close: async () => transport.close(),
  };
}
