// The server, a policy or a webhook can quote any value of a write in its answer.
import { withoutValues } from "../../input/redact.js";
import { messageOf } from "../../telemetry/logger.js";
import type { ApiError } from "../errors.js";
import type { RequestSummary } from "../request-summary.js";

const WITHOUT_VALUES = Symbol("message without values");

export function withoutSentValues(
  text: string,
  { verb, namespace, name }: RequestSummary,
  body: unknown,
): string {
  return body === undefined || verb === "delete" ? text : withoutValues(text, body, [namespace, name]);
}

/** The refusal of a Secret loses the values at once. Any other keeps them for its caller, but not for a history. */
export function noteSentValues(error: ApiError, request: RequestSummary, body: unknown): void {
  // A conflict names fields and their managers, on lines that the caller needs.
  if (error.code === 409) return;
  const message = withoutSentValues(error.message, request, body);
  if (request.resource === "secrets") error.message = message;
  else Object.defineProperty(error, WITHOUT_VALUES, { value: message, configurable: true });
}

export function messageWithoutValues(error: unknown): string {
  return (error instanceof Error && Reflect.get(error, WITHOUT_VALUES)) || messageOf(error);
}
