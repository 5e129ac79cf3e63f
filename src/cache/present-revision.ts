import { type Revision, revisionOf } from "../kube/objects.js";
import type { Page } from "../kube/pages.js";
import type { ApiRequest, Transport } from "../kube/transport.js";

/** A Table row with no object is the least that a list can hold. Not every aggregated API has tables. */
const ACCEPT = "application/json;as=Table;g=meta.k8s.io;v=v1,application/json";

/** The revision at which the server has a collection now, by the smallest consistent list. NaN if it does not say. */
export async function presentRevision(
  transport: Transport,
  { path, query }: Pick<ApiRequest, "path" | "query">,
  signal: AbortSignal,
): Promise<Revision> {
  // A selector would have the server search for its one match. But RBAC's resourceNames need the name.
  const terms = String(query?.fieldSelector ?? "").match(/(?:\\.|[^,\\])+/g);
  const fieldSelector = terms?.find((term) => /^\s*metadata\.name\s*=/.test(term));
  try {
    const { metadata } = await transport.request<Page>({
      path,
      query: { limit: 1, includeObject: "None", fieldSelector },
      headers: { accept: ACCEPT },
      signal,
    });
    return revisionOf(metadata.resourceVersion);
  } catch {
    return Number.NaN;
  }
}
