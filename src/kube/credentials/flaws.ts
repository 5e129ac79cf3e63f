import { X509Certificate } from "node:crypto";
import { readFileSync } from "node:fs";
import { isRecord } from "../../input/validation.js";
import { checkKeyPair } from "./access.js";
import type { ClusterEntry, UserEntry } from "./authenticate.js";

type Entries = Readonly<Record<string, unknown>>;

const TEXT_FIELD =
  /^(server|tls-server-name|proxy-url|(certificate|client)-.*|token.*|username|password|as|as-uid)$/;

const isTexts = (value: unknown): boolean =>
  Array.isArray(value) && value.every((each) => typeof each === "string");
const isUrl = (value: string | undefined, scheme: RegExp): boolean =>
  value !== undefined && scheme.test(value) && URL.canParse(value);

/** Why a cluster and a user cannot work, if they cannot. It quotes no value, as any may be a credential. */
export function flawIn(cluster: ClusterEntry, user: UserEntry): string | undefined {
  try {
    return wrongType(cluster) ?? wrongType(user) ?? clusterFlaw(cluster) ?? userFlaw(user);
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
  if (!isUrl(cluster.server, /^https?:\/\//)) return "server must be an https:// URL";
  if (cluster["proxy-url"] && !isUrl(cluster["proxy-url"], /^(https?|socks5h?):\/\//))
    return "proxy-url must be an http://, https:// or socks5:// URL";
  const ca = contentOf(cluster, "certificate-authority");
  if (ca === undefined) return undefined;
  if (cluster["insecure-skip-tls-verify"])
    return "it has both a certificate-authority and insecure-skip-tls-verify. Keep one.";
  try {
    new X509Certificate(ca);
  } catch {
    return "the certificate-authority is not a PEM certificate";
  }
  return undefined;
}

function userFlaw(user: UserEntry): string | undefined {
  if (user.exec && !user.exec.command) return "exec has no command";
  if (/[^ -~]/.test(user.token?.trim() ?? ""))
    return "the token has a line break or a character that is not ASCII";
  if (user.token && user.username) return "it has both a token and a username. Keep one.";
  for (const field of ["tokenFile", "token-file"]) contentOf(user, field);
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
  try {
    return readFileSync(String(path), "utf8");
  } catch (error) {
    throw new Error(`cannot read the ${field}: ${(error as Error).message}`);
  }
}
