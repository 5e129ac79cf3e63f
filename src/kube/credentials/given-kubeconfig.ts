import type { RequestOptions } from "node:https";
import { InputError } from "../../input/validation.js";
import { messageOf } from "../../telemetry/logger.js";
import type { Access, Credentials } from "./access.js";
import { isInTheClear, isProxyUrl, isServerUrl, proxyFor } from "./proxies.js";

/** What we use of client-node's `KubeConfig`. Versions 1 and 2 both have it. */
export interface GivenKubeConfig {
  getCurrentContext(): string;
  getContextObject(name: string): { readonly namespace?: string } | null;
  getCurrentCluster(): { readonly server: string; readonly proxyUrl?: string } | null;
  applyToHTTPSOptions(options: RequestOptions): Promise<void>;
}

/** A program's own `KubeConfig` says where the server is, and is asked for the credentials whenever they are due. */
export function accessFromKubeConfig(given: GivenKubeConfig, context = given.getCurrentContext()): Access {
  if (!context) throw new InputError("the KubeConfig has no current-context. Load a kubeconfig into it.");
  // A view that stays on one context, so that the program's `setCurrentContext` cannot send us another cluster's token.
  const config: GivenKubeConfig = Object.create(given, { currentContext: { value: context } });
  const refusal = (flaw: string): InputError =>
    new InputError(`cannot use the context ${JSON.stringify(context)} in the KubeConfig: ${flaw}`);
  const cluster = config.getCurrentCluster();
  if (!cluster) throw refusal("the context or its cluster is missing");
  if (!isServerUrl(cluster.server)) throw refusal("server must be an https:// URL");
  if (cluster.proxyUrl && !isProxyUrl(cluster.proxyUrl))
    throw refusal("proxyUrl must be an http://, https:// or socks5:// URL");
  const server = new URL(cluster.server);
  return {
    server,
    proxy: proxyFor(server, cluster.proxyUrl),
    namespace: config.getContextObject(context)?.namespace?.trim() || "default",
    credentials: async () => (isInTheClear(server) ? { headers: {}, tls: {} } : credentialsFrom(config)),
  };
}

async function credentialsFrom(config: GivenKubeConfig): Promise<Credentials> {
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options).catch((error) => {
    // The message of JSON.parse quotes what the plugin printed.
    const cause = error instanceof SyntaxError ? "a plugin's answer is not JSON" : messageOf(error);
    throw new Error(`cannot get credentials from the KubeConfig: ${cause}`);
  });
  const { headers, auth, ca, cert, key, pfx, passphrase, servername, rejectUnauthorized } = options;
  return {
    headers: {
      ...(auth && { Authorization: `Basic ${Buffer.from(auth).toString("base64")}` }),
      ...(headers as Credentials["headers"]),
    },
    tls: { ca, cert, key, pfx, passphrase, servername, rejectUnauthorized },
  };
}
