import { Subject } from "rxjs";
import { RecentMap } from "../../async/recent-map.js";
import { onAbort } from "../../async/signals.js";
import type { Source } from "../../cluster/source.js";
import { idOf, type KubeObject, parseId } from "../../kube/objects.js";
import type { Cause } from "../keys/causes.js";
import type { Change } from "../keys/changes.js";
import type { Keys } from "../keys/keys.js";
import type { CachedKinds } from "../reads/cached-kinds.js";
import { type Answer, answerOf, isLetGo } from "./answer.js";
import { Echoes, type Sent } from "./echoes.js";
import {
  isPassed,
  isShown,
  knownTo,
  latestWrite,
  mayHideLater,
  type OwnWrite,
  type Written,
} from "./own-write.js";
import { StoredForms } from "./stored-forms.js";
import type { KindWrites, UnshownWrites } from "./unshown-writes.js";

/** A delete's event can overtake its answer. Past this many such events, the server is asked about a namesake. */
const REMEMBERED_DEPARTURES = 1000;

/** A write to the object of an id, as one cache sees it. */
export interface PlacedWrite {
  readonly source: Source;
  readonly id: string;
  readonly write: OwnWrite;
}

/**
 * What a run knows of its own writes: whether the cache has shown each, whether an event was its echo, and whether a
 * restore of etcd has lost it. It queues the keys that those answers concern.
 */
export class Ledger {
  /** What the server made of the values that were sent. */
  storedForms = new StoredForms();
  /** Emits a write that is no longer so, although no event says that: a new list skipped it, or a restore undid it. */
  readonly undone$ = new Subject<PlacedWrite>();
  readonly #kinds: CachedKinds;
  readonly #keys: Keys;
  readonly #echoes = new Echoes();
  /** The UIDs of the objects that have lately left a cache. */
  readonly #departed = new RecentMap<string, true>(REMEMBERED_DEPARTURES);
  readonly #unshown: UnshownWrites;
  #onUnshown: (() => void) | undefined;

  constructor(kinds: CachedKinds, keys: Keys, unshown: UnshownWrites) {
    this.#kinds = kinds;
    this.#keys = keys;
    this.#unshown = unshown;
    onAbort(keys.closed, () => this.#onUnshown?.());
  }

  /** A write is about to be sent. If this returns a number, the kind is cached and `ended` must follow. */
  sending(resource: string): number | undefined {
    return this.#kinds.caches(resource) ? this.#echoes.begin() : undefined;
  }

  ended(): void {
    this.#echoes.end();
  }

  /** The server has stored a write. `handed` is what the hook that made it was called with. */
  stored(
    resource: string,
    sent: Omit<Sent, "isCached">,
    tells: Answer["tells"],
    handed: KubeObject | undefined,
  ): void {
    const { object, gone, body, origin, since } = sent;
    const sources = this.#kinds.sourcesOf(resource);
    const [source] = sources as [Source];
    const id = idOf(source.served?.namespaced ? object.metadata : { name: object.metadata.name });
    const { uid, resourceVersion } = object.metadata;
    const isCached =
      !gone && sources.every((each) => knownTo(each, id)?.metadata.resourceVersion === resourceVersion);
    this.#echoes.sent({ object, gone, body, origin, since, isCached });
    const hasEnded = gone || (tells !== "nothing" && isLetGo(object, source.get(id)));
    if (isCached && !hasEnded) return;
    const havingHad = sources.filter(
      (each) =>
        (each === this.#kinds.primary && handed?.metadata.uid === uid) ||
        knownTo(each, id)?.metadata.uid === uid,
    );
    const before = this.#writesTo(source)?.get(id)?.answer?.object ?? knownTo(source, id);
    const answer = hasEnded ? undefined : answerOf(object, tells, before, sources);
    const isUnseen =
      gone &&
      uid !== undefined &&
      before?.metadata.uid !== uid &&
      havingHad.length === 0 &&
      !this.#departed.get(uid);
    this.#note(source, id, {
      object,
      gone: hasEnded,
      wasCached: havingHad.length === sources.length,
      isUnseen,
      answer,
    });
  }

  /** Gives an event's cause its `origin` if it is a write's echo, now or when that write's answer comes. */
  hear(change: Change, cause: Cause): void {
    this.#echoes.hear(change, cause);
  }

  /** Keeps a reconciled object that the cache has had from its hooks, until that has this version or has lost it. */
  expect(object: KubeObject, gone: boolean): void {
    this.#note(this.#kinds.primary, idOf(object.metadata), { object, gone, wasCached: true });
  }

  /** The last write to an object, if this cache has yet to show it. */
  unshownWrite(source: Source, id: string): OwnWrite | undefined {
    const write = this.#writesTo(source)?.get(id);
    return write && !isPassed(source, id, write) ? write : undefined;
  }

