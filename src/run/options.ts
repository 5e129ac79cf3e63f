import type { Clock } from "../async/clock.js";
import type { TimeSlice } from "../async/time-slice.js";
import type { Cluster } from "../cluster/cluster.js";
import type { Controller } from "../definitions/types.js";
import type { Log } from "../telemetry/logger.js";
import type { Tracing } from "../telemetry/tracing.js";
import type { WorkStats } from "../telemetry/work-stats.js";
import type { HistoryBudget } from "./explain/history-budget.js";
import type { Interceptor } from "./interceptor.js";
import type { Limits } from "./lifetime.js";
import type { CachedKinds } from "./reads/cached-kinds.js";
import type { NeedGraph } from "./reads/need-graph.js";
import type { UnshownWrites } from "./writes/unshown-writes.js";

/** What is the same for every run in one cluster. */
export interface CommonOptions {
  readonly cluster: Cluster;
  readonly host: Cluster;
  readonly maxRetries: number;
  readonly resyncPeriodMs: number;
  readonly stuckAfterMs: number;
  readonly slice: TimeSlice;
  readonly historyBudget: HistoryBudget;
  readonly needGraph: NeedGraph;
  readonly tracing: Tracing | undefined;
  readonly clock: Clock;
  readonly interceptor?: Interceptor | undefined;
}

/** All that one run of a controller is given. */
export interface RunOptions extends CommonOptions, Limits {
  readonly controller: Controller;
  /** Synced already. */
  readonly kinds: CachedKinds;
  readonly finalizeOnly: boolean;
  /** The last run may have left some. */
  readonly unshownWrites: UnshownWrites;
  readonly stats: WorkStats;
  readonly log: Log;
}
