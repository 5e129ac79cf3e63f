import { map, merge, Subject, startWith } from "rxjs";
import { childOf, first, release, subscribe } from "../async/signals.js";
import { type Backoff, BackoffCounter, jittered, sleep } from "../async/time.js";
import { idOf, type KubeObject, type Revision, revisionOf } from "../kube/objects.js";
import type { Transport } from "../kube/transport.js";
import {
  type Division,
  type Fetch,
  Informer,
  type InformerLogs,
  type InformerSpec,
  type Problem,
  problemOf,
  type Wanted,
} from "./informer.js";
import type { WatchEvent } from "./list-watch.js";
import type { ShardStay } from "./local-shards.js";

const RETRY: Backoff = { firstMs: 50, longestMs: 15_000 };
/** Shards come one after another as they drain, so a list that has only just begun is begun again with more. */
const YOUNG_MS = 500;

/** A list under way. */
interface Listing {
  readonly shards: ReadonlySet<ShardStay>;
  readonly stop: AbortController;
  /** Until then it gives way to one of more shards. */
  readonly youngUntil: number;
  /** The last event of each object meanwhile, with the object if that now belongs to these shards. */
  readonly heard: Map<string, { readonly revision: Revision; readonly object: KubeObject | undefined }>;
}

/**
 * Hears of every object, and stores those of the shards that are held. Shards that are gained are listed
 * beside the watch, so that the others' events do not wait for that.
 */
export class ShardedInformer extends Informer {
  /** The ids of the objects that it leaves out, if the division asks for them. */
  others = new Set<string>();
  readonly #division: Division;
  /** The shards that are in the store, each with the revision up to which the watch has nothing to add. */
  #stored = new Map<ShardStay, Revision>();
  #listing: Listing | undefined;
  /** Set by a whole list that has succeeded, and unset while another is due. */
  #fetch: Fetch | undefined;
  readonly #listed$ = new Subject<void>();
  #gainProblem: Problem | undefined;

  constructor(spec: InformerSpec, division: Division) {
    super(spec);
    this.#division = division;
  }

  override get problem(): Problem | undefined {
    return super.problem ?? this.#gainProblem;
  }

  /** Whether the store has all of a shard, from a list that was made after it came here. */
  stores(shard: ShardStay): boolean {
    return this.#stored.has(shard);
  }

