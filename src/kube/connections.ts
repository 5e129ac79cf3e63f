import http from "node:http";
import https from "node:https";
import { createSecureContext } from "node:tls";
import { urlToHttpOptions } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { unlessAborted } from "../async/signals.js";
import type { Access, Credentials, TlsOptions } from "./credentials/access.js";

/** The kubelet replaces a token minutes before it expires, so reading it this often is early enough. */
const CREDENTIALS_MAX_AGE_MS = 60_000;
/** Long enough for a plugin that has someone log in. Without it, one that hangs would hold every request. */
const PLUGIN_LIMIT_MS = 120_000;
const IDLE_CONNECTIONS = 64;

/** All that a request needs besides its own method, path and body. */
export interface Route {
  readonly send: typeof http.request;
  readonly server: URL;
  readonly options: http.RequestOptions & { readonly agent: http.Agent };
  readonly credentials: Credentials;
  readonly expiresAt: number;
}

/**
 * Current credentials, and the kept-alive connections that were made with them. HTTP/1.1 gives each
 * watch a connection of its own, so no limit on streams can queue a request behind them.
 */
export class Connections {
  readonly #access: () => Promise<Access>;
  #route: Route | undefined;
  #renewing: Promise<Route> | undefined;

  constructor(access: () => Promise<Access>) {
    this.#access = access;
  }

  /** The route, unless it is due to be renewed. */
  get current(): Route | undefined {
    return this.#route && this.#route.expiresAt > performance.now() ? this.#route : undefined;
  }

  /** Reads the credentials again, unless that was done since `refused` got its 401. */
  renew(refused?: Route): Promise<Route> {
    if (refused && this.#route && refused !== this.#route) return Promise.resolve(this.#route);
    this.#renewing ??= this.#read(refused !== undefined).finally(() => {
      this.#renewing = undefined;
    });
    return this.#renewing;
  }

  /** When one connection has gone silent, those that lie idle beside it are probably dead too. */
  dropIdle(): void {
    for (const sockets of Object.values(this.#route?.options.agent.freeSockets ?? {})) {
      for (const socket of [...(sockets ?? [])]) socket.destroy();
    }
  }

  close(): void {
    this.#route?.options.agent.destroy();
  }

  async #read(refused: boolean): Promise<Route> {
    const { server, credentials: readCredentials } = await this.#access();
    const credentials = await unlessAborted(readCredentials(refused), AbortSignal.timeout(PLUGIN_LIMIT_MS));
    if (!credentials) throw new Error(`cannot get credentials: no answer within ${PLUGIN_LIMIT_MS / 1000} s`);
    const { ownAgent, tls } = credentials;
    const { Agent, request: send } = server.protocol === "https:" ? https : http;
    let agent = this.#route?.options.agent;
    if (!agent || !isDeepStrictEqual(tls, this.#route?.credentials.tls)) {
      // Requests in flight keep their connections, which are then closed and not reused.
      if (agent) agent.maxFreeSockets = 0;
      this.dropIdle();
      agent =
        ownAgent ?? new Agent({ keepAlive: true, maxFreeSockets: IDLE_CONNECTIONS, ...tlsOptions(tls) });
    }
    const { protocol, hostname, port } = urlToHttpOptions(server);
    // An agent that was given takes its TLS options from each request.
    const options = { protocol, hostname, port, agent, ...(ownAgent && tlsOptions(tls)) };
    this.#route = {
      send,
      server,
      options,
      credentials,
      expiresAt: performance.now() + CREDENTIALS_MAX_AGE_MS,
    };
    return this.#route;
  }
}

/** As text, the certificates would be parsed for each connection, and hashed to find each request's pool. */
function tlsOptions({ servername, rejectUnauthorized = true, ...pem }: TlsOptions): https.AgentOptions {
  return { secureContext: createSecureContext(pem), rejectUnauthorized, ...(servername && { servername }) };
}
