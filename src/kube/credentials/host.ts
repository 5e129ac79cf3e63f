import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { InputError } from "../../input/validation.js";
import { type Access, readFilled } from "./access.js";

export interface AccessOptions {
  /** The path of a kubeconfig. Default: `KUBECONFIG`, then the pod's service account, then `~/.kube/config`. */
  readonly kubeconfig?: string | undefined;
  /** The kubeconfig's context. Default: its current one. */
  readonly context?: string | undefined;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

export function isInPod(): boolean {
  return Boolean(process.env.KUBERNETES_SERVICE_HOST);
}

/** How to reach the operator's own cluster. */
export async function hostAccess({ kubeconfig, context }: AccessOptions): Promise<Access> {
  const listed = kubeconfig ? [kubeconfig] : (process.env.KUBECONFIG ?? "").split(delimiter).filter(Boolean);
  if (listed.length === 0 && isInPod() && !context) return serviceAccountAccess(SERVICE_ACCOUNT);
  const paths = listed.length > 0 ? listed : [join(homedir(), ".kube", "config")];
  // As in kubectl, a missing file among several is passed over.
  const found = paths.filter((path) => existsSync(path));
  if (found.length === 0) {
    throw new InputError(`no kubeconfig at ${paths.join(" or ")}. Name one with --kubeconfig or KUBECONFIG.`);
  }
  // Imported late: it brings in a YAML parser and client-node, which a pod has no use for.
  const { accessFromFiles } = await import("./kubeconfig.js");
  return accessFromFiles(found, context);
}

export async function serviceAccountAccess(directory: string): Promise<Access> {
  const read = (name: string): Promise<string> => readFilled(join(directory, name));
  const { KUBERNETES_SERVICE_HOST: host = "", KUBERNETES_SERVICE_PORT: port = "443" } = process.env;
  const namespace = await read("namespace").catch(() => {
    throw new InputError(
      `the pod has no service account at ${directory}. Set automountServiceAccountToken, or pass --kubeconfig.`,
    );
  });
  return {
    server: new URL(`https://${host.includes(":") ? `[${host}]` : host}:${port}`),
    namespace,
    credentials: async () => ({
      headers: { authorization: `Bearer ${await read("token")}` },
      tls: { ca: await read("ca.crt") },
    }),
  };
}
