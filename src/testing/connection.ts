import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import { isRecord } from "../input/validation.js";
import { ApiError } from "../kube/errors.js";
import { serialize } from "../kube/transport.js";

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
  readonly request: Request;
  restartApiServer(whileDown?: () => unknown): Promise<void>;
  close(): Promise<void>;
}

export function requester(server: string, credentials: () => Promise<https.RequestOptions>): Request {
  const { request } = server.startsWith("http:") ? http : https;
  return async <T>(method: string, path: string, body?: unknown, contentType?: string): Promise<T> => {
    if (!path.startsWith("/")) throw new Error(`The path must start with "/", not ${JSON.stringify(path)}.`);
    const options = await credentials();
    const payload = body === undefined || typeof body === "string" ? body : serialize(body);
    const patching = method.toUpperCase() === "PATCH";
    const headers = {
      ...options.headers,
      ...(payload !== undefined && {
        "content-type": contentType ?? (patching ? "application/merge-patch+json" : "application/json"),
        "content-length": Buffer.byteLength(payload),
      }),
    };
    const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
      request(server.replace(/\/$/, "") + path, { ...options, method, headers }, resolve)
        .on("error", reject)
        .end(payload);
    });
    const answer = parse(await text(response));
    const code = response.statusCode ?? 0;
    if (code >= 200 && code < 300) return answer as T;
    const status = isRecord(answer) ? answer : { message: String(answer).trim() };
    throw new ApiError({ ...status, code, message: `${method} ${path}: ${status.message} (${code})` });
  };
}

/** Health checks, metrics and the 404 of a missing kind are plain text. */
function parse(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return body;
  }
}
