import type { KubeObject } from "./objects.js";
import { TooLargeError } from "./responses.js";
import type { ApiRequest, Transport } from "./transport.js";

const PAGE_SIZE = 500;

export interface Page {
  readonly metadata: { readonly resourceVersion?: string; readonly continue?: string };
  readonly items?: readonly KubeObject[] | null;
}

/**
 * Lists page by page, so that a whole list is never held as text, and resolves with its resourceVersion.
 * It names no resourceVersion: with "0" the server may answer from a cache that is stale or empty.
 */
export async function listPages<P extends Page = Page>(
  transport: Pick<Transport, "request">,
  request: ApiRequest,
  onPage: (page: P) => void,
  onlyFirst = false,
): Promise<string> {
  let limit = PAGE_SIZE;
  let token: string | undefined;
  for (;;) {
    let page: P;
    try {
      const query = { ...request.query, limit, continue: token };
      page = await transport.request<P>({ ...request, query, isList: true });
    } catch (error) {
      if (!(error instanceof TooLargeError) || limit === 1) throw error;
      limit = Math.ceil(limit / 4);
      continue;
    }
    // Taking any other answer for an empty list would report every object as deleted.
    if (!page?.metadata || !("items" in page || "rows" in page))
      throw new Error("the server's answer is not a list");
    onPage(page);
    token = page.metadata.continue;
    if (!token || onlyFirst) return page.metadata.resourceVersion ?? "";
  }
}
