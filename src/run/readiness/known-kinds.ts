// Where well-known custom kinds differ from what their schemas suggest.
import type { KubeObject } from "../../kube/objects.js";
import { at } from "./status.js";

/** Their schemas have `status.conditions`, but no controller reports on a healthy object. */
const SILENT: readonly RegExp[] = [
  /^[^.]+\.(networking|security|telemetry|extensions)\.istio\.io$/,
  /^(cluster)?providerconfigs\.(.+\.)?(crossplane|upbound)\.io$/,
];

/** These report other conditions as true before the one that says that they work. */
const AWAITED: readonly (readonly [RegExp, string])[] = [
  [/^gateways\.gateway\.networking\.k8s\.io$/, "Programmed"],
  [/^(certificates|certificaterequests)\.cert-manager\.io$/, "Ready"],
  [/^(providers|functions|configurations)\.pkg\.crossplane\.io$/, "Healthy"],
  [/^(prometheuses|prometheusagents|alertmanagers|thanosrulers)\.monitoring\.coreos\.com$/, "Available"],
];

export function isSilent(resource: string): boolean {
  return SILENT.some((pattern) => pattern.test(resource));
}

/** Flux does not reconcile a HelmRepository of this type, whose status stays at the schema's default. */
export function isStatic(resource: string, object: KubeObject): boolean {
  return resource === "helmrepositories.source.toolkit.fluxcd.io" && at(object, "spec", "type") === "oci";
}

/** The condition that an object has to have, if its kind is known to have one. */
export function awaitedCondition(resource: string, object: KubeObject): string | undefined {
  // Crossplane's managed resources, in whichever group, are `Synced` once the provider has been asked to make them.
  if (at(object, "spec", "forProvider") !== undefined) return "Ready";
  return AWAITED.find(([pattern]) => pattern.test(resource))?.[1];
}
