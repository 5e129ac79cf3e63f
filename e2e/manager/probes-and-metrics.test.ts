import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { defineController, defineTask, TerminalError } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { standInCRD } from "../support/crds.js";
import { configMap, configMapsOf, controllerOf, gate, manage, samplesOf } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const SERVERS = { healthProbeBindAddress: "127.0.0.1:0", metricsBindAddress: "127.0.0.1:0" };

/** Sends these bytes, and resolves with the status of the answer once the server has hung up. */
function statusFor(address: string, bytes: string): Promise<number> {
  let answer = "";
  const socket = connect(Number(address.split(":")[1]), "127.0.0.1").on("error", () => {});
  socket.on("data", (chunk) => (answer += chunk)).write(bytes);
  return new Promise((resolve) => socket.on("close", () => resolve(Number(answer.split(" ")[1]))));
}

test.concurrent("a client that is slow with its headers, or silent, gets a 408 and delays no other", async (context) => {
  const { address, get } = await manage(context, cluster, SERVERS);
  const addresses = await Promise.all(["probes", "metrics"].map(address));
  const slow = addresses.flatMap((each) =>
    ["", "GET /healthz HTTP/1.1\r\n"].map((bytes) => statusFor(each, bytes)),
  );
  expect(await get("/healthz")).toEqual([200, "ok"]);
  expect(await Promise.all(slow)).toEqual([408, 408, 408, 408]);
});

test.concurrent("a check that hangs fails", async (context) => {
  const { manager, get, lines } = await manage(context, cluster, SERVERS);
  manager.addHealthCheck("hung", () => gate().opened);
  expect(await get("/healthz")).toEqual([
    500,
    "[+]ping ok\n[-]hung failed: reason withheld\nhealthz check failed\n",
  ]);
  expect(lines({ check: "hung" })).toMatchObject([{ error: "no answer within 5 s" }]);
});

test.concurrent("probes answer as the API server's own do, whatever the controllers' states", async (context) => {
  const absent = defineController({ name: "absent", requiresCRD: "absents.example.org", reconcile() {} });
  const { manager, get, lines } = await manage(context, cluster, { ...SERVERS, controllers: [absent] });
  await manager.elected;
  const theirs = async (path: string) => [200, await cluster.kubectl("get", "--raw", path)];
  expect(await get("/readyz")).toEqual(await theirs("/readyz"));
  expect(await get("/healthz/ping")).toEqual(await theirs("/healthz/ping"));
  expect(await get("/readyz?verbose")).toEqual([
    200,
    "[+]ping ok\n[+]catalog ok\n[+]shutdown ok\nreadyz check passed\n",
  ]);

  manager.addReadyCheck("database", () => Promise.reject(new Error("password refused")));
  manager.addReadyCheck("no", () => false);
  expect(await get("/readyz?exclude=no")).toEqual([
    500,
    "[+]ping ok\n[+]catalog ok\n[+]shutdown ok\n[-]database failed: reason withheld\n[+]no excluded: ok\nreadyz check failed\n",
  ]);
  expect(lines({ check: "database" })).toMatchObject([{ level: "warn", error: "password refused" }]);
  expect((await get("/readyz/no"))[0]).toBe(500);
  expect((await get("/readyz/unknown"))[0]).toBe(404);
  expect(await get("/healthz")).toEqual([200, "ok"]);
  expect(() => manager.addReadyCheck("no", () => true)).toThrow('/readyz already has a check called "no"');
});

