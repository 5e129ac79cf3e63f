import { once } from "node:events";
import {
  createServer,
  type IncomingMessage,
  type OutgoingHttpHeaders,
  type Server,
  type ServerResponse,
} from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { BehaviorSubject, map } from "rxjs";
import { aborted, first } from "../async/signals.js";
import { InputError } from "../input/validation.js";
import { type Logger, messageOf } from "../telemetry/logger.js";

export const SERVER_LIMITS = {
  headersTimeout: 10_000,
  requestTimeout: 35_000,
  // Longer than the 90 s after which Go's clients close an idle connection, so the two never cross.
  keepAliveTimeout: 95_000,
  connectionsCheckingInterval: 2000,
};
const SILENCE_MS = 60_000;

export type Handler = (request: IncomingMessage, response: ServerResponse) => unknown;

/** How long a server lives: it takes no request after `signal`, and answers none after `deadline`. */
export interface Serving {
  readonly signal: AbortSignal;
  readonly deadline: AbortSignal;
  readonly log: Logger;
  /** Told of each request that was still being answered at the deadline. */
  onUnanswered(work: string): void;
}

/** Reads `:8081`, `host:8081` or `[::1]:8081`. `0` is off, and gives `undefined`. */
export function parseAddress(address: string): { host: string | undefined; port: number } | undefined {
  if (address === "0") return undefined;
  const [, v6, host, port] = /^(?:\[([\da-fA-F:.]+)\]|([\w.-]*)):(\d{1,5})$/.exec(address) ?? [];
  if (port && Number(port) <= 65_535) return { host: v6 ?? (host || undefined), port: Number(port) };
  throw new InputError(
    `${JSON.stringify(address)} is not an address. Write :8081 or 127.0.0.1:8081, or 0 for off.`,
  );
}

/** Resolves once it listens, with a promise of its having closed. */
export async function listen(
  server: Server,
  name: string,
  address: string,
  handler: Handler,
  { signal, deadline, log, onUnanswered }: Serving,
): Promise<{ closed: Promise<void> }> {
  const where = parseAddress(address);
  if (!where) return { closed: Promise.resolve() };
  const sockets = new Set<Socket>();
  const answering$ = new BehaviorSubject<readonly IncomingMessage[]>([]);
  server.setTimeout(SILENCE_MS);
  server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
  server.on("request", async (request, response) => {
    // Until its body is in, a request is not work that a stop should wait for.
    const count = (): void => {
      if (response.closed) return;
      answering$.next([...answering$.value, request]);
      response.once("close", () => answering$.next(answering$.value.filter((other) => other !== request)));
    };
    if (request.method === "POST") request.once("end", count);
    else count();
    try {
      await handler(request, response);
    } catch (error) {
      if (!request.socket.destroyed) log.error("a request failed", { server: name, error });
      if (response.headersSent) response.destroy();
      else respond(response, 500, "internal error\n");
    }
  });
  await once(server.listen(where), "listening").catch((error) => {
    throw new InputError(`cannot serve ${name} on ${address}: ${messageOf(error)}. Choose another address.`);
  });
  server.on("error", (error) => log.error("a server failed", { server: name, error }));
  const { address: host, port, family } = server.address() as AddressInfo;
  log.info("listening", { server: name, address: `${family === "IPv6" ? `[${host}]` : host}:${port}` });

  async function close(): Promise<void> {
    await aborted(signal);
    const closed = new Promise((resolve) => server.close(resolve));
    await first(answering$.pipe(map(({ length }) => length === 0)), deadline);
    for (const path of new Set(answering$.value.map(pathOf))) onUnanswered(`${name} (a request for ${path})`);
    for (const socket of sockets) socket.destroy();
    await closed;
  }
  return { closed: close() };
}

/** A server for GET and HEAD alone. */
export function listenReadOnly(
  name: string,
  address: string,
  find: (path: string) => Handler | undefined,
  serving: Serving,
): Promise<{ closed: Promise<void> }> {
  const handler: Handler = (request, response) => {
    const { "content-length": length = "0", "transfer-encoding": chunked } = request.headers;
    const hangUp = { connection: "close" };
    if (request.method !== "GET" && request.method !== "HEAD") {
      return respond(response, 405, "only GET is allowed\n", { allow: "GET, HEAD", ...hangUp });
    }
    if (chunked || length !== "0") return respond(response, 413, "a request here takes no body\n", hangUp);
    const found = find(pathOf(request));
    return found ? found(request, response) : respond(response, 404, "not found\n");
  };
  return listen(createServer(SERVER_LIMITS), name, address, handler, serving);
}

export function pathOf({ url = "" }: IncomingMessage): string {
  return url.split("?", 1)[0] as string;
}

export function queryOf(request: IncomingMessage): URLSearchParams {
  return new URLSearchParams(request.url?.slice(pathOf(request).length));
}

export function respond(
  response: ServerResponse,
  code: number,
  body: string,
  headers?: OutgoingHttpHeaders,
): void {
  const common = { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" };
  response.writeHead(code, { ...common, "cache-control": "no-store", ...headers }).end(body);
}
