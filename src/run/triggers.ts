import { onAbort, subscribe } from "../async/signals.js";
import { after, jittered } from "../async/time.js";
import type { OnChange } from "../cache/informer.js";
import type { MapContext } from "../definitions/context.js";
import type { Watch } from "../definitions/types.js";
import { freeze, groupOfApiVersion, idOf, type KubeObject, keyOf, revisionOf } from "../kube/objects.js";
import { idIn } from "./cache-reader.js";
import { type Finalizer, hasFinalizer } from "./finalizer.js";
import type { Keys } from "./keys.js";
import type { RunOptions } from "./options.js";

/** Queues every object now, and from then on the keys that each change concerns. */
export function startTriggers(
  run: RunOptions,
  keys: Keys,
  finalizer: Finalizer | undefined,
  { cache, has, log, signal }: MapContext & { signal: AbortSignal },
): void {
  const { controller, kinds, stopping, finalizeOnly, resyncPeriodMs } = run;
  const { primary } = kinds;
  const { filter } = controller;

  function passesFilter(previous: KubeObject, current: KubeObject): boolean {
    if (!filter) return true;
    try {
      return filter(freeze(previous), freeze(current));
    } catch (error) {
      log.error("filter failed", { ...keyOf(current), error });
      return true;
    }
  }

  const onPrimary: OnChange = (id, previous, current) => {
    keys.cacheChanged(id);
    if (!current) {
      if (controller.deleted && !finalizeOnly) keys.owe(id, "owedDeleted");
      if (finalizer?.findsStrays) keys.owe(id, "mayBeStray");
      keys.enqueue(id, "deleted");
    } else if (!previous || mustBeSeen(previous, current, controller.finalizer)) {
      keys.enqueue(id, previous ? "changed" : "created");
    } else if (passesFilter(previous, current)) {
      keys.changed(id, "changed", { previous, current });
    }
  };

  function ownerOf({ metadata }: KubeObject): string[] {
    const { group, kind, namespaced } = kinds.pins.primary.served;
    const owner = metadata.ownerReferences?.find(({ controller }) => controller);
    if (owner?.kind !== kind || groupOfApiVersion(owner.apiVersion) !== group) return [];
    return [idOf({ namespace: namespaced ? metadata.namespace : undefined, name: owner.name })];
  }

  function mappedFrom(object: KubeObject, { map }: Watch): string[] {
    const ids: string[] = [];
    try {
      for (const key of map?.(freeze(object), { cache, has, log }) ?? []) ids.push(idIn(primary, key));
    } catch (error) {
      log.error("map failed", { kind: object.kind, ...keyOf(object), error });
    }
    return ids;
  }

  // It outlasts `stopping`, as objects that go during a stop are still owed their `deleted`.
  primary.listen(onPrimary, signal);
  for (const { source, via } of kinds.secondary) {
    if (via !== "owner" && !via.map) continue;
    const concerned = (object: KubeObject | undefined): string[] =>
      !object ? [] : via === "owner" ? ownerOf(object) : mappedFrom(object, via);
    source.listen((_, previous, current) => {
      for (const id of new Set([...concerned(previous), ...concerned(current)]))
        keys.changed(id, via === "owner" ? "owned" : "watched", { previous, current });
    }, stopping);
  }

  let { signatures } = kinds;
  subscribe(kinds.changed$, stopping, () => {
    const before = signatures;
    ({ signatures } = kinds);
    if ([...signatures].some(([kind, now]) => now !== undefined && now !== before.get(kind)))
      keys.enqueueAll("kind");
  });

  let cancelResync: (() => void) | undefined;
  function enqueueAllAndAgain(cause: "listed" | "resync"): void {
    keys.enqueueAll(cause);
    if (resyncPeriodMs > 0)
      cancelResync = after(jittered(resyncPeriodMs), () => enqueueAllAndAgain("resync"));
  }
  enqueueAllAndAgain("listed");
  onAbort(stopping, () => cancelResync?.());
}

/** Whether an update is one that neither a filter nor a backoff may hold back. */
function mustBeSeen(previous: KubeObject, current: KubeObject, finalizer: string | undefined): boolean {
  // Content that differs within one version was pruned or defaulted by another schema, which no filter expects.
  const { resourceVersion } = current.metadata;
  if (resourceVersion && resourceVersion === previous.metadata.resourceVersion) return true;
  // Nor does one expect a restore of etcd to take an object back.
  if (revisionOf(current.metadata.resourceVersion) < revisionOf(previous.metadata.resourceVersion))
    return true;
  if (current.metadata.deletionTimestamp) return !previous.metadata.deletionTimestamp;
  return finalizer !== undefined && !(hasFinalizer(previous, finalizer) && hasFinalizer(current, finalizer));
}