test.concurrent("a malformed or oversized request gets a 4xx and harms nothing", async (context) => {
  const { manager, address, get, lines } = await manage(context, cluster, SERVERS);
  const head = (line: string, more = "") => `${line} HTTP/1.1\r\nHost: a\r\nConnection: close\r\n${more}\r\n`;
  for (const server of ["probes", "metrics"]) {
    for (const [bytes, status] of [
      ["\x00\x01 nonsense\r\n\r\n", 400],
      [head("GET /", "Content-Length: x\r\n"), 400],
      [head("GET /", `Cookie: ${"a".repeat(20_000)}\r\n`), 431],
      [head("GET /", "Content-Length: 9999999999\r\n"), 413],
      [head("GET /", "Transfer-Encoding: chunked\r\n"), 413],
      [head("DELETE /healthz"), 405],
      [head("GET /%zz?%"), 404],
      [head("GET //"), 404],
      [head("GET *"), 404],
      [head("GET /__proto__"), 404],
    ] as const) {
      expect(await statusFor(await address(server), bytes), bytes.slice(0, 80)).toBe(status);
    }
  }
  expect(lines({ level: "error" })).toEqual([]);
  manager.addMetricsHandler("/broken", () => Promise.reject(new Error("no good")));
  expect(await get("/broken", "metrics")).toEqual([500, "internal error\n"]);
  expect(await get("/healthz")).toEqual([200, "ok"]);
  expect((await get("/metrics", "metrics"))[0]).toBe(200);
});

test.concurrent("metrics count what happened, under controller-runtime's names and labels", async (context) => {
  const busy = gate();
  context.onTestFinished(busy.open);
  let failed = false;
  const counted = controllerOf("counted", ({ metadata: { name } }) => {
    if (name === "terminal") throw new TerminalError("never");
    if (name === "later") return { requeueAfterMs: 3_600_000 };
    if (name !== "flaky" || failed) return;
    failed = true;
    throw new Error("once");
  });
  const blocked = defineController({
    name: "blocked",
    for: configMapsOf("counted"),
    concurrency: 3,
    reconcile: () => busy.opened,
  });
  const timed = defineController({
    name: "timed",
    for: configMapsOf("timed"),
    timeoutMs: 1,
    reconcile: () => busy.opened,
  });
  for (const name of ["fine", "flaky", "later", "terminal"]) await cluster.apply(configMap(name, "counted"));
  await cluster.apply(configMap("timed", "timed"));
  const { get } = await manage(context, cluster, {
    ...SERVERS,
    controllers: [counted, blocked, timed],
    maxRetries: 1,
    gracefulShutdownTimeoutMs: 0,
  });
  const scrape = async () => samplesOf((await get("/metrics", "metrics"))[1]);
  const queue = (name: string) => `{name="${name}",controller="${name}"}`;
  await waitFor(async () => {
    expect(await scrape()).toMatchObject({
      'controller_runtime_reconcile_total{controller="counted",result="success"}': 2,
      'controller_runtime_reconcile_total{controller="counted",result="error"}': 2,
      'controller_runtime_reconcile_total{controller="counted",result="requeue_after"}': 1,
      'controller_runtime_reconcile_total{controller="blocked",result="success"}': 0,
      'controller_runtime_reconcile_errors_total{controller="counted"}': 2,
      'controller_runtime_terminal_reconcile_errors_total{controller="counted"}': 1,
      'controller_runtime_reconcile_timeouts_total{controller="timed"}': 2,
      'controller_runtime_reconcile_time_seconds_count{controller="counted"}': 5,
      'controller_runtime_reconcile_time_seconds_bucket{controller="counted",le="60"}': 5,
      'controller_runtime_reconcile_time_seconds_bucket{controller="counted",le="+Inf"}': 5,
      'controller_runtime_max_concurrent_reconciles{controller="blocked"}': 3,
      'controller_runtime_active_workers{controller="blocked"}': 3,
      'controller_runtime_active_workers{controller="counted"}': 0,
      [`workqueue_depth${queue("blocked")}`]: 1,
      [`workqueue_adds_total${queue("counted")}`]: 5,
      [`workqueue_retries_total${queue("counted")}`]: 2,
      [`workqueue_queue_duration_seconds_count${queue("counted")}`]: 5,
      [`workqueue_work_duration_seconds_count${queue("counted")}`]: 5,
      [`workqueue_unfinished_work_seconds${queue("counted")}`]: 0,
      'oncrd_controller_state{controller="counted",state="running"}': 1,
      'oncrd_controller_state{controller="counted",state="waiting"}': 0,
      'oncrd_controller_starts_total{controller="counted"}': 1,
      'oncrd_controller_start_seconds_count{controller="counted"}': 1,
      'oncrd_cached_objects{resource="configmaps",version="v1"}': 5,
    });
    return true;
  });
  const samples = await scrape();
  const longest = samples[`workqueue_longest_running_processor_seconds${queue("blocked")}`];
  expect(longest).toBeGreaterThan(0);
  expect(samples[`workqueue_unfinished_work_seconds${queue("blocked")}`]).toBeGreaterThan(longest);
  const { host } = new URL(cluster.server);
  expect(samples[`rest_client_requests_total{code="200",method="GET",host="${host}"}`]).toBeGreaterThan(2);
  expect(samples.process_resident_memory_bytes).toBeGreaterThan(0);
});

