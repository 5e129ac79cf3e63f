import { expect, test } from "vitest";
import { whyNotByRules } from "./rules.js";

const conditions = (...all) => ({
  conditions: all.map(([type, status, reason]) => ({ type, status, reason })),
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
const partition = { updateStrategy: { rollingUpdate: { partition: 2 } } };

// biome-ignore format: one case on each line
test.for([
  ["deployments.apps", rolledOut, undefined],
  ["deployments.apps", {}, "its controller has not seen its latest spec"],
  ["deployments.apps", { ...rolledOut, observedGeneration: 1 }, "its controller has not seen its latest spec"],
  ["deployments.apps", { ...rolledOut, updatedReplicas: 1 }, "1 of 3 pods are updated"],
  ["deployments.apps", { ...rolledOut, availableReplicas: undefined }, "0 of 3 pods are available"],
  ["deployments.apps", { ...rolledOut, replicas: 4 }, "old pods have yet to end"],
  ["deployments.apps", { ...counts, ...conditions(["Available", "True"], ["Progressing", "True", "ReplicaSetUpdated"]) }, "its rollout is not finished"],
  ["deployments.apps", { ...counts, ...conditions(["Progressing", "False", "ProgressDeadlineExceeded"]) }, "its rollout has passed its deadline"],
  ["deployments.apps", counts, "Available is not reported"],
  ["deployments.apps", { observedGeneration: 2, ...conditions(["Available", "True"]) }, undefined, { replicas: 0 }],
  ["replicasets.apps", counts, undefined],
  ["replicasets.apps", { ...counts, ...conditions(["ReplicaFailure", "True", "Quota"]) }, "ReplicaFailure is True: Quota"],
  ["statefulsets.apps", counts, undefined],
  ["statefulsets.apps", { ...counts, readyReplicas: 2 }, "2 of 3 pods are ready"],
  ["statefulsets.apps", { ...counts, currentRevision: "a", updateRevision: "b" }, "its rollout is not finished"],
  ["statefulsets.apps", { ...counts, updatedReplicas: 1, currentRevision: "a", updateRevision: "b" }, undefined, partition],
  ["statefulsets.apps", { ...counts, updatedReplicas: 0 }, "0 of 1 pods are updated", partition],
  ["statefulsets.apps", {}, undefined, { updateStrategy: { type: "OnDelete" } }],
  ["daemonsets.apps", daemons, undefined],
  ["daemonsets.apps", { desiredNumberScheduled: 0 }, "its controller has not seen its latest spec"],
  ["daemonsets.apps", { ...daemons, numberAvailable: 1 }, "1 of 2 pods are available"],
  ["jobs.batch", conditions(["Complete", "True"]), undefined],
  ["jobs.batch", { active: 1 }, "it has not finished"],
  ["jobs.batch", conditions(["Failed", "True", "BackoffLimitExceeded"]), "Failed is True: BackoffLimitExceeded"],
  ["pods", { phase: "Succeeded" }, undefined],
  ["pods", { phase: "Running", ...conditions(["Ready", "True"]) }, undefined],
  ["pods", { phase: "Running", ...conditions(["Ready", "False"]) }, "Ready is False"],
  ["pods", { phase: "Failed" }, "its phase is Failed"],
  ["persistentvolumeclaims", { phase: "Bound" }, undefined],
  ["persistentvolumeclaims", { phase: "Pending" }, "it is not bound"],
  ["customresourcedefinitions.apiextensions.k8s.io", conditions(["Established", "False"]), "Established is False"],
  ["services", { loadBalancer: {} }, undefined],
  ["widgets.example.com", undefined, undefined],
  ["widgets.example.com", conditions(["Ready", "True"]), undefined],
  ["widgets.example.com", conditions(["Ready", "Unknown", "Issuing"]), "Ready is Unknown: Issuing"],
  ["widgets.example.com", conditions(["Ready", "True"], ["Reconciling", "True"]), "Reconciling is True"],
  ["widgets.example.com", conditions(["Stalled", "True"]), "Stalled is True"],
  ["widgets.example.com", { observedGeneration: 1, ...conditions(["Ready", "True"]) }, "its controller has not seen its latest spec"],
  ["widgets.example.com", { observedGeneration: "a hash", conditions: { Ready: false } }, undefined],
  ["widgets.example.com", { conditions: [null, "text"] }, undefined],
])("%s with %j: %s", ([resource, status, why, spec]) => {
  const object = { metadata: { name: "a", generation: 2 }, spec: { replicas: 3, ...spec }, status };
  expect(whyNotByRules(resource, object)).toBe(why);
});
