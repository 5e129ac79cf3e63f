import { childOf } from "../async/signals.js";
import { fetchCrd } from "../catalog/crds/fetch.js";
import { Discovery } from "../catalog/discovery/discovery.js";
import { choose } from "../catalog/entry.js";
import { isRecord, must } from "../input/validation.js";
import { type KeyLike, keyOf } from "../kube/objects.js";
import { checkResourceRef, type ResourceRef, splitName, toResource } from "../kube/resource.js";
import { collectionPath, segment } from "../kube/served.js";
import type { Connection } from "./connection.js";
import type { StoredObject } from "./manifests.js";
import { absent } from "./objects.js";

const checkKey = must('an object or a key, such as { name: "a" }', isRecord);

/** Reads an object in the version that a controller of this resource would see. */
export async function getByResource(
  { transport, request }: Connection,
  ref: ResourceRef,
  key: KeyLike,
): Promise<StoredObject | undefined> {
  checkResourceRef(ref, "get: the resource");
  checkKey(key, "get: the key");
  const resource = toResource(ref);
  const { signal } = childOf();
  let { entry } = await fetchCrd(transport, resource.name, signal);
  if (entry.state === "absent") {
    const isWanted = (group: string): boolean => group === splitName(resource.name).group;
    entry = (await new Discovery().refreshed({ transport, signal, isWanted })).get(resource.name);
  }
  if (entry.state === "absent" || entry.state === "unestablished") return undefined;
  const served = choose(resource, entry);
  if ("reason" in served) throw new Error(served.message);
  const { namespace = "default", name } = keyOf(key);
  return request<StoredObject>("GET", `${collectionPath(served, namespace)}/${segment(name)}`).catch(absent);
}
