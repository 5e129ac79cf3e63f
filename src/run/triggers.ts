import { onAbort, subscribe } from "../async/signals.js";
import { after, jittered } from "../async/time.js";
import type { WorkQueue } from "../async/work-queue.js";
import type { OnChange } from "../cache/informer.js";
import type { Source } from "../cluster/source.js";
import type { MapContext } from "../definitions/context.js";
import type { Watch } from "../definitions/types.js";
import { freeze, groupOfApiVersion, idOf, type KubeObject, keyOf } from "../kube/objects.js";
import { idIn } from "./cache-reader.js";
import type { Reconciler } from "./reconciler.js";
import type { Run } from "./run.js";

/** Fills a run's queue: with every object now, and from then on with each change, until it closes. */
export function feedQueue(
  run: Run,
  queue: WorkQueue,
  reconciler: Reconciler,
  { cache, has, log }: MapContext,
): void {
  const { controller, sources, ownWrites, resyncPeriodMs } = run;
  const { primary } = sources;
  const { owns = [], watches = [], filter } = controller;

  function passesFilter(previous: KubeObject, current: KubeObject): boolean {
    if (!filter || reconciler.needsWork(previous, current)) return true;
    // Content that differs within one version was pruned or defaulted by another schema, which no filter expects.
    if (previous.metadata.resourceVersion === current.metadata.resourceVersion) return true;
    try {
      return filter(freeze(previous), freeze(current));
    } catch (error) {
      log.error("filter failed", { ...keyOf(current), error });
      return true;
    }
  }

  const onPrimary: OnChange = (id, previous, current) => {
    const awaited = ownWrites.caughtUp(primary, id);
    if (!current) reconciler.left(id);
    if (awaited || !previous || !current || passesFilter(previous, current)) queue.add(id);
  };

  function enqueueOwner({ metadata }: KubeObject): void {
    const { group, kind, namespaced } = sources.pins.primary.served;
    const owner = metadata.ownerReferences?.find(({ controller }) => controller);
    if (owner?.kind !== kind || groupOfApiVersion(owner.apiVersion) !== group) return;
    queue.add(idOf({ namespace: namespaced ? metadata.namespace : undefined, name: owner.name }));
  }

  function enqueueMapped({ map }: Watch, object: KubeObject): void {
    try {
      for (const key of map?.(freeze(object), { cache, has, log }) ?? []) queue.add(idIn(primary, key));
    } catch (error) {
      log.error("map failed", { kind: object.kind, ...keyOf(object), error });
    }
  }

  /** In the order of `sources.secondary`. */
  const handlers = [
    ...owns.map(() => enqueueOwner),
    ...watches.map((watch) => watch.map && ((object: KubeObject) => enqueueMapped(watch, object))),
  ];

  sources.onChange = (source: Source, id, previous, current) => {
    if (source === primary) onPrimary(id, previous, current);
    if (queue.closed.aborted) return;
    for (let index = 0; index < handlers.length; index++) {
      if (sources.secondary[index] !== source) continue;
      if (previous) handlers[index]?.(previous);
      if (current) handlers[index]?.(current);
    }
  };

  function enqueueAll(): void {
    for (const id of primary.ids()) queue.add(id, "low");
  }

  let { attachments } = sources;
  subscribe(sources.changed$, queue.closed, () => {
    if (attachments === sources.attachments) return;
    ({ attachments } = sources);
    enqueueAll();
  });

  let cancelResync: (() => void) | undefined;
  function resync(): void {
    enqueueAll();
    if (resyncPeriodMs > 0) cancelResync = after(jittered(resyncPeriodMs), resync);
  }
  resync();
  onAbort(queue.closed, () => cancelResync?.());
}
