import { declarationsOf } from "../../definitions/declarations.js";
import type { ResourceWebhook } from "../../definitions/resource-webhook.js";
import type { Controller, Each, PolicyRule, Task } from "../../definitions/types.js";
import { InputError } from "../../input/validation.js";
import { isBuiltIn } from "../../kube/built-in.js";
import { WITH_STATUS } from "../../kube/built-in-kinds.js";
import { type Resource, splitName, toResource } from "../../kube/resource.js";
import type { Target } from "../../servers/webhooks/certificate/targets.js";
import { type Right, rightsIn } from "./rules.js";

const READ = ["get", "list", "watch"];
const WRITE = ["create", "update", "patch", "delete"];
const LEASES = "leases.coordination.k8s.io";

export const EVENTS = on("events", ["create", "patch"]);
export const CRDS = on("customresourcedefinitions.apiextensions.k8s.io", READ);
export const MEMBER_SECRETS = on("secrets", ["list", "watch"]);

/** The Leases of replicas that share shards have random names. */
export const REPLICA_LEASES = on(LEASES, [...READ, "create", "update", "delete"]);

/** Without the Lease's name, on every Lease. A create cannot be limited by name. */
export function leaseRights(objectName: string | undefined): Right[] {
  return [on(LEASES, ["create"]), { ...on(LEASES, [...READ, "update"]), objectName }];
}

/** The Secret is made by an apply, so even `create` can be limited by name. */
export function certificateRights(objectName: string): Right[] {
  return [{ ...on("secrets", [...READ, "create", "patch"]), objectName }];
}

export function bundleRights(targets: readonly Target[]): Right[] {
  return targets.map(({ resource, name }) => ({ ...on(resource, [...READ, "patch"]), objectName: name }));
}

/** What one controller, task or webhook needs in the cluster that it runs on. docs/operating/rbac.md gives the reasons. */
export function rightsOf(worker: Controller | Task | ResourceWebhook): Right[] {
  const sort = worker.kind === "admission" ? "webhook" : worker.kind;
  const declared = (worker.rbac ?? []).flatMap((rule, index) => {
    checkRule(rule, `${sort} "${worker.name}": rbac[${index}]`);
    return rightsIn(rule);
  });
  if (worker.kind !== "controller") return declared;

  const { each, primary } = declarationsOf(worker);
  return [
    ...(each ? forEach(each, worker) : primary.flatMap(({ name }) => forReconciled(name, worker))),
    ...(worker.owns ?? []).map((owned) => on(toResource(owned).name, [...READ, ...WRITE])),
    ...(worker.watches ?? []).map(({ resource }) => forWatched(toResource(resource))),
    ...(worker.reads ?? []).map((read) => forWatched(toResource(read))),
    EVENTS,
    ...declared,
  ];
}

/** Whether RBAC can name the group. It has no pattern but `*`. */
export function inOneGroup({ group }: Each["each"]): boolean {
  return group !== undefined && !group.startsWith("*");
}

function forReconciled(name: string, { finalizer, owns }: Controller): Right[] {
  // A CRD may have no status subresource, and then the status is written to the object itself.
  const custom = !isBuiltIn(name);
  return [
    on(name, custom || finalizer ? [...READ, "patch"] : READ),
    ...(custom || WITH_STATUS.has(name) ? [on(name, ["patch"], "status")] : []),
    // An owner reference with blockOwnerDeletion needs it where OwnerReferencesPermissionEnforcement is on.
    ...(owns?.length ? [on(name, ["update"], "finalizers")] : []),
  ];
}

function forEach(each: Each["each"], controller: Controller): Right[] {
  const { finalizer, owns } = controller;
  // Beyond one group of CRDs, `get` may also open a shell in any pod and `patch` change any workload.
  const more = inOneGroup(each) || finalizer ? ["get", "patch"] : [];
  return groupsOf(each, controller).flatMap((group) => [
    { group, resource: "*", verbs: ["list", "watch", ...more] },
    ...(owns?.length ? [{ group, resource: "*/finalizers", verbs: ["update"] }] : []),
  ]);
}

/** A rule for every group would open every Secret, so one is never made up: the controller's `rbac` names the groups. */
export function groupsOf(each: Each["each"], { name, rbac = [] }: Controller): string[] {
  if (inOneGroup(each)) return [each.group as string];
  const listing = rbac.filter(({ verbs }) => verbs.includes("list") || verbs.includes("*"));
  if (listing.length > 0)
    return listing.flatMap(({ apiGroups = [], resources }) => (resources?.includes("*") ? apiGroups : []));
  throw new InputError(
    `controller "${name}": RBAC cannot ${each.group ? `match ${each.group}` : "choose among CRDs"}, as "each" does. ` +
      'Name the groups that you expect in its "rbac": [{ apiGroups: ["a.example.com"], resources: ["*"], ' +
      'verbs: ["list", "watch"] }]. apiGroups: ["*"] covers every group, and so every Secret.',
  );
}

function forWatched({ name, fieldSelector = "" }: Resource): Right {
  // The API server authorizes such a list or watch as a request for that one object.
  const objectName = /^metadata\.name==?([-a-z0-9.]+)$/.exec(fieldSelector)?.[1];
  return { ...on(name, READ), objectName };
}

function on(name: string, verbs: readonly string[], subresource?: string): Right & { group: string } {
  const { plural, group } = splitName(name);
  return { group, resource: subresource ? `${plural}/${subresource}` : plural, verbs };
}

/** The API server would refuse such a rule, and leaving it out would hide the mistake. */
function checkRule({ apiGroups, resources, nonResourceURLs, verbs }: PolicyRule, path: string): void {
  if (verbs.length === 0) throw new InputError(`${path} has no verbs`);
  const complete = apiGroups?.length && resources?.length;
  if (complete || (nonResourceURLs?.length && !apiGroups?.length && !resources?.length)) return;
  throw new InputError(`${path} needs both "apiGroups" and "resources". The core group is written [""].`);
}