  override async run(transport: Transport, signal: AbortSignal, logs?: InformerLogs): Promise<void> {
    subscribe(this.#division.localShards.changed$, signal, () => this.#followLocalShards());
    await Promise.all([super.run(transport, signal, logs), this.#listGains(signal)]);
  }

  protected override async list(fetch: Fetch, signal: AbortSignal): Promise<string> {
    const { localShards, knowsOthers } = this.#division;
    this.#fetch = undefined;
    for (;;) {
      const listing = this.#begin(localShards.all, Number.POSITIVE_INFINITY, signal);
      const others = new Set<string>();
      const isWanted: Wanted = (object) => {
        if (this.#belongsTo(listing.shards, object) ?? true) return true;
        if (knowsOthers) others.add(idOf(object.metadata));
        return false;
      };
      // A replica joins with no shards, and would list the whole kind twice.
      const wantsAny = knowsOthers || listing.shards.size > 0;
      const listed = await this.#finish(listing, fetch, wantsAny ? isWanted : "none");
      signal.throwIfAborted();
      if (!listed) continue;
      const formerOthers = this.others;
      this.others = others;
      this.#stored = new Map(
        [...listing.shards].filter((shard) => localShards.has(shard)).map((each) => [each, 0n]),
      );
      for (const id of this.#leaveOut(listed.objects)) listed.objects.delete(id);
      this.#fetch = fetch;
      this.#gainProblem = undefined;
      this.replace(listed.objects, listed.resourceVersion);
      for (const id of formerOthers) this.#announceLeftOut(id);
      this.#listed$.next();
      return listed.resourceVersion;
    }
  }

  protected override apply({ type, object }: WatchEvent): void {
    const id = idOf(object.metadata);
    const { revision } = this;
    const exists = type !== "DELETED";
    const place = this.#placeOf(object);
    const isAwaited = exists && typeof place === "object" && this.#listing?.shards.has(place);
    this.#listing?.heard.set(id, { revision, object: isAwaited ? this.trimmed(object) : undefined });
    const previous = this.store.objects.get(id);
    if (previous && this.#isAhead(this.#placeOf(previous), revision)) return;
    const isKept = exists && this.#keeps(place) && !this.#isAhead(place, revision);
    this.set(id, isKept ? this.trimmed(object) : undefined);
    if (!this.#division.knowsOthers) return;
    if (exists && !isKept) this.others.add(id);
    else this.others.delete(id);
    if (!previous && !isKept) this.#announceLeftOut(id);
  }

  #announceLeftOut(id: string): void {
    for (const user of this.users) user.onLeftOut?.(id);
  }

  get #missing(): ShardStay[] {
    return this.#division.localShards.all.filter((shard) => !this.#stored.has(shard));
  }

  /** Drops the shards that have gone. Their objects have not, so nobody is told. */
  #followLocalShards(): void {
    const gone = [...this.#stored.keys()].filter((shard) => !this.#division.localShards.has(shard));
    for (const shard of gone) this.#stored.delete(shard);
    if (gone.length > 0) for (const id of this.#leaveOut(this.store.objects)) this.store.set(id, undefined);
    if (this.#gainProblem && this.#missing.length === 0) this.#reportGain(undefined);
    const listing = this.#listing;
    const isYoung = listing && performance.now() < listing.youngUntil;
    if (isYoung && this.#missing.some((shard) => !listing.shards.has(shard))) listing.stop.abort("Restart");
  }

  async #listGains(signal: AbortSignal): Promise<void> {
    const due$ = merge(this.#division.localShards.changed$, this.#listed$).pipe(
      startWith(undefined),
      map(() => this.#fetch !== undefined && this.#missing.length > 0),
    );
    const backoff = new BackoffCounter(RETRY);
    while ((await first(due$, signal)) && !signal.aborted) {
      try {
        // A whole list may have begun since this loop was woken.
        if (this.#fetch) await this.#gain(this.#fetch, signal);
        backoff.reset();
      } catch (error) {
        if (this.#missing.length > 0)
          this.#reportGain(problemOf({ verb: "list", error }, this.spec.served.name, this.spec.namespace));
        await sleep(jittered(backoff.nextMs()), signal);
      }
    }
  }

  /** Lists the missing shards. Of what the list and the watch say of an object, the later stands. */
  async #gain(fetch: Fetch, signal: AbortSignal): Promise<void> {
    const listing = this.#begin(this.#missing, YOUNG_MS, signal);
    const listed = await this.#finish(
      listing,
      fetch,
      (each) => this.#belongsTo(listing.shards, each) ?? false,
    );
    if (!listed || !this.#fetch) return;
    const { objects, resourceVersion } = listed;
    const listedAt = revisionOf(resourceVersion);
    for (const [id, { revision, object }] of listing.heard) {
      if (revision <= listedAt) continue;
      if (object) objects.set(id, object);
      else objects.delete(id);
    }
    for (const shard of listing.shards)
      if (this.#division.localShards.has(shard)) this.#stored.set(shard, listedAt);
    for (const [id, object] of objects) {
      if (!this.#keeps(this.#placeOf(object))) continue;
      this.others.delete(id);
      this.set(id, object);
    }
    this.#reportGain(undefined);
  }

  #reportGain(problem: Problem | undefined): void {
    this.#gainProblem = problem;
    this.announceHealth();
  }

  /** One list at a time: a new one takes the place of any other. */
  #begin(shards: readonly ShardStay[], youngMs: number, signal: AbortSignal): Listing {
    this.#listing?.stop.abort("Restart");
    const youngUntil = performance.now() + youngMs;
    this.#listing = { shards: new Set(shards), stop: childOf(signal), youngUntil, heard: new Map() };
    return this.#listing;
  }

  /** Resolves with nothing if the list was called off. */
  async #finish(
    listing: Listing,
    fetch: Fetch,
    isWanted: Wanted,
  ): Promise<Awaited<ReturnType<Fetch>> | undefined> {
    const { signal } = listing.stop;
    try {
      const listed = await fetch(signal, isWanted);
      return signal.aborted ? undefined : listed;
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    } finally {
      release(listing.stop);
      if (this.#listing === listing) this.#listing = undefined;
    }
  }

  /** The ids of those that are not to be stored, which it notes among the others. */
  #leaveOut(objects: ReadonlyMap<string, KubeObject>): string[] {
    const ids = [...objects].flatMap(([id, object]) => (this.#keeps(this.#placeOf(object)) ? [] : id));
    if (this.#division.knowsOthers) for (const id of ids) this.others.add(id);
    return ids;
  }

  /** An object's shard if that is held, or else whether it is needed all the same. */
  #placeOf(object: KubeObject): ShardStay | boolean {
    const key = this.#division.keyOf(object);
    return typeof key === "boolean" ? key : (this.#division.localShards.of(key) ?? false);
  }

  /** `undefined` for an object that every replica needs. */
  #belongsTo(shards: ReadonlySet<ShardStay>, object: KubeObject): boolean | undefined {
    const place = this.#placeOf(object);
    return place === true ? undefined : place && shards.has(place);
  }

  #keeps(place: ShardStay | boolean): boolean {
    return typeof place === "boolean" ? place : this.#stored.has(place);
  }

  /** Whether a shard's list has shown this revision already. */
  #isAhead(place: ShardStay | boolean, revision: Revision): boolean {
    return typeof place === "object" && revision <= (this.#stored.get(place) ?? 0n);
  }
}
