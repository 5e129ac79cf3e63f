import { InputError } from "../input/validation.js";
import type { KubeObject } from "./objects.js";
import { type ResolvedResource, type Resource, splitName } from "./resource.js";
import type { Query } from "./transport.js";

/** One version of a resource, as a cluster serves it now. */
export interface Served {
  readonly name: string;
  /** Differs once the CRD has been deleted and made again. */
  readonly incarnation: string;
  readonly group: string;
  readonly version: string;
  readonly apiVersion: string;
  readonly kind: string;
  readonly namespaced: boolean;
  readonly terminating: boolean;
  readonly hasStatusSubresource: boolean;
  /** Whether its schema has `status.conditions`. Unset unless its CRD has been read. */
  readonly hasStatusConditions?: boolean | undefined;
  /** Discovery says that it can be listed, but not watched. */
  readonly listOnly?: boolean | undefined;
  /** The field that its scale subresource sets, as in `spec.replicas`. Unset if it has none. */
  readonly replicasPath?: string | undefined;
}

/** Whether what was cached for one is good for the other. */
export function isSameServed(a: Served | undefined, b: Served | undefined): boolean {
  return a?.name === b?.name && a?.incarnation === b?.incarnation && a?.version === b?.version;
}

/** What users see of it, along with the options that they gave. */
export function resolved<T>(resource: Resource, served: Served): ResolvedResource<T> {
  const { group, version, kind, namespaced, terminating } = served;
  return Object.freeze({ ...(resource as Resource<T>), group, version, kind, namespaced, terminating });
}

export function collectionPath(served: Served, namespace?: string): string {
  const root = served.group ? "/apis" : "/api";
  const scope = served.namespaced && namespace ? `/namespaces/${segment(namespace)}` : "";
  return `${root}/${served.apiVersion}${scope}/${splitName(served.name).plural}`;
}

/** A name such as ".." or "" would address something else, such as the whole collection. */
export function isObjectName(name: unknown): name is string {
  return typeof name === "string" && !/^\.{0,2}$|[/%]/.test(name);
}

export function segment(name: string): string {
  if (!isObjectName(name)) {
    throw new InputError(`${JSON.stringify(name)} cannot be the name of an object or a namespace`);
  }
  return encodeURIComponent(name);
}

export function selectorQuery({ labelSelector, fieldSelector }: Resource): Query {
  return { labelSelector, fieldSelector };
}

/** The Accept header that asks for metadata alone, if the resource wants that. */
export function acceptHeader(
  { metadataOnly }: Resource,
  shape: "" | "List" = "",
): { accept: string } | undefined {
  if (!metadataOnly) return undefined;
  return { accept: `application/json;as=PartialObjectMetadata${shape};g=meta.k8s.io;v=v1,application/json` };
}

/** A list of a built-in kind leaves these out of its items, and metadata alone has those of its own type. */
export function withKind<T extends KubeObject>(object: T, { apiVersion, kind }: Served): T {
  object.apiVersion = apiVersion;
  object.kind = kind;
  return object;
}
