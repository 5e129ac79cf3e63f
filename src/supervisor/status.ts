import type { ObjectCounts } from "../definitions/explanation.js";
import type { Report } from "../definitions/report.js";

/** One row of the status: a controller, an instance of one, or a task. */
export interface ControllerStatus extends Report {
  readonly name: string;
  /** The CRD of an `each` instance, or the name under which a task reported. */
  readonly instance?: string;
  /** The member cluster. */
  readonly cluster?: string;
  /** Optional kinds that are absent or unreadable. */
  readonly missing?: readonly string[];
  /** When it entered this state. */
  readonly since: string;
  /** How often it has entered `running`. */
  readonly starts: number;
  /** When its wait began, once it has waited for `stuckAfterMs` to start, to stop or to read the cluster. */
  readonly stalledSince?: string;
  /** While a controller has a run. They are no change of the status. */
  readonly objects?: ObjectCounts;
}

export interface InformerStatus {
  readonly resource: string;
  readonly version: string;
  readonly namespace?: string;
  readonly labelSelector?: string;
  readonly fieldSelector?: string;
  readonly metadataOnly?: boolean;
  /** Set if it follows the metadata, and fetches the contents only of children. */
  readonly byMetadata?: boolean;
  /** Set if it keeps only the objects that are being deleted. */
  readonly deletingOnly?: boolean;
  readonly cluster?: string;
  /** Those that it holds whole. */
  readonly objects: number;
  /** The controllers that share it. */
  readonly users: readonly string[];
}

/** An API server that is not answering. */
export interface Outage {
  /** The member cluster. Unset for the host. */
  readonly cluster?: string;
  /** The latest error. Unset only if messages are withheld. */
  readonly message?: string;
  readonly since: string;
}

/** This replica's part in the work of the sharded controllers. */
export interface ShardStatus {
  /** The most that it holds of any one controller. */
  readonly held: number;
  readonly total: number;
  /** How many replicas divide them. 0 while this one does not know. */
  readonly replicas: number;
  /** Set if something is amiss. */
  readonly message?: string;
}

/** Promises that rejected with no handler, since the process began. */
export interface UnhandledRejections {
  readonly count: number;
  readonly latestAt: string;
  /** The latest one's error. */
  readonly message?: string | undefined;
}

/** How many controllers a {@link ReplicaReport} names. */
export const MOST_TROUBLED = 5;

/** What a replica tells the others of itself, by way of the Leases. */
export interface ReplicaReport {
  /** How many it holds. Unset while no controller is sharded. */
  readonly shards?: number;
  /** Its controllers, their instances and its tasks. */
  readonly rows: Readonly<Record<"total" | "running" | "failed" | "stalled", number>>;
  /** Over all of its controllers. */
  readonly objects: ObjectCounts;
  /** The first few controllers and tasks that have failed, are stalled or have objects with a problem. */
  readonly troubled: readonly string[];
  /** How many more of those there are. */
  readonly omittedTroubled: number;
  readonly unhandledRejections: number;
  readonly shuttingDown?: true;
}

/** One replica of the operator, as this one knows it. */
export interface ReplicaStatus {
  /** It begins with its pod's name. */
  readonly identity: string;
  /** Set for the replica that was asked. */
  readonly self?: true;
  readonly leader: boolean;
  /** Unset if it has given none that can be read, as a replica of an earlier release does not. */
  readonly report?: ReplicaReport;
  /** How old the report is. */
  readonly ageMs?: number;
  /** Set if that is more than the lease duration. */
  readonly stale?: true;
}

/** The document at `/statusz`. */
export interface Status {
  readonly leader: boolean;
  /** Set from the start of a shutdown until its end. */
  readonly shuttingDown?: true;
  /** With leader election: this replica, the leader and those that share the shards, by identity. */
  readonly replicas?: readonly ReplicaStatus[];
  /** Unset while no controller is sharded. */
  readonly shards?: ShardStatus;
  readonly controllers: readonly ControllerStatus[];
  readonly informers: readonly InformerStatus[];
  /** Unset while every API server answers. */
  readonly outages?: readonly Outage[];
  /** Unset until the first, and in a Manager of your own program. */
  readonly unhandledRejections?: UnhandledRejections;
  /** Set if it was asked for from another machine, and so has no `message` anywhere. */
  readonly messagesWithheld?: true;
}

export interface PastState extends Report {
  readonly since: string;
}

/** A stretch of time in which a row was stalled, or one of its objects had a problem. */
export interface Trouble {
  readonly since: string;
  /** Unset while it lasts. */
  readonly until?: string;
}

export interface RowWithHistory extends ControllerStatus {
  /** The oldest first. */
  readonly history: readonly PastState[];
  /** The oldest first. Unset if there has been none. */
  readonly troubles?: readonly Trouble[];
}

/** The document at `/statusz?history`. */
export interface StatusWithHistory extends Status {
  readonly controllers: readonly RowWithHistory[];
  /** Rows that went with their CRD or their member cluster. `since` is when. */
  readonly departed?: readonly RowWithHistory[];
}
