import { hasCode } from "../../kube/errors.js";
import { idOf, type KubeObject } from "../../kube/objects.js";
import { listPages, type Page } from "../../kube/pages.js";
import { acceptHeader } from "../../kube/served.js";
import type { ApiRequest } from "../../kube/transport.js";
import { type Api, objectPath, send } from "./api.js";
import type { Spec } from "./spec.js";

/** How many objects are written at once. */
export const CONCURRENCY = 16;
/** How often a list may expire with no object visited since. */
const EXPIRIES = 3;

/** Told after each page how many objects have been visited, and how many there are if the server says. */
export type OnProgress = (done: number, total: number | undefined) => void;

export interface Listing {
  readonly spec: Spec;
  /** The version to list in. Each further one takes over when a list fails, as it does if one object cannot be converted. */
  readonly versions: readonly string[];
  readonly metadataOnly: boolean;
  readonly onProgress?: OnProgress | undefined;
}

type CountedPage = Page & { readonly metadata: { readonly remainingItemCount?: number } };

/** Visits each object of a kind, and holds two pages at most. Resolves with their number. */
export async function forEachObject(
  api: Api,
  { spec, versions, metadataOnly, onProgress }: Listing,
  visit: (object: KubeObject) => void | Promise<void>,
): Promise<number> {
  const headers = acceptHeader({ name: spec.names.plural, metadataOnly }, "List");
  let done = 0;
  /** Objects come in the order of their keys in etcd, so a list that begins again can skip up to this one. */
  let last = "";
  let isInOrder = true;

  async function visitPage({ items, metadata }: CountedPage, after: string): Promise<void> {
    const objects = (items ?? []).filter((each) => idOf(each.metadata) > after);
    const queue = objects.values();
    async function work(): Promise<void> {
      for (const object of queue) {
        const id = idOf(object.metadata);
        isInOrder &&= id > last;
        last = id;
        await visit(object);
      }
    }
    await Promise.all(Array.from({ length: CONCURRENCY }, work));
    done += objects.length;
    onProgress?.(done, metadata.remainingItemCount && done + metadata.remainingItemCount);
  }

  /** The next page is fetched while the objects of this one are visited, and no sooner. */
  async function list(version: string, after: string): Promise<void> {
    let visiting = Promise.resolve();
    const request = async <T>(each: ApiRequest): Promise<T> =>
      (await Promise.all([send<T>(api, each), visiting]))[0];
    const all = { path: objectPath(spec, version), headers, signal: api.signal };
    await listPages<CountedPage>({ request }, all, (page) => {
      visiting = visitPage(page, after);
    }).finally(() => visiting);
  }

  const untried = [...versions];
  for (let expiries = 0; ; ) {
    const before = done;
    try {
      await list(untried[0] as string, isInOrder ? last : "");
      return done;
    } catch (error) {
      // A list expires when etcd is compacted, every five minutes by default.
      expiries = done > before && isInOrder ? 0 : expiries + 1;
      if (hasCode(error, 500) && untried.length > 1) untried.shift();
      else if (!hasCode(error, 410) || expiries > EXPIRIES) throw error;
    }
  }
}
