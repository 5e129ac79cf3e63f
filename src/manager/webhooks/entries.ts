import type { V1LabelSelector, V1ValidatingWebhook } from "@kubernetes/client-node";
import {
  type Hook,
  operationsOf,
  pathOfHook,
  type ResourceWebhook,
} from "../../definitions/resource-webhook.js";
import { isBuiltIn } from "../../kube/built-in.js";
import type { DeepReadonly } from "../../kube/objects.js";
import { splitName, toResource } from "../../kube/resource.js";
import { type LabelRequirement, type Labels, labelRequirements } from "../../kube/selectors.js";
import { reviewedVersions } from "../../servers/webhooks/hub-view.js";
import { NEEDS_REVIEW } from "../../servers/webhooks/unreviewed.js";
import type { Item } from "../items.js";

type Registered = DeepReadonly<V1ValidatingWebhook>;

/** One of a configuration's `webhooks`, with `path` and `skipOwnNamespace` in place of `clientConfig`. */
export interface WebhookEntry extends Omit<Registered, "clientConfig"> {
  readonly path: string;
  /** Whoever knows the pod's namespace must add that to `namespaceSelector`. */
  readonly skipOwnNamespace: boolean;
}

export type Configuration = {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string };
  readonly webhooks: readonly Registered[];
};

export interface WebhookEntries {
  readonly validating: WebhookEntry[];
  readonly mutating: WebhookEntry[];
}

export interface UrlRegistration {
  /** Of both configurations. */
  readonly name: string;
  /** The server's, with no path. */
  readonly url: string;
  /** PEM. */
  readonly ca: string;
  readonly disable?: readonly string[] | undefined;
}

const notInNamespaces = (...values: string[]): LabelRequirement => ({
  key: "kubernetes.io/metadata.name",
  operator: "NotIn",
  values,
});

/** At each start it writes the Service "kubernetes" and its endpoints, without which no pod reaches it. */
const NOT_BY_THE_SERVER = {
  name: "not-by-the-api-server",
  expression: "request.userInfo.username != 'system:apiserver'",
};

/** How the webhooks among these items are registered. */
export function webhookEntries(items: readonly Item[], disable: readonly string[] = []): WebhookEntries {
  const webhooks = items
    .filter((item) => item.kind === "admission")
    .filter(({ name }) => !disable.includes(name));
  const entriesOf = (hook: Hook): WebhookEntry[] =>
    webhooks.filter((webhook) => webhook[hook]).map((webhook) => entryOf(hook, webhook));
  return { validating: entriesOf("validate"), mutating: entriesOf("mutate") };
}

/** Both configurations, for a server outside the cluster. An empty one is kept, as it may replace an earlier one. */
export function webhookConfigurations(
  items: readonly Item[],
  { name, url, ca, disable }: UrlRegistration,
): Configuration[] {
  const completed = ({ path, skipOwnNamespace: _, ...entry }: WebhookEntry): Registered => ({
    ...entry,
    clientConfig: { url: url + path, caBundle: Buffer.from(ca).toString("base64") },
  });
  const { validating, mutating } = webhookEntries(items, disable);
  return Object.entries({ Validating: validating, Mutating: mutating }).map(([sort, entries]) => ({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: `${sort}WebhookConfiguration`,
    metadata: { name },
    webhooks: entries.map(completed),
  }));
}

function entryOf(hook: Hook, webhook: ResourceWebhook): WebhookEntry {
  const resource = toResource(webhook.for);
  const { group, plural } = splitName(resource.name);
  // What the operator needs in order to come back must not need the operator.
  const sparesSystem = isBuiltIn(resource.name) && webhook.namespaceSelector === undefined;
  return {
    name: `${webhook.name}.oncrd.dev`,
    path: pathOfHook(hook, webhook),
    skipOwnNamespace: sparesSystem,
    rules: [
      {
        apiGroups: [group],
        apiVersions: [...(reviewedVersions(resource) ?? ["*"])],
        resources: [plural],
        operations: operationsOf(hook, webhook),
      },
    ],
    failurePolicy: webhook.failurePolicy ?? "Fail",
    namespaceSelector: sparesSystem
      ? { matchExpressions: [notInNamespaces("kube-system", "kube-node-lease")] }
      : selectorOf(webhook.namespaceSelector),
    objectSelector: selectorOf(resource.labelSelector, webhook.objectSelector),
    matchConditions: [
      { name: "more-than-finalizers-or-orphaning", expression: NEEDS_REVIEW },
      ...(isBuiltIn(resource.name) ? [NOT_BY_THE_SERVER] : []),
    ],
    sideEffects: "NoneOnDryRun",
    admissionReviewVersions: ["v1"],
  };
}

function selectorOf(...selectors: readonly (Labels | undefined)[]): DeepReadonly<V1LabelSelector> {
  return { matchExpressions: selectors.flatMap((selector) => labelRequirements(selector ?? "")) };
}
