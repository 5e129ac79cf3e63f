import type { V1ConfigMap, V1LabelSelector } from "@kubernetes/client-node";
import { type KubeObject, resource, type StatusCondition } from "oncrd";

export interface Mirror extends KubeObject {
  spec: { source: { namespace: string; name: string }; namespaceSelector: V1LabelSelector };
  status?: { copies?: number; conditions?: StatusCondition[] };
}

export const LABEL = "oncrd.dev/mirror";

export const Mirrors = resource<Mirror>("mirrors.oncrd.dev", { versions: ["v1"], scope: "Cluster" });
export const Namespaces = resource("namespaces", { metadataOnly: true, scope: "Cluster" });
// Only copies are cached with their data. Of any other ConfigMap it is enough to hear that it changed.
export const Copies = resource<V1ConfigMap>("configmaps", { labelSelector: LABEL });
export const ConfigMapNames = resource("configmaps", { metadataOnly: true });
export const ConfigMaps = resource<V1ConfigMap>("configmaps");
