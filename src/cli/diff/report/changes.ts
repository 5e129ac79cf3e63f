import type { Planned } from "../cluster/planned.js";
import type { Authored } from "../cluster/shadow.js";
import { type FieldChange, fieldChanges } from "./fields.js";
import { HIDDEN, type Secrets } from "./secrets.js";

/** In the order in which they are shown. */
export const ACTIONS = ["delete", "replace", "update", "create"] as const;
export type Action = (typeof ACTIONS)[number];

/** What would become of one object. */
export interface Change {
  readonly action: Action;
  /** The member cluster. */
  readonly cluster?: string | undefined;
  /** `plural.group`. */
  readonly resource: string;
  readonly subresource?: string | undefined;
  readonly kind?: string | undefined;
  readonly namespace?: string | undefined;
  readonly name: string;
  readonly controllers: readonly string[];
  readonly fields: readonly FieldChange[];
  readonly restartsPods?: true | undefined;
}

const WORKLOADS = ["deployments.apps", "statefulsets.apps", "daemonsets.apps"];
/** `kubectl apply` leaves a Secret's values in an annotation. */
const SAFE_IN_A_SECRET = /^(type$|immutable$|metadata\.(labels|finalizers|ownerReferences))/;

/** Nothing if the writes would leave the object as it is, for all that a person cares. */
export function changeOf(
  planned: Authored,
  cluster: string | undefined,
  secrets: Secrets,
): Change | undefined {
  const { target, before, after, controllers } = planned;
  const { resource, subresource, namespace, name = "" } = target;
  const action = actionOf(planned);
  if (!action) return undefined;
  let fields = after && action !== "delete" ? fieldChanges(before, after) : [];
  // A new object's status is yet to be written, and a Job's labels hold its UID.
  if (action === "replace")
    fields = fields.filter(
      ({ path, from }) => !/^status\b/.test(path) && !(from && from === before?.metadata.uid),
    );
  if (action === "update" && fields.length === 0) return undefined;
  const { paused, updateStrategy } = Object(Object(after).spec);
  const rollsOut =
    action === "update" && WORKLOADS.includes(resource) && !paused && updateStrategy?.type !== "OnDelete";
  return {
    action,
    cluster,
    resource,
    subresource,
    kind: (after ?? before)?.kind,
    namespace,
    name,
    controllers,
    fields: fields.map((field) => withoutSecrets(field, resource, secrets)),
    restartsPods: (rollsOut && fields.some(({ path }) => path.startsWith("spec.template."))) || undefined,
  };
}

function actionOf({ before, after, isDeleted }: Planned): Action | undefined {
  if (!before) return after && "create";
  if (!after || (after.metadata.deletionTimestamp && !before.metadata.deletionTimestamp)) return "delete";
  return isDeleted ? "replace" : "update";
}

function withoutSecrets({ path, from, to }: FieldChange, resource: string, secrets: Secrets): FieldChange {
  // Where one side holds a Secret's value, the other may hold one that the Secret no longer has.
  const isSecret = (resource === "secrets" && !SAFE_IN_A_SECRET.test(path)) || secrets.areIn([from, to]);
  const shown = (value: unknown): unknown => (isSecret && value !== undefined ? HIDDEN : value);
  // A path has the keys of maps and the names of items in it.
  return { path: secrets.without(path), from: shown(from), to: shown(to) };
}
