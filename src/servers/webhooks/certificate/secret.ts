// The Secret's form is a stored format, which docs/internals/stored-formats.md describes.
import type { X509Certificate } from "node:crypto";
import { checkKeyPair } from "../../../kube/credentials/access.js";
import type { KubeObject } from "../../../kube/objects.js";
import { certificatesIn, fromBase64, type Pair, toBase64 } from "./pair.js";
import type { Service } from "./targets.js";

const SERVICE = "oncrd.dev/webhook-service";
const SERVING_SINCE = "oncrd.dev/serving-since";
const RENEW_AFTER = 2 / 3;

export interface Secret extends KubeObject {
  data?: Record<string, string>;
}

export interface Usable extends Pair {
  /** The CA that signed it. */
  readonly ca: string;
  readonly renewAt: number;
}

/** What a Secret of ours holds. */
export interface Contents<Held extends Pair = Pair> {
  /** What every `caBundle` should hold. */
  readonly cas: readonly string[];
  readonly serving: Held | undefined;
  readonly servingSince: number;
  readonly next: Held | undefined;
}

export const hostOf = ({ namespace, name }: Service): string => `${name}.${namespace}.svc`;

/** `NAMESPACE/NAME` of the Service that oncrd made it for, if oncrd did. */
export function madeFor({ metadata: { annotations = {} } }: Secret): string | undefined {
  // cert-manager takes over a Secret that exists, and leaves our mark on it.
  return annotations["cert-manager.io/certificate-name"] ? undefined : annotations[SERVICE];
}

export function pairIn({ data }: Secret, name: "tls" | "next"): Pair | undefined {
  const pair = { cert: fromBase64(data?.[`${name}.crt`]), key: fromBase64(data?.[`${name}.key`]) };
  try {
    checkKeyPair(pair.cert, pair.key);
    return pair;
  } catch {
    return undefined;
  }
}

/** Whatever is spoiled or has expired is left out. */
export function readSecret(secret: Secret | undefined, service: Service, now: number): Contents<Usable> {
  const cas = certificatesIn(fromBase64(secret?.data?.["ca.crt"]), now);
  const read = (name: "tls" | "next"): Usable | undefined =>
    usable(secret && pairIn(secret, name), cas, hostOf(service), now);
  return {
    cas: cas.map(String),
    serving: read("tls"),
    servingSince: Date.parse(secret?.metadata.annotations?.[SERVING_SINCE] ?? "") || 0,
    next: read("next"),
  };
}

function usable(
  pair: Pair | undefined,
  cas: readonly X509Certificate[],
  host: string,
  now: number,
): Usable | undefined {
  const [cert] = certificatesIn(pair?.cert ?? "", now);
  if (!pair || !cert?.checkHost(host, { subject: "never" })) return undefined;
  const ca = cas.find((each) => cert.checkIssued(each) && cert.verify(each.publicKey));
  const [from, to] = [Date.parse(cert.validFrom), Date.parse(cert.validTo)];
  return ca && { ...pair, ca: String(ca), renewAt: from + (to - from) * RENEW_AFTER };
}

/** The fields that are ours. Its type is Opaque, since a TLS Secret cannot be without a pair to serve. */
export function secretFields({ cas, serving, servingSince, next }: Contents, service: Service) {
  return {
    metadata: {
      labels: { "app.kubernetes.io/managed-by": "oncrd" },
      annotations: {
        [SERVICE]: `${service.namespace}/${service.name}`,
        ...(serving && { [SERVING_SINCE]: new Date(servingSince).toISOString() }),
      },
    },
    data: { "ca.crt": toBase64(cas.join("")), ...dataOf("tls", serving), ...dataOf("next", next) },
  };
}

function dataOf(name: "tls" | "next", pair: Pair | undefined): Record<string, string> {
  return pair ? { [`${name}.crt`]: toBase64(pair.cert), [`${name}.key`]: toBase64(pair.key) } : {};
}
