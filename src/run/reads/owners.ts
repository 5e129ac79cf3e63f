import type { Division } from "../../cache/division.js";
import type { LocalShards } from "../../cache/local-shards.js";
import { keeperName, keeperOf } from "../../kube/child-marks.js";
import {
  controllerOf,
  groupOfApiVersion,
  idOf,
  type KubeObject,
  type OwnerReference,
} from "../../kube/objects.js";
import type { Served } from "../../kube/served.js";

/** Finds the owners, among the objects of one kind, that other objects name. */
export class Owners {
  readonly #kind: string;
  readonly #group: string;
  /** What a kept child's annotation begins with. */
  readonly #prefix: string;
  readonly #namespaced: boolean;

  constructor({ apiVersion, group, kind, namespaced }: Served) {
    this.#kind = kind;
    this.#group = group;
    this.#prefix = keeperName({ apiVersion, kind, name: "" });
    this.#namespaced = namespaced;
  }

  /** The id of the one that controls a child, or that it is kept for. */
  of(child: KubeObject): string | undefined {
    const owner = controllerOf(child);
    if (owner && !this.#isOfKind(owner)) return undefined;
    const name = owner ? owner.name : this.#keeperOf(child);
    return name && idOf({ namespace: this.#namespaced ? child.metadata.namespace : undefined, name });
  }

  /** Only children are needed, each with its owner. One that has further owners could be asked for at any replica. */
  divide(localShards: LocalShards | undefined): Division {
    const isChild = (object: KubeObject): boolean =>
      object.metadata.ownerReferences?.some((each) => this.#isOfKind(each)) ||
      this.#keeperOf(object) !== undefined;
    const byOwner = (object: KubeObject): string | boolean =>
      object.metadata.ownerReferences?.some((each) => !each.controller && this.#isOfKind(each)) ||
      (this.of(object) ?? false);
    return { localShards, keyOf: localShards ? byOwner : isChild, knowsOthers: true };
  }

  #isOfKind({ kind, apiVersion }: OwnerReference): boolean {
    return kind === this.#kind && groupOfApiVersion(apiVersion) === this.#group;
  }

  #keeperOf(child: KubeObject): string | undefined {
    const keeper = keeperOf(child);
    return keeper?.startsWith(this.#prefix) ? keeper.slice(this.#prefix.length) : undefined;
  }
}
