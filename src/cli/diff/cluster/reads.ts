// The answers to reads, with the planned changes in them.
import { copy, idOf, type KubeObject } from "../../../kube/objects.js";
import type { Page } from "../../../kube/pages.js";
import { labelRequirements, matchesFields, matchesLabels } from "../../../kube/selectors.js";
import type { ApiRequest } from "../../../kube/transport.js";
import type { Planned } from "./planned.js";
import type { Target } from "./target.js";

/** A copy for the caller to keep, and only the metadata if that is all it asked for. */
export function inShapeFor<T extends object>({ headers }: ApiRequest, object: T): T {
  if (!String(headers?.accept).includes("PartialObjectMetadata")) return copy(object);
  const { apiVersion, kind, metadata } = object as Partial<KubeObject>;
  return copy({ apiVersion, kind, metadata }) as T;
}

/** The planned objects leave their pages, and those that match come on the last one. */
export function overlaidPage(page: Page, list: Target, request: ApiRequest, all: Iterable<Planned>): Page {
  const planned = [...all].filter(
    ({ target }) =>
      target.resource === list.resource &&
      target.root === list.root &&
      !target.subresource &&
      (!list.namespace || target.namespace === list.namespace),
  );
  if (planned.length === 0) return page;
  const ids = new Set(planned.map(({ target: { namespace, name = "" } }) => idOf({ namespace, name })));
  const items = (page.items ?? []).filter(({ metadata }) => !ids.has(idOf(metadata)));
  if (page.metadata.continue) return { ...page, items };
  const { labelSelector, fieldSelector } = request.query ?? {};
  for (const { after } of planned) {
    if (!after || !matchesLabels(labelRequirements(String(labelSelector ?? "")), after.metadata.labels))
      continue;
    if (!fieldSelector || matchesFields(String(fieldSelector), after)) items.push(inShapeFor(request, after));
  }
  return { ...page, items: items.sort((a, b) => (idOf(a.metadata) < idOf(b.metadata) ? -1 : 1)) };
}
