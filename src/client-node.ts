// `oncrd/client-node`. Nothing else imports this file, so only a program that does loads all of client-node.
import { Agent, type ClientRequest, type RequestOptions } from "node:http";
import { KubeConfig, type RequestContext } from "@kubernetes/client-node";
import { unlessAborted } from "./async/signals.js";
import { InputError } from "./input/validation.js";
import { type ClientOptions, checkMayWrite, GET_OPTIONS } from "./kube/client/options.js";
import type { Client } from "./kube/client/types.js";
import type { Connections, Route } from "./kube/connections.js";
import { abortError, type Transport } from "./kube/transport.js";

/**
 * A `KubeConfig` of `@kubernetes/client-node` for the cluster of a hook, a task or a webhook. Its requests have
 * oncrd's credentials, TLS settings and proxy. None starts once `ctx.client` would refuse one, so make a new
 * `KubeConfig` in each call.
 *
 * @example
 * const core = kubeConfigOf(ctx).makeApiClient(CoreV1Api);
 * const text = await core.readNamespacedPodLog({ namespace, name });
 */
export function kubeConfigOf(ctx: { readonly client: Client }): KubeConfig {
  const options: ClientOptions | undefined = Object(ctx?.client)[GET_OPTIONS]?.();
  const connections = options?.transport.connections;
  if (!connections) throw new InputError("kubeConfigOf() takes the ctx that oncrd gives to a hook");
  return new HookKubeConfig(options, connections);
}

/** It holds no credentials. Each way in which client-node prepares a request is given an agent that adds them. */
class HookKubeConfig extends KubeConfig {
  readonly #client: ClientOptions;
  readonly #connections: Connections;

  constructor(client: ClientOptions, connections: Connections) {
    super();
    this.#client = client;
    this.#connections = connections;
    if (!connections.target) throw new InputError("kubeConfigOf() needs a Manager that is running");
    const { server, namespace } = connections.target;
    const name = "oncrd";
    this.loadFromOptions({
      clusters: [{ name, server: server.origin + server.pathname.replace(/\/$/, "") }],
      users: [{ name }],
      contexts: [{ name, cluster: name, user: name, namespace }],
      currentContext: name,
    });
  }

  /** `Exec`, `Attach` and `PortForward` call this, and so do `Log` and `Watch` through `applyToFetchOptions`. */
  override async applyToHTTPSOptions(options: RequestOptions): Promise<void> {
    options.agent = await this.#agent();
  }

  /** The generated APIs call this. */
  override async applySecurityAuthentication(request: RequestContext): Promise<void> {
    request.setAgent(await this.#agent());
  }

  async #agent(): Promise<Agent> {
    const { signal, transport } = this.#client;
    // Each request counts as a write, since `Exec` sends a GET.
    const check = (): void => checkMayWrite(this.#client);
    check();
    const route = this.#connections.current ?? (await unlessAborted(this.#connections.renew(), signal));
    if (!route) throw abortError(signal);
    return agentOn(route, transport, check);
  }
}

/**
 * An agent that hands each request to our own pool of connections. It sets the headers itself, since client-node
 * would join a repeated header, such as Impersonate-Group, into one value.
 */
function agentOn(
  { server, options: own, credentials }: Route,
  transport: Transport,
  check: () => void,
): Agent {
  const defaultPort = server.protocol === "https:" ? 443 : 80;
  function addRequest(request: ClientRequest, options: RequestOptions): void {
    check();
    // client-node follows redirects. Another host must get neither our credentials nor a place in our pool.
    if (options.host !== own.hostname || Number(options.port) !== Number(own.port || defaultPort))
      throw new Error(
        `a KubeConfig from kubeConfigOf() reaches only ${server.host}, not ${options.host}:${options.port}`,
      );
    for (const [name, value] of Object.entries(credentials.headers))
      if (value) request.setHeader(name, value);
    // Node calls this method of every agent, though its types leave it out.
    const send = (): void =>
      (own.agent as Agent & { addRequest: typeof addRequest }).addRequest(request, options);
    if (transport.admit) transport.admit(request, send);
    else send();
  }
  return Object.assign(new Agent({ keepAlive: true }), {
    protocol: server.protocol,
    defaultPort,
    addRequest,
  });
}
