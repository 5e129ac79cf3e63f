import { childOf, release } from "../async/signals.js";
import { MARK_PREFIX } from "../kube/child-marks.js";
import { idOf, type KubeObject, type ObjectMeta, parseId } from "../kube/objects.js";
import { listPages, type Page } from "../kube/pages.js";
import { requestWithRetries, retryingLaterPages } from "../kube/retries.js";
import { collectionPath } from "../kube/served.js";
import type { Transport } from "../kube/transport.js";
import type { InformerSpec } from "./feed.js";
import { StreamError } from "./list-watch-steps.js";

/** Requests for single objects that are under way at once. */
export const AT_ONCE = 16;

type Take = (id: string, object: KubeObject) => void;

/**
 * The objects of a list of metadata whose contents are wanted. They are fetched as they were at that list's revision,
 * so the result is the one that a list of whole objects would have had.
 */
export class Lacking {
  readonly #transport: Transport;
  readonly #spec: InformerSpec;
  /** The resourceVersion of each. */
  readonly #versions = new Map<string, string | undefined>();
  /** For each label by which `ctx.children` marks a child, how many of them have it. */
  readonly #marks = new Map<string, number>();

  constructor(transport: Transport, spec: InformerSpec) {
    this.#transport = transport;
    this.#spec = spec;
  }

  add(id: string, { metadata: { resourceVersion, labels } }: KubeObject): void {
    this.#versions.set(id, resourceVersion);
    for (const key in labels)
      if (key.startsWith(MARK_PREFIX)) this.#marks.set(key, (this.#marks.get(key) ?? 0) + 1);
  }

  /** `listed` is how many objects the list of metadata had. */
  async fetch(listed: number, revision: string, signal: AbortSignal, take: Take): Promise<void> {
    for (const selector of this.#selectors(listed)) await this.#list(selector, revision, signal, take);
    const rest = this.#versions.entries();
    const stop = childOf(signal);
    const work = async (): Promise<void> => {
      for (const [id, resourceVersion] of rest) {
        const metadata = { ...parseId(id), resourceVersion } as ObjectMeta;
        take(id, await fetchVersion(this.#transport, this.#spec, metadata, revision, stop.signal));
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work)).finally(() => release(stop));
  }

  /** Those of the lists that are worth making. For each the server may read the whole kind. */
  #selectors(listed: number): (string | undefined)[] {
    const { labelSelector } = this.#spec.resource;
    const { size } = this.#versions;
    // A selector that mostly finds children is there to find them, and a few orphans must not cost a request for each child.
    if (size > 1 && size >= (labelSelector ? listed / 2 : listed)) return [labelSelector];
    const marks = [...this.#marks].flatMap(([mark, count]) => (count > AT_ONCE ? mark : []));
    return marks.map((mark) => (labelSelector ? `${labelSelector},${mark}` : mark));
  }

  async #list(
    labelSelector: string | undefined,
    revision: string,
    signal: AbortSignal,
    take: Take,
  ): Promise<void> {
    const { served, resource, namespace } = this.#spec;
    const query = { labelSelector, fieldSelector: resource.fieldSelector, ...exactlyAt(revision) };
    const request = { path: collectionPath(served, namespace), query, signal };
    await listPages(retryingLaterPages(this.#transport), request, ({ items }) => {
      for (const item of items ?? []) {
        const id = idOf(item.metadata);
        if (this.#versions.get(id) !== item.metadata.resourceVersion) continue;
        this.#versions.delete(id);
        take(id, item);
      }
    });
  }
}

/**
 * One version of an object, which it had at `revision`. This is a list of one name, because a get cannot ask for a
 * past revision, and would need a right of its own.
 */
export async function fetchVersion(
  transport: Transport,
  { served }: InformerSpec,
  { namespace, name, resourceVersion }: ObjectMeta,
  revision: string | undefined,
  signal: AbortSignal,
): Promise<KubeObject> {
  const query = { fieldSelector: `metadata.name=${name}`, ...exactlyAt(revision) };
  const { items } = await requestWithRetries<Page>(transport, {
    path: collectionPath(served, namespace),
    query,
    signal,
  });
  const object = items?.find(({ metadata }) => metadata.name === name);
  if (object && object.metadata.resourceVersion === resourceVersion) return object;
  throw new StreamError({
    code: 410,
    message: `the server no longer has version ${resourceVersion} of "${name}"`,
  });
}

function exactlyAt(resourceVersion: string | undefined): Record<string, string | undefined> {
  return { resourceVersion, resourceVersionMatch: "Exact" };
}
