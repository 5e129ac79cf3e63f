import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createSecureServer } from "node:http2";
import { Agent } from "node:https";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { parse, stringify } from "yaml";
import type { Cluster } from "../../src/testing/index.js";
import { Exchange, type RecordedRequest } from "./exchange.js";
import type { Fault } from "./faults.js";
import { startRelay } from "./relay.js";

export type { RecordedRequest } from "./exchange.js";
export { type Fault, faults } from "./faults.js";

/** Text that the URL contains, a pattern for the URL, or a predicate. */
export type Match = string | RegExp | ((request: RecordedRequest) => unknown);

export interface Rule {
  /** The requests that it has hit. */
  readonly hits: readonly RecordedRequest[];
  /** Hits no more requests, and releases those that it holds. */
  remove(): void;
}

export interface FaultProxy {
  readonly url: string;
  /** The administrator's kubeconfig, through the proxy. */
  readonly kubeconfig: string;
  /** A copy of another kubeconfig of this cluster, as from `kubeconfigFor`, through the proxy. */
  reroute(kubeconfig: string): string;
  /** Every request so far, oldest first. Empty it with `length = 0`. */
  readonly requests: RecordedRequest[];
  matching(match: Match): RecordedRequest[];
  readonly connections: { readonly total: number; readonly open: number };
  /** Gives the fault to new requests that match, `times` times or until removed. The oldest rule wins. */
  inject(match: Match, fault: Fault, options?: { times?: number }): Rule;
  /** Gives the fault to matching requests that are open now. */
  interrupt(match: Match, fault: Fault): Rule;
  /** Resets every open connection, idle ones too. */
  resetConnections(): void;
  /** Makes every open connection drop everything for good, without closing. New ones work. */
  silenceConnections(): void;
  stop(): Promise<void>;
}

export interface ProxyOptions {
  /** Default: `https`, with HTTP/1.1 and HTTP/2. */
  readonly protocol?: "https" | "http";
  /** Default: true. A long run turns it off, as the records take memory. */
  readonly record?: boolean;
}

export const isWatchOf =
  (plural: string) =>
  (request: RecordedRequest): boolean =>
    request.watch && request.path.endsWith(`/${plural}`) && !asksForHistory(request);

/** The watch that asks how far back the server's watch cache reaches. It delivers no object. */
export const asksForHistory = ({ watch, query }: RecordedRequest): boolean =>
  watch && query.get("resourceVersion") === "1";

export const isListOf =
  (plural: string) =>
  (request: RecordedRequest): boolean =>
    request.method === "GET" &&
    !request.watch &&
    request.path.endsWith(`/${plural}`) &&
    !asksForRevision(request);

/** The list of one row with which a watch is checked. It fetches no object. */
const asksForRevision = ({ query }: RecordedRequest): boolean =>
  query.get("limit") === "1" && query.get("includeObject") === "None";

interface Injection {
  readonly match: Match;
  readonly fault: Fault;
  readonly times: number;
  readonly hits: RecordedRequest[];
  readonly released: Promise<void>;
}

/** Starts a loopback proxy in front of a cluster from `startCluster`. It passes credentials through. */
export async function startProxy(
  cluster: Pick<Cluster, "server" | "kubeconfig">,
  { protocol = "https", record = true }: ProxyOptions = {},
): Promise<FaultProxy> {
  // The API server's own certificate is for 127.0.0.1, so the kubeconfig's CA fits the proxy too.
  const folder = dirname(cluster.kubeconfig);
  const [cert, key] = ["crt", "key"].map((type) => readFileSync(join(folder, `apiserver.${type}`)));
  const agent = new Agent({ keepAlive: true, timeout: 30_000, ca: cert });
  const target = { agent, host: "127.0.0.1", port: new URL(cluster.server).port };
  const requests: RecordedRequest[] = [];
  const exchanges = new Set<Exchange>();
  const injections = new Set<Injection>();

  function handle(incoming: IncomingMessage, response: ServerResponse): void {
    const link = [...relay.open].find(({ port }) => port === incoming.socket.remotePort);
    if (!link) return void response.destroy();
    const exchange = new Exchange(incoming, response, link, target);
    exchanges.add(exchange);
    response.on("close", () => exchanges.delete(exchange));
    if (record) requests.push(exchange.record);
    const injection = [...injections].find(
      ({ match, hits, times }) => hits.length < times && matches(match, exchange.record),
    );
    injection?.hits.push(exchange.record);
    void exchange.start(injection?.fault, injection?.released);
  }

  // Like the API server, it allows 100 streams on a connection and keeps idle ones open.
  const server =
    protocol === "http"
      ? createServer({ keepAliveTimeout: 0 })
      : createSecureServer({
          cert,
          key,
          allowHTTP1: true,
          noDelay: true,
          settings: { maxConcurrentStreams: 100 },
        });
  server.on("request", handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const relay = await startRelay((server.address() as AddressInfo).port);
  const url = `${protocol}://127.0.0.1:${relay.port}`;

  let copies = 0;
  function reroute(kubeconfig: string): string {
    const config = parse(readFileSync(kubeconfig, "utf8"));
    const [entry] = config.clusters;
    entry.cluster = protocol === "http" ? { server: url } : { ...entry.cluster, server: url };
    const path = join(folder, `proxy-${relay.port}-${copies++}`);
    writeFileSync(path, stringify(config, { lineWidth: 0 }), { mode: 0o600 });
    return path;
  }

  function add(match: Match, fault: Fault, times: number): Injection & Rule {
    let release = (): void => {};
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    const remove = (): void => {
      injections.delete(rule);
      release();
    };
    const rule = { match, fault, times, hits: [], released, remove };
    if (times > 0) injections.add(rule);
    return rule;
  }

  return {
    url,
    kubeconfig: reroute(cluster.kubeconfig),
    reroute,
    requests,
    matching: (match) => requests.filter((request) => matches(match, request)),
    get connections() {
      return { total: relay.total, open: relay.open.size };
    },
    inject: (match, fault, { times = Number.POSITIVE_INFINITY } = {}) => add(match, fault, times),
    interrupt(match, fault) {
      const rule = add(match, fault, 0);
      for (const exchange of [...exchanges].filter(({ record }) => record.open && matches(match, record))) {
        rule.hits.push(exchange.record);
        exchange.suffer(fault, rule.released);
      }
      return rule;
    },
    resetConnections() {
      for (const link of relay.open) link.reset();
    },
    silenceConnections() {
      for (const link of relay.open) link.silence();
    },
    async stop() {
      await relay.close();
      await new Promise((resolve) => server.close(resolve));
      agent.destroy();
    },
  };
}

function matches(match: Match, request: RecordedRequest): boolean {
  if (typeof match === "function") return Boolean(match(request));
  return typeof match === "string" ? request.url.includes(match) : request.url.search(match) >= 0;
}