test.concurrent("a controller's series outlast a stop, while an instance's and a removed one's go", async (context) => {
  const name = "gauges.series.example.com";
  const { manager, waitForState } = await manage(context, cluster, {
    controllers: [
      defineController({ name: "plain", requiresCRD: name, reconcile() {} }),
      defineController({
        name: "every",
        requiresCRD: { each: { group: "series.example.com" } },
        reconcile() {},
      }),
    ],
  });
  await cluster.installCRD(standInCRD(name));
  await waitForState("plain", "running");
  await waitForState("every", "running", { instance: name });
  const scrape = () => manager.metrics.metrics();
  expect(await scrape()).toContain(`oncrd_controller_starts_total{controller="every",crd="${name}"} 1`);
  expect(await scrape()).not.toMatch(/[{,]instance=/);

  await cluster.uninstallCRD(name);
  await waitFor(async () => !(await scrape()).includes(name));
  await waitForState("plain", "waiting");
  expect(samplesOf(await scrape())).toMatchObject({
    'oncrd_controller_starts_total{controller="plain"}': 1,
    'oncrd_controller_state{controller="plain",state="waiting"}': 1,
  });
  await manager.remove("plain");
  expect(await scrape()).not.toContain('"plain"');
});

test.concurrent("docs/reference/metrics.md lists every metric that is not the process's, with its type and labels", async (context) => {
  const task = defineTask({ name: "task", run: ({ report }) => report('a "part"\n', { state: "running" }) });
  const { manager, get } = await manage(context, cluster, {
    ...SERVERS,
    controllers: [defineController({ ...controllerOf("documented"), sharded: true }), task],
    leaderElect: true,
    leaderElectionId: "documented",
  });
  await waitFor(() =>
    manager.status().controllers.some(({ name, state }) => name === "documented" && state === "running"),
  );
  const [, scrape] = await get("/metrics", "metrics");
  const shown = [...scrape.matchAll(/^# TYPE (?!process_|nodejs_)(\w+) (\w+)$/gm)].map(([, name, type]) => {
    const [, labels = ""] = new RegExp(`^${name}(?:_count)?(\\{.*\\})? `, "m").exec(scrape) ?? [];
    return `| \`${name}\` | ${type} | ${[...labels.matchAll(/(\w+)="/g)].map(([, label]) => `\`${label}\``).join(", ")} |`.replace(
      "  ",
      " ",
    );
  });
  const page = readFileSync(new URL("../../docs/reference/metrics.md", import.meta.url), "utf8").replace(
    / +/g,
    " ",
  );
  expect(page.match(/^\| `\w+` \| (counter|gauge|histogram) \|[^|]*\|/gm)).toEqual(shown);
  expect(scrape).toContain('oncrd_controller_starts_total{controller="task",part="a \\"part\\"\\n"} 1');
});
