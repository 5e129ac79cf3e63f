// The rules for Kubernetes' own kinds. They are those of kstatus, except that work which has failed or is
// unfinished is not ready, and neither is an empty status.
import type { KubeObject } from "../../kube/objects.js";
import {
  type Condition,
  conditionsOf,
  describe,
  describeStale,
  isTrue,
  staleness,
  UNSEEN,
  unlessTrue,
} from "./status.js";

type Count =
  | "replicas"
  | "readyReplicas"
  | "availableReplicas"
  | "updatedReplicas"
  | "desiredNumberScheduled"
  | "updatedNumberScheduled"
  | "numberAvailable"
  | "numberReady";

/** The fields that the rules read, of whichever kind has them. */
interface Judged extends KubeObject {
  readonly spec?: {
    readonly replicas?: number;
    readonly minReadySeconds?: number;
    readonly updateStrategy?: {
      readonly type?: string;
      readonly rollingUpdate?: { readonly partition?: number };
    };
  };
  readonly status?: Partial<Record<Count, number>> & {
    readonly observedGeneration?: number;
    readonly phase?: string;
    readonly currentRevision?: string;
    readonly updateRevision?: string;
  };
}

/** Why an object is not ready. */
type Rule = (object: Judged) => string | undefined;

const deployment: Rule = (object) => {
  const progress = conditionOf(object, "Progressing");
  if (progress?.reason === "ProgressDeadlineExceeded") return "its rollout has passed its deadline";
  return (
    unseen(object) ??
    tooFew(object, "updatedReplicas", "updated") ??
    replicaSet(object) ??
    (progress?.status === "True" && progress.reason !== "NewReplicaSetAvailable"
      ? "its rollout is not finished"
      : undefined) ??
    unless(object, "Available")
  );
};

const replicaSet: Rule = (object) =>
  unseen(object) ??
  because(object, "ReplicaFailure") ??
  tooFew(object, "availableReplicas", "available") ??
  tooFew(object, "readyReplicas", "ready") ??
  tooMany(object);

const statefulSet: Rule = (object) =>
  unseen(object) ??
  tooFew(object, "readyReplicas", "ready") ??
  (object.spec?.minReadySeconds ? tooFew(object, "availableReplicas", "available") : undefined) ??
  tooMany(object) ??
  statefulRollout(object);

const statefulRollout: Rule = (object) => {
  const { replicas = 1, updateStrategy } = object.spec ?? {};
  if (isUpdatedByHand(object)) return undefined;
  const partition = updateStrategy?.rollingUpdate?.partition;
  const isRolledOut =
    partition !== undefined || object.status?.currentRevision === object.status?.updateRevision;
  return (
    tooFew(object, "updatedReplicas", "updated", replicas - (partition ?? 0)) ??
    (isRolledOut ? undefined : "its rollout is not finished")
  );
};

const daemonSet: Rule = (object) => {
  const wanted = object.status?.desiredNumberScheduled ?? 0;
  return (
    unseen(object) ??
    (isUpdatedByHand(object) ? undefined : tooFew(object, "updatedNumberScheduled", "updated", wanted)) ??
    tooFew(object, "numberAvailable", "available", wanted) ??
    tooFew(object, "numberReady", "ready", wanted)
  );
};

const pod: Rule = (object) => {
  const phase = object.status?.phase ?? "Pending";
  if (phase === "Running") return readyCondition(object);
  return phase === "Succeeded" ? undefined : `its phase is ${phase}`;
};

/** A CRD stays established under its old names when new ones are refused. */
const crd: Rule = (object) =>
  (conditionOf(object, "NamesAccepted") && unless(object, "NamesAccepted")) ?? unless(object, "Established");

const RULES = new Map<string, Rule>([
  ["deployments.apps", deployment],
  ["replicasets.apps", replicaSet],
  ["statefulsets.apps", statefulSet],
  ["daemonsets.apps", daemonSet],
  ["pods", pod],
  ["jobs.batch", (job) => because(job, "Failed") ?? (unless(job, "Complete") && "it has not finished")],
  ["persistentvolumeclaims", ({ status }) => (status?.phase === "Bound" ? undefined : "it is not bound")],
  ["customresourcedefinitions.apiextensions.k8s.io", crd],
]);

/** Most kinds have no `Ready` condition, and work as soon as they exist. */
const anyOther: Rule = (object) => conditionOf(object, "Ready") && readyCondition(object);

/** Whether the status of this built-in kind has to be seen before an object is known to work. */
export function hasRule(resource: string): boolean {
  return RULES.has(resource);
}

export function whyBuiltInNotReady(resource: string, object: Judged): string | undefined {
  return isStale(object, object.status?.observedGeneration)
    ? UNSEEN
    : (RULES.get(resource) ?? anyOther)(object);
}

function isUpdatedByHand({ spec }: Judged): boolean {
  return spec?.updateStrategy?.type === "OnDelete";
}

function isStale({ metadata }: Judged, observed: number | undefined): boolean {
  return staleness(metadata.generation, true)(observed);
}

function readyCondition(object: Judged): string | undefined {
  const ready = conditionOf(object, "Ready");
  return ready && isStale(object, ready.generation) ? describeStale(ready) : unless(object, "Ready");
}

function unseen({ status }: Judged): string | undefined {
  return status?.observedGeneration === undefined ? UNSEEN : undefined;
}

function tooFew(
  { spec, status }: Judged,
  count: Count,
  what: string,
  wanted = spec?.replicas ?? 1,
): string | undefined {
  const actual = status?.[count] ?? 0;
  return actual < wanted ? `${actual} of ${wanted} pods are ${what}` : undefined;
}

function tooMany({ spec, status }: Judged): string | undefined {
  return (status?.replicas ?? 0) > (spec?.replicas ?? 1) ? "old pods have yet to end" : undefined;
}

function conditionOf({ status }: Judged, type: string): Condition | undefined {
  return conditionsOf(status).find((each) => each.type === type);
}

function because(object: Judged, type: string): string | undefined {
  const condition = conditionOf(object, type);
  return condition && isTrue(condition) ? describe(condition) : undefined;
}

function unless({ status }: Judged, type: string): string | undefined {
  return unlessTrue(conditionsOf(status), type);
}
