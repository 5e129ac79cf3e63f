import { InputError } from "../../input/validation.js";
import { type CrdDefinition, conversionPath, converts, type VersionDefinition } from "./definition.js";
import type { Schema, StandardJsonSchema } from "./schema.js";

/** Where the API server finds the webhook server. The conversion's path is added. */
export type WebhookAddress = { readonly caBundle?: string } & (
  | { readonly service: { readonly namespace: string; readonly name: string; readonly port?: number } }
  | { readonly url: string }
);

export type CrdManifest = {
  apiVersion: "apiextensions.k8s.io/v1";
  kind: "CustomResourceDefinition";
  metadata: { name: string };
  spec: Record<string, unknown>;
};

/** The CustomResourceDefinition of a definition. A kind with a conversion needs `webhook`. */
export function crdManifest(crd: CrdDefinition, webhook?: WebhookAddress): CrdManifest {
  const { name, group, kind, plural, scope, shortNames, categories } = crd;
  const versions = Object.entries(crd.versions).map(([each, version]) => versionOf(crd, each, version));
  const names = {
    kind,
    listKind: `${kind}List`,
    plural,
    singular: kind.toLowerCase(),
    shortNames,
    categories,
  };
  const spec = { group, names, scope, versions, conversion: conversionOf(crd, webhook) };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name },
    // As JSON carries it: no field is undefined, and no part is shared.
    spec: JSON.parse(JSON.stringify(spec)),
  };
}

function versionOf(crd: CrdDefinition, name: string, version: VersionDefinition): object {
  const { served = true, deprecated, scale, columns, rules } = version;
  const status = version.status && jsonOf(version.status);
  const conditions = {
    type: "array",
    items: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
  };
  const properties = {
    ...(status?.properties as object),
    conditions,
    observedGeneration: { type: "integer" },
  };
  const openAPIV3Schema = {
    type: "object",
    required: ["spec"],
    properties: { spec: jsonOf(version.spec), status: { ...status, type: "object", properties } },
    "x-kubernetes-validations": rules,
  };
  return {
    name,
    served,
    storage: name === crd.storage,
    deprecated: deprecated ? true : undefined,
    deprecationWarning: typeof deprecated === "string" ? deprecated : undefined,
    subresources: { status: {}, scale },
    additionalPrinterColumns: columns?.map((column) => ({ type: "string", ...column })),
    schema: { openAPIV3Schema },
  };
}

function jsonOf(schema: Schema): Record<string, unknown> {
  const standard = (schema as Partial<StandardJsonSchema>)["~standard"];
  return standard?.jsonSchema.input({ target: "openapi-3.0" }) ?? { ...schema };
}

function conversionOf(crd: CrdDefinition, webhook: WebhookAddress | undefined): object | undefined {
  if (!converts(crd)) return undefined;
  if (!webhook) {
    throw new InputError(
      `${crd.name} has "up" and "down", so its CRD must say where the operator is. Give --webhook-service NAMESPACE/NAME.`,
    );
  }
  const path = conversionPath(crd);
  const clientConfig =
    "url" in webhook
      ? { ...webhook, url: `${webhook.url.replace(/\/$/, "")}${path}` }
      : { ...webhook, service: { ...webhook.service, path } };
  return { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } };
}
