import { formatIdentity, type Identity } from "../applyset.js";
import type { Manifest } from "../manifests.js";

/** No namespace can be called this. */
const DEFAULT = "(default)";

/** Finds the manifest of an object, at a cost that does not grow with their number. */
export type ManifestOf = (object: Identity, defaultNamespace: string) => Manifest | undefined;

export function indexManifests(manifests: readonly Manifest[]): ManifestOf {
  const index = new Map<string, Manifest>();
  for (const manifest of manifests) {
    const { group, kind, name, namespace = DEFAULT } = manifest;
    // Either may be the one, as a file does not say whether its kind is cluster-scoped.
    index.set(formatIdentity({ group, kind, name }), manifest);
    index.set(formatIdentity({ group, kind, name, namespace }), manifest);
  }
  return (object, defaultNamespace) => {
    const found = index.get(formatIdentity(object));
    if (found || object.namespace !== defaultNamespace) return found;
    return index.get(formatIdentity({ ...object, namespace: DEFAULT }));
  };
}
