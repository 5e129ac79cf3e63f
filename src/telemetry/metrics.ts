import type * as PromClient from "prom-client";
import { withoutUndefined } from "../input/without-undefined.js";
import loadPromClient from "./prom-client.cjs";
import type { Histogram } from "./work-stats.js";

export type Labels = Readonly<Record<string, string | undefined>>;
export type Sample<Value = number> = readonly [labels: Labels, value: Value];
export type Read<Source, Value> = (source: Source) => Sample<Value>[];
type Series = { metricName: string; labels: Labels; value: number };

/** Its samples are read when a scrape comes. */
export type Metric<Source> =
  | readonly [name: string, type: "counter" | "gauge", help: string, read: Read<Source, number>]
  | readonly [name: string, type: "histogram", help: string, read: Read<Source, Histogram>];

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

export function createRegistry<Source>(
  metrics: readonly Metric<Source>[],
  source: Source,
): PromClient.Registry {
  const prom = loadPromClient();
  const registry = new prom.Registry();
  prom.collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  for (const [name, type, help, read] of metrics) {
    const options = { name, help, labelNames: LABEL_NAMES, registers: [] };
    if (type === "histogram") {
      // prom-client's Histogram takes only single observations, so `collect` cannot hand it buckets that were
      // counted elsewhere, some before prom-client was loaded. This one reports those in place of its own.
      const get = async () => ({ name, help, type, aggregator: "sum", values: seriesOf(name, read(source)) });
      registry.registerMetric(Object.assign(new prom.Histogram(options), { get, getForPromString: get }));
      continue;
    }
    // Starting afresh drops the series of what has gone. `inc` adds up samples that have the same labels.
    const collect = function (this: PromClient.Counter | PromClient.Gauge): void {
      this.reset();
      for (const [labels, value] of read(source)) this.inc(withoutUndefined(labels), value);
    };
    const Kind = type === "counter" ? prom.Counter : prom.Gauge;
    registry.registerMetric(new Kind({ ...options, collect }));
  }
  return registry;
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
