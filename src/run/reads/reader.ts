import { dropManagedFields } from "../../cache/managed-fields.js";
import type { Source } from "../../cluster/source.js";
import { getWithinSelector } from "../../kube/client/conditional-writer.js";
import type { Client } from "../../kube/client/types.js";
import { type KubeObject, parseId } from "../../kube/objects.js";
import type { Resource } from "../../kube/resource.js";
import { formatLabelSelector } from "../../kube/selectors.js";
import type { Ledger } from "../writes/ledger.js";
import { type Overlay, overlaid, overlaysOf, unshownOverlay } from "./overlay.js";
import { matches, matchesMetadata, type Query } from "./query.js";
import { keepFetched, type Topic, type Topics } from "./topics.js";

/**
 * Answers a read from the controller's own writes, else from the cache, else from the server. What the server says
 * stays on the read's `topic`, if it has one.
 */
export class Reader {
  readonly #ledger: Ledger;
  readonly #client: Client;

  /** `client` is the run's, as several calls may wait for one request. */
  constructor(ledger: Ledger, client: Client) {
    this.#ledger = ledger;
    this.#client = client;
  }

  async get(source: Source, id: string, topic: Topic | undefined): Promise<KubeObject | undefined> {
    // Prevents: a cache that is behind an own write.
    const overlay = unshownOverlay(this.#ledger, source, id);
    if (overlay && topic) topic.isAhead = true;
    if (overlay?.isExact) return overlay.object;
    const cached = overlay ? undefined : source.get(id);
    if (cached || !(overlay || mayLack(source, id))) return cached;
    const [fetched] = await this.#fetch(source, overlay ? undefined : topic, async (resource) =>
      [(await getWithinSelector(this.#client, resource, parseId(id))) ?? []].flat(),
    );
    return fetched;
  }

  async list(topics: Topics, query: Query, topic: Topic | undefined): Promise<KubeObject[]> {
    const { source } = topics;
    // Taken first, as the cache may show a write while an older answer is on its way.
    const overlays = overlaysOf(this.#ledger, source);
    if (overlays.size > 0 && topic) topic.isAhead = true;
    const isMatch = (object: KubeObject): boolean => matches(query, object);
    const isUnknown = ({ object, isExact }: Overlay): boolean =>
      !isExact && (!object || !query.namespace || object.metadata.namespace === query.namespace);
    const mustAsk = [...overlays.values()].some(isUnknown);
    const found =
      (mustAsk ? undefined : cachedMatches(topics, query)) ??
      (await this.#fetch(source, mustAsk ? undefined : topic, async (resource) => {
        const { namespace, labels } = query;
        return (await this.#client.list(resource, { namespace, labels: formatLabelSelector(labels) })).filter(
          isMatch,
        );
      }));
    return overlaid(found, overlays, isMatch).sort(byKey);
  }

  #fetch(
    { resource, served }: Source,
    topic: Topic | undefined,
    ask: (resource: Resource) => Promise<KubeObject[]>,
  ): Promise<readonly KubeObject[]> {
    if (topic?.fetched) return topic.fetched.objects;
    const objects = ask({ ...resource, versions: served && [served.version] }).then((found) => {
      if (!resource.keepManagedFields) for (const object of found) dropManagedFields(object);
      return found;
    });
    return topic ? keepFetched(topic, objects).objects : objects;
  }
}

/** Whether an object may exist although the cache does not hold it. */
function mayLack(source: Source, id: string): boolean {
  return source.knowsAll ? source.leavesOut(id) : !source.covers(id);
}

/** Nothing if an object that the cache does not hold may match. */
function cachedMatches({ source, indexers }: Topics, query: Query): KubeObject[] | undefined {
  const { namespace } = query;
  const isOneShard = namespace && source.division?.localShards?.by === "namespace";
  if (!source.knowsAll && !(isOneShard && source.covers(`${namespace}/`))) return undefined;
  if (!source.holdsAll && source.knowsAll) {
    const { indexer, value } = indexers.placeOf({ ...query, fields: [] });
    if (source.lookUpStubs(indexer, value).some((stub) => matchesMetadata(query, stub))) return undefined;
  }
  const { indexer, value } = indexers.placeOf(query);
  return (value ? source.lookUp(indexer, value) : source.all()).filter((object) => matches(query, object));
}

/** So that what is made from a list does not change with the order of events. */
function byKey({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number {
  const [one = "", other = ""] = a.namespace === b.namespace ? [a.name, b.name] : [a.namespace, b.namespace];
  return one < other ? -1 : 1;
}
