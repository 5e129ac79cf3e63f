import { isDeepStrictEqual } from "node:util";
import type { V1ConfigMap } from "@kubernetes/client-node";
import { ApiError, type Context, type KeyLike, type KubeObject, type OwnerReference, type Wire } from "oncrd";
import { ConfigMapNames, ConfigMaps, Copies, LABEL, type Mirror } from "./resources.js";

/** Somebody, often the garbage collector, may get between a read and its write. That is no refusal. */
export async function retryIfOvertaken<T>(readAndWrite: () => Promise<T>, retries = 2): Promise<T> {
  try {
    return await readAndWrite();
  } catch (error) {
    const overtaken = error instanceof ApiError && [404, 409].includes(error.code);
    if (!overtaken || retries === 0) throw error;
    return retryIfOvertaken(readAndWrite, retries - 1);
  }
}

export async function removeCopy(mirror: Mirror, cached: KeyLike, { client }: Context): Promise<void> {
  // The cache may not have heard yet that somebody has made the copy their own.
  const copy = await client.get(ConfigMapNames, cached);
  const { namespace, resourceVersion, ownerReferences: owners = [] } = copy?.metadata ?? {};
  const ownerReferences = owners.filter(({ uid }) => uid !== mirror.metadata.uid);
  if (!copy || ownerReferences.length === owners.length) return;
  if (namespace !== mirror.spec.source.namespace)
    return client.delete(ConfigMaps, copy, { ifUnchanged: true });
  // A source that was restored from a copy still names the Mirror as its owner, and would go with it.
  const metadata = { resourceVersion, ownerReferences, labels: { [LABEL]: null } };
  await client.patch(ConfigMapNames, copy, { metadata });
}

/**
 * Not an apply, which would take over a namesake and keep keys that others added. A create fails if the
 * name has been taken since we looked, and an update or a delete fails if the object has changed.
 */
export async function writeCopy(
  mirror: Mirror,
  { data, binaryData }: Wire<V1ConfigMap>,
  namespace: string,
  { cache, client }: Context,
): Promise<"copied" | "taken"> {
  const key = { namespace, name: mirror.spec.source.name };
  const { name, uid = "" } = mirror.metadata;
  const hasContent = (copy: { data?: object; binaryData?: object }): boolean =>
    isDeepStrictEqual([copy.data, copy.binaryData], [data, binaryData]);
  const cached = cache.get(Copies, key);
  const current =
    cached?.metadata.labels?.[LABEL] === name &&
    cached.metadata.ownerReferences?.some((owner) => owner.uid === uid) &&
    hasContent(cached);
  if (current) return "copied";

  const existing = await client.get(ConfigMaps, key);
  const owners = existing?.metadata.ownerReferences ?? [];
  // By name, so that a Mirror that is deleted and made again keeps the copies that are still there.
  const ours = owners.find((owner) => isMirror(owner) && owner.name === name);
  if (existing && !ours) return "taken";

  const owner = { apiVersion: "oncrd.dev/v1", kind: "Mirror", name, uid, controller: true };
  const labels = { ...existing?.metadata.labels, [LABEL]: name };
  const ownerReferences = [owner, ...owners.filter((other) => other !== ours)];
  if (existing && (!existing.immutable || hasContent(existing))) {
    const metadata = { ...existing.metadata, labels, ownerReferences };
    await client.update(ConfigMaps, { metadata, data, binaryData, immutable: existing.immutable });
    return "copied";
  }
  // An immutable copy can only be made again.
  if (existing) await client.delete(ConfigMaps, existing, { ifUnchanged: true });
  const metadata = { ...key, labels, annotations: existing?.metadata.annotations, ownerReferences };
  await client.create(ConfigMaps, { metadata, data, binaryData });
  return "copied";
}

/** The name of another Mirror whose copy this is, if there is one. */
export function otherMirrorOf({ metadata }: KubeObject, mirror: Mirror): string | undefined {
  return metadata.ownerReferences?.find((owner) => isMirror(owner) && owner.name !== mirror.metadata.name)
    ?.name;
}

function isMirror({ apiVersion, kind }: OwnerReference): boolean {
  return apiVersion === "oncrd.dev/v1" && kind === "Mirror";
}
