import type { TimeSlice } from "../async/time-slice.js";
import type { Cluster } from "../cluster/cluster.js";
import type { Controller } from "../definitions/types.js";
import type { Log } from "../telemetry/logger.js";
import type { Tracing } from "../telemetry/tracing.js";
import type { WorkStats } from "../telemetry/work-stats.js";
import type { HistoryBudget } from "./explain/history-budget.js";
import type { Limits } from "./lifetime.js";
import type { CachedKinds } from "./reads/cached-kinds.js";
import type { OwnWrite } from "./writes/own-write.js";

/** What is the same for every run in one cluster. */
export interface CommonOptions {
  readonly cluster: Cluster;
  readonly host: Cluster;
  readonly maxRetries: number;
  readonly resyncPeriodMs: number;
  readonly stuckAfterMs: number;
  readonly slice: TimeSlice;
  readonly historyBudget: HistoryBudget;
  readonly tracing: Tracing | undefined;
}

/** All that one run of a controller is given. */
export interface RunOptions extends CommonOptions, Limits {
  readonly controller: Controller;
  /** Synced already. */
  readonly kinds: CachedKinds;
  readonly finalizeOnly: boolean;
  /** What the last run wrote and the cache had yet to show, by key. The run leaves its own here. */
  readonly unshownWrites: Map<string, OwnWrite>;
  readonly stats: WorkStats;
  readonly log: Log;
}
