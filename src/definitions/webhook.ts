import { callable, fields, InputError, isRecord, matching, oneOf } from "../input/validation.js";
import type { JsonPatchOperation } from "../kube/client/types.js";
import type { KubeObject, UntypedObject } from "../kube/objects.js";
import type { ObjectOf, ResourceRef } from "../kube/resource.js";
import { subjectOf } from "./checks.js";
import {
  defineResourceWebhook,
  type ResourceWebhook,
  type ResourceWebhookDefinition,
} from "./resource-webhook.js";
import type { Awaitable } from "./types.js";
import type { AdmissionRequest, WebhookContext } from "./webhook-context.js";

export type { AdmissionRequest, JsonPatchOperation, WebhookContext };

export interface AdmissionDecision {
  readonly allowed: boolean;
  /** Why it is refused. */
  readonly message?: string;
  readonly warnings?: readonly string[];
  /** For a mutating webhook: a JSON Patch of the object. */
  readonly patch?: readonly JsonPatchOperation[];
}

export interface ConversionWebhook<T = UntypedObject> {
  readonly path: string;
  /** Returns the object as `apiVersion` has it; that field is filled in. A throw fails the conversion. */
  convert(object: T, apiVersion: string, context: WebhookContext): Awaitable<KubeObject | UntypedObject>;
}

export interface AdmissionWebhook<T = UntypedObject> {
  readonly path: string;
  /** A throw refuses the request. */
  admit(request: AdmissionRequest<T>, context: WebhookContext): Awaitable<AdmissionDecision>;
}

/** Made by `defineWebhook` from a definition with `path`. */
export type Webhook = (ConversionWebhook<KubeObject> | AdmissionWebhook<KubeObject>) & {
  readonly kind: "webhook";
};

export function admits(webhook: Webhook): webhook is Webhook & AdmissionWebhook<KubeObject> {
  return "admit" in webhook && webhook.admit !== undefined;
}

const path = matching('a path such as "/convert"', /^(\/[\w.~-]+)+\/?$|^\/$/);
const webhookFields = fields({ path, convert: callable, admit: callable, kind: oneOf("webhook") }, ["path"]);

/**
 * Validates or mutates the objects of one resource. It knows enough to be registered.
 *
 * @example
 * const rules = defineWebhook({
 *   name: "greeting-rules",
 *   for: Greetings,
 *   validate: ({ spec }) => (spec.who === "nobody" ? "spec.who must be somebody" : undefined),
 * });
 */
export function defineWebhook<const For extends ResourceRef>(
  definition: ResourceWebhookDefinition<ObjectOf<For>, For>,
): ResourceWebhook<ObjectOf<For>>;
/** Answers ConversionReviews or AdmissionReviews at a path of the webhook server. You register it. */
export function defineWebhook<T extends KubeObject = UntypedObject>(
  definition: ConversionWebhook<T>,
): ConversionWebhook<T> & { readonly kind: "webhook" };
export function defineWebhook<T extends KubeObject = UntypedObject>(
  definition: AdmissionWebhook<T>,
): AdmissionWebhook<T> & { readonly kind: "webhook" };
export function defineWebhook(
  definition: ConversionWebhook | AdmissionWebhook | ResourceWebhookDefinition,
): Webhook | ResourceWebhook {
  const byPath = isRecord(definition) && ["path", "admit", "convert"].some((field) => field in definition);
  return byPath
    ? definePathWebhook(definition as ConversionWebhook | AdmissionWebhook)
    : defineResourceWebhook(definition as ResourceWebhookDefinition);
}

function definePathWebhook(definition: ConversionWebhook | AdmissionWebhook): Webhook {
  const subject = subjectOf("webhook", definition, "path");
  webhookFields(definition, subject);
  if (Boolean(Reflect.get(definition, "convert")) === Boolean(Reflect.get(definition, "admit"))) {
    throw new InputError(`${subject} it needs either "convert" or "admit"`);
  }
  return Object.freeze({ ...definition, kind: "webhook" });
}
