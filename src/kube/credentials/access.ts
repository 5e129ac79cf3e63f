import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { Agent, OutgoingHttpHeaders } from "node:http";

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
  /** Makes the connections in place of the usual pool, as a proxy's agent does. */
  readonly ownAgent?: Agent | undefined;
}

/** How to reach one cluster. */
export interface Access {
  readonly server: URL;
  /** The pod's namespace, or the context's. */
  readonly namespace: string;
  /** A kubeconfig's entry for the cluster. While it stays the same, a member is the same cluster. */
  readonly clusterEntry?: object;
  /** Reads them afresh. `refused` says that the last ones got a 401, so a plugin's cache is no good. */
  credentials(refused: boolean): Promise<Credentials>;
}

/** A file's text, trimmed. An empty token would make every request an anonymous one. */
export async function readFilled(path: string): Promise<string> {
  const text = (await readFile(path, "utf8")).trim();
  if (!text) throw new Error(`${path} is empty`);
  return text;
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
