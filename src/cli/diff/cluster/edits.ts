// What a write makes of an object, for a version of it that the server has never stored.
import { isDeepStrictEqual } from "node:util";
import { applyPatch, type Operation } from "rfc6902";
import { throughJson } from "../../../input/json.js";
import { isRecord } from "../../../input/validation.js";
import { APPLY_PATCH, JSON_PATCH } from "../../../kube/client/endpoint.js";
import { ApiError } from "../../../kube/errors.js";
import { copy, type KubeObject, type ObjectMeta, type UntypedObject } from "../../../kube/objects.js";
import type { ApiRequest } from "../../../kube/transport.js";
import { Managers } from "../../../run/children/repair/managers.js";
import { merge } from "../../../run/children/repair/merge.js";

/** The garbage collector takes these off within moments. */
const PASSING_FINALIZERS = ["orphan", "foregroundDeletion"];

export function isApply({ headers }: ApiRequest): boolean {
  return headers?.["content-type"] === APPLY_PATCH;
}

/** The object after a PATCH or a PUT, without the server's defaults. Its preconditions are in its metadata. */
export function edited(object: KubeObject, request: ApiRequest): UntypedObject {
  const body = throughJson(request.body) as UntypedObject;
  if (request.method === "PUT") return body;
  if (isApply(request)) {
    const holders = new Managers(object, String(request.query?.fieldManager)).holders("");
    return merge(
      object,
      body,
      { ...holders, fresh: undefined },
      ({ holder }) => holder !== "us",
    ) as UntypedObject;
  }
  if (request.headers?.["content-type"] !== JSON_PATCH) return mergePatched(object, body) as UntypedObject;
  const patched = copy(object) as UntypedObject;
  if (!applyPatch(patched, body as unknown as Operation[]).some(Boolean)) return patched;
  throw new ApiError({ code: 422, reason: "Invalid", message: "the server rejected our request" });
}

export function mergePatched(value: unknown, patch: unknown): unknown {
  if (!isRecord(patch)) return patch;
  const merged = new Map(Object.entries(isRecord(value) ? value : {}));
  for (const [key, inner] of Object.entries(patch)) {
    if (inner === null) merged.delete(key);
    else if (inner !== undefined) merged.set(key, mergePatched(merged.get(key), inner));
  }
  return Object.fromEntries(merged);
}

/** The least merge patch from one value to another. */
export function changesBetween(from: unknown, to: unknown): unknown {
  if (!isRecord(from) || !isRecord(to)) return to ?? null;
  const changed = Object.keys({ ...from, ...to }).filter((key) => !isDeepStrictEqual(from[key], to[key]));
  return Object.fromEntries(changed.map((key) => [key, changesBetween(from[key], to[key])]));
}

export function withMetadata(object: KubeObject, metadata: Partial<ObjectMeta>): UntypedObject {
  return { ...object, metadata: { ...object.metadata, ...metadata } };
}

/** The metadata that only the server writes. */
export function serversOwn({ metadata }: KubeObject): Partial<ObjectMeta> {
  const { uid, resourceVersion, generation, creationTimestamp, managedFields } = metadata;
  const { deletionTimestamp, deletionGracePeriodSeconds } = metadata;
  // biome-ignore format: one line
  return { uid, resourceVersion, generation, creationTimestamp, managedFields, deletionTimestamp, deletionGracePeriodSeconds };
}

/** Whether the object is being deleted, and no finalizer holds it. */
export function isGoing({ metadata: { deletionTimestamp, finalizers = [] } }: KubeObject): boolean {
  return Boolean(deletionTimestamp) && finalizers.every((each) => PASSING_FINALIZERS.includes(each));
}

/** Throws as the server would if a write is meant for another object, or another version of it. */
export function checkPreconditions(given: Partial<ObjectMeta> | undefined, { metadata }: KubeObject): void {
  for (const field of ["uid", "resourceVersion"] as const) {
    if (!given?.[field] || given[field] === metadata[field]) continue;
    const message = `"${metadata.name}" has been modified: its ${field} is not ${given[field]}`;
    throw new ApiError({ code: 409, reason: "Conflict", message });
  }
}
