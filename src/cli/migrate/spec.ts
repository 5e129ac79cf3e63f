// What migrate reads from the spec of a CRD, and the specs that it derives.
import { isDeepStrictEqual } from "node:util";
import type { Crd, CrdVersion } from "../../definitions/crd/manifest.js";
import type { ObjectMeta } from "../../kube/objects.js";
import type { Service } from "../../servers/webhooks/certificate/targets.js";

export interface ClientConfig {
  readonly url?: string;
  readonly service?: Service & { readonly path?: string; readonly port?: number };
  readonly caBundle?: string;
}

export type Spec = Crd["spec"];

/** A CRD as the API server returns it. */
export interface Installed extends Crd {
  readonly metadata: ObjectMeta;
  readonly status?: {
    readonly storedVersions?: readonly string[];
    readonly conditions?: readonly { type: string; status: string; message?: string }[] | null;
  };
}

export const isEstablished = ({ status }: Installed): boolean =>
  status?.conditions?.some((each) => each.type === "Established" && each.status === "True") ?? false;

export const versionIn = (spec: Spec, name: string): CrdVersion | undefined =>
  spec.versions.find((each) => each.name === name);

export const storageOf = (spec: Spec): string => spec.versions.find(({ storage }) => storage)?.name ?? "";

export const servedBy = (spec: Spec): string[] =>
  spec.versions.filter(({ served }) => served).map(({ name }) => name);

/** The versions that objects may be stored in or asked for. Every other one is retired. */
export const versionsInUse = (spec: Spec): string[] => [...new Set([storageOf(spec), ...servedBy(spec)])];

/** The version to read and write in: the stored one, which needs no conversion, unless it is not served. */
export const homeOf = (spec: Spec): string | undefined =>
  versionsInUse(spec).find((name) => versionIn(spec, name)?.served);

/** Where the conversion webhook is, if there is one. */
export const webhookOf = ({ conversion }: Spec): ClientConfig | undefined =>
  conversion?.strategy === "Webhook" ? conversion.webhook?.clientConfig : undefined;

/** Whether one certificate serves both. */
export function isSameHost(a: ClientConfig | undefined, b: ClientConfig | undefined): boolean {
  const hostOf = ({ url, service }: ClientConfig = {}): string | undefined =>
    service ? `${service.name}.${service.namespace}` : url?.split("/")[2];
  return hostOf(a) === hostOf(b);
}

export function withCaBundle(spec: Spec, caBundle: string | undefined): Spec {
  const webhook = webhookOf(spec);
  if (!webhook) return spec;
  const { caBundle: _, ...address } = webhook;
  return withWebhook(spec, { ...address, ...(caBundle && { caBundle }) });
}

export function withWebhook(spec: Spec, clientConfig: ClientConfig): Spec {
  const { conversion } = spec;
  return { ...spec, conversion: { ...conversion, webhook: { ...conversion?.webhook, clientConfig } } };
}

/** The operator or cert-manager sets the `caBundle`, so a spec that has none leaves the installed one in place. */
export function keepingCaBundle(spec: Spec, installed: Spec): Spec {
  const [own, other] = [webhookOf(spec), webhookOf(installed)];
  return own?.caBundle || !isSameHost(own, other) ? spec : withCaBundle(spec, other?.caBundle);
}

/** Whether writing `spec` would change nothing. Both must be in the form in which the server returns them. */
export const isInstalled = (spec: Spec, installed: Spec): boolean =>
  isDeepStrictEqual(keepingCaBundle(spec, installed), installed);

/** `spec` with the further versions that `other` has, which are not stored and are served only if `other` serves them. */
export function withVersionsOf(spec: Spec, other: Spec): Spec {
  const further = other.versions.filter(({ name }) => !versionIn(spec, name));
  return { ...spec, versions: [...spec.versions, ...further.map((each) => ({ ...each, storage: false }))] };
}

export function serving(spec: Spec, names: readonly string[]): Spec {
  return { ...spec, versions: spec.versions.map((each) => ({ ...each, served: names.includes(each.name) })) };
}
