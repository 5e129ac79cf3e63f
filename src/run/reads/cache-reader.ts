import { onAbort } from "../../async/signals.js";
import { ONLY_STUBS } from "../../cache/division.js";
import { byNamespace, byOwner, type Indexer } from "../../cache/store.js";
import type { Source } from "../../cluster/source.js";
import type { Cache, CacheListOptions } from "../../definitions/context.js";
import type { Controller } from "../../definitions/types.js";
import { InputError } from "../../input/validation.js";
import { ResourcePendingError, ResourceUnavailableError } from "../../kube/errors.js";
import { freeze, idOf, type KeyLike, type KubeObject, keyOf } from "../../kube/objects.js";
import { type ResourceRef, toResource } from "../../kube/resource.js";
import { labelRequirements, matchesLabels } from "../../kube/selectors.js";
import type { Logger } from "../../telemetry/logger.js";
import type { Ledger } from "../writes/ledger.js";
import { type CachedKinds, isSameDeclaration } from "./cached-kinds.js";
import { type Overlay, overlaid, overlaysOf, unshownOverlay } from "./overlay.js";

/** Reads for one call of a sharded controller, and throws if the answer could be incomplete. */
export interface Reach {
  get(source: Source, id: string): KubeObject | undefined;
  list(source: Source, options: CacheListOptions, read: (source: Source) => KubeObject[]): KubeObject[];
}

/** One call of a hook about one key, as its `ctx.cache` knows it. */
export interface CacheCall {
  readonly reach: Reach | undefined;
  /** A time of `performance.now()`. */
  readonly beganAt: number;
  /** The owned kinds that it has read. */
  resourcesRead: Set<string> | undefined;
}

/** Makes each `ctx.cache` of one run, which ends when `signal` fires. */
export function createCacheReader(
  kinds: CachedKinds,
  ledger: Ledger,
  { indexes = {} }: Controller,
  log: Logger,
  signal: AbortSignal,
): (call?: CacheCall) => Cache {
  const indexers = new Map(Object.entries(indexes).map(([name, index]) => [name, guarded(name, index, log)]));
  // A sharded controller that watches its own kind has that twice.
  const indexed = kinds.sources.filter(({ resource }) => isSameDeclaration(resource, kinds.primary.resource));
  onAbort(signal, () => {
    for (const indexer of indexers.values()) for (const source of indexed) source.dropIndex(indexer);
  });

  function sourceOf(ref: ResourceRef, call: CacheCall | undefined): Source {
    const { name } = toResource(ref);
    // The store may have been emptied, which must not read as objects that are missing.
    if (signal.aborted)
      throw new ResourceUnavailableError(name, `${name} is not cached: the controller has stopped`);
    const source = kinds.find(ref);
    if (call && kinds.owned.some(({ resource }) => resource.name === name))
      call.resourcesRead = (call.resourcesRead ?? new Set<string>()).add(name);
    if (source?.available) return source;
    const served = kinds.resolve(toResource(ref));
    if (source || (served && "message" in served)) throw kinds.unavailable(ref);
    throw new InputError(`${name} is not cached with these options. Add it to "watches", or use the client.`);
  }

  function candidates(source: Source, { namespace, owner, index }: CacheListOptions): KubeObject[] {
    if (index) {
      const indexer = indexed.includes(source) ? indexers.get(index[0]) : undefined;
      if (indexer) return source.lookUp(indexer, index[1]);
      throw new InputError(
        `${source.resource.name} has no index "${index[0]}". "indexes" are on the reconciled resource.`,
      );
    }
    if (owner) return source.lookUp(byOwner, owner.metadata.uid ?? "");
    return namespace && source.served?.namespaced ? source.lookUp(byNamespace, namespace) : source.all();
  }

  /** Throws if a write from before the call has left an object that only the server knows. */
  function checkKnown(source: Source, id: string, { isExact }: Overlay, call: CacheCall | undefined): void {
    const write = isExact ? undefined : ledger.unshownWrite(source, id);
    if (!call || !(write?.answer || write?.isUnseen) || (write.firstAt ?? write.at) > call.beganAt) return;
    const { name } = source.resource;
    throw new ResourcePendingError(
      name,
      `the cache has yet to show this controller's write to ${name} "${id}"`,
    );
  }

  function get(call: CacheCall | undefined, ref: ResourceRef, like: KeyLike): KubeObject | undefined {
    const source = sourceOf(ref, call);
    const id = idIn(source, like);
    checkNamespace(source, keyOf(like).namespace);
    const found = call?.reach ? call.reach.get(source, id) : source.get(id);
    const overlay = unshownOverlay(ledger, source, id);
    if (overlay?.isExact) return freeze(overlay.object);
    if (overlay) checkKnown(source, id, overlay, call);
    if (!found && source.leavesOut(id)) throw notHeld(source, id, "get");
    return freeze(found);
  }

  function list(call: CacheCall | undefined, ref: ResourceRef, options: CacheListOptions = {}): KubeObject[] {
    const source = sourceOf(ref, call);
    const { owner, labels, index } = options;
    const namespace = source.served?.namespaced ? options.namespace : undefined;
    // The objects that a namespaced owner owns are all in its namespace.
    checkNamespace(source, namespace || owner?.metadata.namespace);
    const requirements = labels ? labelRequirements(labels) : [];
    const matches = ({ metadata }: KubeObject): boolean =>
      (!namespace || metadata.namespace === namespace) &&
      (!owner || (metadata.ownerReferences ?? []).some(({ uid }) => uid === owner.metadata.uid)) &&
      matchesLabels(requirements, metadata.labels);
    const read = (from: Source): KubeObject[] => candidates(from, options).filter(matches);
    const found = call?.reach ? call.reach.list(source, options, read) : read(source);
    const overlays = overlaysOf(ledger, source, owner?.metadata.uid);
    // A write can take an object out of the list, as well as put it in.
    const isInList = (id: string, { object }: Overlay): boolean =>
      [object, source.get(id)].some((each) => each && matches(each));
    for (const [id, overlay] of overlays) if (isInList(id, overlay)) checkKnown(source, id, overlay, call);
    // A reach has already refused what its shards could lack.
    if (source.division && !(call?.reach && source.division.localShards)) {
      const stubs = owner ? source.lookUpStubs(byOwner, owner.metadata.uid ?? "") : source.stubs(namespace);
      const lacking = stubs.find((stub) => matches(stub) && !overlays.get(idOf(stub.metadata))?.isExact);
      if (lacking) throw notHeld(source, idOf(lacking.metadata), "list");
    }
    const isFiled = (object: KubeObject): boolean =>
      !index || (indexers.get(index[0])?.(object).includes(index[1]) ?? false);
    return overlaid(found, overlays, (object) => matches(object) && isFiled(object)).map(freeze);
  }

  return (call) => ({ get: get.bind(undefined, call), list: list.bind(undefined, call) }) as Cache;
}

