import { Observable, Subject } from "rxjs";
import { subscribe } from "../../async/signals.js";
import { type Division, ONLY_STUBS } from "../../cache/division.js";
import type { Problem } from "../../cache/informer.js";
import type { LocalShards } from "../../cache/local-shards.js";
import { narrowingOf } from "../../cache/shared-cache.js";
import { servedOrUnavailable } from "../../catalog/entry.js";
import type { Cluster } from "../../cluster/cluster.js";
import { isBulky, Source } from "../../cluster/source.js";
import type { Availability } from "../../definitions/availability.js";
import type { Declarations, Secondary } from "../../definitions/declarations.js";
import { InputError } from "../../input/validation.js";
import type { Unavailable } from "../../kube/client/options.js";
import { ResourcePendingError, ResourceUnavailableError } from "../../kube/errors.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import { acceptedVersions, type Resource, type ResourceRef, toResource } from "../../kube/resource.js";
import type { Served } from "../../kube/served.js";
import { Owners } from "./owners.js";

/** The CRDs and versions that a run is tied to. A change of any of them ends it. */
export interface Pins {
  readonly primary: { readonly resource: Resource; readonly served: Served };
  /** Under the resource as it was declared. */
  readonly required: ReadonlyMap<Resource, Served>;
}

/** All that one controller has in the cache. It outlasts a run, so that a standby's is warm. */
export class CachedKinds {
  readonly primary: Source;
  /** What it owns, watches or reads. Those that declare the same thing share a source. */
  readonly secondary: readonly { readonly source: Source; readonly via: Secondary["via"] }[];
  readonly owned: readonly Source[];
  readonly owners: Owners;
  readonly pins: Pins;
  /** Emits when anything but the objects has changed. */
  readonly changed$ = new Subject<void>();
  readonly #cluster: Cluster;
  readonly #declared: readonly Resource[];
  readonly #uncached: readonly Resource[];
  readonly #all: Source[] = [];
  readonly #required: Source[] = [];
  readonly #optional: Source[] = [];

  /** Of an owned kind it holds the children. With `localShards` it holds only its shards' objects and children. */
  constructor(
    cluster: Cluster,
    { name: user, localShards }: { readonly name: string; readonly localShards: LocalShards | undefined },
    declarations: Declarations,
    pins: Pins,
    signal: AbortSignal,
  ) {
    this.#cluster = cluster;
    this.pins = pins;
    this.owners = new Owners(pins.primary.served);
    const open = (resource: Resource, pinned: Served | undefined, division: Division | undefined): Source => {
      const same = this.#all.find(
        (source) => source.division === division && isSameDeclaration(source.resource, resource),
      );
      if (same) return same;
      const onHealth = (): void => this.changed$.next();
      const source = new Source({ cluster, user, resource, pinned, division, onHealth }, signal);
      this.#all.push(source);
      (pinned ? this.#required : this.#optional).push(source);
      return source;
    };
    const byKey = localShards && {
      localShards,
      keyOf: ({ metadata }: KubeObject) => idOf(metadata),
      knowsOthers: false,
    };
    const byOwner = this.owners.divide(localShards);
    const divisionOf = ({ resource, via }: Secondary): Division | undefined => {
      const uses = declarations.secondary.filter((each) => isSameDeclaration(each.resource, resource));
      const isWhole =
        uses.some(needsAll) || (!localShards && isSameDeclaration(pins.primary.resource, resource));
      // A shard's children must be listed when it comes, so they cannot be taken from a whole cache.
      if (via === "owner" && localShards) return byOwner;
      // Prevents: a stranger held whole.
      if (isWhole) return undefined;
      return uses.some((each) => each.via === "owner") ? byOwner : ONLY_STUBS;
    };
    this.primary = open(pins.primary.resource, pins.primary.served, byKey);
    this.secondary = declarations.secondary.map((each) => ({
      source: open(each.resource, pins.required.get(each.resource), divisionOf(each)),
      via: each.via,
    }));
    this.owned = [...new Set(this.secondary.flatMap(({ source, via }) => (via === "owner" ? source : [])))];
    const cached = this.#all.map(({ resource }) => resource);
    this.#declared = [
      ...cached,
      ...declarations.primary,
      ...declarations.required.flat(),
      ...pins.required.keys(),
    ];
    this.#uncached = this.#declared.filter(({ name }) => !this.caches(name));
    for (const { name } of this.#uncached)
      subscribe(cluster.catalog.follow(name), signal, () => this.changed$.next());
  }

  /** Whether the required kinds are in order, and each optional one is absent, synced or has failed. */
  get ready(): boolean {
    return this.#required.every(({ ready }) => ready) && this.#optional.every(({ settled }) => settled);
  }

  /** What keeps a required kind from syncing. */
  get obstacle(): Problem | undefined {
    return this.#required.find(({ problem }) => problem)?.problem;
  }

  get problem(): Problem | undefined {
    return this.obstacle ?? this.#optional.find(({ problem }) => problem)?.problem;
  }

  get missing(): Source[] {
    return this.#optional.filter(({ available }) => !available);
  }

  /** Emits the name of a kind whose signature has changed. */
  get news$(): Observable<string> {
    return new Observable((subscriber) => {
      let signatures = this.#signatures;
      return this.changed$.subscribe(() => {
        const before = signatures;
        signatures = this.#signatures;
        const [kind] =
          [...signatures].find(([each, now]) => now !== undefined && now !== before.get(each)) ?? [];
        if (kind) subscriber.next(("resource" in kind ? kind.resource : kind).name);
      });
    });
  }

