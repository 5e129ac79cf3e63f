import { OBJECT_PROBLEMS } from "../definitions/explanation.js";
import { STATES } from "../definitions/report.js";
import type { Row } from "../supervisor/board.js";
import type { Labels, Metric, Read, Sample } from "../telemetry/metrics.js";
import type { WorkStats } from "../telemetry/work-stats.js";
import type { Parts } from "./parts.js";

const perRow =
  <Value = number>(read: (row: Row, labels: Labels) => Sample<Value>[]): Read<Parts, Value> =>
  (parts) =>
    [...parts.board.rows].flatMap((row) => read(row, labelsOf(row)));
/** A task has no stats. */
const perController = <Value>(read: (stats: WorkStats) => Value) =>
  perRow<Value>(({ stats }, labels) => (stats ? [[labels, read(stats)]] : []));
const perQueue = <Value>(read: (stats: WorkStats) => Value) =>
  perRow<Value>(({ id, stats }, labels) => (stats ? [[{ name: id.name, ...labels }, read(stats)]] : []));
const ifSet = (value: number | undefined): Sample[] => (value === undefined ? [] : [[{}, value]]);
const secondsActive = ({ current }: WorkStats): number[] =>
  [...(current?.active.values() ?? [])].map((startedAt) => (performance.now() - startedAt) / 1000);

/** The names and labels of the first three groups are controller-runtime's, so that its dashboards work. */
// biome-ignore format: one metric on each line
export const METRICS: readonly Metric<Parts>[] = [
  ["controller_runtime_reconcile_total", "counter", "Reconciles, by result.", perRow(({ stats }, labels) =>
    Object.entries(stats?.results ?? {}).map(([result, count]) => [{ ...labels, result }, count]))],
  ["controller_runtime_reconcile_errors_total", "counter", "Reconciles that threw.", perController(({ results }) => results.error)],
  ["controller_runtime_terminal_reconcile_errors_total", "counter", "Reconciles that threw a TerminalError.", perController((stats) => stats.terminalErrors)],
  ["controller_runtime_reconcile_timeouts_total", "counter", "Reconciles that outlasted timeoutMs.", perController((stats) => stats.timeouts)],
  ["controller_runtime_reconcile_time_seconds", "histogram", "How long a reconcile took.", perController((stats) => stats.reconcileTime)],
  ["controller_runtime_max_concurrent_reconciles", "gauge", "Workers.", perController((stats) => stats.workers)],
  ["controller_runtime_active_workers", "gauge", "Workers that are busy.", perController(({ current }) => current?.busyWorkers ?? 0)],

  ["workqueue_depth", "gauge", "Keys that wait for a worker.", perQueue(({ current }) => current?.queue.depth ?? 0)],
  ["workqueue_adds_total", "counter", "Keys that entered the queue.", perQueue((stats) => stats.adds)],
  ["workqueue_retries_total", "counter", "Keys that were requeued with a delay.", perQueue(({ retries, results }) => retries + results.requeue_after)],
  ["workqueue_queue_duration_seconds", "histogram", "How long a key waited.", perQueue((stats) => stats.queueTime)],
  ["workqueue_work_duration_seconds", "histogram", "How long a key was worked on.", perQueue((stats) => stats.workTime)],
  ["workqueue_unfinished_work_seconds", "gauge", "Time spent so far on work in progress.", perQueue((stats) => secondsActive(stats).reduce((a, b) => a + b, 0))],
  ["workqueue_longest_running_processor_seconds", "gauge", "The age of the oldest work in progress.", perQueue((stats) => Math.max(0, ...secondsActive(stats)))],

  ["rest_client_requests_total", "counter", "Requests to API servers.", (parts) =>
    parts.clusters.requestCounts.flatMap((counts) => [...counts]).map(([series, count]) => [requestLabels(series), count])],
  ["leader_election_master_status", "gauge", "1 while this replica holds the Lease.", ({ settings, leads }) =>
    settings.leaderElect ? [[{ name: settings.leaderElectionId ?? "" }, Number(leads)]] : []],

  ["oncrd_controller_state", "gauge", "1 for the state that a controller or task is in.", perRow(({ status }, labels) =>
    STATES.map((state) => [{ ...labels, state }, Number(state === status.state)]))],
  ["oncrd_controller_stalled", "gauge", "1 while a controller or task has waited too long to start, to stop or to read the cluster.", perRow(({ status }, labels) =>
    [[labels, Number(status.stalledSince !== undefined)]])],
  ["oncrd_controller_starts_total", "counter", "Entries into running.", perRow(({ status }, labels) => [[labels, status.starts]])],
  ["oncrd_controller_start_seconds", "histogram", "From the event that allowed a start to running.", perController((stats) => stats.startTime)],
  ["oncrd_objects_in_trouble", "gauge", "Objects that are failing, stuck or looping.", perRow(problemsOf)],
  ["oncrd_objects_waiting", "gauge", "Objects whose last call ended as waiting.", perRow(({ stats, inspector }, labels) =>
    stats ? [[labels, inspector?.counts.waiting ?? 0]] : [])],
  ["oncrd_unhandled_rejections_total", "counter", "Promises that rejected with no handler.", ({ strays }) => ifSet(strays && (strays.rejections?.count ?? 0))],
  ["oncrd_cached_objects", "gauge", "Objects in the shared cache.", (parts) =>
    parts.clusters.informers.map(({ status: { resource, version, cluster }, views }) => [{ resource, version, cluster }, views.size])],
  ["oncrd_shards", "gauge", "Shards that a sharded controller's objects are divided into.", (parts) => ifSet(parts.allocator.status?.total)],
  ["oncrd_shards_held", "gauge", "Shards that this replica holds.", (parts) => ifSet(parts.allocator.status?.held)],
  ["oncrd_shard_replicas", "gauge", "Replicas that divide the shards, as far as this one knows.", (parts) => ifSet(parts.allocator.status?.replicas)],
];

function labelsOf({ id, stats }: Row): Labels {
  // Prometheus gives every target a label called "instance".
  return { controller: id.name, [stats ? "crd" : "part"]: id.instance, cluster: id.cluster };
}

function problemsOf({ stats, inspector }: Row, labels: Labels): Sample[] {
  const counts = inspector?.counts;
  return stats ? OBJECT_PROBLEMS.map((problem) => [{ ...labels, problem }, counts?.[problem] ?? 0]) : [];
}

/** Requests are counted under `code method host`. */
function requestLabels(series: string): Labels {
  const [code, method, host] = series.split(" ");
  return { code, method, host };
}
