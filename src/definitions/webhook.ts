import { callable, fields, InputError, must, oneOf } from "../input/validation.js";
import type { Client } from "../kube/client/types.js";
import type { KubeObject, UntypedObject } from "../kube/objects.js";
import type { Logger } from "../telemetry/logger.js";

type Awaitable<T> = T | PromiseLike<T>;

export interface WebhookContext {
  /** For the host cluster. It works in every replica, leader or not. */
  readonly client: Client;
  readonly log: Logger;
  /** Fires when the API server stops waiting for the answer. */
  readonly signal: AbortSignal;
}

/** The `request` of an AdmissionReview. */
export interface AdmissionRequest<T = UntypedObject> {
  readonly uid: string;
  readonly operation: "CREATE" | "UPDATE" | "DELETE" | "CONNECT";
  readonly kind: { readonly group: string; readonly version: string; readonly kind: string };
  readonly resource: { readonly group: string; readonly version: string; readonly resource: string };
  readonly subResource?: string;
  readonly name?: string;
  readonly namespace?: string;
  readonly userInfo: {
    readonly username?: string;
    readonly uid?: string;
    readonly groups?: readonly string[];
  };
  /** `null` on a DELETE. */
  readonly object: T | null;
  /** `null` on a CREATE. */
  readonly oldObject: T | null;
  readonly dryRun?: boolean;
}

export interface JsonPatchOperation {
  readonly op: "add" | "remove" | "replace" | "move" | "copy" | "test";
  readonly path: string;
  readonly from?: string;
  readonly value?: unknown;
}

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

/** Made by `defineWebhook`. */
export type Webhook = (ConversionWebhook<KubeObject> | AdmissionWebhook<KubeObject>) & {
  readonly kind: "webhook";
};

export function admits(webhook: Webhook): webhook is Webhook & AdmissionWebhook<KubeObject> {
  return "admit" in webhook && webhook.admit !== undefined;
}

const path = must(
  'a path such as "/convert"',
  (value) => typeof value === "string" && /^(\/[\w.~-]+)+\/?$|^\/$/.test(value),
);
const webhookFields = fields({ path, convert: callable, admit: callable, kind: oneOf("webhook") }, ["path"]);

/** Answers ConversionReviews or AdmissionReviews at a path of the webhook server. */
export function defineWebhook<T extends KubeObject = UntypedObject>(
  definition: ConversionWebhook<T>,
): ConversionWebhook<T> & { readonly kind: "webhook" };
export function defineWebhook<T extends KubeObject = UntypedObject>(
  definition: AdmissionWebhook<T>,
): AdmissionWebhook<T> & { readonly kind: "webhook" };
export function defineWebhook(definition: ConversionWebhook | AdmissionWebhook): Webhook {
  const subject =
    typeof definition?.path === "string" ? `webhook ${JSON.stringify(definition.path)}:` : "webhook:";
  webhookFields(definition, subject);
  if (Boolean(Reflect.get(definition, "convert")) === Boolean(Reflect.get(definition, "admit"))) {
    throw new InputError(`${subject} it needs either "convert" or "admit"`);
  }
  return Object.freeze({ ...definition, kind: "webhook" });
}
