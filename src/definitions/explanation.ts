export const OBJECT_PROBLEMS = ["failing", "stuck", "looping"] as const;

/**
 * - `failing`: its last call threw or timed out.
 * - `stuck`: a call has run for `stuckAfterMs`, or its deletion has waited that long, in `finalize` or outside the selector.
 * - `looping`: 50 calls in a row were caused by nothing but the controller's own writes, or by others' reactions to them.
 */
export type ObjectProblem = (typeof OBJECT_PROBLEMS)[number];

/** Of one running controller. An object counts under one problem at most. */
export interface ObjectCounts extends Readonly<Record<ObjectProblem, number>> {
  /** Those in its cache. */
  readonly total: number;
  /** Those that wait for a worker. */
  readonly queued: number;
  /** Those whose last call ended in `ctx.wait` or an unmet `ctx.need`, and that have no problem. */
  readonly waiting: number;
}

export type CauseType =
  | "listed"
  | "created"
  | "changed"
  | "deleted"
  | "owned"
  | "watched"
  | "read"
  | "requeue"
  | "retry"
  | "resync"
  | "enqueued"
  | "kind";

/** One reason for a reconcile. Past the limit of causes, one has nothing but its type. */
export interface ExplainedCause {
  readonly type: CauseType;
  /** For `owned`, `watched` and `read`, with `namespace` and `name`: the other object. For `kind`: what came or went. */
  readonly resource?: string;
  readonly namespace?: string;
  readonly name?: string;
  /** For `owned`, `watched` and `read`: what happened to the other object. */
  readonly event?: "created" | "changed" | "deleted";
  /** The paths of the fields that changed, such as `spec.replicas`. A last entry of `…` stands for more. */
  readonly fields?: readonly string[];
  /** For an object's event: whether this controller's own write caused it. */
  readonly own?: boolean;
}

/** One call of `ctx.get`, `ctx.list` or `ctx.need`. */
export interface ExplainedRead {
  readonly verb: "get" | "list" | "need";
  readonly resource: string;
  readonly namespace?: string;
  readonly name?: string;
  /** For a list: the keys of its labels and the paths of its fields, without their values. */
  readonly by?: readonly string[];
  /** How many objects it found. Unset if it failed, or is under way. */
  readonly found?: number;
}

/** What an object waits for. */
export interface ExplainedWait {
  /** `ReferenceNotFound`, `ReferenceNotReady`, or the reason that was given to `ctx.wait`. */
  readonly reason: string;
  readonly message: string;
}

export interface ExplainedWrite {
  /** `create`, `update`, `patch`, `apply` or `delete`. */
  readonly verb: string;
  readonly resource: string;
  readonly subresource?: string;
  readonly namespace?: string;
  readonly name?: string;
  /** The server's answer. Unset if there was none, or is none yet. */
  readonly code?: number;
}

/** One use of `ctx.effect`. */
export interface ExplainedEffect {
  readonly name: string;
  readonly outcome: "success" | "error" | "running";
}

/**
 * - `ready`, `progressing`: it is applied, and is ready or not yet.
 * - `waiting`: it is not applied yet, as a lower wave is not ready or its kind cannot be read.
 * - `skipped`: its kind is not installed.
 * - `failed`: it could not be applied.
 */
export type ChildState = "ready" | "progressing" | "waiting" | "skipped" | "failed";

export interface ExplainedChild {
  /** As in `deployments.apps`. Of an `anyOf`, the alternative that is in use. */
  readonly resource: string;
  readonly name: string;
  readonly state: ChildState;
  /** Why it is not ready. */
  readonly message?: string;
}

export interface ExplainedError {
  readonly error?: string;
  /** The messages of the error's `cause`, of that one's `cause`, and so on. */
  readonly errorCauses?: readonly string[];
}

