import { sleep } from "../../async/time.js";
import { InputError } from "../../input/validation.js";
import { ApiError, hasCode, isObjectNotFound, isWarmingUp, ResourceUnavailableError } from "../errors.js";
import type { KeyLike, KubeObject, OwnerReference } from "../objects.js";
import { listPages } from "../pages.js";
import { checkResourceName, type Resource, type ResourceRef, toResource } from "../resource.js";
import { allOf, formatLabelSelector, labelRequirements } from "../selectors.js";
import { acceptHeader, collectionPath, type Served, segment, withKind } from "../served.js";
import { type ApiRequest, abortError, type Transport } from "../transport.js";
import type { ApplyOptions, Client, ListOptions } from "./types.js";

const MERGE_PATCH = "application/merge-patch+json";
const APPLY_PATCH = "application/apply-patch+yaml";
const ATTEMPTS = 10;

/** Why a resource cannot be used. `absent` means that it certainly has no objects. */
export interface Unavailable {
  readonly message: string;
  readonly absent: boolean;
}

export interface ClientOptions {
  readonly transport: Transport;
  /** `live` asks the server, whatever is known already. */
  resolve(resource: Resource, signal: AbortSignal, live?: boolean): Promise<Served | Unavailable>;
  readonly fieldManager: string;
  /** What a list that names no namespace covers. Empty: the whole cluster. */
  readonly namespaces: readonly string[];
  /** Once it fires, requests are aborted and refused. */
  readonly signal: AbortSignal;
  /** Throws if a request must not be sent now. */
  guard?(method: string): void;
  /** Whether its user is handed objects of this resource that lack all but their metadata. */
  cachesMetadataOf?(name: string): boolean;
  /** Told what each write returned. `gone` says that the object no longer exists. */
  onWrite?(served: Served, object: KubeObject, gone: boolean): void;
}

/** A resource that a call has resolved. */
interface Target {
  readonly resource: Resource;
  readonly served: Served;
}

type Identity = { namespace?: string | undefined; name: string; uid?: string; resourceVersion?: string };
type Body = { metadata?: Partial<Identity> & { ownerReferences?: readonly OwnerReference[] } };

