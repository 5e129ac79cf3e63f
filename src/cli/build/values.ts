import { parse } from "yaml";
import { admits, type Webhook } from "../../definitions/webhook.js";
import { splitName } from "../../kube/resource.js";
import type { Item } from "../../manager/items.js";
import { webhookEntries } from "../../manager/webhooks/entries.js";
import { convertedCrds, servesWebhooks } from "../../manager/webhooks/needed.js";
import { targetsOf } from "../../manager/webhooks/targets.js";
import { type RbacOptions, renderRbac } from "../rbac/render.js";

export interface ValuesOptions extends Omit<RbacOptions, "rules" | "members" | "name"> {
  /** `NAMESPACE/NAME`. */
  readonly webhookService?: string | undefined;
}

/** The chart's values for these items, and what their reader should know. */
export function chartValues(
  items: readonly Item[],
  { webhookService, ...options }: ValuesOptions,
): { values: object; notes: string[] } {
  const { namespace = [], disable = [], leaderElect, leaderElectionId } = options;
  const { yaml, notes } = renderRbac(items, { ...options, rules: true });
  const enabled = items.filter((item) => item.kind !== "admission" || !disable.includes(item.name));
  const values = {
    // The chart holds the release to what the rights and the CRDs were made for.
    build: { namespaced: namespace.length > 0, disabled: [...new Set(disable)].sort(), webhookService },
    ...((leaderElect !== undefined || leaderElectionId) && {
      leaderElection: { enabled: leaderElect, id: leaderElectionId },
    }),
    ...parse(yaml),
    ...(servesWebhooks(enabled) && { webhook: webhookValues(items, disable) }),
  };
  const unregistered = items.filter((item) => item.kind === "webhook").map(noteOn);
  return { values, notes: [...notes, ...unregistered] };
}

function webhookValues(items: readonly Item[], disable: readonly string[]): object {
  // The chart names the configurations, as it names the Service.
  const targets = targetsOf(items, { namespace: "", name: "" }).map(({ resource }) => splitName(resource));
  return {
    enabled: true,
    ...webhookEntries(items, disable),
    convertedCRDs: convertedCrds(items).map(({ name }) => name),
    watchedConfigurations: targets
      .filter(({ group }) => group === "admissionregistration.k8s.io")
      .map(({ plural }) => plural),
  };
}

function noteOn(webhook: Webhook): string {
  const next = admits(webhook)
    ? "List it in the value webhook.extraValidating or webhook.extraMutating."
    : "Name it in your CRD, and use webhook.certificateSecret: the operator keeps no caBundle there.";
  return `${webhook.path}: a webhook with "path" does not say what it is for, so it is not registered. ${next}`;
}
