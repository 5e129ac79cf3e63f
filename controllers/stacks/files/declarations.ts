import { formatIdentity, type Identity } from "../applyset.js";
import type { Manifest } from "../manifests.js";

/** No namespace can be called this. */
const DEFAULT = "(default)";

/** Finds the manifest of an object, at a cost that does not grow with their number. */
export class Declarations {
  readonly #manifests: readonly Manifest[];
  #index: Map<string, Manifest> | undefined;

  constructor(manifests: readonly Manifest[]) {
    this.#manifests = manifests;
  }

  of(object: Identity, defaultNamespace: string): Manifest | undefined {
    const index = this.#index ?? this.#build();
    const found = index.get(formatIdentity(object));
    if (found || object.namespace !== defaultNamespace) return found;
    return index.get(formatIdentity({ ...object, namespace: DEFAULT }));
  }

  #build(): Map<string, Manifest> {
    this.#index = new Map();
    for (const manifest of this.#manifests) {
      const { group, kind, name, namespace = DEFAULT } = manifest;
      // Either may be the one, as a file does not say whether its kind is cluster-scoped.
      this.#index.set(formatIdentity({ group, kind, name }), manifest);
      this.#index.set(formatIdentity({ group, kind, name, namespace }), manifest);
    }
    return this.#index;
  }
}
