import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { project } from "../support/cli.js";
import { faults, isListOf, startProxy } from "../support/proxy.js";
import { configMap, deadPort, kubeconfigText, launch, writeCertificate } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const { kubeconfig } = cluster;

const elect = (id: string) => ["--leader-elect", "--leader-election-id", id];
const leaseOf = async (name: string) =>
  (await cluster.request("GET", `/apis/coordination.k8s.io/v1/namespaces/default/leases/${name}`)).spec;
const hung = (name: string) => `
  defineController({ name: "${name}", for: Own("${name}"), async reconcile(_, { log }) {
    log.info("working");
    await until(() => false);
  } })`;
const polite = (name: string, stage: string) => `
  defineTask({ name: "${name}", stage: "${stage}", async run({ log, stopping }) {
    log.info("${name} began");
    await aborted(stopping);
    log.info("${name} ended");
  } })`;

test("it starts in stages, and stops in reverse while a reconcile finishes its write", async (context) => {
  const proxy = await startProxy(cluster);
  context.onTestFinished(() => proxy.stop());
  const catalog = proxy.inject(isListOf("customresourcedefinitions"), faults.hold());
  const certificates = project({});
  writeCertificate(certificates, "order");
  await cluster.apply(configMap("order", "order"));
  const cli = launch(
    context,
    `export default [
      defineController({
        name: "order",
        for: Own("order"),
        onStart: ({ log }) => log.info("onStart"),
        async reconcile(object, { cache, client, log, stopping }) {
          log.info("working");
          await aborted(stopping);
          await until(() => cache.get(Own("order"), object).data?.go);
          await client.patch("configmaps", object, { data: { written: stopping.reason } });
          log.info("written");
        },
        onStop: ({ log }) => log.info("onStop"),
      }),
      ${polite("leading", "leader")},
      ${polite("always", "always")},
      defineWebhook({ path: "/admit", admit: () => ({ allowed: true }) }),
    ];`,
    [
      ...elect("order"),
      "--leader-elect-lease-duration=90s",
      "--leader-elect-renew-deadline=60s",
      "--leader-elect-retry-period=100ms",
      "--metrics-bind-address=127.0.0.1:0",
      "--webhook-bind-address=127.0.0.1:0",
      `--webhook-cert-dir=${certificates}`,
      "--log-level=debug",
    ],
    { kubeconfig: proxy.kubeconfig },
  );
  const story = () =>
    cli
      .lines({ message: /^(listening|on[A-Z]\w+|written|.* (began|ended|leader|lease|down|has stopped))$/ })
      .map(
        ({ message, server, stage }) => (server && `${server} up`) || (stage && `${stage} down`) || message,
      );

  await waitFor(() => catalog.hits.length > 0 && cli.lines({ server: "webhooks" }).length > 0);
  expect(await (await cli.fetch("/readyz")).text()).toContain("[-]catalog failed");
  expect((await cli.fetch("/healthz")).status).toBe(200);
  expect(story()).toEqual(["probes up", "metrics up", "webhooks up"]);
  catalog.remove();
  await cli.waitForLine({ message: "working" });
  expect(story().slice(3)).toEqual(["always began", "became the leader", "leading began", "onStart"]);
  expect((await cli.fetch("/readyz")).status).toBe(200);

  cli.signal("SIGTERM");
  await cli.waitForState("order", "stopping", { reason: "Shutdown" });
  expect(await (await cli.fetch("/readyz")).text()).toContain("[-]shutdown failed");
  const { renewTime } = await leaseOf("order");
  await waitFor(async () => (await leaseOf("order")).renewTime > renewTime);
  await cluster.apply(configMap("order", "order", { go: "yes" }));

  expect(await cli.exited).toMatchObject({ code: 0 });
  expect((await cluster.get(configMap("order", "order")))?.data).toEqual({ go: "yes", written: "Shutdown" });
  expect(story().slice(7)).toEqual([
    "shutting down",
    "written",
    "onStop",
    "controllers down",
    "leading ended",
    "leader tasks down",
    "released the lease",
    "leader election down",
    "always ended",
    "always tasks down",
    "catalog down",
    "timelines down",
    "webhooks down",
    "metrics down",
    "probes down",
  ]);
  expect(cli.lines({ message: "shutting down" })).toMatchObject([{ cause: "SIGTERM" }]);
  expect(cli.lines({ level: /warn|error/ })).toEqual([]);
});

test.for(["300ms", "0"])(
  "past a timeout of %s it names only what was still running, releases the lease and exits 1",
  async (timeout, context) => {
    const name = `forced-${timeout}`;
    await cluster.apply(configMap(name, name));
    const cli = launch(
      context,
      `export default [${hung(name)}, ${polite("leading", "leader")}, ${polite("always", "always")},
        defineTask({ name: "deaf", run: () => until(() => false) })];`,
      [...elect(name), `--graceful-shutdown-timeout=${timeout}`],
      { kubeconfig },
    );
    await cli.waitForLine({ message: "working" });
    const { code, stderr } = await cli.stop();
    expect(code).toBe(1);
    const [, blamed] = /^error: still running after the graceful shutdown timeout of [\d.]+ s: (.*)$/m.exec(
      stderr,
    );
    expect(blamed.split(", ").sort()).toEqual(["deaf (run)", `${name} (work on default/${name})`]);
    expect(cli.lines({ message: / began$/ })).toHaveLength(2);
    expect((await leaseOf(name)).holderIdentity).toBe("");
  },
);

