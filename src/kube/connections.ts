import http from "node:http";
import https from "node:https";
import { isDeepStrictEqual } from "node:util";
import { unlessAborted } from "../async/signals.js";
import { type Access, type Credentials, hostOf } from "./credentials/access.js";
import { tlsOptions } from "./tls.js";

/** The kubelet replaces a token minutes before it expires, so reading it this often is early enough. */
const CREDENTIALS_MAX_AGE_MS = 60_000;
/** Long enough for a plugin that has someone log in. Without it, one that hangs would hold every request. */
const PLUGIN_LIMIT_MS = 120_000;
const POOL = { keepAlive: true, maxFreeSockets: 64 };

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
  /** Where requests go. It is unset until the access has first been read. */
  target: Pick<Access, "server" | "namespace"> | undefined;
  readonly #access: () => Promise<Access>;
  #route: Route | undefined;
  /** What the route was made from. */
  #source: Access | undefined;
  #renewing: Promise<Route> | undefined;
  #reading: AbortController | undefined;

  constructor(access: () => Promise<Access>) {
    this.#access = access;
  }

  /** The route, unless it is due to be renewed. */
  get current(): Route | undefined {
    return this.#route && this.#route.expiresAt > performance.now() ? this.#route : undefined;
  }

  async readAccess(): Promise<Access> {
    const access = await this.#access();
    this.target = access;
    return access;
  }

  /** Reads the credentials again, unless that was done since `refused` got its 401. */
  renew(refused?: Route): Promise<Route> {
    if (refused && this.#route && refused !== this.#route) return Promise.resolve(this.#route);
    this.#renewing ??= this.#read(refused !== undefined).finally(() => {
      this.#renewing = undefined;
    });
    return this.#renewing;
  }

  /** A renewal that is under way may have the old access, so this does not join it. */
  async renewAfresh(): Promise<Route> {
    if (this.#renewing) await this.#renewing.catch(() => {});
    return this.renew();
  }

  /** When one connection has gone silent, those that lie idle beside it are probably dead too. */
  dropIdle(): void {
    for (const sockets of Object.values(this.#route?.options.agent.freeSockets ?? {})) {
      for (const socket of [...(sockets ?? [])]) socket.destroy();
    }
  }

  close(): void {
    this.#reading?.abort("the connection was closed");
    this.#route?.options.agent.destroy();
  }

  async #read(refused: boolean): Promise<Route> {
    const reading = new AbortController();
    this.#reading = reading;
    const access = await this.readAccess();
    const credentials = await readCredentials(access, refused, reading).catch((error) => {
      // A file can be caught while it is being replaced. As in client-go, the last credentials serve meanwhile.
      const last = this.#route?.credentials;
      if (!last || refused || access !== this.#source || last.expiresAt !== undefined) throw error;
      return last;
    });
    const { server } = access;
    const { protocol, port } = server;
    const { ownAgent, tls } = credentials;
    const agent = await this.#agentFor(access, credentials);
    // An agent that was given takes its TLS options from each request.
    const options = {
      protocol,
      hostname: hostOf(server),
      port,
      agent,
      ...(ownAgent && tlsOptions(tls, server)),
    };
    const { request: send } = protocol === "https:" ? https : http;
    this.#source = access;
    this.#route = {
      send,
      server,
      options,
      credentials,
      expiresAt: performance.now() + maxAgeOf(credentials),
    };
    return this.#route;
  }

  /** The present pool, unless its connections were made in another way than new ones would be. */
  async #agentFor({ server, proxy }: Access, { tls, ownAgent }: Credentials): Promise<http.Agent> {
    const last = this.#route;
    const lastWay = [last?.server.origin, this.#source?.proxy, last?.credentials.tls];
    if (last && isDeepStrictEqual([server.origin, proxy, tls], lastWay)) return last.options.agent;
    // Requests in flight keep their connections, which are then closed and not reused.
    if (last) last.options.agent.maxFreeSockets = 0;
    this.dropIdle();
    if (ownAgent) return ownAgent;
    if (proxy) return new (await import("./tunnels.js")).TunnelAgent(server, proxy, tls, POOL);
    const { Agent } = server.protocol === "https:" ? https : http;
    // All its connections are alike. Node would join every TLS option into a name, three times for each request.
    return Object.assign(new Agent({ ...POOL, ...tlsOptions(tls, server) }), { getName: () => "server" });
  }
}

async function readCredentials(
  access: Access,
  refused: boolean,
  reading: AbortController,
): Promise<Credentials> {
  const timer = setTimeout(
    () => reading.abort(`no answer within ${PLUGIN_LIMIT_MS / 1000} s`),
    PLUGIN_LIMIT_MS,
  );
  try {
    const credentials = await unlessAborted(access.credentials(refused, reading.signal), reading.signal);
    if (!credentials) throw new Error(`cannot get credentials: ${reading.signal.reason}`);
    return credentials;
  } finally {
    clearTimeout(timer);
  }
}

/** Credentials that come already expired mean a wrong clock, which must not cost a plugin's run for each request. */
function maxAgeOf({ expiresAt = 0 }: Credentials): number {
  const left = expiresAt - Date.now();
  return left > 0 ? Math.min(left, CREDENTIALS_MAX_AGE_MS) : CREDENTIALS_MAX_AGE_MS;
}
