import { map, merge, Subject, startWith } from "rxjs";
import { childOf, first, release } from "../async/signals.js";
import { type Backoff, BackoffCounter, jittered, sleep } from "../async/time.js";
import { isBuiltIn } from "../kube/built-in.js";
import { hasCode } from "../kube/errors.js";
import { idOf, type KubeObject, type Revision, revisionOf } from "../kube/objects.js";
import { acceptHeader, collectionPath, selectorQuery } from "../kube/served.js";
import type { Transport } from "../kube/transport.js";
import type { WarningLog } from "../kube/warnings.js";
import { type Logger, messageOf } from "../telemetry/logger.js";
import { Contents } from "./contents.js";
import type { Feed, InformerSpec, InformerUser, Problem } from "./feed.js";
import { fetchList } from "./fetch-list.js";
import type { HeapWatch } from "./heap-watch.js";
import { type Failure, listAndWatch, type WatchEvent } from "./list-watch.js";
import { Listing } from "./listing.js";
import { trimmed } from "./managed-fields.js";
import type { View } from "./view.js";
import { Views } from "./views.js";

export type { OnChange, Problem } from "./feed.js";

export interface InformerLogs {
  readonly log: Logger;
  readonly warnings: WarningLog;
  readonly heap?: HeapWatch;
}

/** Makes a consistent list, and resolves with its resourceVersion. */
type Fetch = (listing: Listing) => Promise<string>;

const RETRY: Backoff = { firstMs: 50, longestMs: 15_000 };
/** Shards and users come one after another, so a list that has only just begun is begun again with more. */
const YOUNG_MS = 500;

/**
 * One list and watch, which keeps the views of all its users in step with the server. What a view comes to lack is
 * listed beside the watch, so that the others' events do not wait for that.
 */
export class Informer implements Feed {
  readonly spec: InformerSpec;
  readonly views = new Views(this);
  fresh = false;
  isFollowing = false;
  /** One list at a time: a new one takes the place of any other. */
  listing: Listing | undefined;
  /** Set while it runs by metadata. */
  #contents: Contents | undefined;
  #resourceVersion: string | undefined;
  #problem: Problem | undefined;
  /** Until then the list under way gives way to one that brings more. */
  #youngUntil = 0;
  readonly #listed$ = new Subject<void>();

  constructor(spec: InformerSpec) {
    this.spec = spec;
    this.views.changed$.subscribe((view) => this.#widenListing(view));
  }

  get revision(): Revision {
    return revisionOf(this.#resourceVersion);
  }

  get problem(): Problem | undefined {
    return this.#problem;
  }

  get users(): InformerUser[] {
    return [...this.views.all].flatMap(({ users }) => [...users]);
  }

  offer(object: KubeObject): void {
    this.#contents?.offer(object);
  }

  /** May be called again, once `signal` has fired, to begin from a new list. */
  async run(transport: Transport, signal: AbortSignal, logs?: InformerLogs): Promise<void> {
    const { served, resource, namespace, byMetadata } = this.spec;
    const followed = byMetadata ? { ...resource, metadataOnly: true } : resource;
    const target = { path: collectionPath(served, namespace), query: selectorQuery(resource) };
    const warnOf = (verb: "list" | "watch") => (text: string) => {
      for (const { name } of this.users)
        logs?.warnings.add(name, { verb, resource: served.name, namespace }, text);
    };
    const request = { ...target, headers: acceptHeader(followed, "List"), onWarning: warnOf("list") };
    const contents = byMetadata ? new Contents(transport, this, this.views) : undefined;
    const fetch: Fetch = (listing) =>
      fetchList({ transport, spec: this.spec, request, contents, heap: logs?.heap }, listing);
    this.fresh = false;
    this.#problem = undefined;
    this.#contents = contents;
    const watching = listAndWatch<KubeObject>(
      contents?.transport ?? transport,
      {
        list: () => this.#listWhole(fetch, signal),
        log: logs?.log,
        listOnly: served.listOnly,
        hasSchema: !isBuiltIn(served.name),
        watch: { ...target, headers: acceptHeader(followed), onWarning: warnOf("watch") },
        onEvent: (event) => {
          this.#resourceVersion = event.object.metadata.resourceVersion;
          if (event.type !== "BOOKMARK") this.#apply(event);
          if (event.type === "ADDED") logs?.heap?.grewByOne();
        },
        onFailure: (failure) => {
          this.#problem = failure && problemOf(failure, served.name, namespace);
          this.#announceHealth();
        },
      },
      signal,
    );
    await Promise.all([watching, this.#listGains(fetch, signal)]);
  }

  #listWhole(fetch: Fetch, signal: AbortSignal): Promise<string> {
    this.isFollowing = false;
    return this.#list(fetch, true, signal, (listing, resourceVersion) => {
      // Prevents: a late list applied after a stop.
      if (!signal.aborted) this.#replace(listing, resourceVersion);
    });
  }

  #replace(listing: Listing, resourceVersion: string): void {
    this.#resourceVersion = resourceVersion;
    this.views.replace(listing);
    this.fresh = true;
    this.isFollowing = true;
    this.#announceHealth();
    this.#listed$.next();
  }

