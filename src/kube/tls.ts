import { X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { type ConnectionOptions, createSecureContext, type PeerCertificate } from "node:tls";
import { hostOf, type TlsOptions } from "./credentials/access.js";

/** Has Node check a server's certificate as Go does. */
export function tlsOptions(
  { servername, rejectUnauthorized = true, ...pem }: TlsOptions,
  server: URL,
): ConnectionOptions {
  // As text, the certificates would be parsed for each connection, and hashed to find each request's pool.
  // Go trusts each certificate of the authority's file, while OpenSSL would go on to look for a root.
  const secureContext = createSecureContext({ ...pem, allowPartialTrustChain: pem.ca !== undefined });
  const name = servername?.replace(/^\[(.*)\]$/, "$1") || hostOf(server);
  if (!isIP(name)) return { secureContext, rejectUnauthorized, servername: name };
  // TLS has no way to send an address as the name, and some versions of Node match no IPv6 address.
  const byAddress = servername || isIP(name) === 6;
  const checkServerIdentity = (_: string, peer: PeerCertificate) => checkAddress(name, peer);
  return { secureContext, rejectUnauthorized, servername: "", ...(byAddress && { checkServerIdentity }) };
}

function checkAddress(
  address: string,
  { raw, subjectaltname = "no name" }: PeerCertificate,
): Error | undefined {
  if (new X509Certificate(raw).checkIP(address)) return undefined;
  const message = `${address} does not match the server's certificate, which is for ${subjectaltname}`;
  return Object.assign(new Error(message), { code: "ERR_TLS_CERT_ALTNAME_INVALID" });
}
