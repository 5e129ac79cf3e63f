import type { Share } from "../cache/share.js";
import type { Source } from "../cluster/source.js";
import type { CacheListOptions } from "../definitions/context.js";
import { InputError } from "../input/validation.js";
import { ResourceUnavailableError } from "../kube/errors.js";
import { idOf, type Key, type KubeObject } from "../kube/objects.js";
import { unitOf } from "../kube/shards.js";
import type { Reach } from "./cache-reader.js";
import type { CachedKinds } from "./cached-kinds.js";

/**
 * What one call of a sharded controller can rely on finding at its replica. It goes by the keys, and not by the
 * shards that happen to be held, so that what would fail with five replicas fails with one.
 */
export class ShardReach implements Reach {
  readonly #kinds: CachedKinds;
  readonly #share: Share;
  readonly #id: string;
  readonly #object: KubeObject | undefined;

  constructor(kinds: CachedKinds, share: Share, id: string, object: KubeObject | undefined) {
    this.#kinds = kinds;
    this.#share = share;
    this.#id = id;
    this.#object = object;
  }

  checkGet(source: Source, id: string): void {
    this.#checkStored(source);
    const found = source.get(id);
    const key = source === this.#kinds.primary ? id : found && source.division?.keyOf(found);
    if (typeof key === "string" ? this.#reaches(key) : (key ?? !source.leavesOut(id))) return;
    throw this.#refusal(source, `"${id}"`);
  }

  checkList(source: Source, { namespace, owner }: CacheListOptions): void {
    this.#checkStored(source);
    const isComplete =
      source === this.#kinds.primary
        ? source.served?.namespaced && namespace && this.#reaches(`${namespace}/`)
        : owner && this.#reachesOwner(owner.metadata);
    if (!isComplete) throw this.#refusal(source, "a part of this list");
  }

  checkEnqueue(id: string): string {
    if (this.#reaches(id)) return id;
    throw new InputError(
      `cannot enqueue "${id}": the controller is sharded by ${this.#share.by}, so another replica may hold it. Use "watches" with a "map", which every replica runs.`,
    );
  }

  #reaches(id: string): boolean {
    return unitOf(id, this.#share.by) === unitOf(this.#id, this.#share.by);
  }

  #reachesOwner(metadata: { readonly uid?: string }): boolean {
    if (metadata.uid === this.#object?.metadata.uid) return true;
    const id = idOf(metadata as Key);
    return this.#kinds.primary.get(id)?.metadata.uid === metadata.uid && this.#reaches(id);
  }

  #checkStored(source: Source): void {
    const shard = this.#share.of(this.#id);
    if (shard && source.stores(shard)) return;
    const { name } = source.resource;
    const why = shard
      ? "have not been listed for its shard yet"
      : "are no longer cached: its shard has moved";
    throw new ResourceUnavailableError(name, `the ${name} of "${this.#id}" ${why}`);
  }

  #refusal({ resource: { name } }: Source, what: string): InputError {
    return new InputError(
      `cannot read ${name} from the cache: the controller is sharded by ${this.#share.by}, so ${what} may be cached only by another replica. Add ${name} to "watches", which every replica caches whole, or use the client.`,
    );
  }
}
