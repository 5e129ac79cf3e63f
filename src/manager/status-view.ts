import type { Informer } from "../cache/informer.js";
import type { Views } from "../cache/views.js";
import { withoutUndefined } from "../input/without-undefined.js";
import type { InformerStatus } from "../supervisor/status.js";

export interface ShownInformer {
  /** With no objects, as their count is no change of the status. */
  readonly status: InformerStatus;
  readonly views: Views;
}

export function showInformer({ spec, views, users }: Informer, cluster: string | undefined): ShownInformer {
  const { served, resource, namespace } = spec;
  const status = withoutUndefined({
    resource: served.name,
    version: served.version,
    namespace,
    labelSelector: resource.labelSelector,
    fieldSelector: resource.fieldSelector,
    metadataOnly: resource.metadataOnly || undefined,
    byMetadata: spec.byMetadata || undefined,
    deletingOnly: spec.deletingOnly,
    cluster,
    objects: 0,
    users: [...new Set(users.map(({ name }) => name))].sort(),
  });
  return { status, views };
}
