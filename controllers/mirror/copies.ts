import { isDeepStrictEqual } from "node:util";
import type { V1ConfigMap } from "@kubernetes/client-node";
import type { Context, DeepReadonly, KubeObject, OwnerReference, Wire } from "oncrd";
import { ConfigMapNames, ConfigMaps, LABEL, type Mirror } from "./resources.js";

export function removeCopy(
  mirror: Mirror,
  cached: DeepReadonly<KubeObject>,
  { client }: Context,
): Promise<void> {
  // The cache may not have heard yet that somebody has made the copy their own.
  return client.conditionally(ConfigMapNames, cached, async (copy, write) => {
    const { namespace, ownerReferences: owners = [] } = copy?.metadata ?? {};
    const ownerReferences = owners.filter(({ uid }) => uid !== mirror.metadata.uid);
    if (ownerReferences.length === owners.length) return;
    if (namespace !== mirror.spec.source.namespace) return write.delete();
    // A source that was restored from a copy still names the Mirror as its owner, and would go with it.
    await write.patch({ metadata: { ownerReferences, labels: { [LABEL]: null } } });
  });
}

/** Not `ctx.children` or an apply, which would keep the keys that others have added to a copy. */
export async function writeCopy(
  mirror: Mirror,
  { data, binaryData }: Wire<V1ConfigMap>,
  namespace: string,
  cached: DeepReadonly<Wire<V1ConfigMap>> | undefined,
  { client }: Context,
): Promise<"copied" | "taken"> {
  const key = { namespace, name: mirror.spec.source.name };
  const { name, uid = "" } = mirror.metadata;
  const hasContent = (copy: { data?: object; binaryData?: object }): boolean =>
    isDeepStrictEqual([copy.data, copy.binaryData], [data, binaryData]);
  if (cached?.metadata.labels?.[LABEL] === name && hasContent(cached)) return "copied";

  return client.conditionally(ConfigMaps, key, async (existing, write) => {
    const owners = existing?.metadata.ownerReferences ?? [];
    // By name, so that a Mirror that is deleted and made again keeps the copies that are still there.
    const ours = owners.find((owner) => isMirror(owner) && owner.name === name);
    if (existing && !ours) return "taken";

    const owner = { apiVersion: "oncrd.dev/v1", kind: "Mirror", name, uid, controller: true };
    const labels = { ...existing?.metadata.labels, [LABEL]: name };
    const ownerReferences = [owner, ...owners.filter((other) => other !== ours)];
    if (existing && (!existing.immutable || hasContent(existing))) {
      const metadata = { ...existing.metadata, labels, ownerReferences };
      await write.update({ metadata, data, binaryData, immutable: existing.immutable });
      return "copied";
    }
    // An immutable copy can only be made again.
    if (existing) await write.delete();
    const metadata = { labels, annotations: existing?.metadata.annotations, ownerReferences };
    await write.create({ metadata, data, binaryData });
    return "copied";
  });
}

/** The name of another Mirror whose copy this is, if there is one. */
export function otherMirrorOf({ metadata }: KubeObject, mirror: Mirror): string | undefined {
  return metadata.ownerReferences?.find((owner) => isMirror(owner) && owner.name !== mirror.metadata.name)
    ?.name;
}

function isMirror({ apiVersion, kind }: OwnerReference): boolean {
  return apiVersion === "oncrd.dev/v1" && kind === "Mirror";
}
