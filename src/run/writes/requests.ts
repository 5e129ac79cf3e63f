import type { ExplainedWrite } from "../../definitions/explanation.js";
import { APPLY_PATCH } from "../../kube/client/endpoint.js";
import type { ClientRequest, RequestObserver } from "../../kube/client/options.js";
import { summarize } from "../../kube/client/summarize.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Served } from "../../kube/served.js";
import type { Span } from "../../telemetry/tracing.js";
import type { Turn } from "../explain/turn.js";
import type { RunOptions } from "../options.js";
import type { Ledger } from "./ledger.js";
import { addressOf } from "./request-address.js";

/** Who is told of one client's requests. */
export interface Audience {
  readonly run: Pick<RunOptions, "controller" | "interceptor">;
  /** The cluster that the requests go to. */
  readonly cluster: RunOptions["cluster"];
  readonly turn: Turn | undefined;
  readonly span: Span | undefined;
  /** Unset for a client of another cluster than the run's. */
  readonly ledger: Ledger | undefined;
  /** What the hook that has the client was called with. */
  readonly handed: KubeObject | undefined;
  /** Whether the turn has taken account of what it writes to this resource, so that the echo needs no further turn. */
  readonly isAccountedFor?: ((resource: string) => boolean) | undefined;
}

/** Gives a request its span, and puts a write in its turn's history and in the ledger. */
export function observeRequest(
  { run, cluster, turn, span, ledger, handed, isAccountedFor }: Audience,
  served: Served,
  request: ClientRequest,
): RequestObserver | undefined {
  const isWrite = (request.method ?? "GET") !== "GET" && !request.query?.dryRun;
  if (!isWrite && !span) return undefined;
  const { verb: asRbac, resource, subresource, namespace, name } = summarize(served, request);
  const verb = request.headers?.["content-type"] === APPLY_PATCH ? "apply" : asRbac;
  const write: { -readonly [K in keyof ExplainedWrite]: ExplainedWrite[K] } = {
    verb,
    resource,
    subresource,
    namespace,
    name,
    code: undefined,
  };
  if (isWrite) turn?.wrote(write);
  const server = cluster.transport.connections?.target?.server;
  const child = span?.request(`${verb} ${resource}${subresource ? `/${subresource}` : ""}`, {
    "http.request.method": request.method ?? "GET",
    ...(server && addressOf(server, request)),
    "k8s.namespace.name": namespace,
    "oncrd.resource": resource,
    "oncrd.object.name": name,
  });
  const since = isWrite ? ledger?.sending(resource) : undefined;
  const intercept = isWrite ? run.interceptor?.write?.bind(run.interceptor) : undefined;

  return {
    intercept:
      intercept &&
      ((send, code) => intercept({ controller: run.controller.name, request: write, code }, send)),
    ended(code, failed) {
      write.code = code;
      if (since !== undefined) ledger?.ended();
      // Not the server's message, which can quote what was sent.
      const error = code === undefined ? "no answer" : `the server answered ${code}`;
      const errorType = failed ? `${code ?? "_OTHER"}` : undefined;
      child?.end({ "http.response.status_code": code, "error.type": errorType }, failed ? error : undefined);
    },
    wrote(object, gone) {
      // With generateName, only the answer tells.
      write.name ??= object.metadata.name;
      if (since === undefined) return;
      const isDelete = request.method === "DELETE";
      const origin = {
        write,
        id: turn?.id,
        ownInARow: turn?.ownInARow ?? 0,
        at: performance.now(),
        // What a deletion leads to is known only from its events.
        isAccountedFor: !isDelete && (isAccountedFor?.(resource) ?? false),
      };
      const tells = object.kind !== served.kind ? "nothing" : request.headers?.accept ? "metadata" : "all";
      const body = isDelete ? undefined : request.body;
      ledger?.stored(resource, { object, gone, body, origin, since }, tells, handed);
    },
  };
}