export interface ExplainedReconcile extends ExplainedError {
  /** The `reconcileID` of its log lines. */
  readonly id: string;
  readonly at: string;
  /** So far, while it is `running`. */
  readonly durationMs: number;
  readonly step: "reconcile" | "finalize" | "deleted" | "addFinalizer";
  readonly outcome: "success" | "requeue" | "waiting" | "error" | "timeout" | "running";
  readonly causes: readonly ExplainedCause[];
  /** The delay that it asked for, if its outcome is `requeue`. */
  readonly requeueAfterMs?: number;
  /** Set if its outcome is `waiting`. */
  readonly wait?: ExplainedWait;
  readonly reads?: readonly ExplainedRead[];
  /** How many further reads it made. */
  readonly omittedReads?: number;
  readonly writes: readonly ExplainedWrite[];
  /** How many further writes it made. */
  readonly omittedWrites?: number;
  readonly effects?: readonly ExplainedEffect[];
  /** How many further effects it ran. */
  readonly omittedEffects?: number;
  /** What `ctx.children` found, those that are not ready first. No message is made of a child's fields. */
  readonly children?: readonly ExplainedChild[];
  /** How many further children it listed. */
  readonly omittedChildren?: number;
  readonly traceId?: string;
}

export interface ExplainedLoop {
  /** The controller's write that each call repeats. */
  readonly write: ExplainedWrite;
  /** The paths of the fields that keep changing. */
  readonly fields: readonly string[];
  /**
   * Who changes those fields, if not the write alone.
   * - `writer`: another client, after each write.
   * - `admission`: a mutating webhook or the API server, during each write.
   */
  readonly changedBy?: "writer" | "admission";
  /** The field manager of that other client, once it is known. */
  readonly manager?: string;
}

/** What one controller knows of one object. */
export interface ExplainedObject extends ExplainedError {
  readonly controller: string;
  readonly instance?: string;
  readonly cluster?: string;
  /** The kind that the controller reconciles, where that is known. */
  readonly resource?: string;
  readonly namespace?: string;
  readonly name: string;
  /** If the controller is sharded: the object's shard, and the replica that holds that, if one does. */
  readonly shard?: number;
  readonly replica?: string;
  /** Set if that is another replica, which is the one to ask. */
  readonly elsewhere?: true;
  /**
   * - `working`: a worker has it. `queued`: it waits for one, or for the cache to show its last write.
   * - `delayed`: it waits for `nextAt`. `idle`: it waits for a change.
   * - `waiting`: its last call said what it waits for.
   * - `leftBehind`: its deletion waits for the controller's finalizer, but it is outside the selector.
   * - `notCached`: the controller runs, and has no such object. `notRunning`: the controller does not run here,
   *   or another replica holds the object.
   */
  readonly state:
    | "working"
    | "queued"
    | "delayed"
    | "idle"
    | "waiting"
    | "leftBehind"
    | "notCached"
    | "notRunning";
  /** The state as a sentence, with its reason. */
  readonly message: string;
  readonly problem?: ObjectProblem;
  /** What its last call waits for. */
  readonly wait?: ExplainedWait;
  /** Of its calls in a row. */
  readonly failures?: number;
  /** When the first call began that has failed since the last success. */
  readonly failingSince?: string;
  /** What keeps a looping object going. */
  readonly loop?: ExplainedLoop;
  /** When a requeue, a retry or the slowed call of a loop is due. */
  readonly nextAt?: string;
  /** The causes of the next reconcile, if one is queued or due. */
  readonly nextCauses?: readonly ExplainedCause[];
  /** The latest changes by others that the controller's `filter` dropped, the newest first. */
  readonly filtered?: readonly { readonly at: string; readonly fields: readonly string[] }[];
  /** The newest first. Empty too if its history has made room for others'. */
  readonly reconciles: readonly ExplainedReconcile[];
}

/** The document at `/statusz/objects`. */
export interface Explanation {
  readonly objects: readonly ExplainedObject[];
  /** How many more there are, if the list is cut. */
  readonly omitted?: number;
  /** Set on a replica that neither leads nor holds shards, and so knows of no problem. */
  readonly standby?: true;
  /** Set on a replica that shares the work with others, and so knows only of its own objects. */
  readonly partial?: true;
  /** With no name: the other replicas that report objects with a problem. With one: the leader, if nothing runs here. */
  readonly replicasToAsk?: readonly string[];
}

/** Which objects to explain. With no `name`: those that have a problem, and then those that wait. */
export interface ExplainQuery {
  readonly name?: string | undefined;
  /** Default: any. */
  readonly namespace?: string | undefined;
  readonly controller?: string | undefined;
  /** The CRD of an `each` instance. */
  readonly instance?: string | undefined;
  /** A member cluster. */
  readonly cluster?: string | undefined;
}
