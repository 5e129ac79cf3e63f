import { childOf } from "../async/signals.js";
import { fromJson } from "../input/json.js";
import { unlessThrows } from "../input/unless-throws.js";
import { isRecord } from "../input/validation.js";
import { ApiError } from "../kube/errors.js";
import { type HttpTransport, serialize, type Transport } from "../kube/transport.js";

/** One call as the administrator. A string body is sent as it is, and anything else as JSON. */
export type Request = <T = unknown>(
  method: string,
  path: string,
  body?: unknown,
  contentType?: string,
) => Promise<T>;

/** A control plane of our own, or an existing cluster. */
export interface Connection {
  /** The `cluster` entry of a kubeconfig. */
  readonly cluster: { readonly server: string };
  /** The path of the administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly transport: Transport;
  readonly request: Request;
  restartApiServer(whileDown?: () => unknown): Promise<void>;
  close(): Promise<void>;
}

export function requester(transport: HttpTransport): Request {
  // Closing the transport is what ends these calls.
  const { signal } = childOf();
  return async <T>(method: string, path: string, body?: unknown, contentType?: string): Promise<T> => {
    if (!path.startsWith("/")) throw new Error(`The path must start with "/", not ${JSON.stringify(path)}.`);
    const text = body === undefined || typeof body === "string" ? body : serialize(body);
    const usualType = method.toUpperCase() === "PATCH" ? "application/merge-patch+json" : "application/json";
    const headers = {
      accept: "*/*",
      ...(text !== undefined && { "content-type": contentType ?? usualType }),
    };
    const refusal = (code: number, answerText: string): ApiError => {
      const answer = parse(answerText);
      const status = isRecord(answer) ? answer : { message: String(answer).trim() };
      return new ApiError({ ...status, code, message: `${method} ${path}: ${status.message} (${code})` });
    };
    return parse(await transport.raw({ method, path, headers, text, refusal, signal })) as T;
  };
}

/** Health checks, metrics and the 404 of a missing kind are plain text. */
function parse(body: string): unknown {
  const parsed = unlessThrows(() => fromJson(body));
  return parsed === undefined ? body : parsed;
}
