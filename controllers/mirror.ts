import { type Context, defineController, generationChanged } from "oncrd";
import { otherMirrorOf, removeCopy, writeCopy } from "./mirror/copies.js";
import { type Outcome, outcomeOf } from "./mirror/outcome.js";
import { ConfigMapNames, ConfigMaps, Copies, type Mirror, Mirrors, Namespaces } from "./mirror/resources.js";

export type { Mirror };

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
    const status = reason === "Copied" ? "True" : "False";
    await ctx.setStatus({ copies, conditions: [{ type: "Ready", status, reason, message }] });
    // Every other cause ends with a change to something that is watched.
    if (reason === "CopyFailed") throw new Error(message);
  },
});

async function synchronize(mirror: Mirror, ctx: Context): Promise<Outcome & { copies?: number }> {
  const { namespace: home, name } = mirror.spec.source;
  // Elsewhere no change is heard of, so a copy would go stale unnoticed.
  const isWatched = (namespace: string): boolean =>
    ctx.namespaces.length === 0 || ctx.namespaces.includes(namespace);
  if (!isWatched(home)) {
    const message = `the operator's --namespace leaves out ${home}, so the source cannot be followed. Add that namespace.`;
    return { reason: "NamespaceNotWatched", message };
  }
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
  const tryIn = <T>(namespace: string, work: Promise<T>): Promise<T | undefined> =>
    work.catch((error: Error) => void failures.push(`${namespace}: ${error.message}`));

  for (const copy of ctx.cache.list(ConfigMapNames, { owner: mirror })) {
    const { namespace = "" } = copy.metadata;
    if (copy.metadata.name !== name || targets.includes(namespace)) continue;
    await tryIn(namespace, removeCopy(mirror, copy, ctx));
  }

  const source = await ctx.client.get(ConfigMaps, mirror.spec.source);
  const own = ctx.cache.list(Copies, { owner: mirror }).filter(({ metadata }) => metadata.name === name);
  const cached = new Map(own.map((copy) => [copy.metadata.namespace, copy]));
  const taken: string[] = [];
  let copies = 0;
  for (const namespace of targets.filter(isWatched)) {
    const result =
      source && (await tryIn(namespace, writeCopy(mirror, source, namespace, cached.get(namespace), ctx)));
    if (result === "taken") taken.push(namespace);
    if (result === "copied") copies++;
  }

  const unwatched = targets.filter((namespace) => !isWatched(namespace));
  const sourceMadeBy = source && otherMirrorOf(source, mirror);
  const findings = { hasSource: source !== undefined, sourceMadeBy, unwatched, taken, failures };
  return { copies, ...outcomeOf(mirror.spec.source, findings) };
}
