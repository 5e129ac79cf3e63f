// The server, a policy or a webhook can quote any value of a write in its answer.
import { withoutValues } from "../../input/redact.js";
import { isRecord } from "../../input/validation.js";
import { messageOf } from "../../telemetry/logger.js";
import type { ApiError } from "../errors.js";
import type { RequestSummary } from "../request-summary.js";
import type { JsonPatchOperation } from "./types.js";

const WITHOUT_VALUES = Symbol("message without values");

export function withoutSentValues(
  text: string,
  { verb, namespace, name }: RequestSummary,
  body: unknown,
): string {
  if (body === undefined || verb === "delete") return text;
  return withoutValues(text, Array.isArray(body) ? asData(body) : body, [namespace, name]);
}

/** Any value of a JSON Patch may be a Secret's data, or one entry of it. */
function asData(operations: readonly JsonPatchOperation[]): object {
  const values = operations.flatMap(({ value }) =>
    isRecord(value) ? [value, ...Object.values(value)] : [value],
  );
  return { data: { ...values } };
}

/** The refusal of a Secret loses the values at once. Any other keeps them for its caller, but not for a history. */
export function noteSentValues(error: ApiError, request: RequestSummary, body: unknown): void {
  // A conflict names fields and their managers, on lines that the caller needs.
  if (error.code === 409) return;
  const message = withoutSentValues(error.message, request, body);
  if (request.resource === "secrets") error.message = message;
  else Object.defineProperty(error, WITHOUT_VALUES, { value: message, configurable: true });
}

/** Puts words of our own before the server's, in both forms of the message. */
export function withPreface(error: ApiError, preface: string): ApiError {
  const value = preface + messageWithoutValues(error);
  error.message = preface + error.message;
  return Object.defineProperty(error, WITHOUT_VALUES, { value, configurable: true });
}

export function messageWithoutValues(error: unknown): string {
  return (error instanceof Error && Reflect.get(error, WITHOUT_VALUES)) || messageOf(error);
}