  /**
   * A signature for each kind, which changes when that comes, goes, is replaced or changes its availability, or
   * when its objects are to be judged ready by another rule. It is `undefined` while a first list is under way,
   * which will soon tell.
   */
  get #signatures(): Map<Source | Resource, string | undefined> {
    const signatureOf = (source: Source): string | undefined => {
      const { available, settled, served } = source;
      const rule = `${served?.hasStatusConditions === true}`;
      // The run ends when the reconciled kind changes in any of the other ways.
      if (source === this.primary) return served && rule;
      if (available) return `${served?.incarnation} ${served?.version} ${served?.terminating} ${rule}`;
      return settled ? this.availabilityIn(source) : undefined;
    };
    return new Map<Source | Resource, string | undefined>([
      ...this.#all.map((source) => [source, signatureOf(source)] as const),
      ...this.#uncached.map((resource) => [resource, this.availability(resource)] as const),
    ]);
  }

  /** The cached declaration that a reference means. Of a kind that is also divided by shards, the one that is not. */
  find(ref: ResourceRef, among: readonly Source[] = this.#all): Source | undefined {
    const resource = toResource(ref);
    let found = among.filter((source) => source.resource.name === resource.name);
    if (typeof ref !== "string")
      found = found.filter((source) => narrowingOf(source.resource) === narrowingOf(ref));
    if (found.length <= 1) return found[0];
    // Stubs give way only to a source of the same objects, as one with a selector would hide the rest.
    const held = found.flatMap((each) => (each.division === ONLY_STUBS ? [] : narrowingOf(each.resource)));
    found = found.filter(
      (each) => each.division !== ONLY_STUBS || !held.includes(narrowingOf(each.resource)),
    );
    const unsharded = found.filter(({ division }) => !division?.localShards);
    if (unsharded.length > 0) found = unsharded;
    const [one] = found as [Source];
    if (found.every((source) => isSameDeclaration(source.resource, one.resource))) return one;
    const versions = acceptedVersions(resource);
    const exact =
      found.find((source) => source.resource === ref) ??
      found.find(({ served }) => served && versions?.includes(served.version));
    if (exact) return exact;
    throw new InputError(`${resource.name} is declared more than once, so pass the resource() that you mean`);
  }

  caches(name: string): boolean {
    return this.#all.some(({ resource }) => resource.name === name);
  }

  get sources(): readonly Source[] {
    return this.#all;
  }

  /** One kind can be cached in several ways, such as with different selectors. */
  sourcesOf(name: string): Source[] {
    return this.#all.filter(({ resource }) => resource.name === name);
  }

  /** Whether any of its objects of this resource lack all but their metadata. */
  cachesMetadataOf(name: string): boolean {
    return this.#all.some(({ resource }) => resource.name === name && resource.metadataOnly);
  }

  /** Throws unless the answer is certain. */
  has(ref: ResourceRef): boolean {
    const answer = this.availability(ref);
    if (answer !== "unreadable") return answer !== "absent";
    throw this.unavailable(ref, "To go on without this kind, ask ctx.availability and not ctx.has.");
  }

  /** The error for a declared resource that cannot be read. */
  unavailable(ref: ResourceRef, advice?: string): ResourceUnavailableError {
    const resource = toResource(ref);
    const { name } = resource;
    const source = this.find(ref);
    const entry = this.#cluster.catalog.peek(name);
    const isPending = source ? !source.settled : entry.state === "unknown" && !entry.cause;
    const found = this.resolve(resource);
    const cause =
      source?.excuse ?? (found && "message" in found ? found.message : `${name} is not available`);
    const message = advice ? `${cause.replace(/\.$/, "")}. ${advice}` : cause;
    return new (isPending ? ResourcePendingError : ResourceUnavailableError)(name, message);
  }

  availability(ref: ResourceRef): Availability {
    const source = this.find(ref);
    if (source) return this.availabilityIn(source);
    const found = this.resolve(toResource(ref));
    if (found) return availabilityOf(found);
    throw new InputError(
      `${toResource(ref).name} is not declared. Add it to "requiresCRD", "owns", "reads" or "watches".`,
    );
  }

  availabilityIn({ resource, available, served }: Source): Availability {
    if (available && served) return availabilityOf(served);
    const found = this.resolve(resource);
    return found && "absent" in found && found.absent ? "absent" : "unreadable";
  }

  /** Resolves a declared name with no request, in the version that the run uses unless it names its own. */
  resolve(resource: Resource): Served | Unavailable | undefined {
    const { name } = resource;
    const declared = this.#declared.find((each) => each.name === name);
    if (!declared) return undefined;
    const pin = [this.pins.primary.served, ...this.pins.required.values()].find(
      (served) => served.name === name,
    );
    const versions = acceptedVersions(resource) ?? (pin ? [pin.version] : declared.versions);
    return servedOrUnavailable({ name, versions }, this.#cluster.catalog.peek(name));
  }
}

function needsAll({ resource, via }: Secondary): boolean {
  return via === "read" ? !isBulky(resource) : via !== "owner";
}

function availabilityOf(found: Served | Unavailable): Availability {
  if ("message" in found) return found.absent ? "absent" : "unreadable";
  return found.terminating ? "terminating" : "available";
}

export function isSameDeclaration(a: Resource, b: Resource): boolean {
  return a.name === b.name && narrowingOf(a) === narrowingOf(b) && `${a.versions}` === `${b.versions}`;
}
