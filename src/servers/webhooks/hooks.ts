import { isDeepStrictEqual } from "node:util";
import { createPatch, type Operation, type Pointer } from "rfc6902";
import type { AdmissionContext, Hook, ResourceWebhook } from "../../definitions/resource-webhook.js";
import type { AdmissionDecision, AdmissionWebhook } from "../../definitions/webhook.js";
import { throughJson } from "../../input/json.js";
import { isRecord, text } from "../../input/validation.js";
import { copy, freeze, type KubeObject } from "../../kube/objects.js";
import { HookError, publicMessageOf } from "./hook-error.js";
import { hubViewOf } from "./hub-view.js";
import { goesUnreviewed } from "./unreviewed.js";

/** `validate` or `mutate`, as an `admit`. */
export function admitBy(hook: Hook, webhook: ResourceWebhook): AdmissionWebhook<KubeObject>["admit"] {
  const view = hubViewOf(webhook.for);
  return async (request, context) => {
    const { object, oldObject, namespace, name } = freeze(request);
    const subject = hook === "validate" ? (object ?? oldObject) : object;
    if (!subject || goesUnreviewed(oldObject, object)) return { allowed: true };
    const warnings: string[] = [];
    function warn(message: string): void {
      text(message, "a warning");
      // The API server drops a warning that would not fit in a header.
      warnings.push(message.replace(/\p{Cc}+/gu, " "));
    }
    try {
      const seen = freeze(await view.toHub(subject));
      const old = oldObject ? freeze(await view.toHub(oldObject)) : undefined;
      const admission = { ...context, old, request, warn };
      if (hook === "validate") return { ...(await validate(webhook, seen, admission)), warnings };
      const edited = await mutate(webhook, seen, admission);
      // A conversion there and back may add to an object that the hook has left alone.
      const result = isDeepStrictEqual(edited, seen) ? subject : await view.back(edited, subject);
      return { allowed: true, patch: createPatch(subject, throughJson(result), diffLists), warnings };
    } catch (error) {
      if (webhook.failurePolicy !== "Ignore") throw error;
      context.log.error(`${hook} failed`, { namespace, name, error });
      warn(`the webhook "${webhook.name}" failed and was ignored: ${publicMessageOf(error)}`);
      return { allowed: true, warnings };
    }
  };
}

async function validate(
  webhook: ResourceWebhook,
  object: KubeObject,
  context: AdmissionContext,
): Promise<AdmissionDecision> {
  const refusal: unknown = await webhook.validate?.(object, context);
  if (refusal === undefined) return { allowed: true };
  if (typeof refusal === "string") return { allowed: false, message: refusal };
  // The value is not shown, as it may be part of a Secret.
  const sort =
    refusal === null || typeof refusal === "boolean" ? refusal : `a value of type ${typeof refusal}`;
  throw new HookError(`validate returned ${sort}. Return nothing to allow, or a string to refuse.`);
}

async function mutate(
  webhook: ResourceWebhook,
  object: KubeObject,
  context: AdmissionContext,
): Promise<KubeObject> {
  const edited = copy(object);
  const returned: unknown = await webhook.mutate?.(edited, context);
  // An arrow function returns whatever it assigned, which is harmless. Another whole object would be lost.
  if (returned !== edited && isRecord(returned) && "metadata" in returned && "kind" in returned)
    throw new HookError("mutate returned a new object. Edit the one that it is given, and return nothing.");
  return edited;
}

/** The library looks for the least edit of a list, which takes quadratic time, and more for lists in lists. */
function diffLists(before: unknown, after: unknown, pointer: Pointer): Operation[] | undefined {
  if (!Array.isArray(before) || !Array.isArray(after)) return undefined;
  if (before.length !== after.length) return [{ op: "replace", path: `${pointer}`, value: after }];
  return createPatch({ ...before }, { ...after }, diffLists).map((each) => ({
    ...each,
    path: `${pointer}${each.path}`,
  }));
}
