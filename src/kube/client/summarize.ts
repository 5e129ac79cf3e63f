import type { KubeObject } from "../objects.js";
import type { RequestSummary } from "../request-summary.js";
import type { Served } from "../served.js";
import type { ApiRequest } from "../transport.js";

const VERBS = { GET: "get", POST: "create", PUT: "update", PATCH: "patch", DELETE: "delete" } as const;

/** Reads a request to this resource back, so that nothing need be noted of one that nobody asks about. */
export function summarize(
  served: Pick<Served, "name" | "group" | "namespaced">,
  { method = "GET", path, body }: Pick<ApiRequest, "method" | "path" | "body">,
): RequestSummary {
  const afterVersion = path.split("/").slice(served.group ? 4 : 3);
  const segments = path.includes("%") ? afterVersion.map(decodeURIComponent) : afterVersion;
  const namespace = served.namespaced && segments.length > 2 ? segments[1] : undefined;
  const [, inPath, subresource] = segments.slice(namespace ? 2 : 0);
  const name = inPath ?? (body as Partial<KubeObject> | undefined)?.metadata?.name;
  const verb = method === "GET" && !name ? "list" : VERBS[method];
  return { verb, resource: served.name, subresource, namespace, name };
}