  /** All of those, each with its id. With `ownerUid`, only for what that owns in a cache or after the write. */
  unshownWrites(source: Source, ownerUid?: string): [string, OwnWrite][] {
    const writes = this.#writesTo(source);
    if (!writes?.size) return [];
    const chosen = ownerUid
      ? writes.ofOwner(ownerUid, this.#kinds.sourcesOf(source.resource.name))
      : [...writes];
    return chosen.filter(([id, write]) => !isPassed(source, id, write));
  }

  /** An object has left a cache, so whatever takes its name there is newer. */
  departed(source: Source, id: string, { metadata: { uid } }: KubeObject): void {
    if (uid === undefined) return;
    this.#departed.set(uid, true);
    const writes = this.#writesTo(source);
    const write = writes?.get(id);
    if (write?.isUnseen && write.endedUid === uid) writes?.set(id, { ...write, isUnseen: false });
  }

  /** An event has come. Forgets the object's write if the caches now show it, and queues the turn that waited for that. */
  cacheChanged(source: Source, id: string): void {
    const writes = this.#writesTo(source);
    const write = writes?.get(id);
    if (!writes || !write || !isPassed(source, id, write)) return;
    const sources = this.#kinds.sourcesOf(source.resource.name);
    if (sources.every((each) => isPassed(each, id, write) && !mayHideLater(each, id, write)))
      writes.delete(id);
    if (source === this.#kinds.primary) this.#keys.resume(id);
  }

  /** Forgets each write that the caches have passed, and returns the rest. */
  settle(): PlacedWrite[] {
    const all = this.#kinds.sources.flatMap((source) =>
      [...(this.#writesTo(source) ?? [])].map(([id, write]) => ({ source, id, write })),
    );
    for (const placed of all) this.#review(placed);
    return all.filter(({ source, id, write }) => this.#writesTo(source)?.get(id) === write);
  }

  /** Resolves once there is a write that the cache has yet to show, or the queue has closed. */
  async untilUnshown(): Promise<void> {
    if (this.#keys.closed.aborted || this.settle().length > 0) return;
    await new Promise<void>((resolve) => {
      this.#onUnshown = resolve;
    });
    this.#onUnshown = undefined;
  }

  /** The server has `stored`, or no such object, and will never show the write that was awaited. */
  lost({ source, id, write }: PlacedWrite, stored: KubeObject | undefined): void {
    const object = stored ?? write.answer?.object;
    if (!object) return;
    // Its revision may never come again, so an absence hides that one object, and no namesake.
    const written: Written = {
      object,
      gone: !stored,
      wasCached: !stored,
      // The cache may still have a namesake from before the delete, which must not be read meanwhile.
      answer: write.isUnseen ? { object, tells: "metadata" } : undefined,
    };
    this.#writesTo(source)?.set(id, latestWrite(undefined, written));
    this.#undo({ source, id, write });
    this.cacheChanged(source, id);
  }

  /** A kind may have been listed anew. So it is after an edit of its schema, which changes what the server keeps. */
  kindsChanged(): void {
    this.storedForms = new StoredForms();
    this.settle();
  }

  #note(source: Source, id: string, written: Written): void {
    const writes = this.#writesTo(source);
    if (!writes) return;
    const earlier = writes.get(id);
    const write = latestWrite(earlier, written);
    writes.set(id, write);
    for (const each of this.#kinds.sourcesOf(source.resource.name)) {
      this.#review({ source: each, id, write });
      // A new list may skip both the object's coming and its going, and then nothing remembers either.
      if (written.gone && earlier?.answer && !knownTo(each, id))
        this.#undo({ source: each, id, write: earlier });
    }
    if (writes.has(id)) this.#onUnshown?.();
  }

  /** As `cacheChanged`, where no event has come. */
  #review(placed: PlacedWrite): void {
    const { source, id, write } = placed;
    if (!isPassed(source, id, write)) return;
    // Prevents: a written object that a new list lacks, with no call for that.
    const isSkipped = write.answer && !knownTo(source, id) && source.informerFor(parseId(id).namespace);
    this.cacheChanged(source, id);
    if (isSkipped || !isShown(source, id, write)) this.#undo(placed);
  }

  /** What was undone must be made again. */
  #undo(placed: PlacedWrite): void {
    const { source, id, write } = placed;
    const { primary, owned, owners } = this.#kinds;
    if (source === primary && primary.get(id)) this.#keys.enqueue(id, "changed");
    const child = owned.includes(source) ? (write.answer?.object ?? source.get(id)) : undefined;
    const owner = child && owners.of(child);
    if (owner) this.#keys.enqueue(owner, "owned");
    this.undone$.next(placed);
  }

  #writesTo({ served }: Source): KindWrites | undefined {
    return served && this.#unshown.of(served);
  }
}
