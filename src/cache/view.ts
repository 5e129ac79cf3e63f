import { isDeepStrictEqual } from "node:util";
import { type KubeObject, type Revision, revisionOf } from "../kube/objects.js";
import type { Division } from "./division.js";
import type { Feed, InformerUser, Problem } from "./feed.js";
import type { ShardStay } from "./local-shards.js";
import { Store } from "./store.js";
import { stubOf } from "./stub.js";

/** What is listed as one: the objects of a shard, or those that do not depend on a shard. */
export type Part = ShardStay | "common";

type Objects = ReadonlyMap<string, KubeObject>;

/**
 * The objects of an informer that some of its users want. Views share the objects themselves. A part that a view gains
 * is listed beside the watch, so for a moment that part can be ahead of the watch, and of the other views.
 */
export class View {
  readonly store = new Store();
  readonly users = new Set<InformerUser>();
  readonly informer: Feed;
  /** Unset if it has all objects. */
  readonly division: Division | undefined;
  /** The view with a stub of every object, if the division asks for that. */
  readonly stubs: View | undefined;
  /** Whether this is that view. */
  readonly keepsStubs: boolean;
  /** How many whole lists it has been given. */
  lists = 0;
  /** When the request for the last of them was begun, by `performance.now()`. */
  listedAfter = Number.NEGATIVE_INFINITY;
  /** Why the parts that it lacks cannot be listed. */
  gainProblem: Problem | undefined;
  /** The parts that are in the store, each with the revision up to which the watch has nothing to add. */
  #stored = new Map<Part, Revision>();
  /** Set until the watch has passed all of those revisions. */
  #aheadUntil: Revision | undefined;

  constructor(informer: Feed, wants: Division | "all" | "stubs", stubs?: View) {
    this.informer = informer;
    this.division = typeof wants === "object" ? wants : undefined;
    this.keepsStubs = wants === "stubs";
    this.stubs = stubs;
  }

  /** It shows every change up to this one. */
  get revision(): Revision {
    return this.informer.revision;
  }

  /** Whether it holds a whole list, however old. */
  get listed(): boolean {
    return this.lists > 0 && (this.stubs?.listed ?? true);
  }

  get problem(): Problem | undefined {
    return this.informer.problem ?? this.gainProblem ?? this.stubs?.gainProblem;
  }

