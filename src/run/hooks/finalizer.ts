import type { Cluster } from "../../cluster/cluster.js";
import { scopesOf } from "../../kube/client/client.js";
import { unlessNotFound } from "../../kube/client/endpoint.js";
import type { Client } from "../../kube/client/types.js";
import { hasCode, isObjectNotFound } from "../../kube/errors.js";
import { type DeepReadonly, idOf, type Key, type KubeObject } from "../../kube/objects.js";
import { listPages } from "../../kube/pages.js";
import { hasSelector, type Resource } from "../../kube/resource.js";
import { acceptHeader, collectionPath, type Served } from "../../kube/served.js";
import { readSelected } from "../reads/selected.js";

export function hasFinalizer(
  object: DeepReadonly<KubeObject> | undefined,
  name: string | undefined,
): boolean {
  return name !== undefined && (object?.metadata.finalizers?.includes(name) ?? false);
}

/** Puts one finalizer on the objects of one resource, and takes it off. */
export class Finalizer {
  readonly #name: string;
  readonly #resource: Resource;
  /** Whether it follows objects out of the selector. Otherwise they may be another operator's. */
  readonly findsStrays: boolean;
  /** Whether there is a selector, and it stays on the objects that leave that. */
  readonly leavesStrays: boolean;

  constructor(name: string, resource: Resource, finalizeOnLeave = false) {
    this.#name = name;
    this.#resource = resource;
    this.findsStrays =
      // Prevents: an object finalized outside the selector against finalizeOnLeave.
      finalizeOnLeave && hasSelector(resource);
    this.leavesStrays = !finalizeOnLeave && hasSelector(resource);
  }

  /** Resolves with false if the object has changed or gone. The event of that change brings the next step. */
  async add(client: Client, object: KubeObject): Promise<boolean> {
    const { resourceVersion, finalizers = [] } = object.metadata;
    // A merge patch replaces the whole list, so the resourceVersion is what protects others' finalizers.
    const metadata = { resourceVersion, finalizers: [...finalizers, this.#name] };
    try {
      await client.patch(this.#resource, object, { metadata });
      return true;
    } catch (error) {
      if (hasCode(error, 409) || isObjectNotFound(error)) return false;
      throw error;
    }
  }

  /** Resolves with whether that was the end of the object, as far as the cache will see. */
  remove(client: Client, object: KubeObject): Promise<boolean> {
    const anywhere = { ...this.#resource, labelSelector: undefined, fieldSelector: undefined };
    return client.conditionally(
      this.leavesStrays ? this.#resource : anywhere,
      object,
      async (current, write) => {
        if (!current) return true;
        if (!hasFinalizer(current, this.#name)) return false;
        const finalizers = current.metadata.finalizers?.filter((name) => name !== this.#name);
        const written = await write.patch({ metadata: { finalizers } }).catch(unlessNotFound);
        // A write that lets the object go stores no new version of it.
        return !written || written.metadata.resourceVersion === current.metadata.resourceVersion;
      },
    );
  }

  /** The object, if it lives outside the selector with the finalizer on. The cache may just be late. */
  async strayAt(client: Client, key: Key): Promise<KubeObject | undefined> {
    const object = await client.get(this.#resource, key);
    if (!object || !hasFinalizer(object, this.#name)) return undefined;
    return (await readSelected(client, this.#resource, key)) ? undefined : object;
  }

  /** Finds every object that has the finalizer, whatever the selector says. */
  async sweep(
    cluster: Cluster,
    served: Served,
    onFound: (id: string) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const headers = acceptHeader({ name: served.name, metadataOnly: true }, "List");
    for (const namespace of scopesOf(served, cluster.namespaces)) {
      await listPages(
        cluster.transport,
        { path: collectionPath(served, namespace), headers, signal },
        ({ items }) => {
          for (const item of items ?? []) if (hasFinalizer(item, this.#name)) onFound(idOf(item.metadata));
        },
      );
    }
  }
}
