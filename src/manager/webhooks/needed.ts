import { type CrdDefinition, converts } from "../../definitions/crd/definition.js";
import { crdsUsedBy } from "../../definitions/crd/used.js";
import type { Item } from "../items.js";

/** The CRDs whose conversion webhook a process with these items serves. */
export function convertedCrds(items: readonly Item[]): CrdDefinition[] {
  return crdsUsedBy(items).filter(converts);
}

/** Whether a process with these items runs the webhook server. */
export function servesWebhooks(items: readonly Item[]): boolean {
  return (
    items.some(({ kind }) => kind === "webhook" || kind === "admission") || convertedCrds(items).length > 0
  );
}
