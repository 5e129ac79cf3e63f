import type { Page } from "../kube/pages.js";
import type { ApiRequest, Transport } from "../kube/transport.js";

/** A Table row with no object is the least that a list can hold. Not every aggregated API has tables. */
const ACCEPT = "application/json;as=Table;g=meta.k8s.io;v=v1,application/json";

/** The resourceVersion at which the server has a collection now, by the smallest consistent list. */
export async function presentRevision(
  transport: Transport,
  { path, query }: Pick<ApiRequest, "path" | "query">,
  signal: AbortSignal,
): Promise<string> {
  // A selector would have the server search for its one match. But RBAC's resourceNames need the name.
  const terms = String(query?.fieldSelector ?? "").match(/(?:\\.|[^,\\])+/g);
  const fieldSelector = terms?.find((term) => /^\s*metadata\.name\s*=/.test(term));
  const { metadata } = await transport.request<Page>({
    path,
    query: { limit: 1, includeObject: "None", fieldSelector },
    headers: { accept: ACCEPT },
    signal,
  });
  return metadata.resourceVersion ?? "";
}
