import { type Check, callable, fields, InputError, listOf, oneOf } from "../input/validation.js";
import { isBuiltIn } from "../kube/built-in.js";
import { CLUSTER_SCOPED } from "../kube/built-in-kinds.js";
import type { DeepReadonly, KubeObject } from "../kube/objects.js";
import { checkResourceRef, type ResourceRef, toResource } from "../kube/resource.js";
import { type Labels, labelRequirements } from "../kube/selectors.js";
import { labels, name, rbac, subjectOf } from "./checks.js";
import type { Awaitable, PolicyRule } from "./types.js";
import type { AdmissionRequest, WebhookContext } from "./webhook-context.js";

export type Operation = "CREATE" | "UPDATE" | "DELETE";
export type Hook = "validate" | "mutate";

/** The last argument of `validate` and `mutate`. */
export interface AdmissionContext<T = KubeObject> extends WebhookContext {
  /** The object as it is stored. `undefined` on a CREATE. */
  readonly old: DeepReadonly<T> | undefined;
  readonly request: AdmissionRequest<DeepReadonly<T>>;
  /** Adds a line that kubectl shows, whether or not the request is allowed. */
  warn(message: string): void;
}

export interface ResourceWebhookDefinition<T = KubeObject, For = ResourceRef> {
  /** A unique DNS label. It is served at `/validate/NAME` and `/mutate/NAME`. */
  readonly name: string;
  /** The resource whose writes it reviews. */
  readonly for: For;
  /** Returns nothing to allow the request, or the reason to refuse it. */
  validate?(object: DeepReadonly<T>, context: AdmissionContext<T>): Awaitable<string | undefined | void>;
  /** Edits its own copy of the object, before any webhook validates it. */
  mutate?(object: T, context: AdmissionContext<T>): Awaitable<undefined | void>;
  /** Default: CREATE and UPDATE. A DELETE is only validated. */
  readonly operations?: readonly Operation[];
  /** What becomes of a request if the webhook is down or throws. Default: `Fail`. */
  readonly failurePolicy?: "Fail" | "Ignore";
  /** Default: every namespace, but for a built-in kind not kube-system, kube-node-lease or the pod's own. */
  readonly namespaceSelector?: Labels;
  readonly objectSelector?: Labels;
  /** Rights for what it does with `ctx.client`. */
  readonly rbac?: readonly PolicyRule[];
}

/** Made by `defineWebhook` from a definition with `for`. */
export interface ResourceWebhook<T = KubeObject> extends ResourceWebhookDefinition<T> {
  readonly kind: "admission";
}

export function hooksOf(webhook: ResourceWebhookDefinition): Hook[] {
  return (["validate", "mutate"] as const).filter((hook) => webhook[hook]);
}

export function pathOfHook(hook: Hook, { name }: ResourceWebhook): string {
  return `/${hook}/${name}`;
}

export function operationsOf(hook: Hook, webhook: ResourceWebhookDefinition): Operation[] {
  const operations = new Set<Operation>(webhook.operations ?? ["CREATE", "UPDATE"]);
  return [...operations].filter((operation) => hook === "validate" || operation !== "DELETE");
}

export function defineResourceWebhook(definition: ResourceWebhookDefinition): ResourceWebhook {
  const subject = subjectOf("webhook", definition);
  webhookFields(definition, subject);
  const problem = contradictionIn(definition);
  if (problem) throw new InputError(`${subject} ${problem}`);
  return Object.freeze({ ...definition, kind: "admission" });
}

function contradictionIn(webhook: ResourceWebhookDefinition): string | undefined {
  const { name, scope, fieldSelector, labelSelector = "" } = toResource(webhook.for);
  if (hooksOf(webhook).length === 0) return 'it needs "validate" or "mutate"';
  if (webhook.mutate && operationsOf("mutate", webhook).length === 0)
    return 'a DELETE has nothing to mutate. Add CREATE or UPDATE to "operations", or leave out "mutate".';
  if (fieldSelector) return 'a webhook cannot select by field. Leave the fieldSelector out of "for".';
  const selectors = [labelSelector, webhook.objectSelector ?? "", webhook.namespaceSelector ?? ""];
  if (selectors.flatMap(labelRequirements).some(({ operator }) => operator === "Gt" || operator === "Lt"))
    return 'a webhook cannot select with ">" or "<". List the values with "in".';
  if (/^(validating|mutating)\w+\.admissionregistration\.k8s\.io$/.test(name))
    return `the API server calls no webhook for ${name}`;
  if (!webhook.failurePolicy && isBuiltIn(name) && (CLUSTER_SCOPED.has(name) || scope === "Cluster"))
    return `${name} is cluster-scoped, so "Fail" would block the cluster's own writes while the operator is down. Set failurePolicy to "Ignore", or to "Fail" if you mean that.`;
  return undefined;
}

const webhookFields = fields(
  {
    name,
    for: checkResourceRef,
    validate: callable,
    mutate: callable,
    operations: listOf(oneOf("CREATE", "UPDATE", "DELETE"), { nonEmpty: true }),
    failurePolicy: oneOf("Fail", "Ignore"),
    namespaceSelector: labels,
    objectSelector: labels,
    rbac,
    kind: oneOf("admission"),
  } satisfies Record<keyof ResourceWebhook, Check>,
  ["name", "for"],
);
