import { isDeepStrictEqual } from "node:util";
import type { V1ConfigMap, V1LabelSelector } from "@kubernetes/client-node";
import {
  type Context,
  defineController,
  generationChanged,
  type KeyLike,
  type KubeObject,
  resource,
  type StatusCondition,
  setCondition,
  type Wire,
} from "oncrd";

export interface Mirror extends KubeObject {
  spec: { source: { namespace: string; name: string }; namespaceSelector: V1LabelSelector };
  status?: { copies?: number; conditions?: StatusCondition[] };
}

const LABEL = "oncrd.dev/mirror";

const Mirrors = resource<Mirror>("mirrors.oncrd.dev", { versions: ["v1"], scope: "Cluster" });
const Namespaces = resource("namespaces", { metadataOnly: true, scope: "Cluster" });
// Only copies are cached with their data. Of any other ConfigMap it is enough to hear that it changed.
const Copies = resource<V1ConfigMap>("configmaps", { labelSelector: LABEL });
const ConfigMapNames = resource("configmaps", { metadataOnly: true });
const ConfigMaps = resource<V1ConfigMap>("configmaps");

/** Keeps a copy of a ConfigMap in every namespace that a Mirror selects. */
export const mirror = defineController({
  name: "mirror",
  requiresCRD: Mirrors,
  owns: [Copies],
  indexes: { configMap: ({ spec }) => [spec.source.name] },
  watches: [
    { resource: Namespaces, map: (_, { cache }) => cache.list(Mirrors) },
    // A ConfigMap of that name is a source, a copy, or in the way of one.
    {
      resource: ConfigMapNames,
      map: ({ metadata }, { cache }) => cache.list(Mirrors, { index: ["configMap", metadata.name] }),
    },
  ],
  filter: generationChanged,
  rbac: [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get"] }],

  async reconcile(mirror, ctx) {
    // The garbage collector removes the copies of a deleted Mirror.
    if (mirror.metadata.deletionTimestamp) return;
    const { copies = 0, reason, message } = await synchronize(mirror, ctx);
    const conditions = setCondition(mirror.status?.conditions, {
      type: "Ready",
      status: reason === "Copied" ? "True" : "False",
      reason,
      message,
      observedGeneration: mirror.metadata.generation,
    });
    const status = { copies, conditions };
    if (!isDeepStrictEqual(status, mirror.status)) await ctx.client.applyStatus(Mirrors, mirror, status);
    // Every other cause ends with a change to something that is watched.
    if (reason === "CopyFailed") throw new Error(message);
  },
});

interface Outcome {
  reason: "Copied" | "InvalidSelector" | "SourceNotFound" | "Conflict" | "CopyFailed";
  message: string;
  copies?: number;
}

async function synchronize(mirror: Mirror, ctx: Context): Promise<Outcome> {
  const { namespace: home, name } = mirror.spec.source;
  let targets: string[];
  try {
    targets = ctx.cache
      .list(Namespaces, { labels: mirror.spec.namespaceSelector })
      .filter(({ metadata }) => metadata.name !== home && !metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.name)
      .sort();
  } catch (error) {
    return { reason: "InvalidSelector", message: `spec.namespaceSelector: ${(error as Error).message}` };
  }

  // One namespace that refuses, by a quota or a policy, does not hold up the others.
  const failures: string[] = [];
  const failedIn = (namespace?: string) => (error: Error) =>
    void failures.push(`${namespace}: ${error.message}`);

  for (const copy of ctx.cache.list(ConfigMapNames, { owner: mirror })) {
    const { namespace = "" } = copy.metadata;
    if (copy.metadata.name !== name || targets.includes(namespace)) continue;
    await removeCopy(mirror, copy, ctx).catch(failedIn(namespace));
  }

  const source = await ctx.client.get(ConfigMaps, mirror.spec.source);
  const taken: string[] = [];
  let copies = 0;
  for (const namespace of targets) {
    const result = source && (await writeCopy(mirror, source, namespace, ctx).catch(failedIn(namespace)));
    if (result === "taken") taken.push(namespace);
    if (result === "copied") copies++;
  }

  if (failures.length > 0) return { copies, reason: "CopyFailed", message: firstFew(failures) };
  if (!source) return { reason: "SourceNotFound", message: `there is no ConfigMap "${name}" in "${home}"` };
  if (taken.length === 0) return { copies, reason: "Copied", message: "every selected namespace has a copy" };
  const message = `another ConfigMap is named "${name}" in ${firstFew(taken)}. Delete it, or narrow the selector.`;
  return { copies, reason: "Conflict", message };
}

async function removeCopy(mirror: Mirror, cached: KeyLike, { client }: Context): Promise<void> {
  // The cache may not have heard yet that somebody has made the copy their own.
  const copy = await client.get(ConfigMapNames, cached);
  const { namespace, resourceVersion, ownerReferences: owners = [] } = copy?.metadata ?? {};
  const ownerReferences = owners.filter(({ uid }) => uid !== mirror.metadata.uid);
  if (!copy || ownerReferences.length === owners.length) return;
  if (namespace !== mirror.spec.source.namespace) return client.delete(ConfigMaps, copy);
  // A source that was restored from a copy still names the Mirror as its owner, and would go with it.
  const metadata = { resourceVersion, ownerReferences, labels: { [LABEL]: null } };
  await client.patch(ConfigMapNames, copy, { metadata });
}

/**
 * Not an apply, which would take over a namesake and keep keys that others added. A create fails if the
 * name has been taken since we looked, and an update fails if the object has changed.
 */
async function writeCopy(
  mirror: Mirror,
  { data, binaryData }: Wire<V1ConfigMap>,
  namespace: string,
  { cache, client }: Context,
): Promise<"copied" | "taken"> {
  const key = { namespace, name: mirror.spec.source.name };
  const { name, uid = "" } = mirror.metadata;
  const cached = cache.get(Copies, key);
  const current =
    cached?.metadata.labels?.[LABEL] === name &&
    cached.metadata.ownerReferences?.some((owner) => owner.uid === uid) &&
    isDeepStrictEqual([cached.data, cached.binaryData], [data, binaryData]);
  if (current) return "copied";

  const existing = await client.get(ConfigMaps, key);
  const owners = existing?.metadata.ownerReferences ?? [];
  // By name, so that a Mirror that is deleted and made again keeps the copies that are still there.
  const ours = owners.find(
    (owner) => owner.apiVersion === "oncrd.dev/v1" && owner.kind === "Mirror" && owner.name === name,
  );
  if (existing && !ours) return "taken";

  const owner = { apiVersion: "oncrd.dev/v1", kind: "Mirror", name, uid, controller: true };
  const metadata = {
    ...(existing?.metadata ?? key),
    labels: { ...existing?.metadata.labels, [LABEL]: name },
    ownerReferences: [owner, ...owners.filter((other) => other !== ours)],
  };
  await (existing
    ? client.update(ConfigMaps, { metadata, data, binaryData })
    : client.create(ConfigMaps, { metadata, data, binaryData }));
  return "copied";
}

function firstFew(items: readonly string[]): string {
  return items.slice(0, 5).join(", ") + (items.length > 5 ? ` and ${items.length - 5} more` : "");
}
