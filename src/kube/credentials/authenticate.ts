import type { OutgoingHttpHeaders } from "node:http";
import { type Access, basic, bearer, checkKeyPair, readFilled } from "./access.js";
import { askProvider, isKnownProvider } from "./auth-provider.js";
import type { ClusterEntry, Identity, ProviderEntry, UserEntry } from "./entries.js";
import { runPlugin } from "./exec-plugin.js";

/** Turns a kubeconfig's entries into headers and TLS options, running any plugin. */
export function kubeconfigCredentials(cluster: ClusterEntry, user: UserEntry): Access["credentials"] {
  const exec = hasToken(user) || hasCertificate(user) ? undefined : user.exec;
  const provider = providerOf(user);
  const fixedHeaders = {
    ...impersonation(user),
    ...(cluster["disable-compression"] && { "accept-encoding": "identity" }),
  };
  // As in client-go, an answer is kept until it expires or is refused.
  let answer: Identity | undefined;
  return async (refused, signal) => {
    const ca = await pemOf(cluster["certificate-authority"], cluster["certificate-authority-data"]);
    if (refused || (answer?.expiresAt ?? Number.POSITIVE_INFINITY) <= Date.now()) answer = undefined;
    if (exec) answer ??= await runPlugin(exec, cluster, ca, signal);
    else if (provider) answer ??= await askProvider(provider, refused, signal);
    const { token, cert, key, expiresAt } = { ...(await writtenIdentity(user)), ...answer };
    const authorization = user.username ? basic(user.username, user.password ?? "") : token && bearer(token);
    const servername = cluster["tls-server-name"] || undefined;
    return {
      headers: { ...fixedHeaders, ...(authorization && { Authorization: authorization }) },
      tls: { ca, cert, key, servername, rejectUnauthorized: !cluster["insecure-skip-tls-verify"] },
      expiresAt,
    };
  };
}

/** The user's auth-provider, unless something else takes its place. */
export function providerOf(user: UserEntry): ProviderEntry | undefined {
  const provider = user["auth-provider"];
  if (!provider || hasToken(user) || user.exec) return undefined;
  return hasCertificate(user) && !isKnownProvider(provider) ? undefined : provider;
}

const hasToken = (user: UserEntry): boolean => Boolean(user.token?.trim() || user.tokenFile || user.username);
const hasCertificate = (user: UserEntry): boolean =>
  Boolean(user["client-certificate"] || user["client-certificate-data"]);

async function writtenIdentity(user: UserEntry): Promise<Identity> {
  let token = user.token?.trim();
  try {
    if (user.tokenFile) token = await readFilled(user.tokenFile);
  } catch (error) {
    if (!token) throw error;
  }
  const cert = await pemOf(user["client-certificate"], user["client-certificate-data"]);
  const key = cert && (await pemOf(user["client-key"], user["client-key-data"]));
  // Two files are not replaced at the same moment.
  if (cert && key) checkKeyPair(cert, key);
  return { token, cert, key };
}

async function pemOf(path: string | undefined, data: string | undefined): Promise<string | undefined> {
  if (path) return `${await readFilled(path)}\n`;
  return data ? Buffer.from(data, "base64").toString() : undefined;
}

function impersonation(user: UserEntry): OutgoingHttpHeaders {
  if (!user.as) return {};
  // Node writes a header as Latin-1, and the server reads it as UTF-8.
  const bytesOf = (text: string): string => Buffer.from(text).toString("latin1");
  const headers: OutgoingHttpHeaders = { "Impersonate-User": bytesOf(user.as) };
  if (user["as-uid"]) headers["Impersonate-Uid"] = bytesOf(user["as-uid"]);
  if (user["as-groups"]?.length) headers["Impersonate-Group"] = user["as-groups"].map(bytesOf);
  for (const [name, values] of Object.entries(user["as-user-extra"] ?? {})) {
    const escaped = encodeURIComponent(name).replaceAll("(", "%28").replaceAll(")", "%29");
    headers[`Impersonate-Extra-${escaped}`] = values.map(bytesOf);
  }
  return headers;
}
