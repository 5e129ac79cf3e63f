import type { Informer } from "../cache/informer.js";
import type { Store } from "../cache/store.js";
import { withoutUndefined } from "../input/without-undefined.js";
import type { InformerStatus } from "../supervisor/status.js";

export interface ShownInformer {
  /** With no objects, as their count is no change of the status. */
  readonly status: InformerStatus;
  readonly store: Store;
}

export function showInformer({ spec, store, users }: Informer, cluster: string | undefined): ShownInformer {
  const { served, resource, namespace } = spec;
  const status = withoutUndefined({
    resource: served.name,
    version: served.version,
    namespace,
    labelSelector: resource.labelSelector,
    fieldSelector: resource.fieldSelector,
    metadataOnly: resource.metadataOnly || undefined,
    deletingOnly: spec.deletingOnly,
    cluster,
    objects: 0,
    users: [...new Set([...users].map(({ name }) => name))].sort(),
  });
  return { status, store };
}
