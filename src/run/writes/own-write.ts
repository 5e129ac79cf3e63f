import type { Source } from "../../cluster/source.js";
import { type KubeObject, parseId, type Revision, revisionOf } from "../../kube/objects.js";
import { hasSelector } from "../../kube/resource.js";
import type { Answer } from "./answer.js";

/** A delete has no revision. So if a cache with a selector has not had its object, nothing tells whether that is yet to come. */
const UNSEEN_DELETE_MS = 20_000;

/** A controller's last write to one object. */
export interface OwnWrite {
  readonly revision: Revision;
  /** Set if the write ended the object with this UID. Such a write has no revision of its own. */
  readonly endedUid: string | undefined;
  /** The object's UID, if the cache has had that very object. Any other that it shows is then a successor. */
  readonly cachedUid: string | undefined;
  /** Set for a delete of an object that has yet to pass through the cache. Any other that it shows may be older. */
  readonly isUnseen?: boolean | undefined;
  /** What it left of an object that lives on, if the server said. */
  readonly answer: Answer | undefined;
  /** When it was answered. */
  readonly at: number;
  /** When the first was answered, if it has taken the place of other unshown writes. */
  readonly firstAt?: number | undefined;
}

/** What one answer of the server says of an object. */
export interface Written {
  readonly object: KubeObject;
  readonly gone: boolean;
  readonly wasCached?: boolean;
  readonly isUnseen?: boolean;
  readonly answer?: Answer | undefined;
}

/** The write to wait for once the server has answered. Answers can arrive out of order. */
export function latestWrite(
  earlier: OwnWrite | undefined,
  { object: { metadata }, gone, wasCached, isUnseen, answer = earlier?.answer }: Written,
): OwnWrite {
  const at = performance.now();
  const firstAt = earlier && (earlier.firstAt ?? earlier.at);
  // Prevents: a wait for a write to an object that has been replaced.
  const cachedUid = wasCached ? metadata.uid : undefined;
  if (gone)
    return {
      revision: earlier?.revision ?? 0n,
      endedUid: metadata.uid,
      cachedUid,
      isUnseen,
      answer: undefined,
      at,
      firstAt,
    };
  const revision = revisionOf(metadata.resourceVersion);
  if (earlier && (revision < earlier.revision || (earlier.endedUid && earlier.endedUid === metadata.uid)))
    return earlier;
  return { revision, endedUid: undefined, cachedUid, answer, at, firstAt };
}

/** Whether this copy of the object is from before the write, or may be. */
export function isBehind({ metadata }: KubeObject, write: OwnWrite): boolean {
  const { uid, resourceVersion } = metadata;
  if (write.isUnseen) return true;
  // Its revision does not tell, as a restore of etcd can make it lower.
  if (write.cachedUid !== undefined && uid !== write.cachedUid) return false;
  if (revisionOf(resourceVersion) < write.revision) return true;
  return uid !== undefined && uid === write.endedUid;
}

/** What a cache has under an id, whole or not. */
export function knownTo(source: Source, id: string): KubeObject | undefined {
  return source.get(id) ?? source.stubOf(id);
}

/** Whether a cache has caught up with the write. An object outside its selector has no event, but is passed by others. */
export function isShown(source: Source, id: string, write: OwnWrite): boolean {
  const cached = knownTo(source, id);
  if (cached) return !isBehind(cached, write);
  // It has had the object, and with no selector only a deletion takes that away.
  if (write.cachedUid !== undefined && !hasSelector(source.resource)) return true;
  return !((source.informerFor(parseId(id).namespace)?.revision ?? Number.NaN) < write.revision);
}

/** A list that began after the write has the last word, even if it lacks the write: etcd was then restored. */
function isListedSince(source: Source, id: string, write: OwnWrite): boolean {
  return (source.informerFor(parseId(id).namespace)?.listedAfter ?? 0) > write.at;
}

/** Whether reads of this cache no longer need the write laid over it. */
export function isPassed(source: Source, id: string, write: OwnWrite): boolean {
  if (isListedSince(source, id, write)) return true;
  // What was fetched from the server can have an object that the cache has yet to hear of.
  return isShown(source, id, write) && !(write.isUnseen && mayHideLater(source, id, write));
}

/** Whether a deleted object may yet arrive in this cache, so that the delete must be remembered. */
export function mayHideLater(source: Source, id: string, write: OwnWrite): boolean {
  const { endedUid, cachedUid, isUnseen, at } = write;
  const hearsOfIt = !hasSelector(source.resource) && source.informerFor(parseId(id).namespace);
  if (isUnseen && hearsOfIt && !isListedSince(source, id, write)) return true;
  return endedUid !== undefined && cachedUid === undefined && performance.now() - at < UNSEEN_DELETE_MS;
}
