import { idOf, type KubeObject } from "../kube/objects.js";
import { listPages, type Page } from "../kube/pages.js";
import { retryingLaterPages } from "../kube/retries.js";
import type { ApiRequest, Transport } from "../kube/transport.js";
import type { Contents } from "./contents.js";
import type { InformerSpec } from "./feed.js";
import type { HeapWatch } from "./heap-watch.js";
import type { Listing } from "./listing.js";
import { trimmed } from "./managed-fields.js";

/** How one informer lists. */
export interface ListTarget {
  readonly transport: Transport;
  readonly spec: InformerSpec;
  readonly request: Omit<ApiRequest, "signal">;
  /** Set if that request gives only metadata. */
  readonly contents: Contents | undefined;
  readonly heap: HeapWatch | undefined;
}

/** Fills a listing from one consistent list, and resolves with that list's resourceVersion. */
export async function fetchList(
  { transport, spec, request, contents, heap }: ListTarget,
  listing: Listing,
): Promise<string> {
  const { signal } = listing.stop;
  const lacking = contents?.lacking();
  const take = (id: string, object: KubeObject): void => listing.takeWhole(id, trimmed(object, spec));
  let listed = 0;
  const onPage = ({ items }: Page): void => {
    listing.hasPage = true;
    listed += items?.length ?? 0;
    for (const item of items ?? []) {
      const id = idOf(item.metadata);
      listing.takeStub(id, item);
      if (!listing.wantsWhole(item)) continue;
      if (lacking) lacking.add(id, item);
      else take(id, item);
    }
    heap?.check();
  };
  const pages = retryingLaterPages(transport);
  const version = await listPages(pages, { ...request, signal }, onPage, () => listing.wantsNothing);
  await lacking?.fetch(listed, version, signal, (id, object) => {
    take(id, object);
    heap?.grewByOne();
  });
  return version;
}
