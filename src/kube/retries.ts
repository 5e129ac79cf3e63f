import { sleep } from "../async/time.js";
import { ApiError, isEvictionRefused, isNetworkError, isWarmingUp } from "./errors.js";
import type { ApiRequest, Transport } from "./transport.js";

/** As many as client-go makes. */
const RETRIES = 10;
/** A server that will be down for longer than this is better shown as a failure than waited for. */
const LONGEST_OUTAGE_SECONDS = 60;

/** How long to wait before a request is sent again, after this many retries. `undefined`: it has failed. */
export function retryDelayMs(error: unknown, method: string, retries: number): number | undefined {
  if (retries >= RETRIES) return undefined;
  // A write may have been carried out before its connection broke.
  if (!(error instanceof ApiError))
    return method === "GET" && isNetworkError(error, "ECONNRESET") ? 1000 : undefined;
  if (isWarmingUp(error)) return 20 * 2 ** retries;
  const seconds = error.details?.retryAfterSeconds;
  // A 429 promises that nothing was done, and a 5xx with Retry-After asks for the same request, write or not.
  if (error.code === 429) return 1000 * (seconds ?? 1);
  const isPassing = error.code >= 500 && seconds !== undefined && seconds <= LONGEST_OUTAGE_SECONDS;
  return isPassing ? 1000 * seconds : undefined;
}

/** Sends a request again for as long as `retryDelayMs` allows. Its guard and its signal hold for each try. */
export async function requestWithRetries<T>(
  transport: Pick<Transport, "request">,
  request: ApiRequest,
): Promise<T> {
  for (let retries = 0; ; retries++) {
    try {
      return await transport.request<T>(request);
    } catch (error) {
      const delayMs = retryDelayMs(error, request.method ?? "GET", retries);
      if (delayMs === undefined || isEvictionRefused(error, request.path)) throw error;
      await sleep(delayMs, request.signal);
    }
  }
}

/**
 * For a list that is retried as a whole, and shows its failures: a later page is retried by itself,
 * or a long list on a busy server would begin again for ever.
 */
export function retryingLaterPages(transport: Pick<Transport, "request">): Pick<Transport, "request"> {
  return {
    request: (request) =>
      request.query?.continue ? requestWithRetries(transport, request) : transport.request(request),
  };
}
