import type * as PromClient from "prom-client";
import { withoutUndefined } from "../input/without-undefined.js";
import loadPromClient from "./prom-client.cjs";
import type { Histogram, WorkStats } from "./work-stats.js";

type Labels = Readonly<Record<string, string | undefined>>;
type Series = { metricName: string; labels: Labels; value: number };
type Sample<Value = number> = readonly [labels: Labels, value: Value];
type ShardCount = "held" | "total" | "replicas";

/** All that a scrape shows, read when it comes. */
export interface Snapshot {
  readonly controllers: readonly {
    readonly labels: Labels & { readonly controller: string };
    /** Every state, with whether it is the present one. */
    readonly states: readonly (readonly [string, boolean])[];
    readonly starts: number;
    readonly stalled: boolean;
    /** A task has none. */
    readonly stats: WorkStats | undefined;
    /** How many of its objects have each problem. */
    readonly problems: readonly (readonly [string, number])[];
  }[];
  readonly informers: readonly { readonly labels: Labels; readonly objects: number }[];
  /** Counts under `code method host`. */
  readonly requests: readonly ReadonlyMap<string, number>[];
  readonly election: { readonly name: string; readonly leader: boolean } | undefined;
  /** Unset while no controller is sharded. */
  readonly shards: Readonly<Record<ShardCount, number>> | undefined;
  /** Unset where the process is not ours, and they are not counted. */
  readonly unhandledRejections?: number | undefined;
}

type Read<Value> = (snapshot: Snapshot) => Sample<Value>[];
type Definition =
  | readonly [name: string, type: "counter" | "gauge", help: string, read: Read<number>]
  | readonly [name: string, type: "histogram", help: string, read: Read<Histogram>];

/** Every label that a series may have. */
const LABEL_NAMES = [
  "name",
  "controller",
  "crd",
  "part",
  "cluster",
  "result",
  "state",
  "problem",
  "code",
  "method",
  "host",
  "resource",
  "version",
];

const perController =
  <Value>(read: (stats: WorkStats) => Value, withName = false): Read<Value> =>
  ({ controllers }) =>
    controllers.flatMap(({ labels, stats }) =>
      stats ? [[withName ? { name: labels.controller, ...labels } : labels, read(stats)]] : [],
    );
const perQueue = <Value>(read: (stats: WorkStats) => Value) => perController(read, true);
const ofShards =
  (count: ShardCount): Read<number> =>
  ({ shards }) =>
    shards ? [[{}, shards[count]]] : [];
const secondsActive = ({ current }: WorkStats): number[] =>
  [...(current?.active.values() ?? [])].map((startedAt) => (performance.now() - startedAt) / 1000);

/** The names and labels of the first three groups are controller-runtime's, so that its dashboards work. */
// biome-ignore format: one metric on each line
const DEFINITIONS: readonly Definition[] = [
  ["controller_runtime_reconcile_total", "counter", "Reconciles, by result.", ({ controllers }) =>
    controllers.flatMap(({ labels, stats }) => Object.entries(stats?.results ?? {}).map(([result, count]): Sample => [{ ...labels, result }, count]))],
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

  ["rest_client_requests_total", "counter", "Requests to API servers.", ({ requests }) =>
    requests.flatMap((counts) => [...counts]).map(([series, count]) => [requestLabels(series), count])],
  ["leader_election_master_status", "gauge", "1 while this replica holds the Lease.", ({ election }) =>
    election ? [[{ name: election.name }, Number(election.leader)]] : []],

  ["oncrd_controller_state", "gauge", "1 for the state that a controller or task is in.", ({ controllers }) =>
    controllers.flatMap(({ labels, states }) => states.map(([state, isIn]): Sample => [{ ...labels, state }, Number(isIn)]))],
  ["oncrd_controller_stalled", "gauge", "1 while a controller or task has waited too long to start, to stop or to read the cluster.", ({ controllers }) =>
    controllers.map(({ labels, stalled }) => [labels, Number(stalled)])],
  ["oncrd_controller_starts_total", "counter", "Entries into running.", ({ controllers }) => controllers.map(({ labels, starts }) => [labels, starts])],
  ["oncrd_controller_start_seconds", "histogram", "From the event that allowed a start to running.", perController((stats) => stats.startTime)],
  ["oncrd_objects_in_trouble", "gauge", "Objects that are failing, stuck or looping.", ({ controllers }) =>
    controllers.flatMap(({ labels, problems }) => problems.map(([problem, count]): Sample => [{ ...labels, problem }, count]))],
  ["oncrd_unhandled_rejections_total", "counter", "Promises that rejected with no handler.", ({ unhandledRejections }) =>
    unhandledRejections === undefined ? [] : [[{}, unhandledRejections]]],
  ["oncrd_cached_objects", "gauge", "Objects in the shared cache.", ({ informers }) => informers.map(({ labels, objects }) => [labels, objects])],
  ["oncrd_shards", "gauge", "Shards that a sharded controller's objects are divided into.", ofShards("total")],
  ["oncrd_shards_held", "gauge", "Shards that this replica holds.", ofShards("held")],
  ["oncrd_shard_replicas", "gauge", "Replicas that divide the shards, as far as this one knows.", ofShards("replicas")],
];

