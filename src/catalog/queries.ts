import { isDeepStrictEqual } from "node:util";
import { combineLatest, distinctUntilChanged, filter, map, Observable, of, startWith, switchMap } from "rxjs";
import { childOf } from "../async/signals.js";
import { problemOf } from "../cache/informer.js";
import { isBuiltInGroup } from "../kube/built-in.js";
import { hasCode } from "../kube/errors.js";
import { splitName } from "../kube/resource.js";
import type { Served } from "../kube/served.js";
import type { Catalog } from "./catalog.js";
import { watchCrdNames } from "./crds/names.js";
import { servedOrNothing } from "./entry.js";

/** The names of some CRDs, or why they are not known. */
export type Candidates =
  | { readonly names: readonly string[] }
  | { readonly reason: "ClusterUnknown" | "Forbidden"; readonly message: string };

export function matchesGroup(pattern: string | undefined, name: string): boolean {
  const { group } = splitName(name);
  return pattern?.startsWith("*.")
    ? group.endsWith(pattern.slice(1))
    : pattern === undefined || group === pattern;
}

/** The CRDs that match a group's pattern and a label selector. */
export function matchingCrds(
  catalog: Catalog,
  group?: string,
  labelSelector?: string,
): Observable<Candidates> {
  const all$ = labelSelector ? labelledCrds(catalog, labelSelector) : allCrds(catalog, group);
  return all$.pipe(
    map((all) => ("names" in all ? { names: all.names.filter((name) => matchesGroup(group, name)) } : all)),
    distinctUntilChanged<Candidates>(isDeepStrictEqual),
  );
}

function unknown(cause: string | undefined): Candidates {
  return {
    reason: "ClusterUnknown",
    message: `the cluster has not listed its CRDs${cause ? `: ${cause}` : ""}`,
  };
}

/** Emits at once, and whenever the names in the groups that match may have changed. */
function changesIn(catalog: Catalog, group: string | undefined): Observable<unknown> {
  return catalog.changed$.pipe(
    filter((name) => !name || matchesGroup(group, name)),
    startWith(undefined),
  );
}

function allCrds(catalog: Catalog, group: string | undefined): Observable<Candidates> {
  return changesIn(catalog, group).pipe(
    map(() => catalog.crdNames),
    map((names) => (names ? { names } : unknown(catalog.outage))),
  );
}

/** The catalog's own watch sees no labels, so the server is asked to select by them. */
function labelledCrds(catalog: Catalog, labelSelector: string): Observable<Candidates> {
  return new Observable((subscriber) => {
    const stop = childOf();
    let names: ReadonlySet<string> | undefined;
    const emit = (): void => subscriber.next(names ? { names: [...names] } : unknown(undefined));
    emit();
    watchCrdNames(
      catalog.transport,
      labelSelector,
      {
        onList(listed) {
          names = listed;
          emit();
        },
        onChange: emit,
        onFailure(failure) {
          if (!failure) return emit();
          const { message } = problemOf(failure, "customresourcedefinitions.apiextensions.k8s.io");
          if (hasCode(failure.error, 403)) subscriber.next({ reason: "Forbidden", message });
          else if (!names) subscriber.next(unknown(message));
        },
      },
      stop.signal,
    ).catch(catalog.onFatal);
    return () => stop.abort();
  });
}

/** The resource of a kind, or `undefined` while there is definitely none. Silent while that is unknown. */
export function followKind(
  catalog: Catalog,
  { group, version, kind }: { group: string; version?: string | undefined; kind: string },
): Observable<Served | undefined> {
  const versions = version ? [version] : undefined;

  /** A name does not tell its kind, so a CRD of the group that discovery has yet to list may be the one. */
  function candidates(): string[] | undefined {
    const { discovery } = catalog;
    const crds = isBuiltInGroup(group) ? [] : catalog.crdNames;
    const unlisted = crds?.filter(
      (name) => matchesGroup(group, name) && discovery.get(name).state !== "served",
    );
    const listed = discovery.entries.filter(
      ([name, entry]) => entry.kind === kind && matchesGroup(group, name),
    );
    const names = [...listed.map(([name]) => name), ...(unlisted ?? [])].sort();
    return names.length > 0 || (crds && discovery.covers(group)) ? names : undefined;
  }

  return changesIn(catalog, group).pipe(
    map(candidates),
    filter((names) => names !== undefined),
    distinctUntilChanged<string[]>(isDeepStrictEqual),
    switchMap((names) => {
      const entries = names.map((name) => catalog.follow(name).pipe(map((entry) => ({ name, entry }))));
      return names.length > 0 ? combineLatest(entries) : of([]);
    }),
    map((found) => ({
      served: found
        .map(({ name, entry }) => servedOrNothing({ name, versions }, entry))
        .find((served) => served?.kind === kind),
      pending: found.some(({ entry }) => entry.state === "unknown"),
    })),
    filter(({ served, pending }) => served !== undefined || !pending),
    map(({ served }) => served),
    distinctUntilChanged<Served | undefined>(isDeepStrictEqual),
  );
}
