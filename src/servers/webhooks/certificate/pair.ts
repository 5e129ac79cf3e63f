import { X509Certificate } from "node:crypto";
import { unlessThrows } from "../../../input/unless-throws.js";

/** A certificate and its key, in PEM. */
export type Pair = Readonly<Record<"cert" | "key", string>>;

export const toBase64 = (text: string): string => Buffer.from(text).toString("base64");
export const fromBase64 = (encoded = ""): string => Buffer.from(encoded, "base64").toString();

/** The certificates in some PEM that can be read and have not expired, each once. */
export function certificatesIn(pem: string, now: number): X509Certificate[] {
  const blocks = pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  const read = blocks.flatMap((block) => unlessThrows(() => new X509Certificate(block)) ?? []);
  const current = read.filter(({ validTo }) => Date.parse(validTo) > now);
  return [...new Map(current.map((each) => [each.fingerprint256, each])).values()];
}
