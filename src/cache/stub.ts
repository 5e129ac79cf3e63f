import { KEPT_FOR, keeperOf } from "../kube/child-marks.js";
import type { KubeObject, ObjectMeta } from "../kube/objects.js";

/**
 * What is kept of an object that is not held: its identity, version, labels and owners. Its other annotations are
 * dropped, as `kubectl apply` leaves a Secret's values there.
 */
export function stubOf(object: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion, labels, ownerReferences } = object.metadata;
  const metadata = { name, namespace, uid, resourceVersion, labels, ownerReferences } as ObjectMeta;
  const keeper = keeperOf(object);
  return { metadata: keeper ? { ...metadata, annotations: { [KEPT_FOR]: keeper } } : metadata };
}
