import { WorkQueue } from "../async/work-queue.js";
import { Histories } from "./explain/histories.js";
import { Finalizer } from "./hooks/finalizer.js";
import { ActiveShards } from "./keys/active-shards.js";
import { Keys } from "./keys/keys.js";
import type { RunOptions } from "./options.js";
import { Subscriptions } from "./reads/subscriptions.js";
import { Ledger } from "./writes/ledger.js";

/** What one run remembers. Each part knows only those above it. */
export interface RunParts {
  readonly queue: WorkQueue;
  readonly keys: Keys;
  readonly ledger: Ledger;
  readonly subscriptions: Subscriptions;
  readonly histories: Histories;
  /** Set if the controller is sharded. */
  readonly activeShards: ActiveShards | undefined;
  readonly finalizer: Finalizer | undefined;
}

/** Nothing more is queued once `closed` has fired. */
export function createParts(run: RunOptions, closed: AbortSignal): RunParts {
  const { controller, cluster, kinds, stats } = run;
  const { finalizer, finalizeOnLeave } = controller;
  const queue = new WorkQueue(closed, stats);
  const localShards = kinds.primary.division?.localShards;
  const keys = new Keys(
    queue,
    kinds.primary,
    run.clock,
    localShards && ((id): boolean => activeShards?.admits(id) === true),
  );
  const activeShards = localShards && new ActiveShards(run, localShards, keys);
  // Without a `condition`, an object that waits does not say so, and so holds up nobody.
  const needGraph = controller.condition ? run.needGraph : undefined;
  const subscriptions = new Subscriptions(keys, needGraph);
  needGraph?.join(subscriptions, { cluster, resource: kinds.primary.resource.name }, closed);
  return {
    queue,
    keys,
    ledger: new Ledger(kinds, keys, run.unshownWrites),
    subscriptions,
    histories: new Histories(keys, run.historyBudget),
    activeShards,
    finalizer: finalizer ? new Finalizer(finalizer, kinds.primary.resource, finalizeOnLeave) : undefined,
  };
}
