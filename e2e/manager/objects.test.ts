import { symlinkSync } from "node:fs";
import { get as httpGet } from "node:http";
import { join } from "node:path";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { project, ROOT, startCli } from "../support/cli.js";
import { configMap, controllerOf, launch, manage, samplesOf } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const { kubeconfig } = cluster;
const PROBES = { healthProbeBindAddress: "127.0.0.1:0" };

test("/statusz/objects lists the objects in trouble, and gives any by its name", async (context) => {
  for (const name of ["good", "bad"]) await cluster.apply(configMap(name, "listed"));
  const controller = controllerOf("listed", ({ metadata }) => {
    if (metadata.name === "bad") throw new Error("no");
  });
  const { get } = await manage(context, cluster, { ...PROBES, controllers: [controller], maxRetries: 0 });
  const json = async (path) => JSON.parse((await get(path))[1]);
  await waitFor(
    async () => (await json("/statusz/objects?name=good")).objects[0].reconciles[0]?.outcome === "success",
  );
  expect(await json("/statusz/objects")).toMatchObject({
    objects: [{ name: "bad", problem: "failing", error: "no" }],
  });
  expect(await json("/statusz/objects?name=good&namespace=default&controller=listed")).toMatchObject({
    objects: [{ name: "good", state: "idle" }],
  });
  expect((await json("/statusz")).controllers[0].objects).toEqual({
    total: 2,
    queued: 0,
    waiting: 0,
    failing: 1,
    stuck: 0,
    looping: 0,
  });
});

test.for([
  ["name=", "name must be"],
  ["name=shop/web", "no slash"],
  [`name=${"a".repeat(1025)}`, "at most 1,024"],
  ["name=a&name=b", '"name" is given twice'],
  ["namespace=a%0Ab", "namespace must be"],
  ["controller=%1B[2J", "controller must be"],
  ["controller=nobody", 'nothing is called "nobody"'],
  ["instance=widgets", 'instance: nothing is called "widgets"'],
  ["cluster=hots", 'cluster: nothing is called "hots". The names are: host.'],
  ["metadata=a", 'unknown field "metadata"'],
  ["__proto__=a", 'unknown field "__proto__"'],
])(
  "/statusz/objects answers a bad query with 400 and one line, case %#",
  async ([query, message], context) => {
    const { get } = await manage(context, cluster, PROBES);
    const [code, text] = await get(`/statusz/objects?${query}`);
    expect([code, text]).toEqual([400, expect.stringMatching(/^[ -~]+\n$/)]);
    expect(text).toContain(message);
  },
);

// Linux alone has the whole of 127/8.
test.runIf(process.platform === "linux")(
  "any other address gets the counts, but not the objects",
  async (context) => {
    const { address } = await manage(context, cluster, PROBES);
    const root = `http://${await address("probes")}`;
    const codeOf = (path) =>
      new Promise((resolve, reject) => {
        const options = {
          localAddress: "127.0.0.6",
          agent: false,
          headers: { "x-forwarded-for": "127.0.0.1" },
        };
        httpGet(root + path, options, (response) => resolve(response.resume().statusCode)).on(
          "error",
          reject,
        );
      });
    expect([await codeOf("/statusz"), await codeOf("/statusz/objects")]).toEqual([200, 403]);
  },
);

test("--stuck-after says when a call is stuck", async (context) => {
  await cluster.apply(configMap("slow", "slow"));
  const module = `export default defineController({ name: "slow", for: Own("slow"), reconcile: (_, { stopping }) => aborted(stopping) })`;
  const cli = launch(context, module, ["--stuck-after", "10ms", "--metrics-bind-address", "127.0.0.1:0"], {
    kubeconfig,
  });
  await waitFor(async () => (await cli.status()).controllers[0].objects?.stuck === 1);
  const series = Object.entries(samplesOf(await cli.metrics())).filter(([name]) =>
    name.startsWith("oncrd_objects"),
  );
  expect(series).toEqual([
    ['oncrd_objects_in_trouble{controller="slow",problem="failing"}', 0],
    ['oncrd_objects_in_trouble{controller="slow",problem="stuck"}', 1],
    ['oncrd_objects_in_trouble{controller="slow",problem="looping"}', 0],
    ['oncrd_objects_waiting{controller="slow"}', 0],
  ]);
});

test.for(["js", "ts"])(
  "oncrd run serves the default registry of a module in %s, with no name twice",
  async (extension) => {
    const file = `module.${extension}`;
    const cwd = project({
      [file]: `
      import { defineTask } from "oncrd";
      import { collectDefaultMetrics, Counter, Gauge, register } from "prom-client";
      collectDefaultMetrics();
      register.setDefaultLabels({ team: "a" });
      new Gauge({ name: "broken", help: "Throws.", collect() { throw new Error("no"); } });
      export default defineTask({ name: "t", run: () => new Counter({ name: "late_total", help: "Made in a run." }).inc(3) });`,
    });
    symlinkSync(join(ROOT, "node_modules/prom-client"), join(cwd, "node_modules/prom-client"));
    const cli = startCli(["run", file, "--metrics-bind-address", "127.0.0.1:0"], { cwd, kubeconfig });
    await waitFor(async () => samplesOf(await cli.metrics())['late_total{team="a"}'] === 3);
    const types = (await cli.metrics()).match(/^# TYPE \S+/gm);
    expect(types).toEqual([...new Set(types)]);
    expect(types).toEqual(
      expect.arrayContaining(["# TYPE oncrd_controller_state", "# TYPE process_cpu_seconds_total"]),
    );
    await cli.waitForLine({ message: "cannot collect a metric", metric: "broken" });
  },
);

test("tracing is loaded only on request, and says so if there is no SDK", async (context) => {
  await cluster.apply(configMap("traced", "traced"));
  const module = `
    import { createRequire } from "node:module";
    const isLoaded = () => Object.keys(createRequire(import.meta.url).cache).some((path) => path.includes("@opentelemetry"));
    export default defineController({ name: "traced", for: Own("traced"), reconcile: (_, { log }) => log.info("asked", { loaded: isLoaded() }) })`;
  const [off, on] = [[], ["--tracing"]].map((flags) => launch(context, module, flags, { kubeconfig }));
  const lines = await Promise.all([off, on].map((cli) => cli.waitForLine({ message: "asked" })));
  expect(lines.map(({ loaded, trace_id }) => [loaded, trace_id])).toEqual([
    [false, undefined],
    [true, undefined],
  ]);
  expect([off, on].map((cli) => cli.lines({ message: /no OpenTelemetry SDK/ }).length)).toEqual([0, 1]);
});
