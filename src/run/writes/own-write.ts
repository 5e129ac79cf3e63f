import type { Source } from "../../cluster/source.js";
import { type KubeObject, parseId, type Revision, revisionOf } from "../../kube/objects.js";
import type { Served } from "../../kube/served.js";

/** A controller's last write to one object. */
export interface OwnWrite {
  readonly revision: Revision;
  /** Set if the write ended the object with this UID. Such a write has no revision of its own. */
  readonly endedUid: string | undefined;
  /** Set if the write asked for the deletion of the object with this UID, which finalizers may yet keep. */
  readonly deletedUid?: string | undefined;
  /** The object's UID, if the cache has had that very object. Any other that it shows is then a successor. */
  readonly cachedUid: string | undefined;
  /** When it was answered. */
  readonly at: number;
}

/** The write to wait for once the server has answered with `object`. Answers can arrive out of order. */
export function latestWrite(
  earlier: OwnWrite | undefined,
  { metadata }: KubeObject,
  gone: boolean,
  wasCached = false,
): OwnWrite {
  const at = performance.now();
  // Prevents: a wait for a write to an object that has been replaced.
  const cachedUid = wasCached ? metadata.uid : undefined;
  if (gone) return { revision: earlier?.revision ?? 0n, endedUid: metadata.uid, cachedUid, at };
  const revision = revisionOf(metadata.resourceVersion);
  return earlier && revision < earlier.revision ? earlier : { revision, endedUid: undefined, cachedUid, at };
}

/** Whether this copy of the object is from before the write. */
export function isBehind({ metadata }: KubeObject, write: OwnWrite): boolean {
  const { uid, resourceVersion, deletionTimestamp } = metadata;
  // Its revision does not tell, as a restore of etcd can make it lower.
  if (write.cachedUid !== undefined && uid !== write.cachedUid) return false;
  if (revisionOf(resourceVersion) < write.revision) return true;
  return uid !== undefined && (uid === write.endedUid || (uid === write.deletedUid && !deletionTimestamp));
}

/** Whether a cache has caught up with the write. An object outside its selector has no event, but is passed by others. */
export function isShown(source: Source, id: string, write: OwnWrite): boolean {
  const cached = source.get(id);
  if (cached) return !isBehind(cached, write);
  return !((source.informerFor(parseId(id).namespace)?.revision ?? Number.NaN) < write.revision);
}

/** Carries a controller's writes from one run to the next. They say nothing of another kind, or another CRD. */
export class UnshownWrites {
  readonly #byKind = new Map<string, { incarnation: string; writes: Map<string, OwnWrite> }>();

  of({ name, incarnation }: Served): Map<string, OwnWrite> {
    const known = this.#byKind.get(name);
    // Prevents: one map of unshown writes for all kinds.
    const writes = known?.incarnation === incarnation ? known.writes : new Map<string, OwnWrite>();
    this.#byKind.set(name, { incarnation, writes });
    return writes;
  }
}
