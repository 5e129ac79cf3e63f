// The rules of kstatus, except that work which has failed or is unfinished is not ready.
import type { KubeObject } from "../../kube/objects.js";

interface Condition {
  readonly type?: string;
  readonly status?: string;
  readonly reason?: string;
  readonly message?: string;
}

type Count =
  | "replicas"
  | "readyReplicas"
  | "availableReplicas"
  | "updatedReplicas"
  | "currentReplicas"
  | "desiredNumberScheduled"
  | "updatedNumberScheduled"
  | "numberAvailable"
  | "numberReady";

/** The fields that the rules read, of whichever kind has them. */
interface Judged extends KubeObject {
  readonly spec?: {
    readonly replicas?: number;
    readonly updateStrategy?: {
      readonly type?: string;
      readonly rollingUpdate?: { readonly partition?: number };
    };
  };
  readonly status?: Partial<Record<Count, number>> & {
    readonly observedGeneration?: number;
    readonly conditions?: readonly Condition[];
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

const statefulSet: Rule = (object) => {
  const { replicas = 1, updateStrategy } = object.spec ?? {};
  // Its pods are replaced by hand.
  if (updateStrategy?.type === "OnDelete") return undefined;
  const partition = updateStrategy?.rollingUpdate?.partition;
  const isRolledOut =
    partition !== undefined || object.status?.currentRevision === object.status?.updateRevision;
  return (
    unseen(object) ??
    tooFew(object, "readyReplicas", "ready") ??
    tooMany(object) ??
    tooFew(object, "updatedReplicas", "updated", replicas - (partition ?? 0)) ??
    (isRolledOut ? undefined : "its rollout is not finished")
  );
};

const daemonSet: Rule = (object) => {
  const wanted = object.status?.desiredNumberScheduled ?? 0;
  return (
    unseen(object) ??
    tooFew(object, "updatedNumberScheduled", "updated", wanted) ??
    tooFew(object, "numberAvailable", "available", wanted) ??
    tooFew(object, "numberReady", "ready", wanted)
  );
};

const pod: Rule = (object) => {
  const phase = object.status?.phase ?? "Pending";
  if (phase === "Running") return unless(object, "Ready");
  return phase === "Succeeded" ? undefined : `its phase is ${phase}`;
};

const RULES = new Map<string, Rule>([
  ["deployments.apps", deployment],
  ["replicasets.apps", replicaSet],
  ["statefulsets.apps", statefulSet],
  ["daemonsets.apps", daemonSet],
  ["pods", pod],
  [
    "jobs.batch",
    (job) => because(job, "Failed") ?? (holds(job, "Complete") ? undefined : "it has not finished"),
  ],
  ["persistentvolumeclaims", ({ status }) => (status?.phase === "Bound" ? undefined : "it is not bound")],
  ["customresourcedefinitions.apiextensions.k8s.io", (crd) => unless(crd, "Established")],
]);

/** With no `Ready` condition nothing speaks against it, as many kinds never have one. */
const anyOther: Rule = (object) => (conditionOf(object, "Ready") ? unless(object, "Ready") : undefined);

export function whyNotByRules(resource: string, object: Judged): string | undefined {
  const observed = object.status?.observedGeneration;
  const { generation = observed } = object.metadata;
  if (typeof observed === "number" && observed !== generation) return UNSEEN;
  return (
    because(object, "Stalled") ?? because(object, "Reconciling") ?? (RULES.get(resource) ?? anyOther)(object)
  );
}

const UNSEEN = "its controller has not seen its latest spec";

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
  return Array.isArray(status?.conditions)
    ? status.conditions.find((each) => each?.type === type)
    : undefined;
}

function holds(object: Judged, type: string): boolean {
  return conditionOf(object, type)?.status === "True";
}

function because(object: Judged, type: string): string | undefined {
  return holds(object, type) ? describe(object, type) : undefined;
}

function unless(object: Judged, type: string): string | undefined {
  return holds(object, type) ? undefined : describe(object, type);
}

function describe(object: Judged, type: string): string {
  const { status = "not reported", reason, message } = conditionOf(object, type) ?? {};
  return [`${type} is ${status}`, message || reason].filter(Boolean).join(": ");
}
