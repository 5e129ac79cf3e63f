import { InputError } from "../../input/validation.js";
import { hasCode, isObjectNotFound, ResourceUnavailableError } from "../errors.js";
import type { KeyLike, KubeObject } from "../objects.js";
import { listPages } from "../pages.js";
import type { Resource, ResourceRef } from "../resource.js";
import { allOf, formatLabelSelector, labelRequirements } from "../selectors.js";
import { acceptHeader, collectionPath, type Served } from "../served.js";
import type { ApiRequest } from "../transport.js";
import { apply } from "./apply.js";
import {
  APPLY_PATCH,
  type Endpoint,
  endpointOf,
  findServed,
  type Identity,
  identityOf,
  MERGE_PATCH,
  resourceOf,
  unlessNotFound,
} from "./endpoint.js";
import type { ClientOptions, Unavailable } from "./options.js";
import { writeStatus } from "./status.js";
import type { ApplyOptions, Client, DeleteOptions, ListOptions } from "./types.js";

type Body = { metadata?: Partial<Identity> };

export function createClient(options: ClientOptions): Client {
  const at = (ref: ResourceRef): Promise<Endpoint> => endpointOf(options, ref);
  const client = {
    get: async (ref: ResourceRef, key: KeyLike) =>
      (await at(ref)).read(identityOf(key)).catch(unlessNotFound),
    list: async (ref: ResourceRef, which?: ListOptions) => list(await at(ref), which),
    create: async (ref: ResourceRef, object: Body) => create(await at(ref), object),
    update: async (ref: ResourceRef, object: KubeObject) => update(await at(ref), object),
    apply: async (ref: ResourceRef, object: KubeObject, how?: ApplyOptions) =>
      apply(await at(ref), object, how),
    patch: async (ref: ResourceRef, key: KeyLike, changes: Body) =>
      patch(await at(ref), identityOf(key), changes),
    patchStatus: async (ref: ResourceRef, key: KeyLike, status: unknown) =>
      writeStatus(await at(ref), key, status, MERGE_PATCH),
    applyStatus: async (ref: ResourceRef, key: KeyLike, status: unknown) =>
      writeStatus(await at(ref), key, status, APPLY_PATCH),
    delete: async (ref: ResourceRef, key: KeyLike, how?: DeleteOptions) =>
      remove(options, resourceOf(ref), identityOf(key), how),
  };
  return client as Client;
}

/** The namespaces to list one by one, where `undefined` is all of them at once. */
export function scopesOf(served: Served, namespaces: readonly string[]): readonly (string | undefined)[] {
  return served.namespaced && namespaces.length > 0 ? namespaces : [undefined];
}

async function list(at: Endpoint, { namespace, labels }: ListOptions = {}): Promise<KubeObject[]> {
  const { resource, served, options } = at;
  const labelSelector = allOf(
    resource.labelSelector,
    labels && formatLabelSelector(labelRequirements(labels)),
  );
  const query = { labelSelector, fieldSelector: resource.fieldSelector };
  const headers = acceptHeader(resource, "List");
  const pages = { request: <T>(request: ApiRequest) => at.send<T>(request) };
  const objects: KubeObject[] = [];
  for (const each of namespace ? [namespace] : scopesOf(served, options.namespaces)) {
    const request = { path: collectionPath(served, each), query, headers, signal: options.signal };
    await listPages(pages, request, ({ items }) => {
      for (const item of items ?? []) objects.push(at.receive(item));
    });
  }
  return objects;
}

function create(at: Endpoint, object: Body): Promise<KubeObject> {
  return at.write({ method: "POST", path: at.collectionOf(object.metadata ?? {}), body: at.typed(object) });
}

function update(at: Endpoint, object: KubeObject): Promise<KubeObject> {
  const isBare = Object.keys(object).every((field) => ["apiVersion", "kind", "metadata"].includes(field));
  if (at.resource.metadataOnly || (isBare && at.options.cachesMetadataOf?.(at.served.name))) {
    throw new InputError(`an update of metadataOnly ${at.served.name} would erase the rest. Use patch.`);
  }
  return at.write({ method: "PUT", path: at.pathOf(object.metadata), body: at.typed(object) });
}

function patch(at: Endpoint, key: Identity, changes: Body): Promise<KubeObject> {
  const body = key.uid ? { ...changes, metadata: { ...changes.metadata, uid: key.uid } } : changes;
  return at.write({ method: "PATCH", path: at.pathOf(key), body }, MERGE_PATCH, { through: key });
}

async function remove(
  options: ClientOptions,
  resource: Resource,
  key: Identity,
  how?: DeleteOptions,
): Promise<void> {
  const resourceVersion = how?.ifUnchanged ? key.resourceVersion : undefined;
  if (how?.ifUnchanged && !resourceVersion) {
    throw new InputError(
      `delete of ${resource.name}: "ifUnchanged" needs a resourceVersion. Pass the object.`,
    );
  }
  const isKindGone = (found: Served | Unavailable): boolean => "absent" in found && found.absent;
  if (isKindGone(await findServed(options, resource))) return;
  const at = await endpointOf(options, resource);
  const body = {
    propagationPolicy: "Background",
    preconditions: key.uid || resourceVersion ? { uid: key.uid, resourceVersion } : undefined,
  };
  try {
    const request = { method: "DELETE", path: at.pathOf(key), body } as const;
    const observer = options.observe?.(at.served, request);
    const answer = await at.send<KubeObject & { details?: { uid?: string } }>(request, observer);
    const lingers = answer.metadata?.deletionTimestamp !== undefined;
    const uid = answer.details?.uid ?? answer.metadata?.uid;
    observer?.wrote(lingers ? answer : { metadata: { ...key, uid } }, !lingers);
  } catch (error) {
    // The conflict is with a namesake, so the object that was meant has gone.
    if (isObjectNotFound(error) || (key.uid && hasCode(error, 409) && error.message.includes(key.uid)))
      return;
    if (!(error instanceof ResourceUnavailableError && isKindGone(await findServed(options, resource, true))))
      throw error;
  }
}
