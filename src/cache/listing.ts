import type { KubeObject, Revision } from "../kube/objects.js";
import { isUnchanged, type Part, type View } from "./view.js";

/** What one view is to get from a list. */
export interface Claim {
  readonly view: View;
  readonly parts: ReadonlySet<Part>;
  readonly objects: Map<string, KubeObject>;
  /** The last event of each object meanwhile, with the object if that now belongs to these parts. */
  readonly heard: Map<string, { readonly revision: Revision; readonly object: KubeObject | undefined }>;
}

/** A list under way, which sorts the objects into the views that it is made for. */
export class Listing {
  readonly claims: Claim[] = [];
  readonly stop: AbortController;
  readonly begunAt = performance.now();
  /** A whole list is the one that the watch goes on from. Any other runs beside the watch. */
  readonly isWhole: boolean;
  hasPage = false;
  readonly #views: ReadonlySet<View>;

  /** `views` are all that the informer has. */
  constructor(views: ReadonlySet<View>, isWhole: boolean, stop: AbortController) {
    this.#views = views;
    this.isWhole = isWhole;
    this.stop = stop;
    for (const view of views) this.claim(view, isWhole ? view.parts : view.missing);
  }

  /** If so, a first page gives the resourceVersion, and shows that the server accepts the selectors. */
  get wantsNothing(): boolean {
    return !this.claims.some(({ view, parts }) => [...parts].some((part) => view.canFill(part)));
  }

  claim(view: View, parts: readonly Part[]): void {
    if (parts.length > 0)
      this.claims.push({ view, parts: new Set(parts), objects: new Map(), heard: new Map() });
  }

  /** Whether it brings all that a view lacks. */
  covers(view: View): boolean {
    const parts = this.claims.find((claim) => claim.view === view)?.parts;
    return view.missing.every((part) => parts?.has(part));
  }

  takeStub(id: string, object: KubeObject): void {
    for (const { view, objects } of this.claims) if (view.keepsStubs) objects.set(id, view.formOf(object));
  }

  wantsWhole(object: KubeObject): boolean {
    return this.claims.some((claim) => !claim.view.keepsStubs && belongsTo(claim, object));
  }

  takeWhole(id: string, listed: KubeObject): void {
    const object = this.#known(id, listed) ?? listed;
    for (const claim of this.claims)
      if (!claim.view.keepsStubs && belongsTo(claim, object)) claim.objects.set(id, object);
  }

  /** Notes an event of the watch. */
  hear(id: string, object: KubeObject, exists: boolean, revision: Revision): void {
    for (const claim of this.claims) {
      const isWanted = exists && belongsTo(claim, object);
      claim.heard.set(id, { revision, object: isWanted ? claim.view.formOf(object) : undefined });
    }
  }

  /** Of what the list and the watch have said of an object, the later stands. */
  settle(listedAt: Revision): void {
    for (const { objects, heard } of this.claims) {
      for (const [id, { revision, object }] of heard) {
        if (revision <= listedAt) continue;
        if (object) objects.set(id, object);
        else objects.delete(id);
      }
    }
  }

  /** Keeping what has not changed means that a list does not hold everything twice. */
  #known(id: string, listed: KubeObject): KubeObject | undefined {
    for (const view of this.#views) {
      const known = !view.keepsStubs && view.store.objects.get(id);
      if (known) return isUnchanged(known, listed) ? known : undefined;
    }
    return undefined;
  }
}

function belongsTo({ view, parts }: Claim, object: KubeObject): boolean {
  const part = view.partOf(object);
  return part !== undefined && parts.has(part);
}
