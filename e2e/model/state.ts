import type { KubeObject, ObjectMeta } from "../../src/kube/objects.js";
import { resourceVersionOf } from "../support/revisions.js";

export const CRDS = ["widgets.example.com", "gadgets.example.com", "gizmos.other.example"] as const;
export const [WIDGETS, GADGETS, GIZMOS] = CRDS;
export const CONFIGMAPS = "configmaps";
export const RESOURCES = [...CRDS, CONFIGMAPS] as const;
/** The collection of CRDs themselves. */
export const DEFINITIONS = "customresourcedefinitions";

export interface Stored extends KubeObject {
  value?: number;
  /** Of `value`, for a list by fields. */
  parity?: number;
  status?: Record<string, number | undefined>;
  /** A CRD's served versions, the storage version first. */
  versions?: readonly string[];
  established?: boolean;
}

export interface Change {
  readonly revision: number;
  readonly previous: Stored | undefined;
  readonly current: Stored | undefined;
}

type Edit = Omit<Stored, "metadata"> & { metadata?: Partial<ObjectMeta> };

/** The objects of one resource, with the changes that a watch can still be resumed from. */
export class Collection {
  readonly objects = new Map<string, Stored>();
  readonly history: Change[] = [];
  /** Every change, with those that a restore undid and those by which it did. */
  readonly past: Partial<Change>[] = [];
  readonly listeners = new Set<(change: Change) => void>();
  /** A watch from before this revision gets 410. */
  oldest = 0;

  /** The objects as they were at a revision, which must not be before `oldest`. */
  at(revision: number): Map<string, Stored> {
    const objects = new Map(this.objects);
    for (const { previous, current } of this.history.filter((each) => each.revision > revision).reverse()) {
      if (previous) objects.set(previous.metadata.name, previous);
      else objects.delete((current as Stored).metadata.name);
    }
    return objects;
  }

  /** Goes back to a snapshot, and tells nobody. */
  revert(saved: ReadonlyMap<string, Stored>, revision: number): void {
    for (const [name, previous] of this.objects) {
      const current = saved.get(name);
      this.past.push({
        previous,
        current: current?.metadata.uid === previous.metadata.uid ? current : undefined,
      });
    }
    this.objects.clear();
    for (const [name, object] of saved) this.objects.set(name, object);
    this.history.length = 0;
    this.oldest = revision;
  }
}

/** What is true in the cluster, whatever anyone has been told. Objects are replaced, never changed. */
export class State {
  revision = 1;
  readonly #collections = new Map([...RESOURCES, DEFINITIONS].map((name) => [name, new Collection()]));

  of(resource: string): Collection {
    return this.#collections.get(resource) as Collection;
  }

  crd(name: string): Stored | undefined {
    return this.of(DEFINITIONS).objects.get(name);
  }

  versionsOf(resource: string): readonly string[] {
    const crd = this.crd(resource);
    return resource === CONFIGMAPS ? ["v1"] : (crd?.established && crd.versions) || [];
  }

  /** Creates or edits an object. One that is being deleted goes with its last finalizer. */
  put(resource: string, name: string, edit: Edit): Stored {
    const previous = this.of(resource).objects.get(name);
    const revision = this.revision + 1;
    const metadata = { name, uid: `uid-${revision}`, ...previous?.metadata, ...edit.metadata };
    const status = edit.status && { status: { ...previous?.status, ...edit.status } };
    const current = {
      ...previous,
      ...edit,
      ...status,
      metadata: { ...metadata, resourceVersion: resourceVersionOf(revision) },
    };
    const ends = resource !== DEFINITIONS && metadata.deletionTimestamp && !metadata.finalizers?.length;
    this.#commit(resource, name, ends ? undefined : current);
    return ends ? (previous as Stored) : current;
  }

  delete(resource: string, name: string): void {
    const object = this.of(resource).objects.get(name);
    if (object && !object.metadata.deletionTimestamp)
      this.put(resource, name, { metadata: { deletionTimestamp: new Date().toISOString() } });
  }

  terminateCrd(name: string): void {
    if (!this.crd(name)) return;
    this.delete(DEFINITIONS, name);
    for (const object of [...this.of(name).objects.keys()]) this.delete(name, object);
  }

  /** Takes what objects are left with it, as when someone strips their finalizers. */
  removeCrd(name: string): void {
    if (!this.crd(name)) return;
    for (const object of [...this.of(name).objects.keys()]) this.#commit(name, object, undefined);
    this.#commit(DEFINITIONS, name, undefined);
  }

  compact(resource: string): void {
    this.of(resource).oldest = this.revision;
  }

  #commit(resource: string, name: string, current: Stored | undefined): void {
    const { objects, history, past, listeners } = this.of(resource);
    const change = { revision: ++this.revision, previous: objects.get(name), current };
    if (current) objects.set(name, current);
    else objects.delete(name);
    history.push(change);
    past.push(change);
    for (const listener of [...listeners]) listener(change);
  }
}

/** What a write gives an object. The annotation stands for the copy that `kubectl apply` leaves. */
export function contentsOf(value: number, chosen: boolean): Edit {
  const metadata = { labels: { chosen: chosen ? "yes" : "no" }, annotations: { copy: `${value}` } };
  return { value, parity: value % 2, metadata };
}

/** The metadata of a widget's child. */
export function ownedBy(name: string): Partial<ObjectMeta> {
  const owner = { apiVersion: "example.com/v2", kind: WIDGETS, name, uid: name, controller: true };
  return { ownerReferences: [owner] };
}

/** The model's selectors are all made of `key=value`. */
export function isSelected(
  object: Stored | undefined,
  labelSelector?: unknown,
  fieldSelector?: unknown,
): boolean {
  if (!object) return false;
  const terms = `${labelSelector}`.split(",").map((term) => term.split("="));
  return (
    (!labelSelector || terms.every(([key = "", value]) => object.metadata.labels?.[key] === value)) &&
    (!fieldSelector || fieldSelector === `metadata.name=${object.metadata.name}`)
  );
}
