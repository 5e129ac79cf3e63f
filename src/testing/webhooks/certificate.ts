import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export interface LocalCertificate {
  /** For `webhookCertDir`. */
  readonly certDir: string;
  /** PEM. */
  readonly ca: string;
}

/** Makes a certificate for a webhook server on loopback. */
export async function writeCertificate(folder: string): Promise<LocalCertificate> {
  const { makeCertificate } = await import("../../servers/webhooks/certificate/make.js");
  const { ca, cert, key } = await makeCertificate(["127.0.0.1"]);
  const certDir = join(folder, "webhooks");
  mkdirSync(certDir);
  writeFileSync(join(certDir, "tls.crt"), cert);
  writeFileSync(join(certDir, "tls.key"), key, { mode: 0o600 });
  return { certDir, ca };
}

/** The `clientConfig` of a conversion, but for its path. */
export function addressOf(url: string, ca: string): { url: string; caBundle: string } {
  return { url, caBundle: Buffer.from(ca).toString("base64") };
}
