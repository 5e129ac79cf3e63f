import { childOf, release } from "../async/signals.js";
import { sleep } from "../async/time.js";
import { copy, isNewer, type KubeObject, revisionOf } from "../kube/objects.js";
import type { ApiRequest, Transport } from "../kube/transport.js";
import type { Feed } from "./feed.js";
import { AT_ONCE, fetchVersion, Lacking } from "./lacking.js";
import type { WatchEvent } from "./list-watch.js";
import type { Views } from "./views.js";

/** An event can overtake the answer to the write that caused it. So long it waits for that, and saves a request. */
const GRACE_MS = 25;

interface Queued {
  readonly event: WatchEvent | { readonly type: "ERROR"; readonly object: unknown };
  readonly at: number;
}

/**
 * Supplies an informer that follows metadata with the objects that its users want whole. An event of such an object
 * waits for that very version, and the later events wait behind it. So users see one stream, in the server's order.
 */
export class Contents {
  /** Its watches deliver the wanted objects whole. */
  readonly transport: Transport;
  readonly #plain: Transport;
  readonly #informer: Feed;
  readonly #views: Views;
  /** Whole objects whose events have yet to be delivered, under their resourceVersions. */
  readonly #ready = new Map<string | undefined, KubeObject>();
  #onOffer: (() => void) | undefined;

  constructor(transport: Transport, informer: Feed, views: Views) {
    this.#views = views;
    this.#plain = transport;
    this.#informer = informer;
    this.transport = {
      request: (request) => transport.request(request),
      watch: (request, onEvent) => this.#watch(request, onEvent),
    };
  }

  /** For a list that begins now. */
  lacking(): Lacking {
    // After a restore of etcd, a resourceVersion can stand for other contents.
    this.#ready.clear();
    return new Lacking(this.#plain, this.#informer.spec);
  }

  /** Takes the whole object with which the server has answered a write. */
  offer(object: KubeObject): void {
    const { resourceVersion } = object.metadata;
    const { revision, problem } = this.#informer;
    if (problem || !(revisionOf(resourceVersion) > revision) || !this.#views.wantsWhole(object)) return;
    this.#ready.set(resourceVersion, copy(object));
    this.#onOffer?.();
  }

  async #watch(request: ApiRequest, onEvent: (event: unknown) => void): Promise<void> {
    const open = childOf(request.signal);
    const queue: Queued[] = [];
    let draining: Promise<void> | undefined;
    let failure: { error: unknown } | undefined;
    const drain = async (): Promise<void> => {
      try {
        do await this.#supply(queue, open.signal);
        while (!open.signal.aborted && !this.#deliver(queue, onEvent));
      } catch (error) {
        if (!open.signal.aborted) failure = { error };
        release(open);
      }
      draining = undefined;
    };
    try {
      await this.#plain.watch({ ...request, signal: open.signal }, (event) => {
        queue.push({ event: event as Queued["event"], at: performance.now() });
        if (!draining && !this.#deliver(queue, onEvent)) draining = drain();
      });
      await draining;
    } catch (error) {
      failure ??= { error };
    }
    // What is left in the queue comes again, as the next watch begins at the last event that was delivered.
    release(open);
    await draining;
    if (failure) throw failure.error;
  }

  /** Hands on events up to the first that lacks its contents. Returns whether that was all of them. */
  #deliver(queue: Queued[], onEvent: (event: unknown) => void): boolean {
    for (let head = queue[0]; head; head = queue[0]) {
      const { event } = head;
      if (this.#lacks(event)) return false;
      queue.shift();
      if (event.type === "ERROR") onEvent(event);
      else onEvent({ type: event.type, object: this.#take(event.object) });
    }
    return true;
  }

  /** The whole object for an event, if there is one. Offers that the watch has passed, outside its selector, go too. */
  #take(object: KubeObject): KubeObject {
    const whole = this.#ready.get(object.metadata.resourceVersion);
    this.#ready.delete(object.metadata.resourceVersion);
    for (const [version, { metadata }] of this.#ready) {
      if (!isNewer(object.metadata, metadata)) break;
      this.#ready.delete(version);
    }
    return whole && whole.metadata.uid === object.metadata.uid ? whole : object;
  }

  #lacks(event: Queued["event"]): boolean {
    if (event.type !== "ADDED" && event.type !== "MODIFIED") return false;
    const { uid, resourceVersion } = event.object.metadata;
    const whole = this.#ready.get(resourceVersion);
    return !(whole && whole.metadata.uid === uid) && this.#views.wantsWhole(event.object);
  }

  /** Waits for an offer while the first event is young. After that it fetches what the first events lack. */
  async #supply(queue: readonly Queued[], signal: AbortSignal): Promise<void> {
    const due = performance.now() - GRACE_MS;
    const waitMs = (queue[0]?.at ?? due) - due;
    if (waitMs > 0) return this.#untilOffer(waitMs, signal);
    const objects: KubeObject[] = [];
    for (const { event, at } of queue) {
      if (at > due || objects.length === AT_ONCE) break;
      if (this.#lacks(event)) objects.push(event.object as KubeObject);
    }
    const fetch = async ({ metadata }: KubeObject): Promise<void> => {
      const { resourceVersion } = metadata;
      const whole = await fetchVersion(this.#plain, this.#informer.spec, metadata, resourceVersion, signal);
      this.#ready.set(resourceVersion, whole);
    };
    await Promise.all(objects.map(fetch));
  }

  async #untilOffer(mostMs: number, signal: AbortSignal): Promise<void> {
    const waiting = childOf(signal);
    this.#onOffer = () => release(waiting);
    await sleep(mostMs, waiting.signal);
    release(waiting);
  }
}
