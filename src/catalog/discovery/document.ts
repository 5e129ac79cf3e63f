import type { ServedEntry } from "../entry.js";

/** A group, in the form of aggregated discovery. Versions come in the server's order of preference. */
export interface Group {
  readonly metadata?: { readonly name?: string };
  readonly versions?: readonly GroupVersion[];
}

export interface GroupVersion {
  readonly version: string;
  readonly freshness?: string;
  readonly resources?: readonly {
    readonly resource: string;
    readonly scope: string;
    readonly responseKind?: { readonly kind?: string | undefined };
    readonly verbs?: readonly string[] | null | undefined;
    readonly subresources?: readonly { readonly subresource: string }[];
  }[];
}

/** What is served under `/api` or `/apis`. */
export interface Summary {
  readonly entries: ReadonlyMap<string, ServedEntry>;
  /** The groups that may have more than is shown, each with the cause. */
  readonly staleGroups: ReadonlyMap<string, string>;
}

const STALE = 'the aggregated API of its group is not answering. See "kubectl get apiservices".';

export function summarize(groups: readonly Group[]): Summary {
  const entries = new Map<string, ServedEntry>();
  const staleGroups = new Map<string, string>();
  for (const { metadata, versions = [] } of groups) {
    const group = metadata?.name ?? "";
    for (const { version, freshness, resources = [] } of versions) {
      if (freshness === "Stale") staleGroups.set(group, STALE);
      for (const { resource, scope, responseKind, verbs, subresources } of resources) {
        const name = group ? `${resource}.${group}` : resource;
        const hasStatusSubresource = Boolean(
          subresources?.some(({ subresource }) => subresource === "status"),
        );
        const listOnly = verbs?.includes("list") && !verbs.includes("watch");
        const isScalable = subresources?.some(({ subresource }) => subresource === "scale");
        const offered = {
          name: version,
          hasStatusSubresource,
          ...(listOnly && { listOnly }),
          ...(isScalable && { isScalable }),
        };
        entries.set(name, {
          state: "served",
          incarnation: "discovered",
          kind: responseKind?.kind ?? "",
          namespaced: scope === "Namespaced",
          terminating: false,
          versions: [...(entries.get(name)?.versions ?? []), offered],
        });
      }
    }
  }
  return { entries, staleGroups };
}
