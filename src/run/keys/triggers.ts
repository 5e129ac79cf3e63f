import { onAbort, subscribe } from "../../async/signals.js";
import { jittered } from "../../async/time.js";
import type { OnChange } from "../../cache/informer.js";
import type { Source } from "../../cluster/source.js";
import type { MapContext } from "../../definitions/context.js";
import { generationChanged } from "../../definitions/define.js";
import type { Watch } from "../../definitions/types.js";
import { ResourcePendingError } from "../../kube/errors.js";
import { freeze, isNewer, type KubeObject, keyOf } from "../../kube/objects.js";
import { hasFinalizer } from "../hooks/finalizer.js";
import type { RunOptions } from "../options.js";
import type { RunParts } from "../parts.js";
import { idIn } from "../reads/cache-reader.js";
import type { Cause } from "./causes.js";
import { changeOf, differencesToShow } from "./changes.js";
import { startReadTriggers } from "./read-triggers.js";

/** Queues every object now, and from then on the keys that each change concerns. */
export function startTriggers(
  run: RunOptions,
  parts: RunParts,
  { cache, has, availability, log, signal }: MapContext & { signal: AbortSignal },
): void {
  const { controller, kinds, stopping, finalizeOnly, resyncPeriodMs } = run;
  const { keys, ledger, histories, finalizer } = parts;
  const { primary } = kinds;
  const { filter } = controller;

  function passesFilter(previous: KubeObject, current: KubeObject): boolean {
    if (!filter) return true;
    // Ours changes nothing, so the objects need not be frozen for it.
    if (filter === generationChanged) return filter(previous, current);
    try {
      return filter(freeze(previous), freeze(current));
    } catch (error) {
      log.error("filter failed", { ...keyOf(current), error });
      return true;
    }
  }

  /** `other` is given unless the change is of a key's own object. */
  function causeOf(
    previous: KubeObject | undefined,
    current: KubeObject | undefined,
    other?: { type: "owned" | "watched" | "read"; source: Source; lasts: boolean | undefined },
  ): Cause {
    const change = changeOf(previous, current);
    const cause: Cause = {
      type: other?.type ?? change.event,
      resource: other?.source.resource.name,
      object: other && keyOf((current ?? previous) as KubeObject),
      event: other?.lasts ? "changed" : change.event,
      differences: change.event === "changed" ? differencesToShow(change) : undefined,
      origin: undefined,
      reaction: undefined,
    };
    ledger.hear(change, cause);
    return cause;
  }

  const onPrimary: OnChange = (id, previous, current) => {
    if (!current && controller.deleted && !finalizeOnly) keys.owe(id, "owedDeleted");
    if (!current && finalizer?.findsStrays) keys.owe(id, "mayBeStray");
    const cause = causeOf(previous, current);
    if (!previous || !current || mustBeSeen(previous, current, controller.finalizer)) keys.enqueue(id, cause);
    else if (passesFilter(previous, current)) keys.changed(id, cause);
    else histories.dropped(id, cause);
  };

  function mappedFrom(object: KubeObject, { map }: Watch): string[] {
    const ids: string[] = [];
    try {
      for (const key of map?.(freeze(object), { cache, has, availability, log }) ?? [])
        ids.push(idIn(primary, key));
    } catch (error) {
      // The pass over every object that follows a first list makes up for the keys that are lost.
      const level = error instanceof ResourcePendingError ? "debug" : "error";
      log[level]("map failed", { kind: object.kind, ...keyOf(object), error });
    }
    return ids;
  }

  for (const source of kinds.sources) {
    const onChange: OnChange = (id, previous, current) => {
      if (previous && !current) ledger.departed(source, id, previous);
      ledger.cacheChanged(source, id);
    };
    source.listen(onChange, signal);
    source.listenToLeftOut(onChange, signal);
  }
  // It outlasts `stopping`, as objects that go during a stop are still owed their `deleted`.
  primary.listen(onPrimary, signal);
  for (const { source, via } of kinds.secondary) {
    if (via === "read" || (via !== "owner" && !via.map)) continue;
    const concerned = (object: KubeObject | undefined): string[] => {
      if (!object) return [];
      if (via !== "owner") return mappedFrom(object, via);
      const owner = kinds.owners.of(object);
      return owner ? [owner] : [];
    };
    source.listen((_, previous, current, lasts) => {
      const ids = new Set([...concerned(previous), ...concerned(current)]);
      if (ids.size === 0) return;
      const cause = causeOf(previous, current, {
        type: via === "owner" ? "owned" : "watched",
        source,
        lasts,
      });
      for (const id of ids) keys.changed(id, cause);
    }, stopping);
  }

  startReadTriggers(run, parts, causeOf, signal);

  subscribe(kinds.changed$, signal, () => ledger.kindsChanged());
  subscribe(kinds.news$, stopping, (resource) => {
    const cause: Cause = { type: "kind", resource };
    keys.enqueueAll(cause);
    // The pass covers only what is cached, but a `deleted` or a stray's `finalize` may have failed for this kind too.
    for (const [id, { owedDeleted, mayBeStray }] of keys.records)
      if (owedDeleted || mayBeStray) keys.enqueue(id, cause);
  });

  let cancelResync: (() => void) | undefined;
  function enqueueAllAndAgain(cause: "listed" | "resync"): void {
    keys.enqueueAll(cause);
    if (resyncPeriodMs > 0)
      cancelResync = run.clock.after(jittered(resyncPeriodMs), () => enqueueAllAndAgain("resync"));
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
  if (isNewer(previous.metadata, current.metadata)) return true;
  if (current.metadata.deletionTimestamp) return !previous.metadata.deletionTimestamp;
  return finalizer !== undefined && !(hasFinalizer(previous, finalizer) && hasFinalizer(current, finalizer));
}
