import { InputError } from "../../input/validation.js";
import type { KeyLike, KubeObject } from "../objects.js";
import { listPages } from "../pages.js";
import type { ResourceRef } from "../resource.js";
import { allOf, formatLabelSelector, labelRequirements } from "../selectors.js";
import { acceptHeader, collectionPath, type Served } from "../served.js";
import type { ApiRequest } from "../transport.js";
import { apply } from "./apply.js";
import { conditionally, type Decide } from "./conditional-writer.js";
import { remove } from "./delete.js";
import {
  APPLY_PATCH,
  type Endpoint,
  endpointOf,
  type Identity,
  identityOf,
  MERGE_PATCH,
  resourceOf,
  unlessNotFound,
} from "./endpoint.js";
import { jsonPatch, type Operations } from "./json-patch.js";
import { type ClientOptions, GET_OPTIONS } from "./options.js";
import { writeStatus } from "./status.js";
import { callSubresource } from "./subresource.js";
import type {
  ApplyOptions,
  Client,
  DeleteOptions,
  ListOptions,
  SubresourceOptions,
  WriteOptions,
} from "./types.js";

type Body = { metadata?: Partial<Identity> };

export function createClient(options: ClientOptions): Client {
  const at = endpointOf.bind(undefined, options);
  // Methods and `bind`, not arrows: each reconcile makes a client, and a bundle pays to keep the name of each arrow.
  const client = {
    async get(ref: ResourceRef, key: KeyLike) {
      return (await at(ref)).read(identityOf(key)).catch(unlessNotFound);
    },
    async list(ref: ResourceRef, which?: ListOptions) {
      return list(await at(ref), which);
    },
    async create(ref: ResourceRef, object: Body, how?: WriteOptions) {
      return create(await at(ref, how), object);
    },
    async update(ref: ResourceRef, object: KubeObject, how?: WriteOptions) {
      return update(await at(ref, how), object);
    },
    async apply(ref: ResourceRef, object: KubeObject, how?: ApplyOptions) {
      return apply(await at(ref, how), object, how);
    },
    async patch(ref: ResourceRef, key: KeyLike, changes: Body, how?: WriteOptions) {
      return patch(await at(ref, how), identityOf(key), changes);
    },
    async jsonPatch(ref: ResourceRef, key: KeyLike, operations: Operations, how?: WriteOptions) {
      return jsonPatch(await at(ref, how), identityOf(key), operations);
    },
    async patchStatus(ref: ResourceRef, key: KeyLike, status: unknown, how?: WriteOptions) {
      return writeStatus(await at(ref, how), key, status, MERGE_PATCH);
    },
    async applyStatus(ref: ResourceRef, key: KeyLike, status: unknown, how?: WriteOptions) {
      return writeStatus(await at(ref, how), key, status, APPLY_PATCH);
    },
    async delete(ref: ResourceRef, key: KeyLike, how?: DeleteOptions) {
      return remove(options, resourceOf(ref), identityOf(key), how);
    },
    async subresource(ref: ResourceRef, key: KeyLike, name: string, how?: SubresourceOptions) {
      return callSubresource(await at(ref, how), identityOf(key), name, how);
    },
    conditionally(ref: ResourceRef, key: KeyLike, decide: Decide<unknown>): Promise<unknown> {
      return conditionally(client as Client, options.signal, ref, key, decide);
    },
    [GET_OPTIONS]: () => options,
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
