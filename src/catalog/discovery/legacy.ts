import { isDeepStrictEqual } from "node:util";
import { from, lastValueFrom, mergeMap } from "rxjs";
import { childOf, release } from "../../async/signals.js";
import { after } from "../../async/time.js";
import { segment } from "../../kube/served.js";
import type { Transport } from "../../kube/transport.js";
import { messageOf } from "../../telemetry/logger.js";
import { type GroupVersion, type Summary, summarize } from "./document.js";

const READS_AT_ONCE = 8;
/** Just under the pause of a slow poll, which therefore reads them all. */
const MAX_AGE_MS = 29_000;
/** A group that hangs holds up the news of all others for this long. */
const READ_LIMIT_MS = 10_000;

type VersionName = string | { readonly version: string };

/** What `/api` (versions) or `/apis` (groups) answers on a server with no aggregated discovery. */
export interface LegacyIndex {
  readonly versions?: readonly VersionName[] | null;
  readonly groups?:
    | readonly {
        readonly name: string;
        readonly versions?: readonly VersionName[] | null;
        readonly preferredVersion?: VersionName;
      }[]
    | null;
}

interface ResourceList {
  readonly resources:
    | readonly { name: string; namespaced?: boolean; kind?: string; verbs?: string[] }[]
    | null;
}

interface Address {
  readonly group: string;
  readonly version: string;
}

/** What is known of one version of a group. */
interface Reading {
  /** After a failure, those that were known before it. */
  readonly resources: NonNullable<GroupVersion["resources"]>;
  readonly failure: string | undefined;
  /** When it is read again, wanted or not. */
  dueAt: number;
}

/** By `group/version`, in the server's order of preference. */
export type Readings = ReadonlyMap<string, Reading & Address>;

export interface Poll {
  readonly transport: Pick<Transport, "request">;
  readonly signal: AbortSignal;
  /** Whether news of this group is awaited. */
  isWanted(group: string): boolean;
}

/**
 * Reads each version that the index names. That takes a request for each and has no ETag, so a known one
 * is read only if it is wanted or due. Resolves with `known` itself if nothing has changed.
 */
export async function readVersions(
  index: LegacyIndex,
  known: Readings | undefined,
  poll: Poll,
): Promise<Readings> {
  const addresses = addressesIn(index);
  const keyOf = ({ group, version }: Address): string => `${group}/${version}`;
  const found = new Map<string, Reading & Address>();
  async function update(address: Address): Promise<void> {
    const earlier = known?.get(keyOf(address));
    const isCurrent = earlier && earlier.dueAt > performance.now() && !poll.isWanted(address.group);
    found.set(keyOf(address), isCurrent ? earlier : await reread(address, earlier, poll));
  }
  await lastValueFrom(from(addresses).pipe(mergeMap(update, READS_AT_ONCE)), { defaultValue: undefined });
  const readings = addresses.flatMap((address) => found.get(keyOf(address)) ?? []);
  if (known && isDeepStrictEqual([...known.values()], readings)) return known;
  return new Map(readings.map((reading) => [keyOf(reading), reading]));
}

export function summarizeReadings(readings: Readings): Summary {
  const all = [...readings.values()];
  const { entries } = summarize(all.map((each) => ({ metadata: { name: each.group }, versions: [each] })));
  const staleGroups = new Map(all.flatMap(({ group, failure }) => (failure ? [[group, failure]] : [])));
  return { entries, staleGroups };
}

function addressesIn({ groups, versions }: LegacyIndex): Address[] {
  const nameOf = (each: VersionName | undefined): string | undefined =>
    typeof each === "string" ? each : each?.version;
  return (groups ?? [{ name: "", versions }]).flatMap((group) => {
    const names = new Set([group.preferredVersion, ...(group.versions ?? [])].map(nameOf));
    return [...names].flatMap((version) => (version ? { group: group.name, version } : []));
  });
}

async function reread(
  address: Address,
  earlier: (Reading & Address) | undefined,
  poll: Poll,
): Promise<Reading & Address> {
  let resources = earlier?.resources ?? [];
  let failure: string | undefined;
  try {
    resources = await fetchResources(address, poll);
  } catch (error) {
    if (poll.signal.aborted) throw error;
    failure = `discovery of ${[address.group, address.version].filter(Boolean).join("/")} failed: ${messageOf(error)}`;
  }
  const dueAt = performance.now() + MAX_AGE_MS;
  if (!earlier) return { ...address, resources, failure, dueAt };
  const isSame = earlier.failure === failure && isDeepStrictEqual(earlier.resources, resources);
  // Whoever still holds the earlier reading must not go on believing it.
  earlier.dueAt = isSame ? dueAt : 0;
  return isSame ? earlier : { ...address, resources, failure, dueAt };
}

async function fetchResources(
  { group, version }: Address,
  { transport, signal }: Poll,
): Promise<Reading["resources"]> {
  const path = `${group ? `/apis/${segment(group)}` : "/api"}/${segment(version)}`;
  const limit = childOf(signal);
  const cancel = after(READ_LIMIT_MS, () => limit.abort(`no answer within ${READ_LIMIT_MS / 1000} s`));
  try {
    return resourcesIn(await transport.request<ResourceList>({ path, signal: limit.signal }));
  } finally {
    cancel();
    release(limit);
  }
}

function resourcesIn({ resources }: ResourceList): Reading["resources"] {
  if (resources === undefined) throw new Error("the server's answer is not a list of resources");
  const names = new Set(resources?.map(({ name }) => name));
  return (resources ?? [])
    .filter(({ name }) => !name.includes("/"))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, namespaced, kind, verbs }) => ({
      resource: name,
      scope: namespaced ? "Namespaced" : "Cluster",
      responseKind: { kind },
      verbs,
      subresources: ["status", "scale"]
        .filter((each) => names.has(`${name}/${each}`))
        .map((subresource) => ({ subresource })),
    }));
}
