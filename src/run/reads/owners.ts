import type { Division } from "../../cache/division.js";
import type { LocalShards } from "../../cache/local-shards.js";
import { keeperName, keeperOf } from "../../kube/child-marks.js";
import { controllerOf, idOf, type KubeObject } from "../../kube/objects.js";
import type { Served } from "../../kube/served.js";

/** Finds the owners, among the objects of one kind, that other objects name. */
export class Owners {
  readonly #prefix: string;
  readonly #namespaced: boolean;

  constructor({ apiVersion, kind, namespaced }: Served) {
    this.#prefix = keeperName({ apiVersion, kind, name: "" });
    this.#namespaced = namespaced;
  }

  /** The id of the one that controls a child, or that it is kept for. */
  of(child: KubeObject): string | undefined {
    const owner = controllerOf(child);
    const keeper = owner ? keeperName(owner) : keeperOf(child);
    if (!keeper?.startsWith(this.#prefix)) return undefined;
    const name = keeper.slice(this.#prefix.length);
    return idOf({ namespace: this.#namespaced ? child.metadata.namespace : undefined, name });
  }

  /** Only children are needed, each with its owner. One that has further owners could be asked for at any replica. */
  divide(localShards: LocalShards | undefined): Division {
    const hasFurther = ({ metadata }: KubeObject): boolean =>
      metadata.ownerReferences?.some(
        (each) => !each.controller && keeperName(each).startsWith(this.#prefix),
      ) ?? false;
    const keyOf = (child: KubeObject): string | boolean => {
      if (hasFurther(child)) return true;
      const owner = this.of(child);
      return owner !== undefined && (localShards ? owner : true);
    };
    return { localShards, keyOf, knowsOthers: true };
  }
}