export function createClient(options: ClientOptions): Client {
  const { transport, signal, fieldManager } = options;
  /** The resourceVersion that the last write through an object produced, which saves the next a conflict. */
  const latestVersions = new WeakMap<Identity, string | undefined>();

  async function find(resource: Resource, live?: boolean): Promise<Served | Unavailable> {
    if (signal.aborted) throw abortError(signal);
    return options.resolve(resource, signal, live);
  }

  async function target(ref: ResourceRef): Promise<Target> {
    const resource = resourceOf(ref);
    const served = await find(resource);
    if ("message" in served) throw new ResourceUnavailableError(resource.name, served.message);
    return { resource, served };
  }

  async function send<T>({ served }: Target, request: Omit<ApiRequest, "signal">): Promise<T> {
    const guard = options.guard && (() => options.guard?.(request.method ?? "GET"));
    for (let attempt = 1; ; attempt++) {
      try {
        return await transport.request<T>({ ...request, signal, guard });
      } catch (error) {
        if (hasCode(error, 404) && !isObjectNotFound(error)) {
          throw new ResourceUnavailableError(
            served.name,
            `${served.name} is not served as ${served.version}`,
          );
        }
        // A 429 promises that nothing was done, so even a write can be sent again.
        if (!hasCode(error, 429) || attempt === ATTEMPTS) throw error;
        await sleep(
          isWarmingUp(error) ? 10 * 2 ** attempt : 1000 * (error.details?.retryAfterSeconds ?? 1),
          signal,
        );
      }
    }
  }

  async function read(at: Target, key: Identity): Promise<KubeObject> {
    const request = { path: objectPath(at.served, key), headers: acceptHeader(at.resource) };
    return withKind(await send<KubeObject>(at, request), at.served);
  }

  async function write(at: Target, request: Omit<ApiRequest, "signal">, type?: string): Promise<KubeObject> {
    const headers = { ...acceptHeader(at.resource), ...(type && { "content-type": type }) };
    const object = await send<KubeObject>(at, { query: { fieldManager }, ...request, headers });
    options.onWrite?.(at.served, withKind(object, at.served), false);
    return object;
  }

  async function writeStatus(
    ref: ResourceRef,
    like: KeyLike,
    status: unknown,
    type: string,
  ): Promise<KubeObject> {
    const at = await target(ref);
    const { apiVersion, kind, hasStatusSubresource } = at.served;
    const key = identityOf(like);
    const path = objectPath(at.served, key) + (hasStatusSubresource ? "/status" : "");
    const applying = type === APPLY_PATCH;
    const query = applying ? { fieldManager: `${fieldManager}-status`, force: true } : { fieldManager };
    // An apply with no UID would create the object.
    const uid =
      key.uid ?? (applying && !hasStatusSubresource ? (await read(at, key)).metadata.uid : undefined);
    // The status subresource of a custom resource ignores the UID, but does check the resourceVersion.
    const pinned = uid !== undefined && hasStatusSubresource;
    let resourceVersion = pinned ? (latestVersions.get(key) ?? key.resourceVersion) : undefined;
    for (let attempt = 1; ; attempt++) {
      if (pinned && !resourceVersion) {
        const current = (await read(at, key)).metadata;
        if (current.uid !== uid) throw replacedError(at.served, key);
        resourceVersion = current.resourceVersion;
      }
      const metadata = { name: key.name, uid, resourceVersion };
      const body = applying ? { apiVersion, kind, metadata, status } : { metadata, status };
      try {
        const written = await write(at, { method: "PATCH", path, query, body }, type);
        latestVersions.set(key, written.metadata.resourceVersion);
        return written;
      } catch (error) {
        if (!pinned || !hasCode(error, 409) || attempt === ATTEMPTS) throw error;
        resourceVersion = undefined;
      }
    }
  }

  const client = {
    async get(ref: ResourceRef, key: KeyLike) {
      return read(await target(ref), identityOf(key)).catch((error) => {
        if (!isObjectNotFound(error)) throw error;
      });
    },

    async list(ref: ResourceRef, { namespace, labels }: ListOptions = {}) {
      const at = await target(ref);
      const { resource, served } = at;
      const labelSelector = allOf(
        resource.labelSelector,
        labels && formatLabelSelector(labelRequirements(labels)),
      );
      const query = { labelSelector, fieldSelector: resource.fieldSelector };
      const pages = { request: <T>(request: ApiRequest) => send<T>(at, request) };
      const objects: KubeObject[] = [];
      for (const each of namespace ? [namespace] : scopesOf(served, options.namespaces)) {
        const request = {
          path: collectionPath(served, each),
          query,
          headers: acceptHeader(resource, "List"),
          signal,
        };
        await listPages(pages, request, ({ items }) => {
          for (const item of items ?? []) objects.push(withKind(item, served));
        });
      }
      return objects;
    },

    async create(ref: ResourceRef, object: Body) {
      const at = await target(ref);
      const path = collectionPath(at.served, namespaceOf(at.served, object.metadata ?? {}));
      return write(at, { method: "POST", path, body: typed(object, at.served) });
    },

    async update(ref: ResourceRef, object: KubeObject) {
      const at = await target(ref);
      const isBare = Object.keys(object).every((field) => ["apiVersion", "kind", "metadata"].includes(field));
      if (at.resource.metadataOnly || (isBare && options.cachesMetadataOf?.(at.served.name))) {
        throw new InputError(`an update of metadataOnly ${at.served.name} would erase the rest. Use patch.`);
      }
      const path = objectPath(at.served, object.metadata);
      return write(at, { method: "PUT", path, body: typed(object, at.served) });
    },

    async apply(ref: ResourceRef, object: Body, { owner, force = true }: ApplyOptions = {}) {
      const at = await target(ref);
      const metadata = { ...object.metadata, managedFields: undefined };
      if (owner) Object.assign(metadata, ownedBy(owner, object, at.served));
      const path = objectPath(at.served, metadata as Identity);
      const body = typed({ ...object, metadata }, at.served);
      return write(at, { method: "PATCH", path, query: { fieldManager, force }, body }, APPLY_PATCH);
    },

    async patch(ref: ResourceRef, like: KeyLike, patch: Body) {
      const at = await target(ref);
      const key = identityOf(like);
      const body = key.uid ? { ...patch, metadata: { ...patch.metadata, uid: key.uid } } : patch;
      const written = await write(
        at,
        { method: "PATCH", path: objectPath(at.served, key), body },
        MERGE_PATCH,
      );
      latestVersions.set(key, written.metadata.resourceVersion);
      return written;
    },

    patchStatus: (ref: ResourceRef, key: KeyLike, status: unknown) =>
      writeStatus(ref, key, status, MERGE_PATCH),
    applyStatus: (ref: ResourceRef, key: KeyLike, status: unknown) =>
      writeStatus(ref, key, status, APPLY_PATCH),

    async delete(ref: ResourceRef, like: KeyLike) {
      const resource = resourceOf(ref);
      const key = identityOf(like);
      const isKindGone = (found: Served | Unavailable): boolean => "absent" in found && found.absent;
      if (isKindGone(await find(resource))) return;
      const at = await target(resource);
      const body = { propagationPolicy: "Background", preconditions: key.uid ? { uid: key.uid } : undefined };
      try {
        const request = { method: "DELETE", path: objectPath(at.served, key), body } as const;
        const answer = await send<KubeObject & { details?: { uid?: string } }>(at, request);
        const lingers = answer.metadata?.deletionTimestamp !== undefined;
        const uid = answer.details?.uid ?? answer.metadata?.uid;
        options.onWrite?.(at.served, lingers ? answer : { metadata: { ...key, uid } }, !lingers);
      } catch (error) {
        // The conflict is with a namesake, so the object that was meant has gone.
        if (isObjectNotFound(error) || (key.uid && hasCode(error, 409) && error.message.includes(key.uid)))
          return;
        if (!(error instanceof ResourceUnavailableError && isKindGone(await find(resource, true))))
          throw error;
      }
    },
  };
  return client as Client;
}

