import type { KubeObject, Revision } from "../kube/objects.js";
import type { Resource } from "../kube/resource.js";
import type { Served } from "../kube/served.js";

/** What one informer lists and watches. */
export interface InformerSpec {
  readonly served: Served;
  /** For its options. */
  readonly resource: Resource;
  readonly namespace: string | undefined;
  /** If set, it follows the metadata, and fetches only the objects that its users want whole. */
  readonly byMetadata?: boolean | undefined;
  /** If set, its users want only the objects that are being deleted. */
  readonly deletingOnly?: boolean | undefined;
}

/** Why an informer is failing, in the terms of the status. */
export interface Problem {
  readonly reason: "Forbidden" | "ListFailed";
  readonly message: string;
}

/**
 * An object came (no `previous`), changed, or went (no `current`). `lasts` is set if one that came or went did so only
 * for this listener, as a child does that is adopted or let go.
 */
export type OnChange = (
  id: string,
  previous: KubeObject | undefined,
  current: KubeObject | undefined,
  lasts?: boolean,
) => void;

/** No callback may throw. The objects of the first list are not announced one by one. */
export interface InformerUser {
  readonly name: string;
  readonly onChange: OnChange;
  /** The same for the objects that its division leaves out. */
  readonly onLeftOut?: OnChange;
  onHealth(): void;
}

/** An informer, as its views and their users know it. */
export interface Feed {
  readonly spec: InformerSpec;
  /** Its views hold every change up to this one. */
  readonly revision: Revision;
  readonly problem: Problem | undefined;
  /** Whether it has made a whole list since it was last started. */
  readonly fresh: boolean;
  /** Whether it goes on from a whole list. Unset while another is due. */
  readonly isFollowing: boolean;
  /** Takes the whole object with which the server has answered a write, so that it need not be fetched. */
  offer(object: KubeObject): void;
}
