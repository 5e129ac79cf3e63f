import type { ExplainedWrite } from "../../definitions/explanation.js";
import { APPLY_PATCH } from "../../kube/client/endpoint.js";
import type { ClientRequest, RequestObserver } from "../../kube/client/options.js";
import { summarize } from "../../kube/client/summarize.js";
import type { KubeObject } from "../../kube/objects.js";
import type { Served } from "../../kube/served.js";
import type { Span } from "../../telemetry/tracing.js";
import type { Turn } from "../explain/turn.js";
import type { CachedKinds } from "../reads/cached-kinds.js";
import type { Echoes } from "./echoes.js";

/** Who is told of one client's requests. */
export interface Audience {
  readonly turn: Turn | undefined;
  readonly span: Span | undefined;
  /** Unset for a client of another cluster than the run's. */
  readonly cache:
    | {
        readonly kinds: CachedKinds;
        readonly echoes: Echoes;
        /** An object of the reconciled kind has been written. */
        onPrimaryWrite(object: KubeObject, gone: boolean): void;
      }
    | undefined;
}

/** Gives a request its span, puts a write in its turn's history, and has the write's event known as our own. */
export function observeRequest(
  { turn, span, cache }: Audience,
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
  const child = span?.request(`${verb} ${resource}${subresource ? `/${subresource}` : ""}`, {
    "http.request.method": request.method ?? "GET",
    "k8s.namespace.name": namespace,
    "oncrd.resource": resource,
    "oncrd.object.name": name,
  });
  const since = isWrite && cache?.kinds.caches(resource) ? cache.echoes.begin() : undefined;

  return {
    ended(code, failed) {
      write.code = code;
      if (since !== undefined) cache?.echoes.end();
      // Not the server's message, which can quote what was sent.
      const error = code === undefined ? "no answer" : `the server answered ${code}`;
      child?.end({ "http.response.status_code": code }, failed ? error : undefined);
    },
    wrote(object, gone) {
      // With generateName, only the answer tells.
      write.name ??= object.metadata.name;
      if (!cache || since === undefined) return;
      const origin = { write, id: turn?.id, ownInARow: turn?.ownInARow ?? 0, at: performance.now() };
      const body = request.method === "DELETE" ? undefined : request.body;
      const isCached = !gone && cache.kinds.holds(resource, object);
      cache.echoes.sent({ object, gone, body, origin, since, isCached });
      if (resource === cache.kinds.primary.resource.name) cache.onPrimaryWrite(object, gone);
    },
  };
}
