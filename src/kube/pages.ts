import type { KubeObject } from "./objects.js";
import { TooLargeError } from "./responses.js";
import type { ApiRequest, Transport } from "./transport.js";

const PAGE_SIZE = 500;
/** A page is in memory several times over while it is parsed. Pages aim at half of this, and a larger one is dropped. */
export const PAGE_LIMIT_BYTES = 8 * 1024 * 1024;

export interface Page {
  readonly metadata: { readonly resourceVersion?: string; readonly continue?: string };
  readonly items?: readonly KubeObject[] | null;
}

/**
 * Lists page by page, so that a whole list is never held as text, and resolves with its resourceVersion.
 * It adds no resourceVersion: with "0" the server may answer from a cache that is stale or empty.
 */
export async function listPages<P extends Page = Page>(
  transport: Pick<Transport, "request">,
  request: ApiRequest,
  onPage: (page: P) => void,
  isEnough?: () => boolean,
): Promise<string> {
  let limit = PAGE_SIZE;
  let token: string | undefined;
  for (;;) {
    let page: P;
    let bytes = 0;
    const onBody = (size: number): void => {
      bytes = size;
    };
    try {
      // A token carries its own revision, and the server refuses another beside it.
      const later = token && { continue: token, resourceVersion: undefined, resourceVersionMatch: undefined };
      const query = { ...request.query, limit, ...later };
      // One object cannot be split, and some aggregated APIs ignore the limit.
      const limitBytes = limit > 1 ? PAGE_LIMIT_BYTES : undefined;
      page = await transport.request<P>({ ...request, query, isList: true, limitBytes, onBody });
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
    if (!token || isEnough?.()) return page.metadata.resourceVersion ?? "";
    limit = nextLimit(limit, page.items?.length ?? 0, bytes);
  }
}

/** How many objects to ask for, after a page that had `count` of them in so many bytes. */
export function nextLimit(limit: number, count: number, bytes: number): number {
  if (count === 0 || bytes === 0) return limit;
  const fitting = Math.floor((count * PAGE_LIMIT_BYTES) / 2 / bytes);
  return Math.max(1, Math.min(fitting, limit * 2, PAGE_SIZE));
}
