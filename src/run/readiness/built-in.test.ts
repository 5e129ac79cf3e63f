import { expect, test } from "vitest";
import { whyBuiltInNotReady } from "./built-in.js";

const conditions = (...all) => ({
  conditions: all.map(([type, status, reason, observedGeneration]) => ({
    type,
    status,
    reason,
    observedGeneration,
  })),
});
const counts = {
  observedGeneration: 2,
  replicas: 3,
  updatedReplicas: 3,
  readyReplicas: 3,
  availableReplicas: 3,
};
const rolledOut = {
  ...counts,
  ...conditions(["Available", "True"], ["Progressing", "True", "NewReplicaSetAvailable"]),
};
const daemons = {
  observedGeneration: 2,
  desiredNumberScheduled: 2,
  updatedNumberScheduled: 2,
  numberAvailable: 2,
  numberReady: 2,
};
const onDelete = { updateStrategy: { type: "OnDelete" } };
const UNSEEN = "its controller has not seen its latest spec";
const CRDS = "customresourcedefinitions.apiextensions.k8s.io";
const partition = { updateStrategy: { rollingUpdate: { partition: 2 } } };

// biome-ignore format: one case on each line
test.for([
  ["deployments.apps", rolledOut, undefined],
  ["deployments.apps", {}, UNSEEN],
  ["deployments.apps", { ...rolledOut, observedGeneration: 1 }, UNSEEN],
  ["deployments.apps", { ...rolledOut, updatedReplicas: 1 }, "1 of 3 pods are updated"],
  ["deployments.apps", { ...rolledOut, availableReplicas: undefined }, "0 of 3 pods are available"],
  ["deployments.apps", { ...rolledOut, replicas: 4 }, "old pods have yet to end"],
  ["deployments.apps", { ...counts, ...conditions(["Available", "True"], ["Progressing", "True", "ReplicaSetUpdated"]) }, "its rollout is not finished"],
  ["deployments.apps", { ...counts, ...conditions(["Progressing", "False", "ProgressDeadlineExceeded"]) }, "its rollout has passed its deadline"],
  ["deployments.apps", counts, "Available is not reported"],
  ["deployments.apps", { observedGeneration: 2, ...conditions(["Available", "True"]) }, undefined, { replicas: 0 }],
  ["replicasets.apps", counts, undefined],
  ["replicasets.apps", { replicas: 0 }, UNSEEN, { replicas: 0 }],
  ["replicasets.apps", { ...counts, observedGeneration: 1 }, UNSEEN],
  ["replicasets.apps", { ...counts, ...conditions(["ReplicaFailure", "True", "Quota"]) }, "ReplicaFailure is True: Quota"],
  ["statefulsets.apps", counts, undefined],
  ["statefulsets.apps", { ...counts, readyReplicas: 2 }, "2 of 3 pods are ready"],
  ["statefulsets.apps", { ...counts, currentRevision: "a", updateRevision: "b" }, "its rollout is not finished"],
  ["statefulsets.apps", { ...counts, updatedReplicas: 1, currentRevision: "a", updateRevision: "b" }, undefined, partition],
  ["statefulsets.apps", { ...counts, updatedReplicas: 0 }, "0 of 1 pods are updated", partition],
  ["statefulsets.apps", {}, UNSEEN],
  ["statefulsets.apps", { ...counts, observedGeneration: 1 }, UNSEEN],
  ["statefulsets.apps", { ...counts, availableReplicas: 2 }, "2 of 3 pods are available", { minReadySeconds: 30 }],
  ["statefulsets.apps", {}, UNSEEN, onDelete],
  ["statefulsets.apps", { ...counts, readyReplicas: 0 }, "0 of 3 pods are ready", onDelete],
  ["statefulsets.apps", { ...counts, updatedReplicas: 0, currentRevision: "a", updateRevision: "b" }, undefined, onDelete],
  ["daemonsets.apps", daemons, undefined],
  ["daemonsets.apps", { ...daemons, updatedNumberScheduled: 0 }, undefined, onDelete],
  ["daemonsets.apps", { ...daemons, numberAvailable: 1 }, "1 of 2 pods are available", onDelete],
  ["daemonsets.apps", { ...daemons, observedGeneration: 1 }, UNSEEN],
  ["daemonsets.apps", { desiredNumberScheduled: 0 }, UNSEEN],
  ["daemonsets.apps", { ...daemons, numberAvailable: 1 }, "1 of 2 pods are available"],
  ["jobs.batch", conditions(["Complete", "True"]), undefined],
  ["jobs.batch", {}, "it has not finished"],
  ["jobs.batch", conditions(["Suspended", "True"], ["Complete", "False"]), "it has not finished"],
  ["jobs.batch", { active: 1 }, "it has not finished"],
  ["jobs.batch", conditions(["Failed", "True", "BackoffLimitExceeded"]), "Failed is True: BackoffLimitExceeded"],
  ["pods", { phase: "Succeeded" }, undefined],
  ["pods", { phase: "Running", ...conditions(["Ready", "True"]) }, undefined],
  ["pods", { phase: "Running", ...conditions(["Ready", "False"]) }, "Ready is False"],
  ["pods", undefined, "its phase is Pending"],
  ["pods", { phase: "Running" }, "Ready is not reported"],
  ["pods", { phase: "Running", observedGeneration: 1, ...conditions(["Ready", "True"]) }, UNSEEN],
  ["pods", { phase: "Running", ...conditions(["Ready", "True", "", 1]) }, "its Ready condition is about an earlier spec"],
  ["pods", { phase: "Failed" }, "its phase is Failed"],
  ["persistentvolumeclaims", { phase: "Bound" }, undefined],
  ["persistentvolumeclaims", { phase: "Pending" }, "it is not bound"],
  ["persistentvolumeclaims", { phase: "Lost" }, "it is not bound"],
  [CRDS, { conditions: null }, "Established is not reported"],
  [CRDS, conditions(["NamesAccepted", "True"], ["Established", "True", "", 1]), undefined],
  [CRDS, conditions(["NamesAccepted", "False", "KindConflict"], ["Established", "True"]), "NamesAccepted is False: KindConflict"],
  [CRDS, conditions(["Established", "False"]), "Established is False"],
  ["services", { loadBalancer: {} }, undefined],
  ["configmaps", undefined, undefined],
  ["horizontalpodautoscalers.autoscaling", conditions(["ScalingActive", "False"]), undefined],
  ["poddisruptionbudgets.policy", { observedGeneration: 1 }, UNSEEN],
  ["nodes", conditions(["Ready", "True"], ["DiskPressure", "False"]), undefined],
  ["nodes", conditions(["Ready", "Unknown"]), "Ready is Unknown"],
])("%s with %j: %s", ([resource, status, why, spec]) => {
  const object = { metadata: { name: "a", generation: 2 }, spec: { replicas: 3, ...spec }, status };
  expect(whyBuiltInNotReady(resource, object)).toBe(why);
});
