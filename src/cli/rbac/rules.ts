import type { PolicyRule } from "../../definitions/types.js";

/** Verbs on one resource or subresource, or on one named object of it, or on one URL. */
export type Right =
  | {
      readonly group: string;
      readonly resource: string;
      readonly objectName?: string | undefined;
      readonly verbs: readonly string[];
    }
  | { readonly url: string; readonly verbs: readonly string[] };

const VERB_ORDER = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];

export function rightsIn(rule: PolicyRule): Right[] {
  const { apiGroups = [], resources = [], resourceNames = [], nonResourceURLs = [], verbs } = rule;
  const objectNames = resourceNames.length > 0 ? resourceNames : [undefined];
  return [
    ...apiGroups.flatMap((group) =>
      resources.flatMap((resource) =>
        objectNames.map((objectName) => ({ group, resource, objectName, verbs })),
      ),
    ),
    ...nonResourceURLs.map((url) => ({ url, verbs })),
  ];
}

/** Rules that grant exactly these rights, in an order that does not depend on theirs. */
export function rulesFor(rights: readonly Right[]): PolicyRule[] {
  const merged = groupBy(rights, targetOf).map(
    (same): Right => ({ ...same[0], verbs: inOrder(same.flatMap(({ verbs }) => verbs)) }),
  );
  const alike = groupBy(merged, (right) =>
    JSON.stringify("url" in right ? [right.verbs] : [right.group, right.objectName, right.verbs]),
  );
  return alike
    .map((same) => ({ same, position: targetOf(same[0]) }))
    .sort((a, b) => compare(a.position, b.position))
    .map(({ same }) => ruleFor(same));
}

function ruleFor(alike: readonly [Right, ...Right[]]): PolicyRule {
  const [first] = alike;
  const targets = alike.map((right) => ("url" in right ? right.url : right.resource));
  if ("url" in first) return { nonResourceURLs: targets, verbs: first.verbs };
  const named = first.objectName !== undefined && { resourceNames: [first.objectName] };
  return { apiGroups: [first.group], resources: targets, ...named, verbs: first.verbs };
}

function targetOf(right: Right): string {
  return JSON.stringify(
    "url" in right ? { url: right.url } : [right.group, right.resource, right.objectName],
  );
}

function inOrder(verbs: readonly string[]): string[] {
  const others = new Set(verbs.filter((verb) => !VERB_ORDER.includes(verb)));
  return [...VERB_ORDER.filter((verb) => verbs.includes(verb)), ...[...others].sort()];
}

/** The groups, in the order of their keys. */
function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items)
    groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item] as [T, ...T[]]);
  return [...groups].sort(([a], [b]) => compare(a, b)).map(([, group]) => group);
}

/** Not `localeCompare`: the output is committed, so it must be the same on every machine. */
function compare(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}
