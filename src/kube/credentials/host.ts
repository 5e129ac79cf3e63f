import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { InputError } from "../../input/validation.js";
import { type Access, bearer, readFilled } from "./access.js";
import { accessFromKubeConfig, type GivenKubeConfig } from "./given-kubeconfig.js";

export interface AccessOptions {
  /**
   * The path of a kubeconfig, or client-node's `KubeConfig`. Default: `KUBECONFIG`, then the pod's service
   * account, then `~/.kube/config`.
   */
  readonly kubeconfig?: string | GivenKubeConfig | undefined;
  /** The kubeconfig's context. Default: its current one. */
  readonly context?: string | undefined;
}

const SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";

/** What YAML, JSON, base64 and tokens have, and a path seldom does. */
const NOT_A_PATH = /[\n\r{"]|:\s|[\w+=]{64}/;

export function isInPod(): boolean {
  return Boolean(process.env.KUBERNETES_SERVICE_HOST);
}

/** Unlike other checks it does not show the value, which may be a kubeconfig itself. */
export function checkKubeconfigPath(value: unknown, name: string): void {
  if (typeof value === "string" || typeof Object(value).applyToHTTPSOptions === "function") return;
  throw new InputError(
    `${name} is no KubeConfig of client-node. Any other kubeconfig must be a string: the path of a file`,
  );
}

/** How to reach the operator's own cluster. */
export async function hostAccess({ kubeconfig, context }: AccessOptions): Promise<Access> {
  if (!kubeconfig && listedPaths().length === 0 && isInPod() && !context)
    return serviceAccountAccess(SERVICE_ACCOUNT);
  if (typeof kubeconfig === "object") return accessFromKubeConfig(kubeconfig, context);
  const found = findKubeconfigs(kubeconfig);
  // Imported late: it brings in a YAML parser, which a pod has no use for.
  const { accessFromFiles } = await import("./kubeconfig.js");
  return accessFromFiles(found, context);
}

/** The files to read. As in kubectl, a missing one among several is passed over. */
export function findKubeconfigs(kubeconfig?: string): string[] {
  const listed = kubeconfig ? [kubeconfig] : listedPaths();
  const paths = listed.length > 0 ? listed : [join(homedir(), ".kube", "config")];
  const found = paths.filter((path) => existsSync(path));
  if (found.length > 0) return found;
  throw new InputError(
    NOT_A_PATH.test(listed.join(delimiter))
      ? `${kubeconfig ? "the kubeconfig option" : "KUBECONFIG"} names no file, and seems to hold a kubeconfig's text. Write that to a file, and give its path.`
      : `no kubeconfig at ${paths.join(" or ")}. Name one with --kubeconfig or KUBECONFIG.`,
  );
}

function listedPaths(): string[] {
  return (process.env.KUBECONFIG ?? "").split(delimiter).filter(Boolean);
}

/** It has no proxy, whatever the environment says: a pod can always reach its own API server. */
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
      headers: { authorization: bearer(await read("token")) },
      tls: { ca: await read("ca.crt") },
    }),
  };
}
