import { closest, InputError } from "../../input/validation.js";
import { ApiError, type ApiStatus, hasCode, isObjectNotFound, ResourceUnavailableError } from "../errors.js";
import { idOf, type KeyLike, type KubeObject } from "../objects.js";
import { failureOf } from "../request-summary.js";
import { checkResourceName, type Resource, type ResourceRef, toResource } from "../resource.js";
import { requestWithRetries } from "../retries.js";
import { acceptHeader, collectionPath, type Served, segment, withKind } from "../served.js";
import { type ApiRequest, abortError } from "../transport.js";
import { conditionsIn, statusOf } from "./merge-conditions.js";
import type { CachedKind, ClientOptions, ClientRequest, Found } from "./options.js";
import { noteSentValues, withoutSentValues } from "./sent-values.js";
import { summarize } from "./summarize.js";
import type { WriteOptions } from "./types.js";

export const MERGE_PATCH = "application/merge-patch+json";
export const JSON_PATCH = "application/json-patch+json";
export const APPLY_PATCH = "application/apply-patch+yaml";

export type Identity = {
  namespace?: string | undefined;
  name: string;
  uid?: string;
  resourceVersion?: string;
};

/** What a write tells the `ConditionTracker` and the observer. */
interface WriteNotes {
  /** The key, if it is one that further writes may go through. */
  readonly through?: Identity;
  /** The types of the conditions that it edits. */
  readonly edited?: readonly string[];
  /** The fields that it may change, in the shape of a merge patch, if its body has another. */
  readonly touched?: object | undefined;
}

/** The requests of one client to one resource, as the cluster serves it now. */
export class Endpoint {
  readonly options: ClientOptions;
  readonly resource: Resource;
  readonly served: Served;
  /** Whether each of its writes is a dry run. */
  readonly isDryRun: boolean;

  constructor(options: ClientOptions, resource: Resource, served: Served, isDryRun = false) {
    this.options = options;
    this.resource = resource;
    this.served = served;
    this.isDryRun = isDryRun;
  }

  get metadataOnly(): Endpoint {
    return new Endpoint(this.options, { ...this.resource, metadataOnly: true }, this.served, this.isDryRun);
  }

  /** Whether `cached` is a fair guess at an object, also when it finds none. */
  isCached(key: Identity): boolean {
    const knows = (source: CachedKind): boolean =>
      source.served?.name === this.served.name && !source.leavesOut?.(idOf(key));
    return this.options.sources?.some(knows) ?? false;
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
    const { method, path, query, headers, body, isList, isText, limitBytes, onBody } = request;
    let code: number | undefined;
    // Spelled out, as a spread that adds fields is several times slower.
    // biome-ignore format: the plain fields on one line
    const whole: ApiRequest = {
      method, path, query, headers, body, isList, isText, limitBytes, onBody, signal,
      guard: options.guard?.bind(options, method ?? "GET"),
      onResponse({ statusCode }) {
        code = statusCode;
      },
      onWarning(text) {
        const summary = summarize(served, request);
        warnings.add(fieldManager, summary, withoutSentValues(text, summary, body));
      },
    };
    const send = (): Promise<T> => requestWithRetries<T>(transport, whole);
    try {
      const answer = await (observer?.intercept?.(send, () => code) ?? send()).finally(options.untilResume);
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
    this.options.conditionTracker.receive(withKind(object, this.served), !this.resource.metadataOnly);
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

  /** Reads an object again for a patch at `path`, and throws if a namesake has its place. */
  async reread(key: Identity, path = this.statusPathOf(key)): Promise<KubeObject> {
    const object = await this.readToPatch(key, path);
    if (object.metadata.uid === key.uid) return object;
    const message = `${this.served.name} "${key.name}" has been deleted and made again`;
    throw this.conflict(path, { message });
  }

  /** A write that is answered with the object. */
  write(request: ClientRequest, type?: string, notes?: WriteNotes): Promise<KubeObject> {
    return this.#write(request, type, notes, true);
  }

  /** A write whose answer may be of another kind, such as a Scale or a TokenRequest. */
  writeSubresource(request: ClientRequest, type?: string, notes?: WriteNotes): Promise<KubeObject> {
    return this.#write(request, type, notes, false);
  }

  async #write(
    { method, path, body, query: own }: ClientRequest,
    type: string | undefined,
    { through, edited, touched }: WriteNotes = {},
    isObject: boolean,
  ): Promise<KubeObject> {
    const { options, served, isDryRun } = this;
    const headers: Record<string, string> = (isObject && acceptHeader(this.resource)) || {};
    if (type) headers["content-type"] = type;
    const query = { fieldManager: options.fieldManager, ...own, dryRun: isDryRun ? "All" : own?.dryRun };
    const whole = { method, path, body, query, headers };
    const observer = options.observe?.(served, touched ? { ...whole, body: touched } : whole);
    const answer = await this.send<KubeObject>(whole, observer);
    // What a caller's dry run shows was never stored, so no later write may build on it.
    if (isDryRun && !own?.dryRun) return isObject ? withKind(answer, served) : answer;
    if (isObject || answer.kind === served.kind) this.receive(answer);
    // A Scale has the object's UID and version. What a POST to a subresource makes has neither.
    if (query.dryRun || !answer.metadata || (!isObject && method === "POST")) return answer;
    // Without the subresource, any write can set conditions.
    const carried = edited || served.hasStatusSubresource ? [] : conditionsIn(statusOf(body));
    options.conditionTracker.wrote(answer, edited ?? carried?.map(({ type }) => type) ?? [], through);
    if (isObject && !this.resource.metadataOnly)
      for (const source of options.sources ?? [])
        if (source.served?.name === served.name) source.offer?.(answer);
    observer?.wrote(answer, false);
    return answer;
  }
}

export function findServed(
  options: ClientOptions,
  resource: Resource,
  live?: boolean,
): Found | Promise<Found> {
  if (options.signal.aborted) throw abortError(options.signal);
  return options.resolve(resource, options.signal, live);
}

export async function endpointOf(
  options: ClientOptions,
  ref: ResourceRef,
  how?: WriteOptions,
): Promise<Endpoint> {
  const resource = resourceOf(ref);
  const dryRun = how !== undefined && asksForDryRun(how);
  const served = await findServed(options, resource);
  if ("message" in served) throw new ResourceUnavailableError(resource.name, served.message);
  return new Endpoint(options, resource, served, dryRun);
}

/** Other unknown options are ignored, but this slip would make a real write of a trial. */
function asksForDryRun(how: WriteOptions): boolean {
  for (const option in how) {
    if (closest(option, ["dryRun"]))
      throw new InputError(`client: unknown option "${option}". Write "dryRun".`);
  }
  return Boolean(how?.dryRun);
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
