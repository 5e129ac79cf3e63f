import { isDeepStrictEqual } from "node:util";
import { isBuiltIn } from "../kube/built-in.js";
import { hasCode } from "../kube/errors.js";
import { idOf, type KubeObject, type Revision, revisionOf } from "../kube/objects.js";
import { listPages, type Page } from "../kube/pages.js";
import type { Resource } from "../kube/resource.js";
import { retryingLaterPages } from "../kube/retries.js";
import { acceptHeader, collectionPath, type Served, selectorQuery, withKind } from "../kube/served.js";
import type { Transport } from "../kube/transport.js";
import type { WarningLog } from "../kube/warnings.js";
import { type Logger, messageOf } from "../telemetry/logger.js";
import { type Failure, listAndWatch, type WatchEvent } from "./list-watch.js";
import type { LocalShards } from "./local-shards.js";
import { dropManagedFields } from "./managed-fields.js";
import { Store } from "./store.js";

/** What one informer caches. */
export interface InformerSpec {
  readonly served: Served;
  /** For its options. */
  readonly resource: Resource;
  readonly namespace: string | undefined;
  /** If set, only what belongs to this replica's shards. */
  readonly division?: Division | undefined;
  /** If set, only the objects that are being deleted. */
  readonly deletingOnly?: boolean | undefined;
}

/** Which objects of a kind a sharded controller needs at this replica. */
export interface Division {
  readonly localShards: LocalShards;
  /** The id of the key that an object goes with. `true`: every replica needs it. `false`: none does. */
  keyOf(object: KubeObject): string | boolean;
  /** Whether the objects that are left out must be told from those that do not exist. If not, `keyOf` never says `true`. */
  readonly knowsOthers: boolean;
}

/**
 * Makes a consistent list of the objects that are wanted. If none can be, its first page gives the resourceVersion,
 * and shows that the server accepts the selectors.
 */
export type Fetch = (
  signal: AbortSignal,
  isWanted?: Wanted,
) => Promise<{ objects: Map<string, KubeObject>; resourceVersion: string }>;

export type Wanted = ((object: KubeObject) => boolean) | "none";

/** Why an informer is failing, in the terms of the status. */
export interface Problem {
  readonly reason: "Forbidden" | "ListFailed";
  readonly message: string;
}

/** An object came (no `previous`), changed, or went (no `current`). */
export type OnChange = (
  id: string,
  previous: KubeObject | undefined,
  current: KubeObject | undefined,
) => void;

/** Neither callback may throw. The objects of the first list are not announced one by one. */
export interface InformerUser {
  readonly name: string;
  readonly onChange: OnChange;
  /** An object that a division leaves out may have changed or gone. */
  readonly onLeftOut?: (id: string) => void;
  onHealth(): void;
}

export interface InformerLogs {
  readonly log: Logger;
  readonly warnings: WarningLog;
}

/** Keeps a store in step with the server, and tells its users of each change. */
export class Informer {
  readonly spec: InformerSpec;
  readonly store = new Store();
  readonly users = new Set<InformerUser>();
  /** How many lists it has made. */
  lists = 0;
  /** Whether the last of them was made by the present call of `run`. */
  fresh = false;
  #resourceVersion: string | undefined;
  #problem: Problem | undefined;

  constructor(spec: InformerSpec) {
    this.spec = spec;
  }

