import type { KubeObject } from "../kube/objects.js";
import type { LocalShards } from "./local-shards.js";

/** Which objects of a kind a user needs whole. It must decide by an object's metadata. */
export interface Division {
  /** Set for a sharded controller. */
  readonly localShards?: LocalShards | undefined;
  /** Whether an object is needed. With `localShards`, it may instead give the id of the key that the object goes with. */
  keyOf(object: KubeObject): string | boolean;
  /**
   * Whether the objects that are left out must be told from those that do not exist, and so are kept as stubs.
   * A sharded division without it never says `true`.
   */
  readonly knowsOthers: boolean;
}

/** No selector can pick the objects that are being deleted. */
export const BEING_DELETED: Division = {
  keyOf: ({ metadata }) => Boolean(metadata.deletionTimestamp),
  knowsOthers: false,
};

export const ONLY_STUBS: Division = { keyOf: () => false, knowsOthers: true };
