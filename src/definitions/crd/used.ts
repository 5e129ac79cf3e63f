import { InputError } from "../../input/validation.js";
import type { ResourceRef } from "../../kube/resource.js";
import { requirementsOf } from "../declarations.js";
import type { ResourceWebhook } from "../resource-webhook.js";
import type { Controller, Group, Requirements, Task } from "../types.js";
import type { Webhook } from "../webhook.js";
import { type CrdDefinition, definitionOf } from "./definition.js";

type Item = Controller | Group | Task | Webhook | ResourceWebhook;

/** The CRDs from `defineCRD` that the items name, and `others`: each once, in the order of their names. */
export function crdsUsedBy(items: readonly Item[], others: readonly CrdDefinition[] = []): CrdDefinition[] {
  const used = items.flatMap(resourcesOf).flatMap((resource) => definitionOf(resource) ?? []);
  const crds = [...new Set([...used, ...others])].sort((a, b) => (a.name < b.name ? -1 : 1));
  const twice = crds.find(({ name }, index) => name === crds[index + 1]?.name);
  if (twice)
    throw new InputError(`${twice.name} is defined twice. Call defineCRD once, and import its result.`);
  return crds;
}

function resourcesOf(item: Item): ResourceRef[] {
  if (item.kind === "group") return [...required(item), ...item.controllers.flatMap(resourcesOf)];
  const subject = "for" in item && item.for ? [item.for] : [];
  if (item.kind !== "controller") return subject;
  const { owns = [], watches = [] } = item;
  return [...subject, ...required(item), ...owns, ...watches.map(({ resource }) => resource)];
}

function required({ requiresCRD }: Controller | Group): ResourceRef[] {
  const isEach = typeof requiresCRD === "object" && "each" in requiresCRD;
  return isEach ? [] : requirementsOf(requiresCRD as Requirements | undefined).flat();
}
