import { createPrivateKey, X509Certificate } from "node:crypto";
import { createReadStream } from "node:fs";
import type { Agent, OutgoingHttpHeaders } from "node:http";
import type { SecureContextOptions } from "node:tls";
import { readAtMost } from "../../input/read-at-most.js";
import { decodeText } from "../../input/text.js";
import { unlessThrows } from "../../input/unless-throws.js";

/** For a token, a key, a bundle of certificates or a plugin's answer. */
export const CREDENTIAL_LIMIT_MIB = 1;

export interface TlsOptions extends Pick<SecureContextOptions, "ca" | "cert" | "key" | "pfx" | "passphrase"> {
  /** The name or address that the server's certificate must have. Default: the server's own. */
  readonly servername?: string | undefined;
  readonly rejectUnauthorized?: boolean | undefined;
}

export interface Credentials {
  readonly headers: OutgoingHttpHeaders;
  readonly tls: TlsOptions;
  /** When they stop working, on the clock of `Date.now()`, if that is known. */
  readonly expiresAt?: number | undefined;
  /** Makes the connections in place of the usual pool. */
  readonly ownAgent?: Agent | undefined;
}

export interface ProxyChoice {
  /** It may hold a password. */
  readonly url: string;
  /** Connect directly if the proxy gives no tunnel. */
  readonly optional: boolean;
}

/** How to reach one cluster. */
export interface Access {
  readonly server: URL;
  readonly proxy?: ProxyChoice | undefined;
  /** The pod's namespace, or the context's. */
  readonly namespace: string;
  /** A kubeconfig's entry for the cluster. While it stays the same, a member is the same cluster. */
  readonly clusterEntry?: object;
  /**
   * Reads them afresh. `refused` says that the last ones got a 401, so a plugin's cache is no good.
   * `signal` ends a plugin that is running.
   */
  credentials(refused: boolean, signal?: AbortSignal): Promise<Credentials>;
}

/** A URL's host as a socket wants it: an IPv6 address has no brackets. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, "");
}

/** A file's text, trimmed. An empty token would make every request an anonymous one. */
export async function readFilled(path: string): Promise<string> {
  const bytes = await readAtMost(createReadStream(path), CREDENTIAL_LIMIT_MIB);
  if (!bytes) throw new Error(`${path} is over ${CREDENTIAL_LIMIT_MIB} MiB, so it is not a credential`);
  const text = decodeText(bytes).trim();
  if (!text) throw new Error(`${path} is empty`);
  return text;
}

/** The value of an Authorization header. */
export function bearer(token: string): string {
  if (/[^ -~]/.test(token)) throw new Error("the token has a line break or a character that is not ASCII");
  return `Bearer ${token}`;
}

/** The same, for a name and a password. */
export function basic(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

/** TLS itself accepts an empty file, or a key of another type, and then fails every handshake. */
export function checkKeyPair(cert: string, key: string): void {
  const matches = unlessThrows(() => new X509Certificate(cert).checkPrivateKey(createPrivateKey(key)));
  if (matches === undefined) throw new Error("the certificate and the key must be PEM, with no passphrase");
  if (!matches) throw new Error("the key does not belong to the certificate");
}
