import { InputError } from "../../input/validation.js";
import type { ResourceRef } from "../../kube/resource.js";
import { requirementsOf, resourcesOf } from "../declarations.js";
import type { ResourceWebhook } from "../resource-webhook.js";
import type { Controller, Group, Task } from "../types.js";
import type { Webhook } from "../webhook.js";
import { type CrdDefinition, definitionOf } from "./definition.js";

type Item = Controller | Group | Task | Webhook | ResourceWebhook;

/** The CRDs from `defineCRD` that the items name, and `others`: each once, in the order of their names. */
export function crdsUsedBy(items: readonly Item[], others: readonly CrdDefinition[] = []): CrdDefinition[] {
  const used = items.flatMap(namedBy).flatMap((resource) => definitionOf(resource) ?? []);
  const crds = [...new Set([...used, ...others])].sort((a, b) => (a.name < b.name ? -1 : 1));
  const twice = crds.find(({ name }, index) => name === crds[index + 1]?.name);
  if (twice)
    throw new InputError(`${twice.name} is defined twice. Call defineCRD once, and import its result.`);
  return crds;
}

function namedBy(item: Item): ResourceRef[] {
  if (item.kind === "controller") return resourcesOf(item);
  if (item.kind === "group")
    return [...requirementsOf(item.requiresCRD).flat(), ...item.controllers.flatMap(resourcesOf)];
  return "for" in item ? [item.for] : [];
}
