import { InputError } from "../../input/validation.js";
import {
  type Column,
  type CrdDefinition,
  conversionPath,
  converts,
  type Scale,
  type VersionDefinition,
} from "./definition.js";
import { nodeAt, objectSchema } from "./object-schema.js";
import { type Node, typesOf } from "./structural/node.js";

/** Where the API server finds the webhook server. The conversion's path is added. */
export type WebhookAddress = { readonly caBundle?: string } & (
  | { readonly service: { readonly namespace: string; readonly name: string; readonly port?: number } }
  | { readonly url: string }
);

type Others = { readonly [field: string]: unknown };

export interface CrdVersion extends Others {
  readonly name: string;
  readonly served?: boolean;
  readonly storage?: boolean;
  /** Unchecked within. */
  readonly schema: { readonly openAPIV3Schema: Others };
}

/** A CustomResourceDefinition. Of one from a file, only these fields have been checked. */
export interface Crd extends Others {
  readonly apiVersion: "apiextensions.k8s.io/v1";
  readonly kind: "CustomResourceDefinition";
  readonly metadata: { readonly name: string };
  readonly spec: Others & {
    readonly group: string;
    readonly scope: "Cluster" | "Namespaced";
    readonly names: Others & { readonly kind: string; readonly plural: string };
    readonly versions: readonly CrdVersion[];
    readonly conversion?: Others & {
      readonly webhook?: { readonly clientConfig: { readonly url?: string } };
    };
  };
}

/** The CustomResourceDefinition of a definition. A kind with a conversion needs `webhook`. */
export function crdManifest(crd: CrdDefinition, webhook?: WebhookAddress): Crd {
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
  const { served = true, deprecated, scale, columns } = version;
  try {
    const schema = objectSchema(version);
    if (scale) checkScale(scale, schema);
    return {
      name,
      served,
      storage: name === crd.storage,
      deprecated: deprecated ? true : undefined,
      deprecationWarning: typeof deprecated === "string" ? deprecated : undefined,
      subresources: { status: {}, scale },
      additionalPrinterColumns: columns?.map((column) => typed(column, schema)),
      schema: { openAPIV3Schema: schema },
    };
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${crd.name} ${name}: ${error.message}`) : error;
  }
}

function checkScale(scale: Scale, schema: Node): void {
  for (const [option, path] of Object.entries(scale)) {
    const wanted = option === "labelSelectorPath" ? "string" : "integer";
    const node = path === undefined ? {} : nodeAt(schema, path);
    if (!node || typesOf(node)?.includes(wanted) === false)
      throw new InputError(`scale.${option}: the schema has no ${wanted} at ${path}. Add that field.`);
  }
}

function typed(column: Column, schema: Node): Column {
  const { name, jsonPath } = column;
  const node = nodeAt(schema, jsonPath);
  if (!node)
    throw new InputError(
      `the column ${JSON.stringify(name)} would stay empty: the schema has no ${jsonPath}`,
    );
  const isTime =
    node.format === "date-time" || (/(Timestamp|\.lastTransitionTime)$/.test(jsonPath) && !node.type);
  const own = (["integer", "number", "boolean"] as const).find((type) => type === node.type);
  return { ...column, type: column.type ?? (isTime ? "date" : (own ?? "string")) };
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