/** The place of a key in a source's store. */
export function idIn({ served, resource }: Source, like: KeyLike): string {
  const key = keyOf(like);
  if (typeof key.name !== "string") throw new InputError("a key needs a name: { namespace?, name }");
  if (served?.namespaced && !key.namespace) {
    throw new InputError(
      `${resource.name} is namespaced, so the key ${JSON.stringify(key.name)} needs a namespace`,
    );
  }
  return served?.namespaced === false ? key.name : idOf(key);
}

/** An object that exists must not read as missing. */
function notHeld({ resource, division }: Source, id: string, verb: "get" | "list"): InputError {
  const what = verb === "get" ? `"${id}"` : `"${id}", which matches this list,`;
  const held = division === ONLY_STUBS ? "none of them" : "only this controller's children";
  return new InputError(
    `cannot read ${resource.name} from the cache: ${what} exists, but the cache holds ${held}. Use "await ctx.${verb}(…)", or add the same resource to "watches" to cache them all.`,
  );
}

/** Nothing is known of a namespace that is not cached, which must not read as objects that are missing. */
export function checkNamespace(source: Source, namespace: string | undefined): void {
  if (!namespace || source.informerFor(namespace)) return;
  throw new InputError(
    `cannot read ${source.resource.name} in ${JSON.stringify(namespace)} from the cache: --namespace leaves it out. Add it there, use the client, or check ctx.namespaces first.`,
  );
}

/** The store is shared, so a user's index may neither throw into it nor change its objects. */
function guarded(name: string, index: Indexer, log: Logger): Indexer {
  return (object) => {
    try {
      const values = index(freeze(object));
      if (Array.isArray(values)) return values;
      throw new TypeError("it must return an array");
    } catch (error) {
      log.error("an index failed", { index: name, ...keyOf(object), error });
      return [];
    }
  };
}
