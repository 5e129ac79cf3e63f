import { once } from "node:events";
import type { AgentOptions, ClientRequest } from "node:http";
import { connect, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { type ConnectionOptions, connect as connectSecurely } from "node:tls";
import { Agent } from "agent-base";
import { messageOf } from "../telemetry/logger.js";
import { basic, hostOf, type ProxyChoice, type TlsOptions } from "./credentials/access.js";
import { tlsOptions } from "./tls.js";

/** A request's own timeout begins only once it has a connection. */
const LIMIT_MS = 30_000;
/** With another way to try, there is less cause to wait. */
const OPTIONAL_TUNNEL_LIMIT_MS = 5_000;
const CLOSED = "the connection was closed";

interface Target {
  readonly host: string;
  readonly port: number;
}

/** A pool of connections to one server, each a tunnel through a proxy. The proxy resolves the server's name. */
export class TunnelAgent extends Agent {
  readonly #target: Target;
  readonly #proxy: ProxyChoice;
  readonly #tls: TlsOptions;
  readonly #serverTls: ConnectionOptions;
  readonly #opening = new Set<AbortController>();

  constructor(server: URL, proxy: ProxyChoice, tls: TlsOptions, pool: AgentOptions) {
    super(pool);
    // Left unset, these are guessed from a stack trace for each request.
    this.protocol = server.protocol;
    this.defaultPort = server.protocol === "https:" ? 443 : 80;
    this.#target = { host: hostOf(server), port: Number(server.port) || this.defaultPort };
    this.#proxy = proxy;
    this.#tls = tls;
    this.#serverTls = tlsOptions(tls, server);
  }

  async connect(request: ClientRequest): Promise<Socket> {
    const socket = await this.#open(request);
    socket.setNoDelay(true);
    if (this.protocol === "http:") return socket;
    return connectSecurely({ ...this.#serverTls, host: this.#target.host, socket });
  }

  override destroy(): void {
    for (const opening of this.#opening) opening.abort(CLOSED);
    super.destroy();
  }

  async #open(request: ClientRequest): Promise<Socket> {
    const { optional } = this.#proxy;
    const url = new URL(this.#proxy.url);
    const tunnel = await this.#attempt(optional ? OPTIONAL_TUNNEL_LIMIT_MS : LIMIT_MS, (signal) => {
      if (url.protocol.startsWith("socks")) return socksTunnel(url, this.#target, signal);
      // kubectl checks a proxy's certificate as it would the server's. Failing that, Node's authorities may know it.
      return httpTunnel(url, this.#target, request, this.#tls, signal).catch((error) => {
        if (!/CERT|SIGNATURE/.test(error.code)) throw error;
        return httpTunnel(url, this.#target, request, {}, signal);
      });
    });
    if (typeof tunnel !== "string") return tunnel;
    const refusal = `the proxy ${url.protocol}//${url.host} gave no tunnel: ${tunnel}`;
    if (!optional || tunnel === CLOSED) throw new Error(refusal);
    const direct = await this.#attempt(LIMIT_MS, (signal) => connected(this.#target, signal));
    if (typeof direct !== "string") return direct;
    throw new Error(`${refusal}. Nor is the server reached directly: ${direct}`);
  }

  /** The socket, or why there is none: only text, as a library's error may hold the proxy's password. */
  async #attempt(limitMs: number, open: (signal: AbortSignal) => Promise<Socket>): Promise<Socket | string> {
    const opening = new AbortController();
    const timer = setTimeout(() => opening.abort(`it was silent for ${limitMs / 1000} s`), limitMs);
    this.#opening.add(opening);
    try {
      return await open(opening.signal);
    } catch (error) {
      // This closes the socket, and keeps an earlier reason.
      opening.abort(messageOf(error));
      return opening.signal.reason;
    } finally {
      clearTimeout(timer);
      this.#opening.delete(opening);
    }
  }
}

async function connected(target: Target, signal: AbortSignal): Promise<Socket> {
  const socket = connect({ ...target, signal });
  await once(socket, "connect");
  return socket;
}

async function httpTunnel(
  url: URL,
  target: Target,
  request: ClientRequest,
  tls: TlsOptions,
  signal: AbortSignal,
): Promise<Socket> {
  const { HttpsProxyAgent } = await import("https-proxy-agent");
  const { origin, protocol, username, password } = url;
  // Not in the URL, which the library prints when DEBUG is set.
  const headers =
    username || password
      ? { "Proxy-Authorization": basic(percentDecode(username), percentDecode(password)) }
      : {};
  const agent = new HttpsProxyAgent(origin, {
    ...(protocol === "https:" && tlsOptions(tls, url)),
    headers,
    signal,
  });
  // The library would pass a refusal off as the server's answer, and a 403 would read as a lack of rights.
  agent.once("proxyConnect", ({ statusCode }) => {
    if (statusCode !== 200) throw new Error(`it answered ${statusCode}`);
  });
  return agent.connect(request, { ...target, secureEndpoint: false });
}

async function socksTunnel(url: URL, destination: Target, signal: AbortSignal): Promise<Socket> {
  const { SocksClient } = await import("socks");
  const address = { host: hostOf(url), port: Number(url.port) || 1080 };
  const socket = await connected(address, signal);
  const login = { userId: percentDecode(url.username), password: percentDecode(url.password) };
  const proxy = { ...address, ...login, type: 5 } as const;
  await SocksClient.createConnection({ command: "connect", proxy, destination, existing_socket: socket });
  return socket;
}
