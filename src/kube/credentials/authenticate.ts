import type { Agent, OutgoingHttpHeaders } from "node:http";
import type { RequestOptions } from "node:https";
// The package's index would load every generated API client as well.
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { type Access, readFilled } from "./access.js";

type Texts<Field extends string> = { readonly [F in Field]?: string };

export type ClusterEntry = Texts<
  "server" | "certificate-authority" | "certificate-authority-data" | "tls-server-name" | "proxy-url"
> & {
  readonly "insecure-skip-tls-verify"?: boolean;
  readonly extensions?: readonly { readonly name?: string; readonly extension?: unknown }[] | null;
};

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
  readonly "as-user-extra"?: Record<string, string[]>;
  readonly "auth-provider"?: unknown;
  readonly exec?: Texts<"apiVersion" | "command" | "installHint"> & {
    readonly env?: readonly unknown[] | null;
    readonly provideClusterInfo?: boolean;
  };
};

/** Has client-node turn a kubeconfig's entries into headers and TLS options, running any auth plugin. */
export function kubeconfigCredentials(cluster: ClusterEntry, user: UserEntry): Access["credentials"] {
  // Kept between calls, because it caches what a plugin answered until that expires.
  let config = new KubeConfig();
  return async (refused) => {
    if (refused) config = new KubeConfig();
    config.loadFromOptions({
      clusters: [clusterModel(cluster)],
      users: [await userModel(user, cluster)],
      contexts: [{ name: "context", cluster: "cluster", user: "user" }],
      currentContext: "context",
    });
    const options: RequestOptions = {};
    await config.applyToHTTPSOptions(options).catch((error: Error) => {
      throw new Error(
        `cannot get credentials${user.exec ? ` from ${user.exec.command}` : ""}: ${causeOf(error, user)}`,
      );
    });
    const headers = { ...options.headers } as OutgoingHttpHeaders;
    if (options.auth) headers.Authorization = `Basic ${Buffer.from(options.auth).toString("base64")}`;
    if (user["as-groups"]?.length) headers["Impersonate-Group"] = user["as-groups"];
    if (user["as-uid"]) headers["Impersonate-Uid"] = user["as-uid"];
    for (const [name, values] of Object.entries(user["as-user-extra"] ?? {}))
      headers[`Impersonate-Extra-${encodeURIComponent(name)}`] = values;
    const { servername, rejectUnauthorized } = options;
    const [ca, cert, key] = [options.ca, options.cert, options.key].map((pem) => pem?.toString());
    return {
      headers,
      tls: { ca, cert, key, servername, rejectUnauthorized },
      ownAgent: cluster["proxy-url"] ? Object.assign(options.agent as Agent, { keepAlive: true }) : undefined,
    };
  };
}

function causeOf(error: NodeJS.ErrnoException, { exec }: UserEntry): string {
  // JSON.parse quotes what it read, and a plugin prints tokens.
  if (error instanceof SyntaxError) return "its answer is not JSON";
  if (exec && error.code === "ENOENT" && error.syscall?.startsWith("spawn"))
    return `it is not installed. ${exec.installHint ?? ""}`.trim();
  if (exec && error instanceof TypeError && !error.code) return "its answer is not an ExecCredential";
  return error.message.trim() || "it failed and gave no reason";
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

async function userModel(user: UserEntry, cluster: ClusterEntry): Promise<object> {
  // client-node would read a token file only once, and only under the second of these names.
  const tokenFile = user.tokenFile || user["token-file"];
  const token = tokenFile ? await readFilled(tokenFile) : user.token?.trim();
  // As in kubectl, credentials that are written out take the place of the plugin.
  const written = token || user.username || user["client-certificate"] || user["client-certificate-data"];
  return {
    name: "user",
    token,
    certFile: user["client-certificate"],
    certData: user["client-certificate-data"],
    keyFile: user["client-key"],
    keyData: user["client-key-data"],
    username: user.username,
    password: user.password ?? "",
    impersonateUser: user.as || undefined,
    authProvider: user["auth-provider"],
    exec: user.exec && !written ? await execModel(user.exec, cluster) : undefined,
  };
}

/** client-node does not tell a plugin what it is asked for, and some plugins insist. */
async function execModel(exec: NonNullable<UserEntry["exec"]>, entry: ClusterEntry): Promise<object> {
  const { "certificate-authority": caFile, extensions, ...rest } = entry;
  const cluster = {
    ...rest,
    ...(caFile && { "certificate-authority-data": Buffer.from(await readFilled(caFile)).toString("base64") }),
    config: extensions?.find(({ name }) => name === "client.authentication.k8s.io/exec")?.extension,
  };
  const spec = { interactive: false, ...(exec.provideClusterInfo && { cluster }) };
  const value = JSON.stringify({ apiVersion: exec.apiVersion, kind: "ExecCredential", spec });
  return { ...exec, env: [...(exec.env ?? []), { name: "KUBERNETES_EXEC_INFO", value }] };
}
