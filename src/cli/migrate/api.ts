import { CRDS_PATH } from "../../catalog/crds/fetch.js";
import { unlessNotFound } from "../../kube/client/endpoint.js";
import { hasCode } from "../../kube/errors.js";
import type { Key } from "../../kube/objects.js";
import { requestWithRetries } from "../../kube/retries.js";
import { segment } from "../../kube/served.js";
import type { ApiRequest, Query, Transport } from "../../kube/transport.js";
import type { Installed, Spec } from "./spec.js";

export const FIELD_MANAGER = "oncrd-migrate";

/** One cluster. migrate addresses each version by its path, because a catalog would lag behind its changes. */
export interface Api {
  readonly transport: Pick<Transport, "request">;
  readonly signal: AbortSignal;
}

export function send<T>({ transport, signal }: Api, request: Omit<ApiRequest, "signal">): Promise<T> {
  return requestWithRetries<T>(transport, { ...request, signal });
}

export function patch<T>(api: Api, path: string, type: string, body: unknown, query?: Query): Promise<T> {
  const headers = { "content-type": type };
  return send(api, {
    method: "PATCH",
    path,
    headers,
    body,
    query: { fieldManager: FIELD_MANAGER, ...query },
  });
}

export const crdPath = (name: string): string => `${CRDS_PATH}/${segment(name)}`;

export function readCrd(api: Api, name: string): Promise<Installed | undefined> {
  return send<Installed>(api, { path: crdPath(name) }).catch(unlessNotFound);
}

/** Of one object, or without a key of all objects in all namespaces. */
export function objectPath({ group, names }: Spec, version: string, key?: Key): string {
  const scope = key?.namespace ? `/namespaces/${segment(key.namespace)}` : "";
  return `/apis/${group}/${version}${scope}/${names.plural}${key ? `/${segment(key.name)}` : ""}`;
}

export interface Discovered {
  readonly name: string;
  readonly kind: string;
  readonly storageVersionHash?: string;
}

/** What the server says that it serves in one version of a group. */
export async function discover(api: Api, group: string, version: string): Promise<readonly Discovered[]> {
  const path = `/apis/${group}/${version}`;
  return (await send<{ resources?: Discovered[] }>(api, { path }).catch(unlessMissing))?.resources ?? [];
}

/** For `catch`: a 404 of any form is `undefined`. */
export function unlessMissing(error: unknown): undefined {
  if (!hasCode(error, 404)) throw error;
}
