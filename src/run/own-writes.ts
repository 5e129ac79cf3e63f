import type { Source } from "../cluster/source.js";
import { idOf, type KubeObject, revisionOf } from "../kube/objects.js";

interface Write {
  readonly revision: number;
  /** Set if the write ended the object with this UID. Such a write has no revision of its own. */
  readonly endedUid: string | undefined;
  /** Whether a reconcile was put off for it. */
  held: boolean;
}

/** A controller's writes to its own resource that the cache has yet to show. */
export class OwnWrites {
  readonly #writes = new Map<string, Write>();
  #sweepAt = 64;

  record(source: Source, object: KubeObject, gone: boolean): void {
    const id = idOf(source.served?.namespaced ? object.metadata : { name: object.metadata.name });
    const earlier = this.#writes.get(id);
    const revision = gone ? (earlier?.revision ?? 0) : revisionOf(object.metadata.resourceVersion);
    if (revision < (earlier?.revision ?? 0)) return;
    const write = {
      revision,
      endedUid: gone ? object.metadata.uid : undefined,
      held: earlier?.held ?? false,
    };
    if (write.held || !isShown(source, id, write)) this.#writes.set(id, write);
    // A write to an object outside the selector is followed by no event of its own.
    if (this.#writes.size < this.#sweepAt) return;
    for (const [each, old] of this.#writes)
      if (!old.held && isShown(source, each, old)) this.#writes.delete(each);
    this.#sweepAt = 2 * this.#writes.size + 64;
  }

  /** Whether a cached object is older than a write. If so, `caughtUp` will say when that is over. */
  holdsBack(id: string, cached: KubeObject): boolean {
    const write = this.#writes.get(id);
    if (!write) return false;
    write.held = isBehind(cached, write);
    return write.held;
  }

  /** To be called after each change of an object. Returns whether a reconcile was waiting for it. */
  caughtUp(source: Source, id: string): boolean {
    const write = this.#writes.get(id);
    if (!write || !isShown(source, id, write)) return false;
    this.#writes.delete(id);
    return write.held;
  }
}

function isBehind({ metadata }: KubeObject, { revision, endedUid }: Write): boolean {
  return (
    revisionOf(metadata.resourceVersion) < revision || (endedUid !== undefined && metadata.uid === endedUid)
  );
}

function isShown(source: Source, id: string, write: Write): boolean {
  const cached = source.get(id);
  return cached ? !isBehind(cached, write) : !(source.revision < write.revision);
}
