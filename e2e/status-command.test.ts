import { once } from "node:events";
import { createServer } from "node:http";
import { defineTask } from "oncrd";
import { certificateExpiry, ttl } from "oncrd/controllers";
import { type Cluster, startCluster, waitFor } from "oncrd/testing";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { runCli, startCli } from "./support/cli.js";
import { standInCRD } from "./support/crds.js";
import { troubled } from "./support/troubled.js";

const MESSAGE = "one\ntwo \x1b[2J \x9b2J";
const noisy = defineTask({
  name: "noisy",
  async run({ report, stopping }) {
    report("part", { state: "failed", reason: "ApplyFailed", message: MESSAGE });
    await once(stopping, "abort");
  },
});

let cluster: Cluster;
let address: string;
beforeAll(async () => {
  cluster = await startCluster();
  const running = await run([ttl, certificateExpiry, noisy]);
  address = running.address;
  await running.waitForState("certificate-expiry", "waiting", { reason: "CRDNotFound" });
  await running.waitForState("noisy", "failed");
});
afterAll(() => cluster?.stop());

async function run(controllers, healthProbeBindAddress = "127.0.0.1:0") {
  const running = await cluster.runManager({ controllers, healthProbeBindAddress });
  await running.waitForState(controllers[0].name, "running");
  return { ...running, address: running.logs.find(({ server }) => server === "probes").address };
}

async function serve(handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test("the table says why a controller is not running, and keeps a message as text", async () => {
  const { code, stdout } = await runCli(["status", `http://${address}`]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^CONTROLLER +STATE +REASON +AGE +STARTS +OBJECTS +QUEUED +MESSAGE\n/);
  expect(stdout).toMatch(
    /^certificate-expiry +waiting +CRDNotFound +\w+ +0 +- +- +certificates.cert-manager.io is not installed/m,
  );
  expect(stdout).toMatch(/^ttl +running +- +\w+ +1 +0 +0$/m);
  expect(stdout).toContain("one\\ntwo \\u001b[2J \\u009b2J");
});

test.for(["ADDRESS", "http://ADDRESS/", "http://ADDRESS/statusz"])(
  "--json prints the document of %s",
  async (form) => {
    const { stdout } = await runCli(["status", "--json", form.replace("ADDRESS", address)]);
    expect(stdout).not.toContain("\x9b");
    const { controllers } = await (await fetch(`http://${address}/statusz`)).json();
    expect(JSON.parse(stdout).controllers).toEqual(controllers);
  },
);

test("a path in the address is kept, as a proxy needs it", async () => {
  const body = '{"leader":true,"controllers":[],"informers":[]}';
  const url = await serve((request, response) =>
    response.end(request.url === "/pods/a/proxy/statusz" ? body : ""),
  );
  expect(await runCli(["status", `${url}/pods/a/proxy/`])).toMatchObject({ code: 0, stderr: "" });
});

test("--watch prints each change once, and ends cleanly on Ctrl-C", async () => {
  const table = startCli(["status", "--watch", address]);
  const json = startCli(["status", "--watch", "--json", address]);
  await waitFor(() => table.stdout && json.stdout);
  await cluster.installCRD(standInCRD("certificates.cert-manager.io"));
  await waitFor(
    () =>
      /certificate-expiry +running/.test(table.stdout) &&
      /"certificate-expiry"[^}]*"running"/.test(json.stdout),
  );
  expect(await table.stop("SIGINT")).toMatchObject({ code: 0, stderr: "" });
  const lines = (await json.stop()).stdout.trimEnd().split("\n");
  const documents = lines.map((line) => JSON.stringify(JSON.parse(line).controllers));
  expect(documents).toEqual([...new Set(documents)]);
});

test("--watch outlives a restart of the process, and ends when nobody reads it", async () => {
  const first = await run([ttl]);
  const cli = startCli(["status", "--watch", first.address]);
  await waitFor(() => cli.stdout);
  await first.stop();
  await waitFor(() => cli.stderr.includes("cannot reach"));
  const second = await run([ttl, noisy], first.address);
  await waitFor(() => cli.stdout.includes("noisy"));
  cli.process.stdout.destroy();
  await second.manager.remove("noisy");
  expect(await cli.exited).toMatchObject({ code: 0, stderr: expect.not.stringContaining("EPIPE") });
});

