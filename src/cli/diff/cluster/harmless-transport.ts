import type { ClientRequest } from "node:http";
import type { Connections } from "../../../kube/connections.js";
import type { Access } from "../../../kube/credentials/access.js";
import { requestWithRetries } from "../../../kube/retries.js";
import { type ApiRequest, HttpTransport, type Transport } from "../../../kube/transport.js";
import type { Calls } from "../calls.js";
import type { Guard } from "../guard.js";
import { whyNoDryRun } from "./aggregated.js";
import { targetOf } from "./target.js";

/** These reach a process, as in a pod or on a node, whatever the method, and have no dry run. */
const REACHES_A_PROCESS = ["exec", "attach", "portforward", "proxy"];
const DRY_RUN = { dryRun: ["All"] };

/** The preview's only way to a cluster. Each write that passes through it becomes a dry run, or is refused. */
export class HarmlessTransport implements Transport {
  readonly connections: Connections;
  readonly #real: HttpTransport;
  readonly #guard: Guard;
  readonly #calls: Calls;
  /** The kinds, each in one version, that are known to honour a dry run. */
  readonly #trusted = new Set<string>();

  constructor(access: Access, guard: Guard, calls: Calls) {
    // A credential plugin is a process, and `kubeConfigOf` may be the one to ask for it.
    const credentials: Access["credentials"] = (...args) =>
      guard.letThrough(() => access.credentials(...args));
    const own = { ...access, credentials };
    this.#real = new HttpTransport(async () => own);
    this.connections = this.#real.connections;
    this.#guard = guard;
    this.#calls = calls;
  }

  async request<T>(request: ApiRequest): Promise<T> {
    this.#refuseProcess(request.path);
    if ((request.method ?? "GET") !== "GET") await this.#refuseAggregated(request);
    // Its socket is used again, perhaps for a watch whose events run the user's code.
    return this.#guard.letThrough((revoke) => this.#real.request<T>(asDryRun(request)).finally(revoke));
  }

  watch(request: ApiRequest, onEvent: (event: unknown) => void): Promise<void> {
    return this.#guard.letThrough((revoke) =>
      this.#real.watch(request, (event) => {
        revoke();
        onEvent(event);
      }),
    );
  }

  admit(request: ClientRequest, send: () => void): void {
    const prefix = this.connections.target?.server.pathname.replace(/\/$/, "") ?? "";
    this.#refuseProcess(request.path.slice(prefix.length).replace(/\?.*/, ""));
    if (request.hasHeader("upgrade"))
      throw this.#calls.end("cutShort", "it tried to open a stream through kubeConfigOf");
    if (request.method !== "GET")
      throw this.#calls.end("cutShort", `it tried to send a ${request.method} through kubeConfigOf`);
    this.#guard.letThrough((revoke) => {
      for (const event of ["response", "close"]) request.prependOnceListener(event, revoke);
      send();
    });
  }

  #refuseProcess(path: string): void {
    const { subresource = "" } = targetOf(path);
    if (REACHES_A_PROCESS.includes(subresource))
      throw this.#calls.end("cutShort", `it tried to use the subresource ${subresource}`);
  }

  async #refuseAggregated({ path, signal }: ApiRequest): Promise<void> {
    const target = targetOf(path);
    const kind = `${target.root} ${target.resource}`;
    if (this.#trusted.has(kind)) return;
    const why = await whyNoDryRun(target, (path) => requestWithRetries(this, { path, signal }));
    if (why) throw this.#calls.end("failed", `its write to ${target.resource} was not sent: ${why}`);
    this.#trusted.add(kind);
  }
}

function asDryRun(request: ApiRequest): ApiRequest {
  const { method = "GET", path, query } = request;
  if (method === "GET") return request;
  let body = request.body as { deleteOptions?: object } | undefined;
  // The server ignores the query of a delete that has a body.
  if (method === "DELETE") body = { ...body, ...DRY_RUN };
  else if (method === "POST" && path.endsWith("/eviction") && body?.deleteOptions)
    body = { ...body, deleteOptions: { ...body.deleteOptions, ...DRY_RUN } };
  return { ...request, query: { ...query, dryRun: "All" }, body };
}