  async #listGains(fetch: Fetch, signal: AbortSignal): Promise<void> {
    const isDue = (): boolean =>
      this.isFollowing && [...this.views.all].some(({ missing }) => missing.length > 0);
    const due$ = merge(this.views.changed$, this.#listed$).pipe(startWith(undefined), map(isDue));
    const backoff = new BackoffCounter(RETRY);
    while ((await first(due$, signal)) && !signal.aborted) {
      // A whole list may have begun since this loop was woken.
      if (!isDue()) continue;
      try {
        await this.#list(fetch, false, signal, (listing, resourceVersion) => {
          if (!signal.aborted) this.views.gain(listing, revisionOf(resourceVersion));
        });
        backoff.reset();
      } catch (error) {
        if (signal.aborted || !this.isFollowing) continue;
        this.views.failToGain(problemOf({ verb: "list", error }, this.spec.served.name, this.spec.namespace));
        await sleep(jittered(backoff.nextMs()), signal);
      }
    }
  }

  /** `onListed` is called before any further event, which the listing would no longer hear. */
  async #list(
    fetch: Fetch,
    isWhole: boolean,
    signal: AbortSignal,
    onListed: (listing: Listing, resourceVersion: string) => void,
  ): Promise<string> {
    this.#youngUntil = performance.now() + YOUNG_MS;
    this.listing?.stop.abort("Restart");
    for (;;) {
      const listing = new Listing(this.views.all, isWhole, childOf(signal));
      this.listing = listing;
      let resourceVersion: string;
      try {
        resourceVersion = await fetch(listing);
        if (this.listing !== listing) throw new Error("another list has taken its place");
      } catch (error) {
        if (listing.stop.signal.reason === "Widen" && this.listing === listing) continue;
        throw error;
      } finally {
        release(listing.stop);
        if (this.listing === listing) this.listing = undefined;
      }
      onListed(listing, resourceVersion);
      return resourceVersion;
    }
  }

  /** Has the list under way bring what a view lacks, unless it has come too far for that. */
  #widenListing(view: View): void {
    const { listing } = this;
    if (!listing || listing.covers(view)) return;
    // A shard needs a list that was asked for after it came.
    const canJoin = listing.isWhole && !listing.hasPage && view.parts.length === 1;
    if (canJoin) listing.claim(view, view.parts);
    else if (performance.now() < this.#youngUntil) listing.stop.abort("Widen");
  }

  #apply({ type, object }: WatchEvent): void {
    const id = idOf(object.metadata);
    const exists = type !== "DELETED";
    trimmed(object, this.spec);
    this.listing?.hear(id, object, exists, this.revision);
    this.views.apply(id, object, exists);
  }

  #announceHealth(): void {
    for (const view of [...this.views.all]) view.announceHealth();
  }
}

export function problemOf({ verb, error }: Failure, resource: string, namespace?: string): Problem {
  const what = `cannot ${verb} ${resource}${namespace ? ` in "${namespace}"` : ""}`;
  return hasCode(error, 403)
    ? { reason: "Forbidden", message: `${what} (403). Grant list and watch, or run "oncrd rbac".` }
    : { reason: "ListFailed", message: `${what}: ${messageOf(error)}` };
}
