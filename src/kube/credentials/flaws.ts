import { X509Certificate } from "node:crypto";
import { closeSync, openSync, readSync } from "node:fs";
import { decodeText } from "../../input/text.js";
import { unlessThrows } from "../../input/unless-throws.js";
import { isRecord } from "../../input/validation.js";
import { bearer, CREDENTIAL_LIMIT_MIB, checkKeyPair } from "./access.js";
import { providerFlaw } from "./auth-provider.js";
import { providerOf } from "./authenticate.js";
import type { ClusterEntry, ExecEntry, UserEntry } from "./entries.js";
import { isProxyUrl, isServerUrl } from "./proxies.js";

type Entries = Readonly<Record<string, unknown>>;

const LIMIT_BYTES = CREDENTIAL_LIMIT_MIB * 2 ** 20;
const TEXT_FIELD =
  /^(server|tls-server-name|proxy-url|(certificate|client)-.*|token.*|username|password|as|as-uid)$/;

const isTexts = (value: unknown): boolean =>
  Array.isArray(value) && value.every((each) => typeof each === "string");

/** Why a cluster and a user cannot work, if they cannot. It quotes no value, as any may be a credential. */
export function flawIn(cluster: ClusterEntry, user: UserEntry): string | undefined {
  try {
    return (
      wrongType(cluster) ?? wrongType(user) ?? clusterFlaw(cluster) ?? misplacedField(user) ?? userFlaw(user)
    );
  } catch (error) {
    return (error as Error).message;
  }
}

function wrongType(entry: Entries): string | undefined {
  for (const [field, value] of Object.entries(entry)) {
    if (value === null) continue;
    if (TEXT_FIELD.test(field) && typeof value !== "string") return `${field} must be a string`;
    if (field === "insecure-skip-tls-verify" && typeof value !== "boolean")
      return `${field} must be true or false`;
    if (field === "as-groups" && !isTexts(value)) return `${field} must be a list of strings`;
    if (field === "as-user-extra" && !(isRecord(value) && Object.values(value).every(isTexts)))
      return `${field} must hold lists of strings`;
  }
  return undefined;
}

function clusterFlaw(cluster: ClusterEntry): string | undefined {
  if (!isServerUrl(cluster.server ?? "")) return "server must be an https:// URL";
  if (cluster["proxy-url"] && !isProxyUrl(cluster["proxy-url"]))
    return "proxy-url must be an http://, https:// or socks5:// URL";
  const ca = contentOf(cluster, "certificate-authority");
  if (ca === undefined) return undefined;
  if (cluster["insecure-skip-tls-verify"])
    return "it has both a certificate-authority and insecure-skip-tls-verify. Keep one.";
  if (!unlessThrows(() => new X509Certificate(ca)))
    return "the certificate-authority is not a PEM certificate";
  return undefined;
}

/** Only client-node reads these. To pass over one, as kubectl does, could make every request an anonymous one. */
function misplacedField(user: UserEntry & Entries): string | undefined {
  if (user["token-file"]) return "token-file is no field of a kubeconfig. Rename it to tokenFile.";
  const field = ["exec", "tokenFile"].find((name) => user["auth-provider"]?.config?.[name]);
  return (
    field &&
    `${field} does not belong in an auth-provider's config. Move it up to the user, and delete the auth-provider.`
  );
}

function userFlaw(user: UserEntry): string | undefined {
  bearer(user.token?.trim() ?? "");
  if (user.token && user.username) return "it has both a token and a username. Keep one.";
  if (!user.token?.trim()) contentOf(user, "tokenFile");
  if (
    !user.as &&
    (user["as-uid"] || user["as-groups"]?.length || Object.keys(user["as-user-extra"] ?? {})[0])
  )
    return "as-uid, as-groups and as-user-extra need a user in as";
  const provider = providerOf(user);
  return (user.exec && execFlaw(user.exec)) || (provider && providerFlaw(provider)) || certificateFlaw(user);
}

function execFlaw({ command, args, env, interactiveMode }: ExecEntry): string | undefined {
  if (!command || typeof command !== "string") return "exec has no command";
  if (args && !Array.isArray(args)) return "exec's args must be a list";
  if (env && !(Array.isArray(env) && env.every((each) => each?.name)))
    return "exec's env must be a list of names and values";
  if (interactiveMode && !["Never", "IfAvailable", "Always"].includes(interactiveMode))
    return "exec's interactiveMode must be Never, IfAvailable or Always";
  return undefined;
}

function certificateFlaw(user: UserEntry): string | undefined {
  const [cert, key] = [contentOf(user, "client-certificate"), contentOf(user, "client-key")];
  if (cert === undefined) return undefined;
  if (key === undefined) return "the client-certificate has no client-key";
  checkKeyPair(cert, key);
  return undefined;
}

/** The text of the file that a field names, or of its `-data` form. */
function contentOf(entry: Entries, field: string): string | undefined {
  const [path, data] = [entry[field], entry[`${field}-data`]];
  if (path && data) throw new Error(`it has both ${field} and ${field}-data. Keep one.`);
  if (!path) return data ? Buffer.from(String(data), "base64").toString() : undefined;
  let bytes: Buffer;
  try {
    bytes = readStart(String(path), LIMIT_BYTES + 1);
  } catch (error) {
    // Node's message quotes the path, and a key or a token is easily put in a path's place.
    const { code } = error as NodeJS.ErrnoException;
    throw new Error(
      `cannot read the ${field} (${code}). It must be the path of a file, from the kubeconfig's folder.`,
    );
  }
  if (bytes.length > LIMIT_BYTES) throw new Error(`the ${field} is over ${CREDENTIAL_LIMIT_MIB} MiB`);
  return decodeText(bytes);
}

function readStart(path: string, maxBytes: number): Buffer {
  const bytes = Buffer.allocUnsafe(maxBytes);
  const file = openSync(path, "r");
  try {
    return bytes.subarray(0, readSync(file, bytes));
  } finally {
    closeSync(file);
  }
}
