import { declarationsOf, resourcesOf } from "../../definitions/declarations.js";
import type { ResourceWebhook } from "../../definitions/resource-webhook.js";
import type { Controller, Group, PolicyRule, Task } from "../../definitions/types.js";
import { InputError } from "../../input/validation.js";
import { isBuiltInGroup } from "../../kube/built-in.js";
import { CLUSTER_SCOPED } from "../../kube/built-in-kinds.js";
import { type Item, isForMembers, namesOf, reconciles, unknownName } from "../../manager/items.js";
import { CRDS, EVENTS, groupsOf, inOneGroup, rightsOf } from "./needs.js";
import { type Right, rulesFor } from "./rules.js";

type Named = Controller | Group | Task | ResourceWebhook;

export interface PlanOptions {
  readonly namespace?: readonly string[] | undefined;
  readonly disable?: readonly string[] | undefined;
  /** Plan for a member cluster instead of the host. */
  readonly members?: boolean | undefined;
}

export interface Plan {
  /** To grant in each of the namespaces or, if there are none, across the cluster. */
  readonly rules: readonly PolicyRule[];
  /** With namespaces, what a Role cannot grant. */
  readonly clusterRules: readonly PolicyRule[];
  /** Whether a controller is sharded. Its Leases are in the host, wherever it runs. */
  readonly sharded: boolean;
  /** What the rules grant beyond the need, and what they may lack. */
  readonly notes: readonly string[];
}

/** The rules that these items need in one cluster. */
export function planRules(
  items: readonly Item[],
  { namespace = [], disable = [], members }: PlanOptions,
): Plan {
  const enabled = enabledItems(items, disable);
  const inMembers = enabled.filter(isForMembers);
  if (members && inMembers.length === 0) {
    throw new InputError(
      '--members: no controller has clusters: "members", so a member cluster needs nothing',
    );
  }
  const here = members ? inMembers : enabled.filter((item) => !isForMembers(item));
  const workers = here.filter((item) => item.kind !== "group");
  const controllers = here.filter((item) => item.kind === "controller");
  const rights = workers.flatMap(rightsOf);
  const notes = [
    ...here.flatMap(notesOn),
    ...(members ? [] : inMembers.filter(({ kind }) => kind !== "group").map(memberNote)),
  ];
  const sharded = !members && enabled.some((item) => item.kind === "controller" && item.sharded);
  if (namespace.length === 0)
    return { rules: rulesFor([...rights, CRDS, EVENTS]), clusterRules: [], sharded, notes };

  // Discovery stands in for the CRDs, but it does not show their labels.
  if (controllers.some((controller) => declarationsOf(controller).each?.labels)) rights.push(CRDS);
  const scopes = declaredScopes(controllers);
  const isClusterWide = (right: Right): boolean =>
    "url" in right || CLUSTER_SCOPED.has(nameOf(right)) || scopes.get(nameOf(right)) === "Cluster";
  const assumed = rights.flatMap((right) =>
    "url" in right || isBuiltInGroup(right.group) || scopes.has(nameOf(right)) ? [] : [nameOf(right)],
  );
  const clusterWide = rights.filter(isClusterWide);
  return {
    rules: rulesFor(rights.filter((right) => !isClusterWide(right))),
    clusterRules: rulesFor(clusterWide),
    sharded,
    notes: [
      ...notes,
      ...listNote("a Role cannot grant these, so they are in a ClusterRole", clusterWide.map(nameOf)),
      ...listNote('these are taken to be namespaced; declare any that is not with scope: "Cluster"', assumed),
    ],
  };
}

/** What is not disabled, with each group's controllers beside it. */
function enabledItems(items: readonly Item[], disable: readonly string[]): Named[] {
  const named = items.filter((item) => item.kind !== "webhook");
  const unfolded = (item: Named): Named[] => (item.kind === "group" ? [item, ...item.controllers] : [item]);
  const names = named.flatMap(namesOf);
  const unknown = disable.find((name) => !names.includes(name));
  if (unknown !== undefined) throw new InputError(`--disable: ${unknownName(unknown, names)}`);
  const isEnabled = ({ name }: { name: string }): boolean => !disable.includes(name);
  return named.filter(isEnabled).flatMap(unfolded).filter(isEnabled);
}

function declaredScopes(controllers: readonly Controller[]): Map<string, string> {
  const resources = controllers.flatMap((controller) => {
    const { each } = declarationsOf(controller);
    const matched = each ? groupsOf(each, controller) : [];
    return [
      ...matched.map((group) => ({ name: `*.${group}`, scope: each?.scope })),
      ...resourcesOf(controller),
    ];
  });
  return new Map(resources.flatMap(({ name, scope }) => (scope ? [[name, scope] as const] : [])));
}

/** The resource that a right is about; a subresource goes by its resource. */
function nameOf(right: Right): string {
  if ("url" in right) return right.url;
  const [plural = ""] = right.resource.split("/");
  return right.group ? `${plural}.${right.group}` : plural;
}

function notesOn(item: Named): string[] {
  const notes: string[] = [];
  const each = item.kind === "controller" ? declarationsOf(item).each : undefined;
  if (each && inOneGroup(each)) {
    notes.push(`"each" needs a wildcard, for every resource in ${each.group}.`);
  } else if (each) {
    notes.push(
      '"each" can read only the CRDs that its "rbac" covers. An instance for any other is Forbidden.',
    );
  }
  const declaring = item.kind === "group" ? item.controllers : [item];
  if (reconciles(item) && item.when && !declaring.some(({ rbac }) => rbac?.length)) {
    notes.push('if "when" calls observe, declare list and watch on that resource in a controller\'s "rbac".');
  }
  const words = item.kind === "group" ? [] : (item.rbac ?? []).flatMap((rule) => Object.values(rule).flat());
  if (words.some((word) => word?.includes("*"))) notes.push('its own "rbac" has a wildcard.');
  return notes.map((note) => `${item.name}: ${note}`);
}

function memberNote({ name }: { name: string }): string {
  return `${name}: it runs in member clusters; --members prints its rights there. Grant what it does with ctx.host yourself.`;
}

function listNote(introduction: string, names: readonly string[]): string[] {
  return names.length > 0 ? [`${introduction}: ${[...new Set(names)].sort().join(", ")}`] : [];
}
