import type { Source } from "../../cluster/source.js";
import type { Availability } from "../../definitions/availability.js";
import type { Child } from "../../definitions/children.js";
import { boolean, callable, fields, InputError, isRecord, must } from "../../input/validation.js";
import { controllerOf, type KubeObject, type ObjectMeta } from "../../kube/objects.js";
import { checkResourceRef, type ResourceRef, toResource } from "../../kube/resource.js";
import { labelRequirements, matchesLabels } from "../../kube/selectors.js";
import { isObjectName } from "../../kube/served.js";
import type { CachedKinds } from "../reads/cached-kinds.js";
import { childId } from "./child-id.js";
import { whyNotReplaceable } from "./replacing.js";
import { wantedOf } from "./wanted.js";

/** A child as it was listed, checked and with its defaults. */
export interface Entry {
  /** Unique among all kinds. */
  readonly id: string;
  readonly source: Source;
  /** That of its kind when the call began. */
  readonly availability: Availability;
  readonly wanted: KubeObject;
  readonly wave: number;
  readonly ready: Child["ready"];
  readonly keep: boolean;
  readonly adopt: boolean;
  readonly replace: boolean | "orphan";
}

/** The entries of an `anyOf`, or one entry alone. */
export type Alternatives = readonly [Entry, ...Entry[]];

export interface Listing {
  readonly controller: string;
  readonly kinds: CachedKinds;
  readonly owner: KubeObject;
}

const anyOfFields = fields({ anyOf: must("an array", Array.isArray) });
const childFields = fields(
  {
    resource: checkResourceRef,
    // The usual check would quote the value, which may be a Secret's.
    object: (value, path) => {
      if (!(isRecord(value) && isRecord(value.metadata) && isObjectName(value.metadata.name)))
        throw new InputError(`${path} needs a metadata.name that is a valid name. A child is known by it.`);
    },
    wave: must("a whole number", Number.isInteger),
    ready: callable,
    keep: boolean,
    adopt: boolean,
    replace: must('true, false or "orphan"', (value) => typeof value === "boolean" || value === "orphan"),
  },
  ["resource", "object"],
);

/** Throws at the first mistake in the list. */
export function entriesOf(list: unknown, listing: Listing): Alternatives[] {
  if (!Array.isArray(list)) throw new InputError("ctx.children takes a list, as in [{ resource, object }]");
  const paths = new Map<string, string>();

  function read(given: unknown, path: string): Entry[] {
    if (!given) return [];
    if (Array.isArray(given))
      throw new InputError(`${path} is a list. Spread it, or write { anyOf: [...] }.`);
    childFields(given, path);
    const entry = entryOf(given as Child, listing, path);
    const earlier = paths.get(entry.id);
    if (earlier) throw new InputError(`${path} is ${entry.id}, as ${earlier} is. List each child once.`);
    paths.set(entry.id, path);
    return [entry];
  }

  function alternativesIn(given: unknown, path: string): Entry[] {
    if (!(isRecord(given) && "anyOf" in given)) return read(given, path);
    anyOfFields(given, path);
    return [given.anyOf].flat().flatMap((each, index) => read(each, `${path}.anyOf[${index}]`));
  }

  return list
    .map((given, index) => alternativesIn(given, `children[${index}]`))
    .filter((entries): entries is Entry[] & Alternatives => entries.length > 0);
}

function entryOf(child: Child, listing: Listing, path: string): Entry {
  const { wave = 0, ready, keep = false, adopt = false, replace = false } = child;
  const source = sourceOf(child.resource, listing.kinds, path);
  const namespace = namespaceOf(child.object.metadata, source, listing.owner, path);
  const wanted = wantedOf(child, namespace, listing);
  const problem =
    whyNotOwnable(wanted, listing.owner) ??
    whyNotCached(wanted, source) ??
    whyNotReplaceable(source.resource.name, child);
  if (problem) throw new InputError(`${path} ${problem}`);
  const availability = listing.kinds.availabilityIn(source);
  return { id: childId(source, wanted), source, availability, wanted, wave, ready, keep, adopt, replace };
}

function sourceOf(ref: ResourceRef, kinds: CachedKinds, path: string): Source {
  const { name } = toResource(ref);
  const owned = kinds.owned.filter(({ resource }) => resource.name === name);
  const source = owned.length > 1 ? kinds.find(ref, owned) : owned[0];
  if (source) return source;
  if (owned.length > 1)
    throw new InputError(`${path}: "owns" has ${name} more than once, so pass the resource() that you mean`);
  throw new InputError(`${path}: ${name} is not in the controller's "owns". Add it there.`);
}

function namespaceOf(
  { namespace: given }: Pick<ObjectMeta, "namespace">,
  { resource, served }: Source,
  owner: KubeObject,
  path: string,
): string | undefined {
  const own = owner.metadata.namespace;
  const namespaced = served?.namespaced ?? resource.scope !== "Cluster";
  const namespace = namespaced ? given || own : undefined;
  if (own && namespace !== own) {
    const where = namespaced ? `is in the namespace ${JSON.stringify(given)}` : "is cluster-scoped";
    throw new InputError(
      `${path} ${where}, so it cannot have an owner in "${own}". Write it with client.apply and no owner, ` +
        'follow it with "watches", and delete it in "finalize".',
    );
  }
  if (served?.namespaced && !namespace)
    throw new InputError(`${path} needs a metadata.namespace, as its owner has none`);
  return namespace;
}

/** With `keep`, each reconcile would set such a reference and take it off again. */
function whyNotOwnable(wanted: KubeObject, owner: KubeObject): string | undefined {
  const other = controllerOf(wanted);
  if (!other || other.uid === owner.metadata.uid) return undefined;
  return "names another controlling owner in metadata.ownerReferences. Leave that out.";
}

/** A child that the cache never shows would be written by every reconcile, and never pruned. */
function whyNotCached({ kind, metadata }: KubeObject, source: Source): string | undefined {
  const { resource, served } = source;
  if (served && kind && kind !== served.kind)
    return `has the kind ${JSON.stringify(kind)}, but its resource is ${resource.name}. Correct one of them.`;
  if (served && !source.informerFor(metadata.namespace))
    return `is in the namespace ${JSON.stringify(metadata.namespace)}, which is not cached. Add that to --namespace.`;
  const { labelSelector } = resource;
  if (labelSelector && !matchesLabels(labelRequirements(labelSelector), metadata.labels))
    return `lacks the labels that "owns" selects its kind by, ${labelSelector}. Give it those.`;
  return undefined;
}
