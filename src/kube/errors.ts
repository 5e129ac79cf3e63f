import type { RequestSummary } from "./request-summary.js";

/** The API server's account of a refusal. */
export interface ApiStatus {
  readonly code?: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: { readonly name?: string; readonly kind?: string; readonly retryAfterSeconds?: number };
}

/**
 * The API server refused a request.
 *
 * @example const isConflict = error instanceof ApiError && error.code === 409;
 */
export class ApiError extends Error {
  override readonly name = "ApiError";
  /** The HTTP status, such as 409. */
  readonly code: number;
  /** Kubernetes' reason, such as `Conflict`. Empty if the answer was not a Status. */
  readonly reason: string;
  readonly details: ApiStatus["details"];
  /** What was asked for, if a client threw it. */
  declare readonly request?: RequestSummary;

  constructor({ code = 500, reason = "", message, details }: ApiStatus) {
    super(message || `the server answered ${code}`);
    this.code = code;
    this.reason = reason;
    this.details = details;
  }
}

/** A resource is not installed, not served in an accepted version, or not readable. */
export class ResourceUnavailableError extends Error {
  override readonly name = "ResourceUnavailableError";
  /** The resource's name, `plural.group`. */
  readonly resource: string;

  constructor(resource: string, message = `${resource} is not available`) {
    super(message);
    this.resource = resource;
  }
}

/** The first answer about a resource is on its way. Whoever asked too early is called again when it comes. */
export class ResourcePendingError extends ResourceUnavailableError {}

export function hasCode(error: unknown, ...codes: readonly number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}

export function isNetworkError(error: unknown, code: "ECONNRESET" | "ECONNREFUSED"): boolean {
  return error instanceof Error && "code" in error && error.code === code;
}

/** A 404 that names an object. One for a kind that is gone is plain text, and names nothing. */
export function isObjectNotFound(error: unknown): boolean {
  return hasCode(error, 404) && Boolean(error.details?.name);
}

/** What a call gets in the moments when its kind is being uninstalled. */
export function isKindLeaving(error: unknown): boolean {
  if (hasCode(error, 403, 405)) return error.message.includes("custom resource definition is terminating");
  return error instanceof ResourceUnavailableError;
}

/** The namespace that refused a new object because it is being deleted, or has been. */
export function leavingNamespace(error: unknown): string | undefined {
  if (hasCode(error, 404)) return error.details?.kind === "namespaces" ? error.details.name : undefined;
  return hasCode(error, 403)
    ? /in namespace (\S+) because it is being terminated/.exec(error.message)?.[1]
    : undefined;
}

/** The 429 of a watch cache that is warming up. It asks for a second, but is ready in about 30 ms. */
export function isWarmingUp(error: unknown): boolean {
  return hasCode(error, 429) && error.message.includes("initializing");
}

/** The 429 with which a disruption budget or a webhook says no to an eviction. It is no sign of load. */
export function isEvictionRefused(error: unknown, path: string): boolean {
  return (
    hasCode(error, 429) &&
    path.endsWith("/eviction") &&
    /disruption budget|denied the request/.test(error.message)
  );
}
