import { type KubeObject, type Revision, revisionOf } from "../../kube/objects.js";
import type { Served } from "../../kube/served.js";

/** A controller's last write to an object that it reconciles. */
export interface OwnWrite {
  readonly revision: Revision;
  /** Set if the write ended the object with this UID. Such a write has no revision of its own. */
  readonly endedUid: string | undefined;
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

export function isBehind({ metadata }: KubeObject, { revision, endedUid, cachedUid }: OwnWrite): boolean {
  // Its revision does not tell, as a restore of etcd can make it lower.
  if (cachedUid !== undefined && metadata.uid !== cachedUid) return false;
  return (
    revisionOf(metadata.resourceVersion) < revision || (endedUid !== undefined && metadata.uid === endedUid)
  );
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
