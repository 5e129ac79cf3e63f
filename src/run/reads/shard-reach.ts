import type { LocalShards } from "../../cache/local-shards.js";
import type { Source } from "../../cluster/source.js";
import type { CacheListOptions } from "../../definitions/context.js";
import { InputError } from "../../input/validation.js";
import { ResourceUnavailableError } from "../../kube/errors.js";
import { idOf, type Key, type KubeObject } from "../../kube/objects.js";
import { unitOf } from "../../kube/shards.js";
import type { Reach } from "./cache-reader.js";
import { type CachedKinds, isSameDeclaration } from "./cached-kinds.js";

/**
 * What one call of a sharded controller can rely on finding at its replica. It goes by the keys, and not by the
 * shards that happen to be held, so that what would fail with five replicas fails with one.
 *
 * One kind can be cached thrice, each time from a watch of its own: as reconciled, as owned, and whole. The call's
 * own object and children always come from the first two, as those set it off and were listed at the takeover.
 */
export class ShardReach implements Reach {
  readonly #kinds: CachedKinds;
  readonly #localShards: LocalShards;
  readonly #id: string;
  readonly #object: KubeObject | undefined;

  constructor(kinds: CachedKinds, localShards: LocalShards, id: string, object: KubeObject | undefined) {
    this.#kinds = kinds;
    this.#localShards = localShards;
    this.#id = id;
    this.#object = object;
  }

  get(source: Source, id: string): KubeObject | undefined {
    const base = this.#choose(source, `"${id}"`, (each) => this.#knows(each, id));
    const found = base.get(id);
    const closer = this.#twinsOf(base).find((twin) => this.#prevails(twin, id, found));
    return closer ? closer.get(id) : found;
  }

  list(source: Source, options: CacheListOptions, read: (source: Source) => KubeObject[]): KubeObject[] {
    const base = this.#choose(source, "a part of this list", (each) => this.#isComplete(each, options));
    let found = read(base);
    for (const twin of this.#twinsOf(base)) {
      const others = found.filter((object) => !this.#prevails(twin, idOf(object.metadata), object));
      found = [...others, ...read(twin).filter((object) => this.#isOwn(twin, object))];
    }
    return found;
  }

  checkEnqueue(id: string): string {
    if (this.#reaches(id)) return id;
    throw new InputError(
      `cannot enqueue "${id}": the controller is sharded by ${this.#localShards.by}, so another replica may hold it. Use "watches" with a "map", which every replica runs.`,
    );
  }

  /** The first source of a kind that can answer for certain. */
  #choose(source: Source, what: string, canAnswer: (divided: Source) => boolean): Source {
    if (!source.division?.localShards) return source;
    const { name } = source.resource;
    for (const each of this.#dividedLike(source)) {
      if (!this.#hasShard(each)) {
        const why = this.#localShards.of(this.#id)
          ? "have not been listed for its shard yet"
          : "are no longer cached: its shard has moved";
        throw new ResourceUnavailableError(name, `the ${name} of "${this.#id}" ${why}`);
      }
      if (canAnswer(each)) return each;
    }
    throw new InputError(
      `cannot read ${name} from the cache: the controller is sharded by ${this.#localShards.by}, so ${what} may be cached only by another replica. Read it with ctx.get or ctx.list, or add the same resource to "watches", which every replica caches whole.`,
    );
  }

  #dividedLike({ resource }: Source): Source[] {
    const { primary, owned } = this.#kinds;
    return [primary, ...owned].filter((each) => isSameDeclaration(each.resource, resource));
  }

  #twinsOf(base: Source): Source[] {
    return this.#dividedLike(base).filter((each) => each !== base && each.available && this.#hasShard(each));
  }

  /** Whether what a twin has under an id, if anything, takes the place of what was found elsewhere. */
  #prevails(twin: Source, id: string, found: KubeObject | undefined): boolean {
    return this.#isOwn(twin, found) || this.#isOwn(twin, twin.get(id));
  }

  #isOwn(divided: Source, object: KubeObject | undefined): boolean {
    return object !== undefined && divided.division?.keyOf(object) === this.#id;
  }

  #knows(divided: Source, id: string): boolean {
    if (divided === this.#kinds.primary) return this.#reaches(id);
    const found = divided.get(id);
    if (!found) return !divided.leavesOut(id);
    const key = divided.division?.keyOf(found);
    return typeof key === "string" ? this.#reaches(key) : key === true;
  }

  #isComplete(divided: Source, { namespace, owner }: CacheListOptions): boolean {
    if (divided !== this.#kinds.primary) return owner !== undefined && this.#reachesOwner(owner.metadata);
    return Boolean(divided.served?.namespaced && namespace) && this.#reaches(`${namespace}/`);
  }

  #reaches(id: string): boolean {
    return unitOf(id, this.#localShards.by) === unitOf(this.#id, this.#localShards.by);
  }

  #reachesOwner(metadata: { readonly uid?: string }): boolean {
    if (metadata.uid === this.#object?.metadata.uid) return true;
    const id = idOf(metadata as Key);
    return this.#kinds.primary.get(id)?.metadata.uid === metadata.uid && this.#reaches(id);
  }

  #hasShard(divided: Source): boolean {
    const shard = this.#localShards.of(this.#id);
    return shard !== undefined && divided.stores(shard);
  }
}
