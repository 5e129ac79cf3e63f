import type { Informer } from "../../cache/informer.js";
import type { Source } from "../../cluster/source.js";
import { idOf, type KubeObject, revisionOf } from "../../kube/objects.js";

/** A write to a child. Until the cache shows it, its answer takes the place of what the cache has. */
export interface ChildWrite {
  readonly source: Source;
  readonly object: KubeObject;
  /** A delete's answer has no revision, so `object` is then the version that was deleted. */
  readonly deleted: boolean;
  readonly before: Listed;
}

/** Which list of which informer a cache goes back to. */
export interface Listed {
  readonly informer: Informer | undefined;
  readonly lists: number | undefined;
}

export function listedNow(source: Source, { metadata }: KubeObject): Listed {
  const informer = source.informerFor(metadata.namespace);
  return { informer, lists: informer?.lists };
}

/** A new list may lack the child without an event to say so: it went meanwhile, or etcd was restored. */
export function isOvertaken({ source, object, before }: ChildWrite): boolean {
  const now = listedNow(source, object);
  return now.informer !== before.informer || now.lists !== before.lists;
}

export function isUnshown(write: ChildWrite): boolean {
  const { source, object, deleted, before } = write;
  const { uid, resourceVersion } = object.metadata;
  if (isOvertaken(write)) return false;
  if ((before.informer?.revision ?? Number.NaN) < revisionOf(resourceVersion)) return true;
  const cached = source.get(idOf(object.metadata))?.metadata;
  return deleted && cached !== undefined && cached.uid === uid && !cached.deletionTimestamp;
}

/** Under each child's id. */
export type ChildWrites = Map<string, ChildWrite>;

export function withoutShown(writes: ChildWrites): ChildWrites | undefined {
  for (const [id, write] of writes) if (!isUnshown(write)) writes.delete(id);
  return writes.size > 0 ? writes : undefined;
}