  /** The store holds every change up to this one. */
  get revision(): Revision {
    return revisionOf(this.#resourceVersion);
  }

  /** Whether the store holds a whole list. */
  get listed(): boolean {
    return this.lists > 0;
  }

  get problem(): Problem | undefined {
    return this.#problem;
  }

  /** May be called again, once `signal` has fired, to begin from a new list. */
  run(transport: Transport, signal: AbortSignal, logs?: InformerLogs): Promise<void> {
    const { served, resource, namespace } = this.spec;
    const target = { path: collectionPath(served, namespace), query: selectorQuery(resource) };
    const warnOf = (verb: "list" | "watch") => (text: string) => {
      for (const { name } of this.users)
        logs?.warnings.add(name, { verb, resource: served.name, namespace }, text);
    };
    this.fresh = false;
    this.#problem = undefined;
    const fetch: Fetch = async (within, isWanted) => {
      const objects = new Map<string, KubeObject>();
      const request = {
        ...target,
        headers: acceptHeader(resource, "List"),
        onWarning: warnOf("list"),
        signal: within,
      };
      const wantsNone = isWanted === "none";
      const onPage = ({ items }: Page): void => {
        for (const item of items ?? []) {
          if (wantsNone || (isWanted && !isWanted(item))) continue;
          const id = idOf(item.metadata);
          const object = this.trimmed(item);
          const known = this.store.objects.get(id);
          // Keeping what has not changed means that a relist does not hold everything twice.
          objects.set(id, known && isUnchanged(known, object) ? known : object);
        }
      };
      const resourceVersion = await listPages(retryingLaterPages(transport), request, onPage, wantsNone);
      return { objects, resourceVersion };
    };
    return listAndWatch<KubeObject>(
      transport,
      {
        list: () => this.list(fetch, signal),
        log: logs?.log,
        listOnly: served.listOnly,
        hasSchema: !isBuiltIn(served.name),
        watch: { ...target, headers: acceptHeader(resource), onWarning: warnOf("watch") },
        onEvent: (event) => {
          this.#resourceVersion = event.object.metadata.resourceVersion;
          if (event.type !== "BOOKMARK") this.apply(event);
        },
        onFailure: (failure) => {
          this.#problem = failure && problemOf(failure, served.name, namespace);
          this.announceHealth();
        },
      },
      signal,
    );
  }

  protected async list(fetch: Fetch, signal: AbortSignal): Promise<string> {
    const { objects, resourceVersion } = await fetch(signal);
    // Prevents: a late list applied after a stop.
    if (!signal.aborted) this.replace(objects, resourceVersion);
    return resourceVersion;
  }

  protected replace(objects: Map<string, KubeObject>, resourceVersion: string): void {
    const previous = this.store.replace(objects);
    this.#resourceVersion = resourceVersion;
    if (this.listed) {
      for (const [id, object] of previous) if (!objects.has(id)) this.announce(id, object, undefined);
      for (const [id, object] of objects)
        if (previous.get(id) !== object) this.announce(id, previous.get(id), object);
    }
    this.lists++;
    this.fresh = true;
    this.announceHealth();
  }

  protected apply({ type, object }: WatchEvent): void {
    this.set(idOf(object.metadata), type === "DELETED" ? undefined : this.trimmed(object));
  }

  protected set(id: string, current: KubeObject | undefined): void {
    const previous = this.store.set(id, current);
    if (previous || current) this.announce(id, previous, current);
  }

  protected announce(id: string, previous: KubeObject | undefined, current: KubeObject | undefined): void {
    // A relist can find a namesake in an object's place.
    const replaced = previous && current && previous.metadata.uid !== current.metadata.uid;
    for (const user of this.users) {
      if (replaced) user.onChange(id, previous, undefined);
      user.onChange(id, replaced ? undefined : previous, current);
    }
  }

  protected announceHealth(): void {
    for (const user of [...this.users]) if (this.users.has(user)) user.onHealth();
  }

  protected trimmed(object: KubeObject): KubeObject {
    if (!this.spec.resource.keepManagedFields) dropManagedFields(object);
    return withKind(object, this.spec.served);
  }
}

/** An edit of a CRD's schema changes what is pruned and defaulted, but not the objects' resourceVersions. */
function isUnchanged(known: KubeObject, listed: KubeObject): boolean {
  const sameVersion = known.metadata.resourceVersion === listed.metadata.resourceVersion;
  return sameVersion && isDeepStrictEqual(known, listed);
}

export function problemOf({ verb, error }: Failure, resource: string, namespace?: string): Problem {
  const what = `cannot ${verb} ${resource}${namespace ? ` in "${namespace}"` : ""}`;
  return hasCode(error, 403)
    ? { reason: "Forbidden", message: `${what} (403). Grant list and watch, or run "oncrd rbac".` }
    : { reason: "ListFailed", message: `${what}: ${messageOf(error)}` };
}
