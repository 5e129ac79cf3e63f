import { formatCount, joined } from "../../src/cli/wording/text.js";
import type { InformerStatus } from "../../src/supervisor/status.js";
import { fill, find, showEach } from "./dom.js";

export function showInformers(informers: readonly InformerStatus[]): void {
  showEach(
    find(document, "#informers"),
    "informer",
    informers,
    (informer) => [informer.resource, informer.version, informer.metadataOnly, scopeOf(informer)],
    (node, informer) =>
      fill(node, {
        ".name": informer.resource,
        ".version": informer.version,
        ".scope": scopeOf(informer),
        ".total": formatCount(informer.objects),
        ".users": informer.users.join(", "),
      }),
  );
}

function scopeOf(informer: InformerStatus): string {
  const { cluster, namespace, labelSelector, fieldSelector, deletingOnly, byMetadata } = informer;
  const where = [cluster && `cluster ${cluster}`, namespace && `namespace ${namespace}`];
  const scope =
    joined(", ", ...where, labelSelector, fieldSelector, deletingOnly && "being deleted") || "all";
  // Its count would otherwise read as that of the whole scope.
  return byMetadata ? `${scope}, but whole only for children` : scope;
}