test("with a timeout of 0 and nothing at work, SIGINT is a clean stop", async (context) => {
  const cli = launch(
    context,
    `export default [${hung("idle")}, ${polite("leading", "leader")}, ${polite("always", "always")}];`,
    [...elect("idle"), "--graceful-shutdown-timeout=0"],
    { kubeconfig },
  );
  await cli.waitForState("idle", "running");
  expect(await cli.stop("SIGINT")).toMatchObject({ code: 0 });
  expect(cli.lines({ level: /warn|error/ })).toEqual([]);
});

test("a second signal exits 1 at once", async (context) => {
  await cluster.apply(configMap("second", "second"));
  const cli = launch(context, `export default ${hung("second")};`, ["--graceful-shutdown-timeout=1h"], {
    kubeconfig,
  });
  await cli.waitForLine({ message: "working" });
  cli.signal("SIGTERM");
  await cli.waitForLine({ state: "stopping" });
  expect(await cli.stop("SIGINT")).toMatchObject({ code: 1 });
  expect(cli.logs.at(-1)).toMatchObject({ message: "exiting at once on a second signal" });
});

test("SIGHUP restarts in place, a stray rejection ends nothing, and the pod gets Events", async (context) => {
  await cluster.apply(configMap("stray", "stray"));
  const cli = launch(
    context,
    `export default [
      defineController({ name: "stray", for: Own("stray"), reconcile() {
        Promise.reject(new Error("stray rejection"));
      } }),
      defineTask({ name: "broken", run() { throw new Error("no good"); } }),
    ];`,
    elect("hup"),
    { kubeconfig, env: { POD_NAME: "operator-0", POD_UID: "uid-0" } },
  );
  await cli.waitForLine({ message: "unhandled rejection", error: "stray rejection" });
  cli.signal("SIGHUP");
  await cli.waitForLine({ controller: "stray", state: "stopping", reason: "Restart" });
  await cli.waitForState("stray", "running", { starts: 2 });
  expect(cli.lines({ message: /listening|lease|leader/ }).map(({ message }) => message)).toEqual([
    "listening",
    "became the leader",
  ]);

  const events = async () => {
    const path =
      "/api/v1/namespaces/default/events?fieldSelector=involvedObject.uid=uid-0,involvedObject.name=operator-0";
    const { items } = await cluster.request("GET", path);
    return items.map(({ type, reason, message, count }) => ({ text: `${type} ${reason} ${message}`, count }));
  };
  await expect.poll(events).toEqual(
    expect.arrayContaining([
      { text: "Normal ControllerStarted stray is running", count: 2 },
      { text: "Normal ControllerStopped stray is stopping (Restart)", count: 1 },
      {
        text: "Warning ControllerFailed broken is failed (StartFailed)",
        count: expect.any(Number),
      },
    ]),
  );
  expect(await cli.stop()).toMatchObject({ code: 0 });
});

test("no stop waits for an Event on the pod", async (context) => {
  const proxy = await startProxy(cluster);
  context.onTestFinished(() => proxy.stop());
  const events = proxy.inject("/events", faults.hold());
  const module = `export default defineController({ name: "quiet", for: Own("quiet"), reconcile() {} });`;
  const env = { POD_NAME: "operator-1", POD_UID: "uid-1" };
  const cli = launch(context, module, ["--graceful-shutdown-timeout=1h"], {
    kubeconfig: proxy.kubeconfig,
    env,
  });
  await waitFor(() => events.hits.length > 0);
  cli.signal("SIGHUP");
  await cli.waitForState("quiet", "running", { starts: 2 });

  expect(await cli.stop()).toMatchObject({ code: 0 });
  // Waiting would have ended in the warning about a request that timed out.
  expect(cli.lines({ level: /warn|error/ })).toEqual([]);
});

test("a port in use unwinds the start and exits 1 with its cause", async (context) => {
  const { port } = await deadPort(context);
  const cli = launch(
    context,
    `export default ${polite("always", "always")};`,
    [`--metrics-bind-address=127.0.0.1:${port}`],
    {
      kubeconfig,
    },
  );
  const { code, stderr } = await cli.exited;
  expect(code).toBe(1);
  expect(stderr).toMatch(
    new RegExp(`\\nerror: cannot serve metrics on 127.0.0.1:${port}: .*EADDRINUSE.*\\n$`),
  );
  expect(cli.logs.map(({ message }) => message)).toEqual(["listening", "shutting down"]);
});

test("an unreachable server is logged once and tried again, and a stop needs no answer", async (context) => {
  const { port, attempts } = await deadPort(context);
  const folder = project({ config: kubeconfigText({ server: `https://127.0.0.1:${port}` }, { token: "t" }) });
  const cli = launch(context, `export default ${hung("lonely")};`, elect("lonely"), {
    kubeconfig: `${folder}/config`,
  });
  await cli.waitForLine({ level: "warn", message: "the API server is not answering; retrying" });
  const before = attempts();
  await waitFor(() => attempts() >= before + 4);
  await cli.waitForState("lonely", "waiting", { reason: "ClusterUnknown" });
  expect((await cli.fetch("/readyz")).status).toBe(500);
  expect(await cli.stop()).toMatchObject({ code: 0 });
  expect(cli.lines({ level: /warn|error/ })).toHaveLength(1);
});