/** The namespaces to list one by one, where `undefined` is all of them at once. */
export function scopesOf(served: Served, namespaces: readonly string[]): readonly (string | undefined)[] {
  return served.namespaced && namespaces.length > 0 ? namespaces : [undefined];
}

function resourceOf(ref: ResourceRef): Resource {
  if (typeof ref === "string") checkResourceName(ref, "client");
  return toResource(ref);
}

function identityOf(like: KeyLike): Identity {
  return "metadata" in like ? like.metadata : { namespace: like.namespace, name: like.name };
}

function namespaceOf(served: Served, { namespace, name }: Partial<Identity>): string | undefined {
  if (!served.namespaced || namespace) return namespace;
  throw new InputError(
    `${served.name} is namespaced, so ${JSON.stringify(name ?? "an object")} needs a namespace`,
  );
}

function objectPath(served: Served, key: Identity): string {
  return `${collectionPath(served, namespaceOf(served, key))}/${segment(key.name)}`;
}

/** An apiVersion of the object's own is kept, so that the server refuses a body meant for another version. */
function typed(object: Body & Partial<Pick<KubeObject, "apiVersion" | "kind">>, served: Served): object {
  return { ...object, apiVersion: object.apiVersion ?? served.apiVersion, kind: object.kind ?? served.kind };
}

function ownedBy(
  owner: NonNullable<ApplyOptions["owner"]>,
  { metadata }: Body,
  served: Served,
): Body["metadata"] {
  const { apiVersion, kind } = owner;
  const { name, uid, namespace: ownerNamespace } = owner.metadata;
  if (!apiVersion || !kind || !uid)
    throw new InputError("an owner must be an object that was read from the cluster");
  const namespace = served.namespaced ? (metadata?.namespace ?? ownerNamespace) : undefined;
  // The garbage collector would find no such owner, and delete the object.
  if (ownerNamespace && namespace !== ownerNamespace) {
    throw new InputError(
      `the ${kind} "${name}" can own only objects in its own namespace, "${ownerNamespace}"`,
    );
  }
  const others = (metadata?.ownerReferences ?? []).filter((reference) => reference.uid !== uid);
  const reference = { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true };
  return { namespace, ownerReferences: [...others, reference] };
}

function replacedError(served: Served, { name }: Identity): ApiError {
  const message = `${served.name} "${name}" has been deleted and made again`;
  return new ApiError({ code: 409, reason: "Conflict", message });
}
