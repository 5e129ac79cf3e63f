// What a leader stores on its Lease about what it runs. It is a format that we keep, and docs/internals/stored-formats.md describes it.
import { matchesGroup } from "../../catalog/queries.js";
import { declarationsOf } from "../../definitions/declarations.js";
import type { Controller, Task } from "../../definitions/types.js";
import { unlessThrows } from "../../input/unless-throws.js";
import { isRecord } from "../../input/validation.js";
import type { Work } from "../../supervisor/leaders.js";
import type { LeaseMarks, LeaseObject } from "../lease.js";

/** The label of a leader's Lease, by which it is found without reading every node's. */
export const LEADER = "oncrd.dev/leader";
/** The annotation that holds the {@link Listing}. */
export const CONTROLLERS = "oncrd.dev/controllers";
/** The server refuses a Lease with over 256 KiB of annotations, and the table of shards needs room too. */
const MOST_BYTES = 64 * 1024;

export interface Listing {
  /** The leader's setting. The spec of a released Lease does not have it. */
  readonly leaseDurationMs: number;
  /** Empty: all. */
  readonly namespaces: readonly string[];
  readonly controllers: readonly Listed[];
}

interface Listed {
  readonly name: string;
  /** Any of which it may reconcile. Unset for `each`, and empty for a task. */
  readonly resources?: readonly string[] | undefined;
  /** The pattern of an `each`, if it has one. */
  readonly group?: string | undefined;
}

/** The label and the annotation for a leader's Lease. Entries that do not fit are left out. */
export function marksOf(
  workers: readonly (Controller | Task)[],
  { leaseDurationMs, namespaces }: Omit<Listing, "controllers">,
): LeaseMarks {
  const listed: Listed[] = [];
  const listing: Listing = { leaseDurationMs, namespaces, controllers: listed };
  let bytes = JSON.stringify(listing).length;
  for (const entry of workers.map(entryOf)) {
    bytes += JSON.stringify(entry).length + 1;
    if (bytes <= MOST_BYTES) listed.push(entry);
  }
  return { labels: { [LEADER]: "true" }, annotations: { [CONTROLLERS]: JSON.stringify(listing) } };
}

function entryOf(worker: Controller | Task): Listed {
  const { name } = worker;
  if (worker.kind === "task") return { name, resources: [] };
  const { each, primary } = declarationsOf(worker);
  return each ? { name, group: each.group } : { name, resources: primary.map((resource) => resource.name) };
}

/** Nothing if the Lease has none, or one that cannot be read. */
export function listingOn({ metadata }: LeaseObject): Listing | undefined {
  const listing = unlessThrows(() => JSON.parse(metadata.annotations?.[CONTROLLERS] ?? ""));
  const { leaseDurationMs, namespaces, controllers } = listing ?? {};
  const hasLists = Array.isArray(namespaces) && Array.isArray(controllers) && controllers.every(isListed);
  return hasLists && Number.isFinite(leaseDurationMs) && leaseDurationMs > 0 ? listing : undefined;
}

function isListed(value: unknown): boolean {
  if (!isRecord(value)) return false;
  const { resources = [], group = "" } = value;
  return Array.isArray(resources) && typeof group === "string";
}

/** Whether work of this process, which caches these namespaces, would touch the leader's objects. */
export function overlaps(listing: Listing, own: Work & { namespaces: readonly string[] }): boolean {
  const { name, served, namespaces } = own;
  // A task's client reaches every namespace.
  if (!served)
    return listing.controllers.some((other) => other.name === name && other.resources?.length === 0);
  const isSame = (other: Listed): boolean =>
    other.name === name && (other.resources?.includes(served.name) ?? matchesGroup(other.group, served.name));
  if (!listing.controllers.some(isSame)) return false;
  // Cluster-scoped objects are reconciled whatever `--namespace` says.
  if (!served.namespaced || namespaces.length === 0 || listing.namespaces.length === 0) return true;
  return namespaces.some((namespace) => listing.namespaces.includes(namespace));
}
