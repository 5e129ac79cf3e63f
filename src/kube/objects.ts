/** Identifies an object within its resource. */
export interface Key {
  readonly namespace?: string | undefined;
  readonly name: string;
}

/** A key, or an object that serves as its own. A write through an object carries its UID. */
export type KeyLike =
  Key | { readonly metadata: Key & { readonly uid?: string; readonly resourceVersion?: string } };

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ManagedFieldsEntry {
  manager?: string;
  operation?: string;
  apiVersion?: string;
  subresource?: string;
  time?: string;
  fieldsType?: string;
  fieldsV1?: object;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  generateName?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
  finalizers?: string[];
  managedFields?: ManagedFieldsEntry[];
}

/** What every Kubernetes object has, and all that a `metadataOnly` resource yields. */
export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: ObjectMeta;
}

/** An object of a resource that was named by a plain string. */
export interface UntypedObject extends KubeObject {
  [field: string]: unknown;
}

/** The type of a cached object, which is shared and therefore frozen. */
export type DeepReadonly<T> = T extends object ? { readonly [K in keyof T]: DeepReadonly<T[K]> } : T;

export function keyOf(like: KeyLike): Key {
  const { namespace, name } = "metadata" in like ? like.metadata : like;
  return namespace ? { namespace, name } : { name };
}

/** A key as one string, for maps and queues. Neither part can contain a slash. */
export function idOf({ namespace, name }: Key): string {
  return namespace ? `${namespace}/${name}` : name;
}

export function parseId(id: string): Key {
  const slash = id.indexOf("/");
  return slash < 0 ? { name: id } : { namespace: id.slice(0, slash), name: id.slice(slash + 1) };
}

/**
 * A resourceVersion that `<` and `>` can compare. It is a bigint, as some clusters count in 19 digits.
 * The only number is NaN, which stands for an unknown revision because it fails every comparison.
 */
export type Revision = bigint | typeof Number.NaN;

/** NaN if it is not a decimal integer, which an aggregated API's need not be. */
export function revisionOf(resourceVersion: string | undefined): Revision {
  // Prevents: revisions that are rounded to numbers.
  return resourceVersion && /^\d+$/.test(resourceVersion) ? BigInt(resourceVersion) : Number.NaN;
}

/** Whether one version of an object is certainly later than another. */
export function isNewer(a: { resourceVersion?: string }, b: { resourceVersion?: string }): boolean {
  return revisionOf(a.resourceVersion) > revisionOf(b.resourceVersion);
}

export function groupOfApiVersion(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf("/")));
}

export function controllerOf({ metadata }: KubeObject): OwnerReference | undefined {
  return metadata.ownerReferences?.find(({ controller }) => controller);
}

/** Copies parsed JSON, several times faster than `structuredClone`. */
export function copy<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy) as T;
  // Spreading first makes a key called "__proto__" an own property, so assigning to it is safe.
  const result = { ...value };
  for (const key in result) {
    if (typeof result[key] === "object") result[key] = copy(result[key]);
  }
  return result;
}

/** Freezes parsed JSON. Done when user code first sees a cached object, as most are never shown. */
export function freeze<T>(value: T): T {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  if (Array.isArray(value)) for (const child of value) freeze(child);
  else for (const key in value) freeze(value[key]);
  return Object.freeze(value);
}
