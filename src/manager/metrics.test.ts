import { Counter, Gauge, Histogram } from "prom-client";
import { expect, test } from "vitest";
import { createRegistry } from "../telemetry/metrics.js";
import { WorkStats } from "../telemetry/work-stats.js";
import { METRICS } from "./metrics.js";

function registryOf(stats) {
  const controllers = [{ id: { name: "a" }, status: { state: "running", starts: 1 }, stats }];
  const requestCounts = [new Map([["200 GET host", 1]]), new Map([["200 GET host", 2]])];
  const clusters = { informers: [], requestCounts };
  const parts = { board: { rows: controllers }, clusters, settings: {}, allocator: {} };
  return { controllers, registry: createRegistry(METRICS, parts) };
}

test("every scrape shows what was counted, also before there was a registry", async () => {
  const stats = new WorkStats(1);
  stats.results.success = 2;
  stats.startTime.observe(250);
  stats.startTime.observe(100_000);
  const { registry } = registryOf(stats);
  for (const text of [await registry.metrics(), await registry.metrics()]) {
    expect(text.split("\n")).toEqual(
      expect.arrayContaining([
        'controller_runtime_reconcile_total{controller="a",result="success"} 2',
        'rest_client_requests_total{code="200",method="GET",host="host"} 3',
        "# TYPE oncrd_controller_start_seconds histogram",
        'oncrd_controller_start_seconds_bucket{controller="a",le="0.1"} 0',
        'oncrd_controller_start_seconds_bucket{controller="a",le="0.25"} 1',
        'oncrd_controller_start_seconds_bucket{controller="a",le="+Inf"} 2',
        'oncrd_controller_start_seconds_sum{controller="a"} 100.25',
      ]),
    );
  }
});

test("a controller's series go with it", async () => {
  const { controllers, registry } = registryOf(new WorkStats(1));
  expect(await registry.metrics()).toContain('controller="a"');
  controllers.pop();
  expect(await registry.metrics()).not.toContain('controller="a"');
});

test.for([
  ["workqueue_adds_total", Counter],
  ["workqueue_depth", Gauge],
  ["workqueue_work_duration_seconds", Histogram],
])("%s is one of prom-client's own metrics", ([name, type]) => {
  expect(registryOf(undefined).registry.getSingleMetric(name)).toBeInstanceOf(type);
});