test("a server that cannot be reached is named, without its password", async () => {
  const url = await serve((request) => request.socket.destroy());
  const { code, stderr } = await runCli(["status", url.replace("//", "//user:hunter2@")]);
  expect(code).toBe(1);
  expect(stderr).toContain(`cannot reach ${url}/statusz: `);
  expect(stderr).toContain("kubectl port-forward");
  expect(stderr).not.toMatch(/hunter2|\n +at /);
});

test.for([
  [404, "not found", "answered 404"],
  [200, "<html>", "something other than oncrd's status"],
  [200, '{"leader":true,"controllers":[null]}', "something other than oncrd's status"],
])("another server's answer, %i %s, is not shown as a status", async ([status, body, message]) => {
  const url = await serve((_, response) => response.writeHead(status).end(body));
  expect(await runCli(["status", url])).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test.for(["ftp://127.0.0.1", "not a URL"])("%j is refused with an example", async (url) => {
  const { code, stderr } = await runCli(["status", url]);
  expect(code).not.toBe(0);
  expect(stderr).toContain(`"${url}" is not an HTTP address. Write one like http://127.0.0.1:8081.`);
});

test("an answer that never ends is refused at 16 MiB", async () => {
  const url = await serve((_, response) => response.write(Buffer.alloc(17 * 2 ** 20, "[")));
  expect(await runCli(["status", url], { nodeArgs: ["--max-old-space-size=256"] })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("answered with more than 16 MiB"),
  });
});

test("--check fails for a failed row, and --json still prints the document", async () => {
  const { code, stdout, stderr } = await runCli(["status", "--check", "--json", address]);
  expect({ code, stderr }).toEqual({ code: 1, stderr: "error: the check failed: noisy/part has failed\n" });
  expect(JSON.parse(stdout).leader).toBe(true);
});

test("--check does not go with --watch", async () => {
  expect(await runCli(["status", "--check", "--watch", address])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("cannot be used with"),
  });
});

test("an object that fails and recovers shows in --watch, --check and explain", async () => {
  const shop = troubled(cluster, "shop");
  await shop.create("web", { does: "succeed" });
  const running = await run([shop.controller, certificateExpiry]);
  onTestFinished(running.stop);
  const cli = (...args) => runCli([...args, running.address]);
  const counts = () => running.manager.status().controllers.find(({ name }) => name === "shop").objects;
  const watch = startCli(["status", "--watch", "--json", running.address]);
  await waitFor(() => watch.stdout);
  expect(await cli("status", "--check")).toMatchObject({ code: 0, stderr: "" });

  await shop.change("web", { does: "fail", error: MESSAGE });
  await waitFor(() => counts().failing === 1 && watch.stdout.includes('"failing":1'));
  const [check, list, story, json] = await Promise.all([
    cli("status", "--check"),
    cli("explain"),
    cli("explain", "default/web"),
    cli("explain", "--json", "--controller", "shop", "web"),
  ]);
  const escaped = "one\\ntwo \\u001b[2J \\u009b2J";
  expect(check).toMatchObject({ code: 1, stderr: "error: the check failed: shop has 1 failing\n" });
  expect(list.stdout).toContain(`shop         default/web   failing   ${escaped}`);
  expect(story).toMatchObject({ code: 0, stderr: "" });
  expect(story.stdout).toMatch(/^default\/web \(configmaps, controller shop\)\n {2}failing +its last/);
  expect(story.stdout).toContain(`error      ${escaped}\n  caused by  connection refused\n`);
  expect(JSON.parse(json.stdout).objects).toMatchObject([
    { name: "web", problem: "failing", error: MESSAGE },
  ]);

  await shop.change("web", { does: "succeed" });
  await waitFor(() => /"failing":1.*"name":"shop"[^\n]*"failing":0/s.test(watch.stdout));
  expect((await cli("explain", "web")).stdout).toMatch(/because +it was changed: data\.does\n/);
  expect((await cli("explain")).stdout).toBe("No object is failing, stuck or looping.\n");
});

