import { once } from "node:events";
import { get } from "node:http";
import { text } from "node:stream/consumers";
import { defineController, defineGroup, defineTask, TerminalError } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { BehaviorSubject, map } from "rxjs";
import { afterAll, expect, test, vi } from "vitest";
import { standInCRD } from "../support/crds.js";
import { configMap, configMapsOf, manage } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const SERVERS = { healthProbeBindAddress: "127.0.0.1:0", metricsBindAddress: "127.0.0.1:0" };
const PASSWORD = "hunter2";

async function ask(address, path, options) {
  const [response] = await once(get(`http://${address}${path}`, { agent: false, ...options }), "response");
  return { code: response.statusCode, body: await text(response) };
}

const define = (name, definition) =>
  defineController({ name, for: configMapsOf(name), reconcile() {}, ...definition });

function leak() {
  throw new Error(`cannot log in with ${PASSWORD}`);
}

// Linux alone has the whole of 127/8.
test.runIf(process.platform === "linux")(
  "the text of an error reaches neither an Event nor another address",
  async (context) => {
    vi.stubEnv("POD_NAME", "operator-0");
    context.onTestFinished(() => vi.unstubAllEnvs());
    await cluster.installCRD(standInCRD("widgets.leaks.example.com"));
    for (const name of ["reconcile", "terminal"]) await cluster.apply(configMap(name, name));
    const breaks$ = new BehaviorSubject(false);
    let runs = 0;
    const controllers = [
      define("start", { onStart: leak }),
      define("when", { when: () => breaks$.pipe(map((breaks) => !breaks || leak())) }),
      define("finalizer", { when: leak, finalizer: "example.com/f", finalize() {} }),
      define("reconcile", { reconcile: leak }),
      define("terminal", { reconcile: () => Promise.reject(new TerminalError(PASSWORD)) }),
      defineGroup({ name: "group", when: leak, controllers: [define("member")] }),
      defineController({
        name: "each",
        requiresCRD: { each: { group: "leaks.example.com" } },
        onStart: leak,
        reconcile() {},
      }),
      defineTask({
        name: "task",
        run({ report }) {
          if (++runs === 1) leak();
          report("part", { state: "failed", reason: "Refused", message: PASSWORD });
        },
      }),
    ];
    const { manager, address, waitForState } = await manage(context, cluster, { ...SERVERS, controllers });
    manager.addHealthCheck("own", leak);
    manager.addReadyCheck("own", leak);
    manager.addMetricsHandler("/own", leak);
    await waitForState("when", "running");
    breaks$.next(true);
    for (const name of ["start", "when", "each", "task"]) await waitForState(name, "failed");
    await waitForState("task", "running", { starts: 2 });
    await waitForState("finalizer", "finalizing");
    await waitFor(() => manager.explain().objects.length === 2);
    await cluster.uninstallCRD("widgets.leaks.example.com");

    const [probes, metrics] = [await address("probes"), await address("metrics")];
    const told = async () => {
      const { controllers, departed } = JSON.parse((await ask(probes, "/statusz?history")).body);
      const rows = [...controllers, ...departed].filter((row) => JSON.stringify(row).includes(PASSWORD));
      return rows.map(({ name }) => name).join(" ");
    };
    await expect.poll(told).toBe("finalizer member start task task when each");

    const stranger = { localAddress: "127.0.0.2" };
    for (const [server, path, code] of [
      [probes, "/statusz", 200],
      [probes, "/statusz?history", 200],
      [probes, "/statusz/objects", 403],
      [probes, "/", 200],
      [probes, "/healthz?verbose", 500],
      [probes, "/readyz/own", 500],
      [metrics, "/metrics", 200],
      [metrics, "/own", 500],
    ]) {
      expect(await ask(server, path, stranger), path).toEqual({
        code,
        body: expect.not.stringContaining(PASSWORD),
      });
    }
    expect(JSON.parse((await ask(probes, "/statusz", stranger)).body)).toMatchObject({
      messagesWithheld: true,
      controllers: expect.arrayContaining([
        expect.objectContaining({ name: "start", reason: "StartFailed" }),
      ]),
    });

    const events = async () => (await cluster.request("GET", "/api/v1/namespaces/default/events")).items;
    await expect
      .poll(async () => (await events()).map(({ message }) => message))
      .toEqual(
        expect.arrayContaining(
          [
            /^start is failed \(StartFailed/,
            /^when is stopping \(ConditionFalse/,
            /^finalizer is finalizing \(StartFailed/,
            /^task for part is failed \(Refused/,
          ].map((pattern) => expect.stringMatching(pattern)),
        ),
      );
    expect(JSON.stringify(await events())).not.toContain(PASSWORD);
  },
);

test("a request from 127.0.0.1 is shown everything only if its Host names this machine", async (context) => {
  const controllers = [define("start", { onStart: leak })];
  const { address, waitForState } = await manage(context, cluster, { ...SERVERS, controllers });
  await waitForState("start", "failed");
  const probes = await address("probes");
  const shownTo = async (host) => [
    (await ask(probes, "/statusz", { headers: { host } })).body.includes(PASSWORD),
    (await ask(probes, "/statusz/objects", { headers: { host } })).code,
  ];
  expect(await shownTo("localhost:9000")).toEqual([true, 200]);
  expect(await shownTo("rebound.example.com:8081")).toEqual([false, 403]);
});

test("the error of a child's ready stays out of the condition", async (context) => {
  await cluster.apply(configMap("parent", "parent"));
  const conditions = [];
  const child = { apiVersion: "v1", kind: "Secret", metadata: { name: "child" } };
  const controller = define("parent", {
    owns: ["secrets"],
    async reconcile(_, { children }) {
      conditions.push((await children([{ resource: "secrets", object: child, ready: leak }])).condition);
    },
  });
  const { waitForLine } = await manage(context, cluster, { controllers: [controller] });
  expect((await waitForLine({ message: "reconcile failed" })).error).toContain(PASSWORD);
  expect(conditions[0]).toMatchObject({
    reason: "ChildFailed",
    message: expect.not.stringContaining(PASSWORD),
  });
});
