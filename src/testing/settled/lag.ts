import { isDeepStrictEqual } from "node:util";
import type { Informer } from "../../cache/informer.js";
import type { Catalog } from "../../catalog/catalog.js";
import { CRDS_PATH, fetchCrd } from "../../catalog/crds/fetch.js";
import type { Entry, ServedEntry } from "../../catalog/entry.js";
import { matchesGroup } from "../../catalog/queries.js";
import type { Cluster } from "../../cluster/cluster.js";
import type { Each } from "../../definitions/types.js";
import { isBuiltIn } from "../../kube/built-in.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import { listPages } from "../../kube/pages.js";
import { formatLabelSelector, labelRequirements } from "../../kube/selectors.js";
import { acceptHeader, collectionPath, selectorQuery } from "../../kube/served.js";
import type { ApiRequest, Transport } from "../../kube/transport.js";

type Target = Pick<ApiRequest, "path" | "query">;

/** A way to ask the server. */
export interface Asking {
  readonly transport: Transport;
  readonly signal: AbortSignal;
}

/** Something that the server has and the Manager has yet to hear of, as a sentence. */
export async function findLag(
  { catalog, cache }: Cluster,
  patterns: readonly Each["each"][],
  asking: Asking,
): Promise<string | undefined> {
  const lags = await Promise.all([
    ...patterns.map((pattern) => lagOfPattern(catalog, pattern, asking)),
    ...catalog.followed.filter((name) => !isBuiltIn(name)).map((name) => lagOfCrd(catalog, name, asking)),
    ...cache.informers.map((informer) => lagOfCache(informer, asking)),
  ]);
  return lags.find(Boolean);
}

async function lagOfPattern(
  catalog: Catalog,
  { group, labels }: Each["each"],
  asking: Asking,
): Promise<string | undefined> {
  const labelSelector = labels && formatLabelSelector(labelRequirements(labels));
  const crds = await metadataAt({ path: CRDS_PATH, query: { labelSelector } }, asking);
  const name = [...crds.keys()].find((each) => matchesGroup(group, each) && !catalog.followed.includes(each));
  return name && `the Manager has yet to hear of the CRD ${name}`;
}

async function lagOfCrd(catalog: Catalog, name: string, asking: Asking): Promise<string | undefined> {
  const { entry } = await fetchCrd(asking.transport, name, asking.signal);
  return isCurrent(catalog.peek(name), entry) ? undefined : `the Manager has yet to hear how ${name} changed`;
}

/** An entry without a UID is from discovery, which knows less, and knows aggregated APIs too. */
export function isCurrent(known: Entry, actual: Entry): boolean {
  if (actual.state === "unestablished" && !actual.cause) return false;
  if (actual.state !== "served") return known.state !== "served" || !known.uid;
  if (known.state !== "served") return false;
  const gist = ({ uid, terminating, labels, versions }: ServedEntry): unknown =>
    known.uid ? [uid, terminating, labels, versions] : versions.map(({ name }) => name).sort();
  return isDeepStrictEqual(gist(known), gist(actual));
}

/** Revisions cannot tell: a list has that of the whole cluster, and a watch that of its last event. */
async function lagOfCache(informer: Informer, asking: Asking): Promise<string | undefined> {
  const { served, resource, namespace } = informer.spec;
  // An optional kind that may not be read counts as missing. A required one keeps its controller `starting`.
  if (informer.problem?.reason === "Forbidden") return undefined;
  if (!informer.fresh) return informer.problem?.message ?? `${served.name} have not been listed yet`;
  const target = { path: collectionPath(served, namespace), query: selectorQuery(resource) };
  const listed = await metadataAt(target, asking);
  for (const view of informer.views.all) {
    if (view.problem?.reason === "Forbidden") continue;
    if (view.missing.length > 0) {
      const lacking = view.listed ? "for all of its shards " : "";
      return view.problem?.message ?? `${served.name} have not been listed ${lacking}yet`;
    }
    const { objects } = view.store;
    const due = (id: string): string | undefined => {
      const object = listed.get(id);
      return object && view.partOf(object) ? object.metadata.resourceVersion : undefined;
    };
    const id = [...listed.keys(), ...objects.keys()].find(
      (each) => due(each) !== objects.get(each)?.metadata.resourceVersion,
    );
    if (id) return `a change of ${served.name} ${id} has yet to reach the cache`;
  }
  return undefined;
}

/** The objects of a collection by their IDs, with only their metadata. */
export async function metadataAt(
  target: Target,
  { transport, signal }: Asking,
): Promise<Map<string, KubeObject>> {
  const objects = new Map<string, KubeObject>();
  const headers = acceptHeader({ name: "any", metadataOnly: true }, "List");
  await listPages(transport, { ...target, headers, signal }, ({ items }) => {
    for (const object of items ?? []) objects.set(idOf(object.metadata), object);
  });
  return objects;
}
