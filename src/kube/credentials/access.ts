import { createPrivateKey, X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Agent, OutgoingHttpHeaders } from "node:http";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { InputError } from "../../input/validation.js";

export interface TlsOptions {
  readonly ca?: string | undefined;
  readonly cert?: string | undefined;
  readonly key?: string | undefined;
  readonly servername?: string | undefined;
  readonly rejectUnauthorized?: boolean | undefined;
}

export interface Credentials {
  readonly headers: OutgoingHttpHeaders;
  readonly tls: TlsOptions;
  /** Set if connections go through a proxy. */
  readonly proxyAgent?: Agent | undefined;
}

/** How to reach one cluster. */
export interface Access {
  readonly server: URL;
  /** The pod's namespace, or the context's. */
  readonly namespace: string;
  /** Reads them afresh. `refused` says that the last ones got a 401, so a plugin's cache is no good. */
  credentials(refused: boolean): Promise<Credentials>;
}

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

/** A file's text, trimmed. An empty token would make every request an anonymous one. */
export async function readFilled(path: string): Promise<string> {
  const text = (await readFile(path, "utf8")).trim();
  if (!text) throw new Error(`${path} is empty`);
  return text;
}

/** Windows PowerShell redirects output as UTF-16, which kubectl reads too. */
export function decodeKubeconfig(bytes: Buffer): string {
  return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8").decode(bytes);
}

/** TLS itself accepts an empty file, or a key of another type, and then fails every handshake. */
export function checkKeyPair(cert: string, key: string): void {
  let matches: boolean;
  try {
    matches = new X509Certificate(cert).checkPrivateKey(createPrivateKey(key));
  } catch {
    throw new Error("the certificate and the key must be PEM, with no passphrase");
  }
  if (!matches) throw new Error("the key does not belong to the certificate");
}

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
