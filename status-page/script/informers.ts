import { formatCount, joined } from "../../src/cli/wording/text.js";
import type { InformerStatus } from "../../src/supervisor/status.js";
import { fill, find, showEach } from "./dom.js";

export function showInformers(informers: readonly InformerStatus[]): void {
  showEach(
    find(document, "#informers"),
    "informer",
    informers,
    (informer) => [
      informer.resource,
      informer.version,
      informer.metadataOnly,
      informer.byMetadata,
      scopeOf(informer),
    ],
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

function scopeOf({ cluster, namespace, labelSelector, fieldSelector, deletingOnly }: InformerStatus): string {
  const where = [cluster && `cluster ${cluster}`, namespace && `namespace ${namespace}`];
  return joined(", ", ...where, labelSelector, fieldSelector, deletingOnly && "being deleted") || "all";
}
