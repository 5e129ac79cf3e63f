// `oncrd/kinds`. client-node gives the types alone: loading it would cost 75 MiB.
import type * as k8s from "@kubernetes/client-node";
import type { WithNulls } from "./kube/nulls.js";
import { type Resource, resource, type Wire } from "./kube/resource.js";

/** `Nullable` names the fields at the top of `T` that the API server may send as `null`. */
type Kind<T, Nullable> = Resource<Wire<WithNulls<T, Nullable>>>;

function namespaced<T extends object, Nullable extends keyof T = never>(
  name: string,
  version = "v1",
): Kind<T, Nullable> {
  return resource<WithNulls<T, Nullable>>(name, { versions: [version], scope: "Namespaced" });
}

function clusterScoped<T extends object, Nullable extends keyof T = never>(name: string): Kind<T, Nullable> {
  return resource<WithNulls<T, Nullable>>(name, { versions: ["v1"], scope: "Cluster" });
}

export const ConfigMaps = namespaced<k8s.V1ConfigMap>("configmaps");
export const Events = namespaced<k8s.CoreV1Event>("events");
export const LimitRanges = namespaced<k8s.V1LimitRange>("limitranges");
export const Namespaces = clusterScoped<k8s.V1Namespace>("namespaces");
export const Nodes = clusterScoped<k8s.V1Node>("nodes");
export const PersistentVolumeClaims = namespaced<k8s.V1PersistentVolumeClaim>("persistentvolumeclaims");
export const PersistentVolumes = clusterScoped<k8s.V1PersistentVolume>("persistentvolumes");
export const Pods = namespaced<k8s.V1Pod>("pods");
export const ResourceQuotas = namespaced<k8s.V1ResourceQuota>("resourcequotas");
export const Secrets = namespaced<k8s.V1Secret>("secrets");
export const ServiceAccounts = namespaced<k8s.V1ServiceAccount>("serviceaccounts");
export const Services = namespaced<k8s.V1Service>("services");

export const DaemonSets = namespaced<k8s.V1DaemonSet>("daemonsets.apps");
export const Deployments = namespaced<k8s.V1Deployment>("deployments.apps");
export const ReplicaSets = namespaced<k8s.V1ReplicaSet>("replicasets.apps");
export const StatefulSets = namespaced<k8s.V1StatefulSet>("statefulsets.apps");
export const CronJobs = namespaced<k8s.V1CronJob>("cronjobs.batch");
export const Jobs = namespaced<k8s.V1Job>("jobs.batch");
export const HorizontalPodAutoscalers = namespaced<k8s.V2HorizontalPodAutoscaler>(
  "horizontalpodautoscalers.autoscaling",
  "v2",
);
export const PodDisruptionBudgets = namespaced<k8s.V1PodDisruptionBudget>("poddisruptionbudgets.policy");
export const PriorityClasses = clusterScoped<k8s.V1PriorityClass>("priorityclasses.scheduling.k8s.io");

export const EndpointSlices = namespaced<k8s.V1EndpointSlice, "endpoints" | "ports">(
  "endpointslices.discovery.k8s.io",
);
export const IngressClasses = clusterScoped<k8s.V1IngressClass>("ingressclasses.networking.k8s.io");
export const Ingresses = namespaced<k8s.V1Ingress>("ingresses.networking.k8s.io");
export const NetworkPolicies = namespaced<k8s.V1NetworkPolicy>("networkpolicies.networking.k8s.io");

export const ClusterRoleBindings = clusterScoped<k8s.V1ClusterRoleBinding>(
  "clusterrolebindings.rbac.authorization.k8s.io",
);
export const ClusterRoles = clusterScoped<k8s.V1ClusterRole, "rules">(
  "clusterroles.rbac.authorization.k8s.io",
);
export const RoleBindings = namespaced<k8s.V1RoleBinding>("rolebindings.rbac.authorization.k8s.io");
export const Roles = namespaced<k8s.V1Role, "rules">("roles.rbac.authorization.k8s.io");

export const CustomResourceDefinitions = clusterScoped<k8s.V1CustomResourceDefinition>(
  "customresourcedefinitions.apiextensions.k8s.io",
);
export const Leases = namespaced<k8s.V1Lease>("leases.coordination.k8s.io");
export const StorageClasses = clusterScoped<k8s.V1StorageClass>("storageclasses.storage.k8s.io");
