import { onAbort, subscribe } from "../../async/signals.js";
import type { OnChange } from "../../cache/informer.js";
import type { Source } from "../../cluster/source.js";
import { type KubeObject, parseId } from "../../kube/objects.js";
import type { RunOptions } from "../options.js";
import type { RunParts } from "../parts.js";
import type { Topic } from "../reads/topics.js";
import { knownTo } from "../writes/own-write.js";
import type { Cause } from "./causes.js";

type CauseOf = (
  previous: KubeObject | undefined,
  current: KubeObject | undefined,
  other: { type: "read"; source: Source; lasts: boolean | undefined },
) => Cause;

/** Queues the keys that have read what changes. It lasts through a stop, as calls still read what was fetched. */
export function startReadTriggers(
  { kinds }: RunOptions,
  { keys, ledger, subscriptions }: RunParts,
  causeOf: CauseOf,
  signal: AbortSignal,
): void {
  function wake(topics: Iterable<Topic>, makeCause: () => Cause): void {
    let cause: Cause | undefined;
    for (const topic of topics) {
      topic.fetched = undefined;
      topic.isAhead = false;
      cause ??= makeCause();
      for (const reader of topic.readers) keys.changed(reader, cause);
    }
  }

  for (const source of kinds.sources) {
    const onChange: OnChange = (id, previous, current, lasts) => {
      const topics = subscriptions.kinds.get(source);
      if (!topics || topics.isEmpty) return;
      const versions = [previous, current].filter((each) => each !== undefined);
      wake(topics.concerned(id, versions), () => causeOf(previous, current, { type: "read", source, lasts }));
    };
    source.listen(onChange, signal);
    source.listenToLeftOut(onChange, signal);
  }

  subscribe(ledger.undone$, signal, ({ source, id, write }) => {
    const versions = [write.answer?.object, source.get(id)].filter((each) => each !== undefined);
    const cause: Cause = { type: "read", resource: source.resource.name, object: parseId(id) };
    wake(subscriptions.kinds.get(source)?.concerned(id, versions) ?? [], () => cause);
  });

  const lists = new Map(kinds.sources.map((source) => [source, lastListOf(source)]));
  subscribe(kinds.changed$, signal, () => {
    for (const [source, before] of lists) {
      if (lastListOf(source) === before) continue;
      lists.set(source, lastListOf(source));
      const topics = subscriptions.kinds.get(source)?.all ?? [];
      wake(topics.filter(mayMissChange), () => ({ type: "read", resource: source.resource.name }));
      for (const topic of topics) topic.fetched = undefined;
    }
  });

  onAbort(signal, () => {
    for (const { source, indexers } of subscriptions.kinds.values())
      for (const indexer of indexers.all) source.dropIndex(indexer);
  });
}

/** Differs after each new list. Another version or CRD has another informer, which counts its own. */
function lastListOf({ served, lists }: Source): string {
  return `${served?.incarnation} ${served?.version} ${lists}`;
}

/** A new list tells only how it differs from the cache. That is no news of what was read from elsewhere. */
function mayMissChange({ topics: { source }, name, query, isAhead, fetched }: Topic): boolean {
  // Also what the cache answered, as its shard may have left since.
  if (isAhead || !source.knowsAll) return true;
  if (!fetched) return false;
  return Boolean(query) || fetched.version !== knownTo(source, name)?.metadata.resourceVersion;
}
