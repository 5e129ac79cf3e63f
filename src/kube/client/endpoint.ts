import { InputError } from "../../input/validation.js";
import { ApiError, type ApiStatus, hasCode, isObjectNotFound, ResourceUnavailableError } from "../errors.js";
import { idOf, type KeyLike, type KubeObject } from "../objects.js";
import { failureOf } from "../request-summary.js";
import { checkResourceName, type Resource, type ResourceRef, toResource } from "../resource.js";
import { requestWithRetries } from "../retries.js";
import { acceptHeader, collectionPath, type Served, segment, withKind } from "../served.js";
import { type ApiRequest, abortError } from "../transport.js";
import { conditionsIn, statusOf } from "./merge-conditions.js";
import type { ClientOptions, ClientRequest, Unavailable } from "./options.js";
import { noteSentValues, withoutSentValues } from "./sent-values.js";
import { summarize } from "./summarize.js";

export const MERGE_PATCH = "application/merge-patch+json";
export const APPLY_PATCH = "application/apply-patch+yaml";
/** How often a request is sent before its conflict is the caller's. */
export const ATTEMPTS = 10;

export type Identity = {
  namespace?: string | undefined;
  name: string;
  uid?: string;
  resourceVersion?: string;
};

/** What a write adds to the history. */
interface WriteNotes {
  /** The key, if it is one that further writes may go through. */
  readonly through?: Identity;
  /** The types of the conditions that it edits. */
  readonly edited?: readonly string[];
}

/** The requests of one client to one resource, as the cluster serves it now. */
export class Endpoint {
  readonly options: ClientOptions;
  readonly resource: Resource;
  readonly served: Served;

  constructor(options: ClientOptions, resource: Resource, served: Served) {
    this.options = options;
    this.resource = resource;
    this.served = served;
  }

  get metadataOnly(): Endpoint {
    return new Endpoint(this.options, { ...this.resource, metadataOnly: true }, this.served);
  }

  get isCached(): boolean {
    return this.options.sources?.some(({ served }) => served?.name === this.served.name) ?? false;
  }

  cached(key: Identity): KubeObject | undefined {
    for (const source of this.options.sources ?? []) {
      const object = source.served?.name === this.served.name && source.get(idOf(key));
      if (object) return object;
    }
    return undefined;
  }

  collectionOf({ namespace, name }: Partial<Identity>): string {
    if (!this.served.namespaced || namespace) return collectionPath(this.served, namespace);
    throw new InputError(
      `${this.served.name} is namespaced, so ${JSON.stringify(name ?? "an object")} needs a namespace`,
    );
  }

  pathOf(key: Identity): string {
    return `${this.collectionOf(key)}/${segment(key.name)}`;
  }

  statusPathOf(key: Identity): string {
    return this.pathOf(key) + (this.served.hasStatusSubresource ? "/status" : "");
  }

  /** An apiVersion of the object's own is kept, so that the server refuses a body meant for another version. */
  typed<T extends object>(object: T & Pick<KubeObject, "apiVersion" | "kind">): T {
    const { apiVersion, kind } = this.served;
    return { ...object, apiVersion: object.apiVersion ?? apiVersion, kind: object.kind ?? kind };
  }

  async send<T>(request: ClientRequest, observer = this.options.observe?.(this.served, request)): Promise<T> {
    const { options, served } = this;
    const { transport, signal, warnings, fieldManager } = options;
    const { method, path, query, headers, body, isList } = request;
    const guard = options.guard && (() => options.guard?.(method ?? "GET"));
    const onWarning = (text: string): void => {
      const summary = summarize(served, request);
      warnings.add(fieldManager, summary, withoutSentValues(text, summary, body));
    };
    let code: number | undefined;
    const onResponse: ApiRequest["onResponse"] = ({ statusCode }) => {
      code = statusCode;
    };
    try {
      const whole = { method, path, query, headers, body, isList, signal, guard, onResponse, onWarning };
      const answer = await requestWithRetries<T>(transport, whole);
      observer?.ended(code, false);
      return answer;
    } catch (error) {
      observer?.ended(error instanceof ApiError ? error.code : undefined, true);
      const summary = summarize(served, request);
      if (hasCode(error, 404) && !isObjectNotFound(error)) {
        const message = `${served.name} is not served as ${served.version}`;
        throw failureOf(summary, new ResourceUnavailableError(served.name, message));
      }
      if (error instanceof ApiError) noteSentValues(error, summary, body);
      throw failureOf(summary, error);
    }
  }

