import {
  type AdmissionRequest,
  type AdmissionWebhook,
  admits,
  type ConversionWebhook,
  type Webhook,
  type WebhookContext,
} from "../../definitions/webhook.js";
import { toJson } from "../../input/json.js";
import { isRecord } from "../../input/validation.js";
import type { KubeObject } from "../../kube/objects.js";
import { HookError, publicMessageOf } from "./hook-error.js";

export interface Route {
  readonly webhook: Webhook;
  /** For the log and as field manager, if it has one. */
  readonly name?: string;
  /** What the user called the function, if not `admit`. */
  readonly hook?: string;
}

interface ConversionRequest {
  readonly desiredAPIVersion: string;
  readonly objects: readonly KubeObject[];
}

/** The review to send back, or `undefined` if `review` is not one that this webhook answers. */
export async function answer(
  { webhook, hook = "admit" }: Route,
  review: unknown,
  context: WebhookContext,
): Promise<object | undefined> {
  if (!isRecord(review) || !isRecord(review.request) || typeof review.request.uid !== "string")
    return undefined;
  const { apiVersion, kind, request } = review;
  const reply = (response: object): object => ({
    apiVersion,
    kind,
    response: { uid: request.uid, ...response },
  });
  if (admits(webhook)) {
    if (kind !== "AdmissionReview") return undefined;
    return reply(await admit(webhook, hook, request as unknown as AdmissionRequest<KubeObject>, context));
  }
  if (kind !== "ConversionReview" || !isConversion(request)) return undefined;
  return reply(await convert(webhook, request as unknown as ConversionRequest, context));
}

/** Each object of the answer gets the desired apiVersion, so a long one would multiply the review's size. */
function isConversion({ desiredAPIVersion, objects }: Record<string, unknown>): boolean {
  if (typeof desiredAPIVersion !== "string" || !Array.isArray(objects)) return false;
  const [, group] = /^([^/]{1,253}\/)[^/]{1,63}$/.exec(desiredAPIVersion) ?? [];
  if (!group) return false;
  return objects.every(
    (object) =>
      isRecord(object) && typeof object.apiVersion === "string" && object.apiVersion.startsWith(group),
  );
}

async function admit(
  webhook: AdmissionWebhook<KubeObject>,
  hook: string,
  request: AdmissionRequest<KubeObject>,
  context: WebhookContext,
): Promise<object> {
  try {
    const decision = await webhook.admit(request, context);
    if (typeof decision?.allowed !== "boolean") throw new HookError("admit must return { allowed }");
    const { allowed, message, warnings, patch } = decision;
    if (!allowed) return { allowed, warnings, status: { code: 403, reason: "Forbidden", message } };
    if (!patch?.length) return { allowed, warnings };
    return {
      allowed,
      warnings,
      patchType: "JSONPatch",
      patch: Buffer.from(toJson(patch)).toString("base64"),
    };
  } catch (error) {
    context.log.error(`${hook} failed`, { namespace: request.namespace, name: request.name, error });
    return { allowed: false, status: { code: 500, message: publicMessageOf(error) } };
  }
}

async function convert(
  webhook: ConversionWebhook<KubeObject>,
  { objects, desiredAPIVersion: apiVersion }: ConversionRequest,
  context: WebhookContext,
): Promise<object> {
  try {
    const convertedObjects: KubeObject[] = [];
    for (const object of objects) {
      const converted =
        object.apiVersion === apiVersion ? object : await webhook.convert(object, apiVersion, context);
      if (!isRecord(converted)) throw new HookError("convert must return an object");
      convertedObjects.push({ ...(converted as KubeObject), apiVersion });
    }
    return { result: { status: "Success" }, convertedObjects };
  } catch (error) {
    context.log.error("convert failed", { error });
    return { result: { status: "Failure", message: publicMessageOf(error) } };
  }
}
