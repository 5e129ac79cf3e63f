import { RecentMap } from "../../async/recent-map.js";
import type { ClientOptions } from "../../kube/client/options.js";
import { Owner } from "../../kube/client/owner.js";
import { idOf, isNewer, type KubeObject } from "../../kube/objects.js";
import type { RunParts } from "../parts.js";

/** Past this many, an owner is read again before its next pruning. */
const MOST_OWNERS = 1000;

/**
 * A new leader's cache can show a child before it shows the edit of the owner for which the last leader made that.
 * So nothing is pruned for a copy of an owner that is older than what this run has read from the server.
 */
export class OwnerCopies {
  readonly #parts: RunParts;
  /** Under each owner's UID, the version that was read. */
  readonly #read = new RecentMap<string | undefined, { resourceVersion?: string }>(MOST_OWNERS);

  constructor(parts: RunParts) {
    this.#parts = parts;
  }

  /** If it is not, the owner has gone, or has another turn once the cache has caught up. */
  async isCurrent(owner: KubeObject, client: ClientOptions): Promise<boolean> {
    const { metadata } = owner;
    const read = this.#read.get(metadata.uid);
    if (read && !isNewer(read, metadata)) return true;
    const live = await new Owner(owner, client).live();
    if (!live) return false;
    const { resourceVersion } = live;
    this.#read.set(metadata.uid, { resourceVersion });
    if (!isNewer(live, metadata)) return true;
    // As after a write of its own, the key waits until the cache shows that version.
    this.#parts.ledger.expect({ metadata: { ...metadata, resourceVersion } }, false, owner);
    this.#parts.keys.enqueue(idOf(metadata), "changed");
    return false;
  }
}
