import { onAbort } from "../../async/signals.js";
import type { Source } from "../../cluster/source.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import type { Cause } from "../keys/causes.js";
import type { Change } from "../keys/changes.js";
import type { Keys } from "../keys/keys.js";
import type { CachedKinds } from "../reads/cached-kinds.js";
import { Echoes, type Sent } from "./echoes.js";
import { isShown, latestWrite, type OwnWrite } from "./own-write.js";
import { StoredForms } from "./stored-forms.js";

/** Until the cache shows it, its answer takes the place of what the cache has. */
interface ChildWrite extends OwnWrite {
  readonly source: Source;
  readonly object: KubeObject;
  /** A new list may lack the child without an event to say so: it went meanwhile, or etcd was restored. */
  isRelisted(): boolean;
}

/**
 * What a run knows of its own writes: whether the cache has shown each, whether an event was its echo, and whether a
 * restore of etcd has lost it. It queues the keys that those answers concern.
 */
export class Ledger {
  /** What the server made of the values that were sent. */
  storedForms = new StoredForms();
  readonly #kinds: CachedKinds;
  readonly #keys: Keys;
  readonly #echoes = new Echoes();
  /** The last write to each reconciled object, until the cache shows it. */
  readonly #unshown: Map<string, OwnWrite>;
  /** The same for children, under each owner's key and then the child's resource and key. */
  readonly #children = new Map<string, Map<string, ChildWrite>>();
  #onUnshown: (() => void) | undefined;

  /** `unshown` is what the controller's last run has left. */
  constructor(kinds: CachedKinds, keys: Keys, unshown: ReadonlyMap<string, OwnWrite>) {
    this.#kinds = kinds;
    this.#keys = keys;
    this.#unshown = new Map(unshown);
    onAbort(keys.closed, () => this.#onUnshown?.());
    keys.forgotten$.subscribe((isMeant) => {
      for (const writes of [this.#unshown, this.#children])
        for (const id of writes.keys()) if (isMeant(id)) writes.delete(id);
    });
  }

  /** A write is about to be sent. If this returns a number, the kind is cached and `ended` must follow. */
  sending(resource: string): number | undefined {
    return this.#kinds.caches(resource) ? this.#echoes.begin() : undefined;
  }

  ended(): void {
    this.#echoes.end();
  }

  /** The server has stored a write. `handed` is what the hook that made it was called with. */
  stored(resource: string, sent: Omit<Sent, "isCached">, handed: KubeObject | undefined): void {
    const { object, gone, body, origin, since } = sent;
    const isCached = !gone && this.#kinds.holds(resource, object);
    this.#echoes.sent({ object, gone, body, origin, since, isCached });
    if (resource === this.#kinds.primary.resource.name) this.expect(object, gone, handed);
  }

  /** Gives an event's cause its `origin` if it is a write's echo, now or when that write's answer comes. */
  hear(change: Change, cause: Cause): void {
    this.#echoes.hear(change, cause);
  }

  /** Keeps a reconciled object from its hooks until the cache has this version or, with `gone`, has lost it. */
  expect(object: KubeObject, gone: boolean, handed?: KubeObject): void {
    const { primary } = this.#kinds;
    const id = idOf(primary.served?.namespaced ? object.metadata : { name: object.metadata.name });
    const wasCached = [handed, primary.get(id)].some((each) => each?.metadata.uid === object.metadata.uid);
    this.#unshown.set(id, latestWrite(this.#unshown.get(id), object, gone, wasCached));
    this.cacheChanged(id);
    if (this.#unshown.has(id)) this.#onUnshown?.();
  }

  unshownWriteTo(id: string): OwnWrite | undefined {
    return this.#unshown.get(id);
  }

  /** Forgets a key's write if the cache now shows it, and queues the turn that has waited for that. */
  cacheChanged(id: string): void {
    const write = this.#unshown.get(id);
    if (!write || !isShown(this.#kinds.primary, id, write)) return;
    this.#unshown.delete(id);
    this.#keys.resume(id);
  }

  /** Forgets each write that the cache has passed, and returns the rest. */
  settle(): [string, OwnWrite][] {
    for (const id of this.#unshown.keys()) this.cacheChanged(id);
    return [...this.#unshown];
  }

  /** Resolves once there is a write that the cache has yet to show, or the queue has closed. */
  async untilUnshown(): Promise<void> {
    if (this.#keys.closed.aborted || this.settle().length > 0) return;
    await new Promise<void>((resolve) => {
      this.#onUnshown = resolve;
    });
    this.#onUnshown = undefined;
  }

  /** The server has `stored`, and will never show the write that was awaited. So it must be made again. */
  lost(id: string, stored: KubeObject): void {
    this.#unshown.set(id, latestWrite(undefined, stored, false));
    this.#keys.enqueue(id, "changed");
    this.cacheChanged(id);
  }

  /** Makes a write to a child. For a delete, whose answer has no revision, `write` gives the version that it deleted. */
  async writeChild(
    owner: string,
    source: Source,
    { metadata }: KubeObject,
    verb: "write" | "delete",
    write: () => Promise<KubeObject>,
  ): Promise<KubeObject> {
    const informerNow = () => source.informerFor(metadata.namespace);
    const [informer, lists] = [informerNow(), informerNow()?.lists];
    const answer = await write();
    const deleting = verb === "delete" && { ...answer.metadata, deletionTimestamp: new Date().toISOString() };
    const writes = this.#children.get(owner) ?? new Map<string, ChildWrite>();
    this.#children.set(owner, writes);
    writes.set(childId(source, answer), {
      ...latestWrite(undefined, answer, false),
      deletedUid: deleting ? answer.metadata.uid : undefined,
      source,
      object: deleting ? { ...answer, metadata: deleting } : answer,
      isRelisted: () => informerNow() !== informer || informer?.lists !== lists,
    });
    return answer;
  }

  /** A child as its owner's last write left it, if the cache has yet to show that. */
  unshownChild(owner: string, id: string): KubeObject | undefined {
    const write = this.#children.get(owner)?.get(id);
    return write && isAwaited(write) ? write.object : undefined;
  }

  /** All of those of one kind. */
  unshownChildren(owner: string, source: Source): KubeObject[] {
    const writes = [...(this.#children.get(owner)?.values() ?? [])];
    return writes.filter((write) => write.source === source && isAwaited(write)).map(({ object }) => object);
  }

  /** Forgets the writes to an owner's children that are over. One that may be lost gives the owner another turn. */
  settleChildren(owner: string): void {
    const writes = this.#children.get(owner);
    if (!writes) return;
    if ([...writes.values()].some((write) => write.isRelisted())) this.#keys.enqueue(owner, "owned");
    for (const [id, write] of writes) if (!isAwaited(write)) writes.delete(id);
    if (writes.size === 0) this.#children.delete(owner);
  }

  /** A kind may have been listed anew. So it is after an edit of its schema, which changes what the server keeps. */
  kindsChanged(): void {
    this.storedForms = new StoredForms();
    for (const owner of this.#children.keys()) this.settleChildren(owner);
  }
}

/** Tells a child from all others, of any kind. */
export function childId({ resource }: Source, { metadata }: KubeObject): string {
  return `${resource.name} ${idOf(metadata)}`;
}

function isAwaited(write: ChildWrite): boolean {
  return !write.isRelisted() && !isShown(write.source, idOf(write.object.metadata), write);
}
