// @peculiar/x509 costs 21 MiB, so import this module only when a certificate is to be made.
import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { isIP } from "node:net";
import * as x509 from "@peculiar/x509";
import type { Pair } from "./pair.js";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const HOUR_MS = 3_600_000;
const YEAR_MS = 365 * 24 * HOUR_MS;

/**
 * A certificate for these host names and IP addresses, under a CA of its own. The CA's key is thrown away,
 * so that nothing else can ever be signed with it. It begins an hour ago, as clocks differ.
 */
export async function makeCertificate(
  names: readonly string[],
  { notBefore = new Date(Date.now() - HOUR_MS), notAfter = new Date(Date.now() + YEAR_MS) } = {},
): Promise<Pair & { readonly ca: string }> {
  const generate = () => webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const [caKeys, keys] = await Promise.all([generate(), generate()]);
  // Two CAs of one name in a bundle would be told apart only by trying both.
  const issuer = `CN=oncrd webhook CA ${webcrypto.randomUUID()}`;
  const common = { issuer, notBefore, notAfter, signingAlgorithm: ALGORITHM, signingKey: caKeys.privateKey };
  const ca = await x509.X509CertificateGenerator.create({
    ...common,
    subject: issuer,
    publicKey: caKeys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });
  const cert = await x509.X509CertificateGenerator.create({
    ...common,
    subject: "CN=oncrd webhook",
    publicKey: keys.publicKey,
    extensions: [
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension(
        names.map((value) => ({ type: isIP(value) ? "ip" : "dns", value })),
      ),
      await x509.AuthorityKeyIdentifierExtension.create(caKeys.publicKey),
    ],
  });
  return {
    ca: `${ca.toString("pem")}\n`,
    cert: `${cert.toString("pem")}\n`,
    key: KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString(),
  };
}