  /** The error for a patch at `path` that the client itself will not send. */
  conflict(path: string, status: Pick<ApiStatus, "message" | "details">): unknown {
    const request = summarize(this.served, { method: "PATCH", path });
    return failureOf(request, new ApiError({ code: 409, reason: "Conflict", ...status }));
  }

  /** To be called on each object that the server answers with. */
  receive(object: KubeObject): KubeObject {
    this.options.history.receive(withKind(object, this.served), !this.resource.metadataOnly);
    return object;
  }

  async read(key: Identity): Promise<KubeObject> {
    return this.receive(await this.send({ path: this.pathOf(key), headers: acceptHeader(this.resource) }));
  }

  /** Reads what is about to be patched at `path`. Without the right to get it, a dry run of no change shows it. */
  async readToPatch(key: Identity, path = this.pathOf(key)): Promise<KubeObject> {
    try {
      return await this.read(key);
    } catch (error) {
      if (!hasCode(error, 403)) throw error;
      return this.write({ method: "PATCH", path, query: { dryRun: "All" }, body: {} }, MERGE_PATCH);
    }
  }

  /** Reads an object again for a write of its status, and throws if a namesake has its place. */
  async reread(key: Identity): Promise<KubeObject> {
    const object = await this.readToPatch(key, this.statusPathOf(key));
    if (object.metadata.uid === key.uid) return object;
    const message = `${this.served.name} "${key.name}" has been deleted and made again`;
    throw this.conflict(this.statusPathOf(key), { message });
  }

  async write(
    request: ClientRequest,
    type?: string,
    { through, edited }: WriteNotes = {},
  ): Promise<KubeObject> {
    const { options, served } = this;
    const headers = { ...acceptHeader(this.resource), ...(type && { "content-type": type }) };
    const query = { fieldManager: options.fieldManager, ...request.query };
    const whole = { method: request.method, path: request.path, body: request.body, query, headers };
    const observer = options.observe?.(served, whole);
    const object = this.receive(await this.send(whole, observer));
    if (request.query?.dryRun || !object.metadata) return object;
    // Without the subresource, any write can set conditions.
    const carried = edited || served.hasStatusSubresource ? [] : conditionsIn(statusOf(request.body));
    options.history.wrote(object, edited ?? carried?.map(({ type }) => type) ?? [], through);
    observer?.wrote(object, false);
    return object;
  }
}

export async function findServed(
  options: ClientOptions,
  resource: Resource,
  live?: boolean,
): Promise<Served | Unavailable> {
  if (options.signal.aborted) throw abortError(options.signal);
  return options.resolve(resource, options.signal, live);
}

export async function endpointOf(options: ClientOptions, ref: ResourceRef): Promise<Endpoint> {
  const resource = resourceOf(ref);
  const served = await findServed(options, resource);
  if ("message" in served) throw new ResourceUnavailableError(resource.name, served.message);
  return new Endpoint(options, resource, served);
}

export function resourceOf(ref: ResourceRef): Resource {
  if (typeof ref === "string") checkResourceName(ref, "client");
  return toResource(ref);
}

export function identityOf(like: KeyLike): Identity {
  return "metadata" in like ? like.metadata : { namespace: like.namespace, name: like.name };
}

/** For `catch`: a missing object is `undefined`. */
export function unlessNotFound(error: unknown): undefined {
  if (!isObjectNotFound(error)) throw error;
}
