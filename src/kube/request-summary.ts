import { addLogFields } from "../telemetry/logger.js";

/** What a request asked for, in the terms of RBAC. */
export interface RequestSummary {
  /** `discover` is the look-up of the resource itself, which comes before the first call on it. */
  readonly verb: "get" | "list" | "watch" | "create" | "update" | "patch" | "delete" | "discover";
  /** `plural.group`. */
  readonly resource: string;
  readonly subresource?: string | undefined;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
}

/** As in `patch widgets.example.com/status prod/blue`. */
export function formatRequest({ verb, resource, subresource, namespace, name }: RequestSummary): string {
  const what = `${verb} ${resource}${subresource ? `/${subresource}` : ""}`;
  if (!name) return namespace ? `${what} in ${namespace}` : what;
  return `${what} ${namespace ? `${namespace}/` : ""}${name}`;
}

/**
 * Has an error tell which request failed, and who made it. One that was made in a socket's callback has no
 * frame of the caller. Taken again within the awaited chain, its stack has, at no cost to requests that succeed.
 */
export function failureOf(request: RequestSummary, thrown: unknown): unknown {
  if (!(thrown instanceof Error)) return thrown;
  // All requests that wait for the same credentials are rejected with one error.
  const error = "request" in thrown || !Object.isExtensible(thrown) ? copyOf(thrown) : thrown;
  Error.captureStackTrace(error, failureOf);
  addLogFields(error, { request: formatRequest(request) });
  return Object.assign(error, { request });
}

function copyOf(error: Error): Error {
  const copy = Object.setPrototypeOf(new Error(error.message), Object.getPrototypeOf(error));
  return Object.assign(copy, error);
}
