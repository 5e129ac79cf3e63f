import {
  boolean,
  type Check,
  fields,
  InputError,
  isRecord,
  listOf,
  oneOf,
  parsedBy,
  text,
} from "../input/validation.js";
import type { KubeObject, ObjectMeta, UntypedObject } from "./objects.js";
import { parseFieldSelector, parseLabelSelector } from "./selectors.js";

export interface ResourceOptions {
  /** Acceptable versions, best first. Default: the storage version if served, else the preferred one. */
  readonly versions?: readonly string[];
  /** Narrows what is watched and listed, as in `kubectl get -l`. `client.get` ignores it. */
  readonly labelSelector?: string;
  /** Narrows what is watched and listed, as in `kubectl get --field-selector`. */
  readonly fieldSelector?: string;
  /** Fetch, cache and type metadata alone. */
  readonly metadataOnly?: boolean;
  /** `"Cluster"` tells `oncrd rbac`, which has no cluster to ask, that a Role cannot grant it. */
  readonly scope?: "Cluster" | "Namespaced";
  /** By default `metadata.managedFields` is not cached. */
  readonly keepManagedFields?: boolean;
}

/** A resource with the type of its objects. Made by {@link resource}. */
export interface Resource<T = KubeObject> extends ResourceOptions {
  /** `plural.group`, as kubectl names it. */
  readonly name: string;
  /** Carries the type. Never present. It is no symbol, as a declaration file could not name that in a narrowed copy. */
  readonly "~object"?: T;
}

/** A resource as one cluster serves it now. Usable wherever a resource is taken. */
export interface ResolvedResource<T = KubeObject> extends Resource<T> {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly namespaced: boolean;
  /** Whether its CRD is being deleted. */
  readonly terminating: boolean;
}

/** A resource, or its name. */
export type ResourceRef = string | Resource;

/** The type of a resource's objects. */
export type ObjectOf<R> = R extends string
  ? UntypedObject
  : R extends Resource<infer T extends KubeObject>
    ? T
    : never;

type Hyphenated<S> = S extends `${infer Head}_${infer Rest}` ? `${Head}-${Hyphenated<Rest>}` : S;

/** An index signature would seem to have every field. */
type NamedKeys<T> = string extends keyof T ? never : keyof T;

/** client-node's models rename fields that are keywords, and those of a CRD's schema that are no identifiers. */
type WireName<K, T> =
  K extends `_${infer Name extends "from" | "default" | "enum" | "continue" | "int" | "exec"}`
    ? Name
    : "x_kubernetes_map_type" extends NamedKeys<T>
      ? K extends "ref" | "schema"
        ? `$${K}`
        : Hyphenated<K>
      : K;

type WireValue<T> = T extends Date
  ? string
  : T extends readonly unknown[]
    ? { [I in keyof T]: WireValue<T[I]> }
    : T extends object
      ? { [K in keyof T as WireName<K, T>]: WireValue<T[K]> }
      : T;

/** A model type as JSON carries it: dates are strings, and `metadata.name` is there. */
export type Wire<T> = { [K in keyof T as Exclude<WireName<K, T>, keyof KubeObject>]: WireValue<T[K]> } & {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
};

/**
 * Names a resource as kubectl does, `plural.group`, and gives its objects a type.
 *
 * @example resource<Certificate>("certificates.cert-manager.io", { versions: ["v1"] })
 */
export function resource<_T extends object = UntypedObject>(
  name: string,
  options: ResourceOptions & { metadataOnly: true },
): Resource<KubeObject>;
export function resource<T extends object = UntypedObject>(
  name: string,
  options?: ResourceOptions,
): Resource<Wire<T>>;
export function resource(name: string, options: ResourceOptions = {}): Resource {
  checkResourceName(name, "resource()");
  fields(resourceOptionChecks)(options, `resource("${name}"): options`);
  return Object.freeze({ ...options, name });
}

export function toResource(ref: ResourceRef): Resource {
  return typeof ref === "string" ? { name: ref } : ref;
}

/** The versions that a resource accepts; a resolved one accepts only its own. */
export function acceptedVersions(resource: Resource | ResolvedResource): readonly string[] | undefined {
  return "version" in resource ? [resource.version] : resource.versions;
}

/** Whether an object can leave what is cached of a resource while it lives. */
export function hasSelector({ labelSelector, fieldSelector }: ResourceOptions): boolean {
  return Boolean(labelSelector || fieldSelector);
}

export function splitName(name: string): { plural: string; group: string } {
  const dot = name.indexOf(".");
  return dot < 0 ? { plural: name, group: "" } : { plural: name.slice(0, dot), group: name.slice(dot + 1) };
}

export const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const VERSION = /^v\d+((alpha|beta)\d+)?$/;

export function isDnsName(name: string): boolean {
  return name.length <= 253 && name.split(".").every((label) => DNS_LABEL.test(label));
}

export function checkResourceName(name: unknown, path: string): void {
  text(name, path);
  const hint = nameHint(name as string);
  if (hint) throw new InputError(`${path}: ${JSON.stringify(name)} is not a resource name. ${hint}`);
}

function nameHint(name: string): string | undefined {
  const form = 'Write plural.group, such as "deployments.apps"; "kubectl api-resources -o name" lists them.';
  const [first = "", second = "", ...rest] = name.split(".");
  if (name.includes("/") || VERSION.test(name)) {
    return `It looks like group/version. ${form} Versions go in resource(name, { versions }).`;
  }
  if (/^[A-Z]/.test(first)) return `It looks like a Kind. ${form}`;
  // A CRD's group may well begin like a version, as "v1.edp.epam.com" does.
  if (VERSION.test(second) && (rest.length < 2 || name.endsWith(".k8s.io"))) {
    return `Leave out "${second}": versions go in resource(name, { versions }).`;
  }
  return isDnsName(name) ? undefined : form;
}

const version: Check = (value, path) => {
  text(value, path);
  if (!DNS_LABEL.test(value as string)) {
    throw new InputError(`${path} must be a version alone, such as "v1", not ${JSON.stringify(value)}`);
  }
};

export const resourceOptionChecks: Record<keyof ResourceOptions, Check> = {
  versions: listOf(version, { nonEmpty: true }),
  labelSelector: parsedBy(parseLabelSelector),
  fieldSelector: parsedBy(parseFieldSelector),
  metadataOnly: boolean,
  scope: oneOf("Cluster", "Namespaced"),
  keepManagedFields: boolean,
};

const resourceFields = fields({ name: checkResourceName, ...resourceOptionChecks }, ["name"]);

const resolvedFields = fields(
  {
    name: checkResourceName,
    ...resourceOptionChecks,
    group: text,
    version,
    kind: text,
    namespaced: boolean,
    terminating: boolean,
  } satisfies Record<Exclude<keyof ResolvedResource, "~object">, Check>,
  ["name", "version"],
);

export const checkResourceRef: Check = (value, path) => {
  if (typeof value === "string") checkResourceName(value, path);
  else (isRecord(value) && "namespaced" in value ? resolvedFields : resourceFields)(value, path);
};
