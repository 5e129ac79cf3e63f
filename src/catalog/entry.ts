import type { Unavailable } from "../kube/client/options.js";
import { acceptedVersions, type Resource, splitName } from "../kube/resource.js";
import type { Served } from "../kube/served.js";

export interface ServedEntry {
  readonly state: "served";
  readonly incarnation: string;
  /** Discovery shows neither of these two. */
  readonly uid?: string | undefined;
  readonly labels?: Readonly<Record<string, string>> | undefined;
  readonly kind: string;
  readonly namespaced: boolean;
  readonly terminating: boolean;
  /** The served versions, the default one first. */
  readonly versions: readonly {
    readonly name: string;
    readonly hasStatusSubresource: boolean;
    /** Discovery does not show this. */
    readonly hasStatusConditions?: boolean;
    readonly listOnly?: boolean;
    /** Discovery shows only that there is a scale subresource, and a CRD also which field that sets. */
    readonly isScalable?: boolean;
    readonly replicasPath?: string;
  }[];
}

/** What a cluster says of one name, `plural.group`. */
export type Entry =
  | ServedEntry
  | { readonly state: "unknown"; readonly cause?: string | undefined }
  /** `noCRD`: the CRD itself was found missing, so its objects are gone and not just out of reach. */
  | { readonly state: "absent"; readonly noCRD: boolean; readonly similar?: string | undefined }
  | {
      readonly state: "unestablished";
      readonly uid: string;
      readonly labels: Readonly<Record<string, string>>;
      readonly cause?: string | undefined;
    };

export interface NotServed {
  readonly reason: "ClusterUnknown" | "CRDNotFound" | "CRDNotEstablished" | "VersionNotServed";
  readonly message: string;
  /** Set if the answer is unknown because asking failed, and so may be long in coming. */
  readonly stuck?: true;
}

/** The version in which a resource is to be used, or why there is none. */
export function choose(resource: Resource, entry: Entry): Served | NotServed {
  const { name } = resource;
  const because = "cause" in entry && entry.cause ? `: ${entry.cause}` : "";
  if (entry.state === "unknown") {
    return {
      reason: "ClusterUnknown",
      message: `the cluster has not said whether it serves ${name}${because}`,
      ...(because && { stuck: true as const }),
    };
  }
  if (entry.state === "absent") {
    const hint = entry.similar ? `. Did you mean ${entry.similar}?` : "";
    return { reason: "CRDNotFound", message: `${name} is not installed${hint}` };
  }
  if (entry.state === "unestablished") {
    return { reason: "CRDNotEstablished", message: `${name} is not yet Established${because}` };
  }
  const offered = entry.versions.map((version) => version.name);
  const accepted = acceptedVersions(resource) ?? offered;
  const best = accepted.find((version) => offered.includes(version));
  const version = entry.versions.find((each) => each.name === best);
  if (!version) {
    const wanted = accepted.length > 0 ? `, not ${accepted.join(" or ")}` : "";
    return {
      reason: "VersionNotServed",
      message: `${name} serves ${offered.join(", ") || "no version"}${wanted}`,
    };
  }
  const { group } = splitName(name);
  const { incarnation, kind, namespaced, terminating } = entry;
  const apiVersion = group ? `${group}/${version.name}` : version.name;
  const { hasStatusSubresource, hasStatusConditions, listOnly } = version;
  return {
    name,
    incarnation,
    group,
    version: version.name,
    apiVersion,
    kind,
    namespaced,
    terminating,
    hasStatusSubresource,
    hasStatusConditions,
    listOnly,
    replicasPath: version.replicasPath ?? (version.isScalable ? "spec.replicas" : undefined),
  };
}

/** A client's view of an entry. */
export function servedOrUnavailable(resource: Resource, entry: Entry): Served | Unavailable {
  const choice = choose(resource, entry);
  if (!("reason" in choice)) return choice;
  return { message: choice.message, absent: hasNoObjects(entry) };
}

export function hasNoObjects({ state }: Entry): boolean {
  return state === "absent" || state === "unestablished";
}

export function servedOrNothing(resource: Resource, entry: Entry): Served | undefined {
  const choice = choose(resource, entry);
  return "reason" in choice ? undefined : choice;
}

/** What to believe once `next` has been learned. Neither an outage nor a change of source is a change. */
export function succeed(previous: Entry, next: Entry): Entry {
  if (next.state === "unknown" && previous.state !== "unknown") return previous;
  if (previous.state !== "served" || next.state !== "served") return next;
  if (previous.uid && next.uid && previous.uid !== next.uid) return next;
  if (next.uid || !previous.uid) return { ...next, incarnation: previous.incarnation };
  // Discovery knows less than the CRD told, and would put the versions in another order.
  const rank = ({ name }: { name: string }): number => {
    const index = previous.versions.findIndex((version) => version.name === name);
    return index < 0 ? previous.versions.length : index;
  };
  const versions = next.versions.map((version) => ({ ...previous.versions[rank(version)], ...version }));
  return { ...previous, versions: versions.sort((a, b) => rank(a) - rank(b)) };
}
