import { readFile } from "node:fs/promises";
import type { Agent, OutgoingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
// The package's index would load every generated API client as well.
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { Access } from "./access.js";

type Texts<Field extends string> = { readonly [F in Field]?: string };

export type ClusterEntry = Texts<
  "server" | "certificate-authority" | "certificate-authority-data" | "tls-server-name" | "proxy-url"
> & { readonly "insecure-skip-tls-verify"?: boolean };

export type UserEntry = Texts<
  | `client-${"certificate" | "key"}${"" | "-data"}`
  | "token"
  | "tokenFile"
  | "token-file"
  | "username"
  | "password"
  | "as"
  | "as-uid"
> & {
  readonly "as-groups"?: string[];
  readonly "auth-provider"?: unknown;
  readonly exec?: { readonly apiVersion?: string; readonly env?: readonly unknown[] | null };
};

/** Has client-node turn a kubeconfig's entries into headers and TLS options, running any auth plugin. */
export function kubeconfigCredentials(cluster: ClusterEntry, user: UserEntry): Access["credentials"] {
  // Kept between calls, because it caches what a plugin answered until that expires.
  let config = new KubeConfig();
  return async (refused) => {
    if (refused) config = new KubeConfig();
    config.loadFromOptions({
      clusters: [clusterModel(cluster)],
      users: [await userModel(user)],
      contexts: [{ name: "context", cluster: "cluster", user: "user" }],
      currentContext: "context",
    });
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options).catch((error: Error) => {
      // JSON.parse quotes what it read, and a plugin prints tokens.
      const cause = error instanceof SyntaxError ? "the plugin's answer is not JSON" : error.message.trim();
      throw new Error(`cannot get credentials: ${cause}`);
    });
    const headers = { ...options.headers } as OutgoingHttpHeaders;
    if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString("base64")}`;
    if (user["as-groups"]?.length) headers["Impersonate-Group"] = user["as-groups"];
    if (user["as-uid"]) headers["Impersonate-Uid"] = user["as-uid"];
    const { servername, rejectUnauthorized } = options;
    const [ca, cert, key] = [options.ca, options.cert, options.key].map((pem) => pem?.toString());
    return {
      headers,
      tls: { ca, cert, key, servername, rejectUnauthorized },
      proxyAgent: cluster["proxy-url"]
        ? Object.assign(options.agent as Agent, { keepAlive: true })
        : undefined,
    };
  };
}

function clusterModel(cluster: ClusterEntry): object {
  return {
    name: "cluster",
    server: cluster.server,
    caFile: cluster["certificate-authority"],
    caData: cluster["certificate-authority-data"],
    // client-node refuses a plain http server, such as `kubectl proxy`, without this.
    skipTLSVerify: cluster["insecure-skip-tls-verify"] === true || cluster.server?.startsWith("http:"),
    tlsServerName: cluster["tls-server-name"],
    proxyUrl: cluster["proxy-url"],
  };
}

async function userModel(user: UserEntry): Promise<object> {
  // client-node would read a token file only once, and only under the second of these names.
  const tokenFile = user.tokenFile || user["token-file"];
  const token = tokenFile ? await readFile(tokenFile, "utf8") : user.token;
  const info = { apiVersion: user.exec?.apiVersion, kind: "ExecCredential", spec: { interactive: false } };
  const env = [...(user.exec?.env ?? []), { name: "KUBERNETES_EXEC_INFO", value: JSON.stringify(info) }];
  return {
    name: "user",
    token: token && String(token).trim(),
    certFile: user["client-certificate"],
    certData: user["client-certificate-data"],
    keyFile: user["client-key"],
    keyData: user["client-key-data"],
    username: user.username,
    password: user.password,
    impersonateUser: user.as || undefined,
    authProvider: user["auth-provider"],
    exec: user.exec && { ...user.exec, env },
  };
}
