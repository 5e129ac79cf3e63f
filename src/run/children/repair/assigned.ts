// The values that the cluster gives to one object, and that a child keeps although a new one would get others.
import { copy, type KubeObject } from "../../../kube/objects.js";
import type { Served } from "../../../kube/served.js";
import { valueAt } from "./field-sets.js";

type Kind = Pick<Served, "name" | "replicasPath">;

const ALLOCATED: Readonly<Record<string, readonly string[]>> = {
  services: ["spec.clusterIP", "spec.clusterIPs", "spec.healthCheckNodePort", "spec.ports[].nodePort"],
  persistentvolumeclaims: ["spec.volumeName"],
};

export function isAllocated({ name }: Kind, field: string, value: unknown): boolean {
  return (ALLOCATED[name]?.includes(field) ?? false) && !isNeverAssigned({ name }, field, value);
}

/** A Service is headless only on request, but the server keeps `None` as it would an address. */
export function isNeverAssigned({ name }: Kind, field: string, value: unknown): boolean {
  return name === "services" && field === "spec.clusterIP" && value === "None";
}

/** Of a value that the server has put back. A template's account has two fields, and each restores the other. */
export function isNoDefault(kind: Kind, field: string, value: unknown): boolean {
  return isNeverAssigned(kind, field, value) || /\.template\.spec\.serviceAccount(Name)?$/.test(field);
}

/** An autoscaler goes on from the count that it finds. It would not raise zero. */
export function isRunningCount({ replicasPath }: Kind, field: string, value: unknown): boolean {
  return field === replicasPath && Number(value) > 0;
}

export function countOf({ replicasPath }: Kind, object: KubeObject | undefined): unknown {
  const path = replicasPath?.split(".").map((name) => `f:${name}`);
  return (path && valueAt(object, path)) ?? undefined;
}

interface Service extends KubeObject {
  spec?: Record<string, unknown> & { ports?: Record<string, unknown>[] };
}

/** An entry without the addresses and ports that its child already has. A second object would be refused those. */
export function withoutAllocationsOf(child: Service, wanted: Service, { name }: Kind): KubeObject {
  if (name !== "services") return wanted;
  const fieldsIn = ({ spec = {} }: Service): (readonly [Record<string, unknown>, string])[] => [
    ...["clusterIP", "clusterIPs", "healthCheckNodePort"].map((key) => [spec, key] as const),
    ...(spec.ports ?? []).map((port) => [port, "nodePort"] as const),
  ];
  const held = new Set(fieldsIn(child).flatMap(([parent, key]) => parent[key]));
  held.delete("None");
  const result = copy(wanted);
  for (const [parent, key] of fieldsIn(result))
    if ([parent[key]].flat().some((value) => held.has(value))) parent[key] = undefined;
  return result;
}
