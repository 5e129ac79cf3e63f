import { Subject } from "rxjs";
import { childOf, release, subscribe } from "../async/signals.js";
import type { KubeObject, Revision } from "../kube/objects.js";
import type { Division } from "./division.js";
import type { Feed, Problem } from "./feed.js";
import type { Claim, Listing } from "./listing.js";
import { isSameObject, View } from "./view.js";

type Wants = Division | "all" | "stubs";

/** The views of one informer. A change is stored in all of them before any user is told of it. */
export class Views {
  readonly all = new Set<View>();
  /** Emits a view that has come, or whose shards have changed. */
  readonly changed$ = new Subject<View>();
  readonly #informer: Feed;
  readonly #open = new Map<Wants, { readonly view: View; readonly stop: AbortController }>();

  constructor(informer: Feed) {
    this.#informer = informer;
  }

  /** How many objects are held whole. */
  get size(): number {
    const stores = [...this.all].flatMap(({ keepsStubs, store }) => (keepsStubs ? [] : store.objects));
    return stores.length === 1
      ? (stores[0]?.size ?? 0)
      : new Set(stores.flatMap((each) => [...each.keys()])).size;
  }

  /** Users that give the same division, or none, share a view. */
  open(wants: Wants): View {
    const known = this.#open.get(wants);
    if (known) return known.view;
    const division = typeof wants === "object" ? wants : undefined;
    const view = new View(this.#informer, wants, division?.knowsOthers ? this.open("stubs") : undefined);
    const stop = childOf();
    // A whole list that is under way would pass a copy by.
    if (this.#informer.isFollowing) this.#copyInto(view);
    this.#open.set(wants, { view, stop });
    this.all.add(view);
    if (division?.localShards)
      subscribe(division.localShards.changed$, stop.signal, () => this.#followShards(view));
    this.changed$.next(view);
    return view;
  }

  /** Empties each view that has no user left, since abandoned code may still hold a way to its store. */
  closeUnused(): void {
    const used = new Set([...this.all].flatMap((view) => (view.users.size > 0 ? [view, view.stubs] : [])));
    for (const [wants, { view, stop }] of this.#open) {
      if (used.has(view)) continue;
      release(stop);
      view.store.replace(new Map());
      // The last ones stay for the informer's own end.
      if (used.size === 0) continue;
      this.#open.delete(wants);
      this.all.delete(view);
    }
  }

  wantsWhole(object: KubeObject): boolean {
    for (const view of this.all) if (!view.keepsStubs && view.partOf(object)) return true;
    return false;
  }

  /** Takes in an event of the watch. */
  apply(id: string, object: KubeObject, exists: boolean): void {
    const changes: { view: View; previous: KubeObject | undefined; current: KubeObject | undefined }[] = [];
    for (const view of this.all)
      changes.push({ view, previous: view.apply(id, object, exists), current: view.store.objects.get(id) });
    const stubs = changes.find(({ view }) => view.keepsStubs);
    const lasts = isSameObject(stubs?.previous, stubs?.current);
    for (const { view, previous, current } of changes) {
      view.announce(id, previous, current, view.stubs && lasts);
      if (view.stubs)
        view.announceLeftOut(
          id,
          previous ? undefined : stubs?.previous,
          current ? undefined : stubs?.current,
          lasts,
        );
      // With no stubs, nothing tells a new object from a changed one.
      else if (view.division && !current)
        view.announceLeftOut(
          id,
          exists || previous ? undefined : object,
          exists ? object : undefined,
          exists,
        );
    }
  }

  /** Takes in a whole list. The objects of a view's first list are not announced one by one. */
  replace(listing: Listing): void {
    const previous = new Map<View, ReadonlyMap<string, KubeObject>>();
    for (const { view, parts, objects } of this.#claimsOf(listing)) {
      const before = view.replace(parts, objects, listing.begunAt);
      if (view.lists > 1) previous.set(view, before);
    }
    for (const [view, before] of previous) view.announceList(before, view.stubs && previous.get(view.stubs));
  }

  /** Takes in a list that was made beside the watch. */
  gain(listing: Listing, listedAt: Revision): void {
    listing.settle(listedAt);
    const claims = this.#claimsOf(listing);
    for (const { view, parts, objects } of claims) view.gain(parts, objects, listedAt, listing.begunAt);
    this.#announceHealth(claims.map(({ view }) => view));
  }

  /** Such a list has failed, which concerns only the views that lack something. */
  failToGain(problem: Problem): void {
    const lacking = [...this.all].filter(({ missing }) => missing.length > 0);
    for (const view of lacking) view.gainProblem = problem;
    this.#announceHealth(lacking);
  }

  #announceHealth(views: readonly View[]): void {
    for (const view of [...this.all])
      if (views.includes(view) || (view.stubs && views.includes(view.stubs))) view.announceHealth();
  }

  #claimsOf({ claims }: Listing): Claim[] {
    return claims.filter(({ view }) => this.all.has(view));
  }

  #followShards(view: View): void {
    view.dropFormerShards();
    if (view.gainProblem && view.missing.length === 0) {
      view.gainProblem = undefined;
      view.announceHealth();
    }
    this.changed$.next(view);
  }

  /** Spares a new view its list, if another view has all that it wants or shows that there is nothing. Not so its shards. */
  #copyInto(view: View): void {
    for (const donor of this.all) {
      const isNeedless = donor.listed && !view.canFill("common");
      if (!isNeedless && (donor.division || !donor.isLevel)) continue;
      const wanted = isNeedless
        ? []
        : [...donor.store.objects].filter(([, each]) => view.partOf(each) === "common");
      if (donor.keepsStubs && wanted.length > 0) continue;
      view.replace(
        ["common"],
        new Map(wanted.map(([id, each]) => [id, view.formOf(each)])),
        donor.listedAfter,
      );
      return;
    }
  }
}
