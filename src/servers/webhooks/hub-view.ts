import { type CrdDefinition, converts, definitionOf } from "../../definitions/crd/definition.js";
import type { KubeObject } from "../../kube/objects.js";
import { acceptedVersions, type ResourceRef, toResource } from "../../kube/resource.js";
import { convertBy } from "./conversion.js";

/** Shows an admission webhook the hub, although the API server has sent the stored version. */
export interface HubView {
  toHub(object: KubeObject): Promise<KubeObject>;
  /** Converts an object to the version of `sent`. */
  back(object: KubeObject, sent: KubeObject): Promise<KubeObject>;
}

/**
 * The versions that a webhook is registered for. A rule for the hub alone would match no request until the CRD
 * serves the hub, so that every write between a release's pods and its CRD would go unreviewed.
 */
export function reviewedVersions(ref: ResourceRef): readonly string[] | undefined {
  const crd = seenAsHub(ref);
  return crd ? [...new Set([crd.hub, crd.storage])] : acceptedVersions(toResource(ref));
}

export function hubViewOf(ref: ResourceRef): HubView {
  const crd = seenAsHub(ref);
  if (!crd) return { toHub: async (object) => object, back: async (object) => object };
  const hub = `${crd.group}/${crd.hub}`;
  const convert = converts(crd) ? convertBy(crd) : undefined;
  const inVersion = async (object: KubeObject, apiVersion: string): Promise<KubeObject> =>
    object.apiVersion === apiVersion ? object : (convert?.(object, apiVersion) ?? { ...object, apiVersion });
  return {
    toHub: (object) => inVersion(object, hub),
    back: (object, sent) => inVersion(object, sent.apiVersion ?? hub),
  };
}

/** A copy of a resource may ask for other versions. */
function seenAsHub(ref: ResourceRef): CrdDefinition | undefined {
  const crd = definitionOf(ref);
  return acceptedVersions(toResource(ref))?.join() === crd?.hub ? crd : undefined;
}
