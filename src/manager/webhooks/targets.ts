import { admits } from "../../definitions/webhook.js";
import type { Service, Target } from "../../servers/webhooks/certificate/targets.js";
import type { Item } from "../items.js";
import { convertedCrds } from "./needed.js";

/** The configurations and CRDs whose `caBundle` a process with these items keeps. */
export function targetsOf(items: readonly Item[], service: Service): Target[] {
  // An `admit` may be registered in either.
  const has = (hook: "validate" | "mutate"): boolean =>
    items.some((item) => (item.kind === "admission" ? item[hook] : item.kind === "webhook" && admits(item)));
  const configuration = (sort: string): Target => ({
    resource: `${sort}webhookconfigurations.admissionregistration.k8s.io`,
    name: `${service.name}.${service.namespace}`,
  });
  return [
    ...(has("validate") ? [configuration("validating")] : []),
    ...(has("mutate") ? [configuration("mutating")] : []),
    ...convertedCrds(items).map(({ name }) => ({
      resource: "customresourcedefinitions.apiextensions.k8s.io",
      name,
    })),
  ];
}
