// The preview is harmless: nothing in the cluster moves, and nothing outside it is reached.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { serveAggregatedApi, untilDiscovered } from "../authoring/aggregated-api.js";
import { Servers } from "../connecting/servers.js";
import { project, runCli } from "../support/cli.js";
import { objectOf, standInCRD } from "../support/crds.js";
import { findingsOf, linesOf, moduleWith, reportIn, versionsIn } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const crd = standInCRD("ways.example.com");
await cluster.installCRD(crd);
await cluster.apply([
  { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default" } },
  { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" }, data: { a: "1" } },
  {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name: "pod" },
    spec: { containers: [{ name: "a", image: "a" }] },
  },
  {
    apiVersion: "v1",
    kind: "ReplicationController",
    metadata: { name: "set" },
    spec: {
      template: { metadata: { labels: { a: "a" } }, spec: { containers: [{ name: "a", image: "a" }] } },
    },
  },
  objectOf(crd, "one"),
]);

/** A service on TCP and UDP, and a file that a process or a worker would write. */
async function outside() {
  const reached = [];
  const server = createServer((_, response) => response.end("hello")).on("connection", () =>
    reached.push("tcp"),
  );
  const udp = createSocket("udp4").on("message", () => reached.push("udp"));
  await Promise.all([
    once(server.listen(0, "127.0.0.1"), "listening"),
    once(udp.bind(0, "127.0.0.1"), "listening"),
  ]);
  onTestFinished(() => {
    server.close().closeAllConnections();
    udp.close();
  });
  const file = join(project({}), "touched");
  const [{ port }, { port: udpPort }] = [server.address(), udp.address()];
  const prelude = `
    import { execFile, execFileSync, execSync, fork, spawn, spawnSync } from "node:child_process";
    import dgram from "node:dgram";
    import dns from "node:dns";
    import { once } from "node:events";
    import http from "node:http";
    import http2 from "node:http2";
    import net from "node:net";
    import tls from "node:tls";
    import { Worker } from "node:worker_threads";
    import pg from "pg";
    const [host, port, udpPort, file] = ${JSON.stringify(["127.0.0.1", port, udpPort, file])};
    const url = "http://" + host + ":" + port;
    const touch = 'require("fs").writeFileSync(' + JSON.stringify(file) + ', "")';
    const resolverOf = (api) => { const made = new api.Resolver(); made.setServers([host + ":" + udpPort]); return made; };`;
  return { port, prelude, reached: () => [...reached, ...(existsSync(file) ? ["file"] : [])] };
}

const WAYS = {
  fetch: ["fetch(url)", "connect to ADDRESS"],
  http: ['once(http.get(url), "response")', "connect to ADDRESS"],
  http2: ['once(http2.connect(url), "connect")', "connect to ADDRESS"],
  net: ['once(net.connect(port, host), "connect")', "connect to ADDRESS"],
  tls: ['once(tls.connect(port, host), "secureConnect")', "connect to ADDRESS"],
  pg: ["new pg.Client({ host, port }).connect()", "connect to ADDRESS"],
  pool: ['new pg.Pool({ host, port }).query("select 1")', "connect to ADDRESS"],
  udp: ['dgram.createSocket("udp4").send("x", udpPort, host)', "send a UDP packet"],
  dns: ['resolverOf(dns).resolve4("db.test", () => {})', "look up db.test"],
  "dns-promises": ['resolverOf(dns.promises).resolveTxt("db.test")', "look up db.test"],
  spawn: ['once(spawn("touch", [file]), "exit")', "run touch"],
  "exec-file": ['once(execFile("touch", [file]), "exit")', "run touch"],
  "exec-sync": ['execSync("PASSWORD=hunter2 touch " + file)', "run a shell command"],
  "exec-file-sync": ['execFileSync("touch", [file])', "run touch"],
  "spawn-sync": ['spawnSync("touch", [file])', "run touch"],
  fork: ['once(fork("-", { execArgv: ["-e", touch] }), "exit")', "run node"],
  worker: ['once(new Worker(touch, { eval: true }), "exit")', "start a worker thread"],
};

/** A controller for each way. Each hook catches the error, and goes on to write. */
function controllersFor(ways) {
  const each = Object.entries(ways).map(
    ([name, [code]]) => `defineController({
      name: "${name}",
      requiresCRD: "ways.example.com",
      async reconcile(object, ctx) {
        try { await ${code}; } catch {}
        await ctx.setStatus({ "${name}": "went on" });
      },
    })`,
  );
  return `export default [${each}];`;
}

function attemptsOf(ways, port?) {
  return Object.entries(ways)
    .map(
      ([name, [, attempt]]) =>
        `cutShort ${name} one: it tried to ${attempt.replace("ADDRESS", `127.0.0.1:${port}`)}`,
    )
    .sort();
}

test("no hook reaches outside, and one that catches the refusal is cut short all the same", async () => {
  const { port, prelude, reached } = await outside();
  const report = await moduleWith(prelude + controllersFor(WAYS), cluster, onTestFinished).report();
  expect(findingsOf(report).sort()).toEqual(attemptsOf(WAYS, port));
  expect([report.code, report.changes, reached()]).toEqual([2, [], []]);
});

test("no module reaches outside as it loads, from its source or from operator.mjs", async () => {
  const { port, prelude, reached } = await outside();
  const attempts = Object.values(WAYS).map(([code]) => `try { await ${code}; } catch {}`);
  const source = `${prelude}
    if (process.argv.includes("diff")) { ${attempts.join("\n")} }
    ${controllersFor({ idle: ["0"] })}`;
  const module = moduleWith(source, cluster, onTestFinished);
  expect(await runCli(["build", "operator.js", "--external=pg"], module.options)).toMatchObject({ code: 0 });
  const built = await runCli(["diff", "--json"], { ...module.options, main: "build/operator.mjs" });
  const expected = new Set(attemptsOf(WAYS, port).map((line) => line.replace(/ .*?:/, ":")));
  for (const report of [await module.report(), reportIn(built)]) {
    expect(new Set(findingsOf(report))).toEqual(expected);
    expect([report.code, report.changes.length]).toEqual([2, 1]);
  }
  expect(reached()).toEqual([]);
});

test("--allow-network lets the code out, but still runs no effect", async () => {
  const { prelude, reached } = await outside();
  const { fetch, spawn } = WAYS;
  const effect = [`ctx.effect("send the packet", () => ${WAYS.udp[0]})`];
  const module = moduleWith(prelude + controllersFor({ fetch, spawn, effect }), cluster, onTestFinished);
  const report = await module.report(["--allow-network"]);
  expect(findingsOf(report)).toEqual(["effect effect one: send the packet"]);
  expect(report.changes[0].fields.map(({ path }) => path)).toEqual(["status.fetch", "status.spawn"]);
  expect([report.code, reached()]).toEqual([1, ["tcp", "file"]]);
});

const CLIENT_NODE = `
  import { CoreV1Api, Exec, Watch } from "@kubernetes/client-node";
  import { kubeConfigOf } from "oncrd/client-node";
  const core = (ctx) => kubeConfigOf(ctx).makeApiClient(CoreV1Api);
  const settings = { namespace: "default", name: "settings" };`;

test("kubeConfigOf reads, and never writes or executes", async () => {
  const { port, prelude, reached } = await outside();
  const ways = {
    delete: ["core(ctx).deleteNamespacedConfigMap(settings)", "send a DELETE through kubeConfigOf"],
    exec: [
      'new Exec(kubeConfigOf(ctx)).exec("default", "pod", "a", "ls", null, null, null, false)',
      "use the subresource exec",
    ],
    proxy: [
      'ctx.client.subresource("pods", { ...settings, name: "pod" }, "proxy")',
      "use the subresource proxy",
    ],
    watch: [
      'new Promise((done) => new Watch(kubeConfigOf(ctx)).watch("/api/v1/pods", {}, () => done(fetch(url)), () => {}))',
      "connect to ADDRESS",
    ],
  };
  const read = ["ctx.setStatus((await core(ctx).readNamespacedConfigMap(settings)).data)"];
  const before = await versionsIn(cluster);
  const report = await moduleWith(
    prelude + CLIENT_NODE + controllersFor({ ...ways, read }),
    cluster,
    onTestFinished,
  ).report();
  expect(findingsOf(report).sort()).toEqual(attemptsOf(ways, port));
  expect(report.changes[0].fields[0]).toEqual({ path: "status.a", to: "1" });
  expect([await versionsIn(cluster), reached()]).toEqual([before, []]);
});

test("no write of any sort is stored, and no Lease is taken", async () => {
  const source = `
    const key = (name) => ({ namespace: "default", name });
    export default [
      defineTask({ name: "task", run: ({ client }) => client.create("configmaps", { metadata: key("by-task") }) }),
      defineController({
        name: "writer",
        requiresCRD: "ways.example.com",
        owns: ["secrets"],
        finalizer: "example.com/writer",
        condition: "Ready",
        finalize() {},
        onStart: ({ client }) => client.create("namespaces", { metadata: { name: "at-start" } }),
        onStop: ({ client }) => client.create("namespaces", { metadata: { name: "at-stop" } }),
        async reconcile(object, { client, host, children, event }) {
          await event(object, { reason: "Seen", message: "it was seen" });
          await children([{ resource: "secrets", object: { metadata: { name: "child" } } }]);
          await client.update("configmaps", { ...(await client.get("configmaps", key("settings"))), data: {} });
          await client.subresource("replicationcontrollers", key("set"), "scale", { body: { spec: { replicas: 5 } } });
          await client.subresource("pods", key("pod"), "eviction", { body: { deleteOptions: {} } });
          await client.create("roles.rbac.authorization.k8s.io", { metadata: key("role") });
          await host.delete("serviceaccounts", key("default"));
          client.create("configmaps", { metadata: key("unawaited") });
        },
      }),
    ];`;
  const before = await versionsIn(cluster);
  const env = { ONCRD_LEADER_ELECT: "true", ONCRD_LEADER_ELECTION_ID: "lease", POD_NAME: "pod" };
  const report = await moduleWith(source, cluster, onTestFinished).report([], { env });
  expect(await versionsIn(cluster)).toEqual(before);
  expect(findingsOf(report)).toEqual(["unknown task: what it writes, as a preview runs no task"]);
  expect(linesOf(report.changes).filter((line) => !line.startsWith(" "))).toEqual([
    "delete Pod pod",
    "delete ServiceAccount default",
    "update ConfigMap settings",
    "update Scale set",
    "update Way one",
    "create ConfigMap unawaited",
    "create Namespace at-start",
    "create Role role",
    "create Secret child",
  ]);
});

test("its own client gets through with a credential plugin and a proxy", async () => {
  const servers = new Servers(cluster.server, "");
  onTestFinished(() => servers.stop());
  const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }];
  const config = parse(readFileSync(await cluster.kubeconfigFor({ rules }), "utf8"));
  const apiVersion = "client.authentication.k8s.io/v1";
  const answer = JSON.stringify({ apiVersion, kind: "ExecCredential", status: config.users[0].user });
  config.users[0].user = { exec: { apiVersion, command: "echo", args: [answer], interactiveMode: "Never" } };
  config.clusters[0].cluster["proxy-url"] = `http://127.0.0.1:${await servers.httpProxy()}`;
  const kubeconfig = join(project({}), "kubeconfig");
  writeFileSync(kubeconfig, stringify(config));
  const report = await moduleWith(controllersFor({ plain: ["0"] }), cluster, onTestFinished).report([], {
    kubeconfig,
  });
  expect([report.code, findingsOf(report)]).toEqual([1, []]);
  expect(servers.tunnels).not.toEqual([]);
});

test("an aggregated API server gets no write, as it may store even a dry run", async () => {
  const api = await serveAggregatedApi(cluster, { group: "aggregated.test", namespace: "default" });
  onTestFinished(() => api.unregister().finally(api.close));
  await untilDiscovered(cluster, "aggregated.test", "Current");
  const create = [
    'ctx.client.create("readings.aggregated.test", { metadata: { namespace: "default", name: "new" } })',
  ];
  const report = await moduleWith(controllersFor({ create }), cluster, onTestFinished).report();
  expect(findingsOf(report)).toEqual([
    expect.stringMatching(
      /^failed create one: its write to readings.aggregated.test was not sent: an aggregated/,
    ),
  ]);
  expect([report.code, report.changes, api.writes]).toEqual([2, [], []]);
});