export function createRegistry(snapshot: () => Snapshot): PromClient.Registry {
  const prom = loadPromClient();
  const registry = new prom.Registry();
  prom.collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  // One snapshot serves all the metrics of a scrape, which asks for them in one go.
  let taken: Snapshot | undefined;
  const current = (): Snapshot => {
    if (!taken) queueMicrotask(() => (taken = undefined));
    taken ??= snapshot();
    return taken;
  };
  for (const [name, type, help, read] of DEFINITIONS) {
    const options = { name, help, labelNames: LABEL_NAMES, registers: [] };
    if (type === "histogram") {
      registry.registerMetric(countedHistogram(prom, options, () => read(current())));
      continue;
    }
    // Starting afresh drops the series of what has gone. `inc` adds up samples that have the same labels.
    const collect = function (this: PromClient.Counter | PromClient.Gauge): void {
      this.reset();
      for (const [labels, value] of read(current())) this.inc(withoutUndefined(labels), value);
    };
    const Metric = type === "counter" ? prom.Counter : prom.Gauge;
    registry.registerMetric(new Metric({ ...options, collect }));
  }
  return registry;
}

/**
 * prom-client's Histogram takes only single observations, so `collect` cannot hand it buckets that were
 * counted elsewhere, some before prom-client was loaded. This one reports those in place of its own.
 */
function countedHistogram(
  prom: ReturnType<typeof loadPromClient>,
  options: { name: string; help: string; registers: PromClient.Registry[] },
  read: () => Sample<Histogram>[],
): PromClient.Histogram {
  const blank = new prom.Histogram(options);
  class CountedHistogram extends prom.Histogram {
    override async get() {
      const values = seriesOf(options.name, read());
      return { ...(await blank.get()), values };
    }

    /** What a registry calls in place of `get`, on a metric that has it. */
    getForPromString() {
      return this.get();
    }
  }
  return new CountedHistogram(options);
}

function requestLabels(series: string): Labels {
  const [code, method, host] = series.split(" ");
  return { code, method, host };
}

/** A histogram's series. Samples with the same labels are added up, as a scrape may not repeat a series. */
function seriesOf(name: string, samples: readonly Sample<Histogram>[]): Series[] {
  const values = new Map<string, Series>();
  const add = (suffix: string, given: Labels, value: number): void => {
    const labels = withoutUndefined(given);
    const key = JSON.stringify([suffix, labels]);
    values.set(key, { metricName: name + suffix, labels, value: value + (values.get(key)?.value ?? 0) });
  };
  for (const [labels, value] of samples) {
    let total = 0;
    for (const [index, count] of value.counts.entries()) {
      total += count;
      add("_bucket", { ...labels, le: String(value.bounds[index] ?? "+Inf") }, total);
    }
    add("_sum", labels, value.sum);
    add("_count", labels, total);
  }
  return [...values.values()];
}