  /** Whether it holds just what the watch has told, so that another view can begin as a copy. */
  get isLevel(): boolean {
    return this.listed && (this.#aheadUntil === undefined || this.revision >= this.#aheadUntil);
  }

  get parts(): Part[] {
    return ["common", ...(this.division?.localShards?.all ?? [])];
  }

  get missing(): Part[] {
    return this.parts.filter((part) => !this.#stored.has(part));
  }

  /** Whether the store has all of a part. A shard's is from a list that was made after the shard came here. */
  stores(part: Part): boolean {
    return this.#stored.has(part);
  }

  /** Whether any object can belong to this part. */
  canFill(part: Part): boolean {
    return part !== "common" || !this.division?.localShards || this.division.knowsOthers;
  }

  /** Nothing if the object is not wanted at this replica. */
  partOf(object: KubeObject): Part | undefined {
    const key = this.division?.keyOf(object) ?? true;
    if (typeof key === "string") return this.division?.localShards?.of(key);
    return key ? "common" : undefined;
  }

  /** What it stores of an object. */
  formOf(object: KubeObject): KubeObject {
    return this.keepsStubs ? stubOf(object) : object;
  }

  /** Takes in an event of the watch, and tells nobody yet. Returns what was stored before. */
  apply(id: string, object: KubeObject, exists: boolean): KubeObject | undefined {
    if (this.#aheadUntil !== undefined) {
      const revision = revisionOf(object.metadata.resourceVersion);
      const previous = this.store.objects.get(id);
      if (previous && this.#isAhead(previous, revision)) return previous;
      if (this.#isAhead(object, revision)) return this.store.set(id, undefined);
      if (revision > this.#aheadUntil) this.#aheadUntil = undefined;
    }
    return this.store.set(id, exists && this.#keeps(object) ? this.formOf(object) : undefined);
  }

  /** Swaps in a whole list of these parts, and tells nobody yet. Returns what was stored before. */
  replace(parts: Iterable<Part>, objects: Map<string, KubeObject>, listedAfter: number): Objects {
    this.#stored = new Map();
    this.#aheadUntil = undefined;
    this.gainProblem = undefined;
    this.#note(parts, 0n);
    // A shard may have left while it was being listed.
    if (this.division?.localShards)
      for (const [id, object] of objects) if (!this.#keeps(object)) objects.delete(id);
    for (const [id, known] of this.store.objects) {
      const object = objects.get(id);
      if (object && isUnchanged(known, object)) objects.set(id, known);
    }
    this.lists++;
    this.listedAfter = listedAfter;
    return this.store.replace(objects);
  }

  /** Adds parts that were listed beside the watch. */
  gain(
    parts: Iterable<Part>,
    objects: Map<string, KubeObject>,
    listedAt: Revision,
    listedAfter: number,
  ): void {
    if (this.lists === 0) this.replace(parts, objects, listedAfter);
    this.gainProblem = undefined;
    this.#note(parts, listedAt);
    if (listedAt > this.revision) this.#aheadUntil = listedAt;
    for (const [id, object] of objects)
      if (this.#keeps(object)) this.announce(id, this.store.set(id, object), object);
  }

  /** Drops the shards that have gone. Their objects have not, so nobody is told. */
  dropFormerShards(): void {
    const parts = new Set(this.parts);
    const gone = [...this.#stored.keys()].filter((part) => !parts.has(part));
    if (gone.length === 0) return;
    for (const part of gone) this.#stored.delete(part);
    for (const [id, object] of this.store.objects) if (!this.#keeps(object)) this.store.set(id, undefined);
  }

  /** Tells of the object that was stored under an id, and of the one that now is. */
  announce(
    id: string,
    previous: KubeObject | undefined,
    current: KubeObject | undefined,
    lasts?: boolean,
  ): void {
    if (previous === current) return;
    // A relist can find a namesake in an object's place.
    const replaced = previous && current && previous.metadata.uid !== current.metadata.uid;
    for (const user of this.users) {
      if (replaced) user.onChange(id, previous, undefined);
      user.onChange(id, replaced ? undefined : previous, current, lasts);
    }
  }

  announceLeftOut(
    id: string,
    previous: KubeObject | undefined,
    current: KubeObject | undefined,
    lasts: boolean,
  ): void {
    if (previous !== current) for (const user of this.users) user.onLeftOut?.(id, previous, current, lasts);
  }

  /** Tells of the differences that a new list has made, to its objects and to the stubs. */
  announceList(previous: Objects, previousStubs: Objects | undefined): void {
    const { objects } = this.store;
    const lasts = (id: string): boolean =>
      isSameObject(previousStubs?.get(id), this.stubs?.store.objects.get(id));
    forEachDifference(previous, objects, (id, before, now) => this.announce(id, before, now, lasts(id)));
    if (!this.stubs || !previousStubs) return;
    forEachDifference(previousStubs, this.stubs.store.objects, (id, before, now) =>
      this.announceLeftOut(
        id,
        previous.has(id) ? undefined : before,
        objects.has(id) ? undefined : now,
        lasts(id),
      ),
    );
  }

  announceHealth(): void {
    for (const user of [...this.users]) if (this.users.has(user)) user.onHealth();
  }

  #note(parts: Iterable<Part>, listedAt: Revision): void {
    const present = new Set(this.parts);
    for (const part of parts) if (present.has(part)) this.#stored.set(part, listedAt);
  }

  #keeps(object: KubeObject): boolean {
    const part = this.partOf(object);
    return part !== undefined && this.#stored.has(part);
  }

  /** Whether the list of an object's part has shown this revision already. */
  #isAhead(object: KubeObject, revision: Revision): boolean {
    const part = this.partOf(object);
    return part !== undefined && revision <= (this.#stored.get(part) ?? 0n);
  }
}

/** An edit of a CRD's schema changes what is pruned and defaulted, but not the objects' resourceVersions. */
export function isUnchanged(known: KubeObject, listed: KubeObject): boolean {
  const sameVersion = known.metadata.resourceVersion === listed.metadata.resourceVersion;
  return known === listed || (sameVersion && isDeepStrictEqual(known, listed));
}

export function isSameObject(before: KubeObject | undefined, now: KubeObject | undefined): boolean {
  return before !== undefined && now !== undefined && before.metadata.uid === now.metadata.uid;
}

function forEachDifference(
  previous: Objects,
  current: Objects,
  visit: (id: string, before: KubeObject | undefined, now: KubeObject | undefined) => void,
): void {
  for (const [id, object] of previous) if (!current.has(id)) visit(id, object, undefined);
  for (const [id, object] of current) if (previous.get(id) !== object) visit(id, previous.get(id), object);
}