test("objects that wait show in status, explain and the metrics, with what they read, and fail no check", async () => {
  const bank = troubled(cluster, "bank");
  await bank.create("vault", { does: "need", secret: "admin" });
  await bank.create("till", { does: "wait", error: MESSAGE });
  const running = await cluster.runManager({
    controllers: [bank.controller],
    healthProbeBindAddress: "127.0.0.1:0",
    metricsBindAddress: "127.0.0.1:0",
  });
  onTestFinished(running.stop);
  await running.settled();
  const addressOf = (name) => running.logs.find(({ server }) => server === name).address;
  const cli = (...args) => runCli([...args, addressOf("probes")]);
  const metrics = async () => (await fetch(`http://${addressOf("metrics")}/metrics`)).text();

  const [status, list] = await Promise.all([cli("status", "--check"), cli("explain")]);
  expect(status).toMatchObject({ code: 0, stderr: "" });
  expect(status.stdout).toMatch(
    /^bank +running .* 2 objects waiting\n.*"oncrd explain" lists the objects that wait/ms,
  );
  expect(list.stdout).toMatch(
    /default\/vault +waiting +ReferenceNotFound: the Secret "default\/admin" does not exist/,
  );
  expect(list.stdout).toMatch(/default\/till +waiting +InUse: one\\ntwo \\u001b/);
  expect(await metrics()).toMatch(/^oncrd_objects_waiting\{controller="bank".*\} 2$/m);

  const secret = { metadata: { name: "admin" }, stringData: { password: "hunter2" } };
  await cluster.request("POST", "/api/v1/namespaces/default/secrets", secret);
  await running.settled();
  const { stdout } = await cli("explain", "vault");
  const lines = stdout.split("\n").filter((line) => /^ {4}(because|read|waits) /.test(line));
  expect(lines.map((line) => line.trim().replace(/ +/, " "))).toEqual([
    "because the secrets default/admin that it reads was created",
    "read list secrets in default by controller: 0 objects",
    "read need secrets default/admin: found",
    "because it was there when the controller started",
    "read list secrets in default by controller: 0 objects",
    "read need secrets default/admin: not found",
    'waits ReferenceNotFound: the Secret "default/admin" does not exist',
  ]);
  expect(JSON.stringify([running.logs, running.manager.explain({ name: "vault" })])).not.toMatch(
    new RegExp(`hunter2|${btoa("hunter2")}`),
  );
  expect(await metrics()).toMatch(/^oncrd_objects_waiting\{controller="bank".*\} 1$/m);
});

describe("explain", () => {
  test("says why no controller has an object", async () => {
    const { code, stdout } = await runCli(["explain", "default/nothing", address]);
    expect(code).toBe(0);
    expect(stdout).toContain("No controller is reconciling default/nothing.");
    expect(stdout).toMatch(/^ {2}ttl +.*oncrd\.dev\/expires=true/m);
  });

  test.for([
    [["a/b/c"], "Write NAME or NAMESPACE/NAME"],
    [["web", "--controller", "tll"], '"tll"'],
  ])("refuses %j as a wrong command line", async ([args, message]) => {
    expect(await runCli(["explain", ...args, address])).toMatchObject({
      code: 2,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });

  test.for([
    [403, "only loopback", "kubectl exec"],
    [200, '{"objects":[{"name":"web"}]}', "something other than oncrd's objects"],
  ])("says what to make of the answer %i %s", async ([status, body, message]) => {
    const url = await serve((_, response) => response.writeHead(status).end(body));
    expect(await runCli(["explain", "web", url])).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });
});

test("explain asks whether a server that answers 404 is the right one", async () => {
  const url = await serve((_, response) => response.writeHead(404).end("not found\n"));
  expect(await runCli(["explain", "web", url])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("answered 404. Is this the operator's --health-probe-bind-address?"),
  });
});
