import { createRequire } from "node:module";
import type { Metric, Registry } from "prom-client";
import type { Histogram, WorkStats } from "./work-stats.js";

type Labels = Readonly<Record<string, string | undefined>>;
type Sample = readonly [labels: Labels, value: number | Histogram];

/** All that a scrape shows, read when it comes. */
export interface Snapshot {
  readonly controllers: readonly {
    readonly labels: Labels & { readonly controller: string };
    /** Every state, with whether it is the present one. */
    readonly states: readonly (readonly [string, boolean])[];
    readonly starts: number;
    /** A task has none. */
    readonly stats: WorkStats | undefined;
  }[];
  readonly informers: readonly { readonly labels: Labels; readonly objects: number }[];
  /** Counts under `code method host`. */
  readonly requests: readonly ReadonlyMap<string, number>[];
  readonly election: { readonly name: string; readonly leader: boolean } | undefined;
}

type Definition = readonly [
  name: string,
  type: "counter" | "gauge" | "histogram",
  help: string,
  read: (snapshot: Snapshot) => Sample[],
];

const perController =
  (read: (stats: WorkStats) => Sample[1], withName = false) =>
  ({ controllers }: Snapshot): Sample[] =>
    controllers.flatMap(({ labels, stats }) =>
      stats ? [[withName ? { name: labels.controller, ...labels } : labels, read(stats)]] : [],
    );
const perQueue = (read: (stats: WorkStats) => Sample[1]) => perController(read, true);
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
  ["controller_runtime_active_workers", "gauge", "Workers that are busy.", perController(({ current }) => current?.active.size ?? 0)],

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
  ["oncrd_controller_starts_total", "counter", "Entries into running.", ({ controllers }) => controllers.map(({ labels, starts }) => [labels, starts])],
  ["oncrd_controller_start_seconds", "histogram", "From the event that allowed a start to running.", perController((stats) => stats.startTime)],
  ["oncrd_cached_objects", "gauge", "Objects in the shared cache.", ({ informers }) => informers.map(({ labels, objects }) => [labels, objects])],
];

/** prom-client is loaded here and not at import, so that a process with no metrics does not pay for it. */
export function createRegistry(snapshot: () => Snapshot): Registry {
  const prom = createRequire(import.meta.url)("prom-client") as typeof import("prom-client");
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
    const get = async () => ({
      name,
      type,
      help,
      aggregator: "sum",
      values: valuesOf(name, read(current())),
    });
    registry.registerMetric({ name, type, help, get, reset() {} } as unknown as Metric);
  }
  return registry;
}

function requestLabels(series: string): Labels {
  const [code, method, host] = series.split(" ");
  return { code, method, host };
}

/** In prom-client's form. Samples with the same labels are added up, as a scrape may not repeat a series. */
function valuesOf(name: string, samples: readonly Sample[]): object[] {
  const values = new Map<string, { metricName: string; labels: Labels; value: number }>();
  const add = (suffix: string, given: Labels, value: number): void => {
    const labels = Object.fromEntries(Object.entries(given).filter(([, text]) => text !== undefined));
    const key = JSON.stringify([suffix, labels]);
    values.set(key, { metricName: name + suffix, labels, value: value + (values.get(key)?.value ?? 0) });
  };
  for (const [labels, value] of samples) {
    if (typeof value === "number") {
      add("", labels, value);
      continue;
    }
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
