export const STATES = [
  "waiting",
  "starting",
  "standby",
  "running",
  "finalizing",
  "stopping",
  "stopped",
  "failed",
  "disabled",
] as const;

export type State = (typeof STATES)[number];

/** Why a run ends, or its work on one shard: the `reason` of `ctx.stopping`. */
export type StopReason =
  | "CRDDeleted"
  | "CRDChanged"
  | "ConditionFalse"
  | "GroupNotReady"
  | "Restart"
  | "Removed"
  | "LeaseLost"
  | "ShardMoved"
  | "Shutdown";

export type Reason =
  | StopReason
  | "ClusterUnknown"
  | "CRDNotFound"
  | "CRDNotEstablished"
  | "VersionNotServed"
  | "Forbidden"
  | "Syncing"
  | "ListFailed"
  | "StartFailed"
  | "InvalidKubeconfig"
  | "InvalidManifest"
  | "ApplyFailed";

/** A state with its cause. */
export interface Report {
  readonly state: State;
  /** One of the framework's reasons or, from a task, a word of its own. */
  readonly reason?: Reason | (string & {}) | undefined;
  readonly message?: string | undefined;
}

/** It is `starting` while a failed `onStart` is tried again, and may be `finalizing` after its condition threw. */
export function isFailed({ state, reason }: Report): boolean {
  return state === "failed" || reason === "StartFailed";
}
