import { copyFileSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { AuthenticationV1Api, CoreV1Api, Exec, type KubeConfig, Log, Watch } from "@kubernetes/client-node";
import { defineController, defineTask, defineWebhook } from "oncrd";
import { kubeConfigOf } from "oncrd/client-node";
import { BehaviorSubject } from "rxjs";
import { afterEach, expect, test, vi } from "vitest";
import { build } from "../build/support.js";
import { PROXY_LOGIN_IN_URL } from "../connecting/servers.js";
import {
  apiHost,
  carol,
  cluster,
  direct,
  jwt,
  port,
  proxy,
  ROBOT,
  root,
  servers,
  token,
} from "../connecting/stage.js";
import {
  base64,
  configMap,
  configMapsOf,
  controllerOf,
  kubeconfigText,
  listening,
  manage,
} from "../manager/support.js";
import { project, ROOT, startCli } from "../support/cli.js";

afterEach(() => void vi.restoreAllMocks());

const userOf = async (config) =>
  (await config.makeApiClient(AuthenticationV1Api).createSelfSubjectReview({ body: {} })).status.userInfo;

/** The ctx of a task, in a Manager with these options. */
async function taskIn(context, options) {
  const run = vi.fn();
  await manage(context, cluster, { controllers: [defineTask({ name: "t", run })], ...options });
  await expect.poll(() => run).toHaveBeenCalled();
  return run.mock.calls[0][0];
}

async function taskWith(context, entry, user, files = {}) {
  const folder = project({ config: kubeconfigText(entry, user), ...files });
  return { ctx: await taskIn(context, { kubeconfig: join(folder, "config") }), folder };
}

test("a controller reads with a generated API, and starts no request once it has stopped", async (context) => {
  await cluster.apply(configMap("a", "read", { colour: "red" }));
  let config: KubeConfig;
  let data: unknown;
  const controller = controllerOf("read", async ({ metadata: { name, namespace } }, ctx) => {
    config = kubeConfigOf(ctx);
    ({ data } = await config.makeApiClient(CoreV1Api).readNamespacedConfigMap({ name, namespace }));
  });
  const { stop } = await manage(context, cluster, { controllers: [controller] });
  await expect.poll(() => data).toEqual({ colour: "red" });
  expect(config.exportConfig()).not.toContain(token);
  await stop();
  const output = new PassThrough();
  for (const start of [
    () => userOf(config),
    () => new Log(config).log("default", "a", "main", output),
    () => new Exec(config).exec("default", "a", "main", "true", output, null, null, false),
  ])
    await expect(start()).rejects.toThrow("the request was aborted");
});

test("no request starts once the lease may have run out, even before a timer has said so", async (context) => {
  const ctx = await taskIn(context, { leaderElect: true, leaderElectionId: "frozen" });
  const config = kubeConfigOf(ctx);
  expect(await userOf(config)).toMatchObject({ username: "admin" });
  vi.spyOn(performance, "now").mockReturnValue(performance.now() + 3_600_000);
  expect(ctx.signal.aborted).toBe(false);
  await expect(config.applyToHTTPSOptions({})).rejects.toThrow(/lease/i);
});

test("in a member cluster it has the member's address and credentials", async (context) => {
  await cluster.apply(configMap("b", "member"));
  await cluster.kubectl(
    "create",
    "clusterrolebinding",
    "robot",
    "--clusterrole=cluster-admin",
    `--user=${ROBOT}`,
  );
  const server = `https://localhost:${port.prefixed}/k8s/c-1`;
  const member = kubeconfigText({ server, "certificate-authority-data": base64(root.cert) }, { token: jwt });
  let seen: unknown;
  const controller = defineController({
    name: "member",
    clusters: "members",
    for: configMapsOf("member"),
    async reconcile(_, ctx) {
      const config = kubeConfigOf(ctx);
      seen = { server: config.getCurrentCluster().server, ...(await userOf(config)) };
    },
  });
  await manage(context, cluster, {
    controllers: [controller],
    clusters: new BehaviorSubject(new Map([["edge", member]])),
  });
  await expect.poll(() => seen).toMatchObject({ server, username: ROBOT });
});

test("each group that is impersonated stays a group of its own", async (context) => {
  const { ctx } = await taskWith(context, direct, {
    token,
    as: "jo",
    "as-groups": ["system:masters", "a,b"],
  });
  const groups = ["system:masters", "a,b", "system:authenticated"];
  expect(await userOf(kubeConfigOf(ctx))).toMatchObject({ username: "jo", groups });
});

test("a webhook can use it", async (context) => {
  const validate = async (_, ctx) => `asked as ${(await userOf(kubeConfigOf(ctx))).username}`;
  await manage(context, cluster, {
    controllers: [defineWebhook({ name: "w", for: "configmaps", validate })],
  });
  await expect(cluster.apply(configMap("c", "webhook"))).rejects.toThrow("asked as admin");
});

test("a KubeConfig that is kept picks up a rotated token", async (context) => {
  const { ctx, folder } = await taskWith(context, direct, { tokenFile: "token" }, { token });
  const config = kubeConfigOf(ctx);
  expect(await userOf(config)).toMatchObject({ username: "admin" });
  writeFileSync(join(folder, "token"), jwt);
  vi.spyOn(performance, "now").mockReturnValue(performance.now() + 61_000);
  expect(await userOf(config)).toMatchObject({ username: ROBOT });
});

test("requests, streams and WebSockets go through the proxy, with the client certificate", async (context) => {
  await cluster.kubectl(
    "create",
    "clusterrolebinding",
    "carol",
    "--clusterrole=cluster-admin",
    "--user=carol",
  );
  const entry = { ...direct, "proxy-url": `http://${PROXY_LOGIN_IN_URL}@${proxy.login}` };
  const user = { "client-certificate-data": base64(carol.cert), "client-key-data": base64(carol.key) };
  const config = kubeConfigOf((await taskWith(context, entry, user)).ctx);
  expect(await userOf(config)).toMatchObject({ username: "carol" });

  // Each watch keeps its connection, so together they need more than the pool has idle.
  servers.tunnels.length = 0;
  const watched = new Set();
  for (let index = 0; index < 12; index++) {
    const watch = await new Watch(config).watch(
      "/api/v1/namespaces",
      { resourceVersion: "0" },
      (type) => type === "ADDED" && watched.add(index),
      () => {},
    );
    context.onTestFinished(() => watch.abort());
  }
  await expect.poll(() => watched.size).toBe(12);
  expect(servers.tunnels).toContain(apiHost);

  // A user with no rights would get a 403.
  const exec = new Exec(config).exec(
    "default",
    "absent",
    "main",
    "true",
    new PassThrough(),
    null,
    null,
    false,
  );
  await expect(exec).rejects.toMatchObject({ message: "Unexpected server response: 404" });
});

test("its agent serves no other address, as after a redirect", async (context) => {
  let requests = 0;
  const other = createServer((_, response) => response.end(String(++requests)));
  context.onTestFinished(() => void other.close());
  const config = kubeConfigOf(
    (await taskWith(context, { server: `http://127.0.0.1:${port.plain}` }, { token })).ctx,
  );
  expect(await userOf(config)).toMatchObject({ username: "admin" });
  config.getCurrentCluster().server = `http://127.0.0.1:${await listening(other)}`;
  await expect(userOf(config)).rejects.toThrow(`reaches only 127.0.0.1:${port.plain}`);
  expect(requests).toBe(0);
});

test("anything but a hook's ctx is refused", () => {
  for (const ctx of [undefined, {}, { client: {} }]) expect(() => kubeConfigOf(ctx)).toThrow("takes the ctx");
});

const MODULE = `
  import { CoreV1Api } from "@kubernetes/client-node";
  import { defineTask } from "oncrd";
  import { kubeConfigOf } from "oncrd/client-node";
  export default defineTask({
    name: "t",
    async run(ctx) {
      const { metadata } = await kubeConfigOf(ctx).makeApiClient(CoreV1Api).readNamespace({ name: "default" });
      ctx.log.info("read", { found: metadata?.name });
    },
  });`;

function projectWithClientNode() {
  const folder = project({ "controllers/task.ts": MODULE });
  symlinkSync(join(ROOT, "node_modules/@kubernetes"), join(folder, "node_modules/@kubernetes"));
  return folder;
}

test("oncrd run provides it to a project that has no oncrd of its own", async () => {
  const cwd = projectWithClientNode();
  rmSync(join(cwd, "node_modules/oncrd"));
  const cli = startCli(["run", "controllers"], { cwd, kubeconfig: cluster.kubeconfig });
  expect(await cli.waitForLine({ message: "read" })).toMatchObject({ found: "default" });
});

test("oncrd build bundles it, with no warning", async () => {
  const cwd = projectWithClientNode();
  expect((await build(cwd)).stderr).not.toContain("--external");
  const main = join(project({}), "operator.mjs");
  copyFileSync(join(cwd, "build/operator.mjs"), main);
  const cli = startCli(["run"], { main, kubeconfig: cluster.kubeconfig });
  expect(await cli.waitForLine({ message: "read" })).toMatchObject({ found: "default" });
});

test("another operator.mjs has none of client-node's APIs, and can still renew a gcp token", async () => {
  const config = {
    "cmd-path": "echo",
    "cmd-args": `'{"a":"${token}"}'`,
    "token-key": "{.a}",
    "expiry-key": "{.b}",
  };
  const cwd = project({
    config: kubeconfigText(direct, { "auth-provider": { name: "gcp", config } }),
    "controllers/maps.ts": `
      import { defineController } from "oncrd";
      export default defineController({ name: "maps", for: "configmaps", reconcile() {} });`,
  });
  await build(cwd);
  const main = join(cwd, "build/operator.mjs");
  expect(readFileSync(main, "utf8").includes("readNamespacedPodLog")).toBe(false);
  await startCli(["run"], { main, kubeconfig: join(cwd, "config") }).waitForState("maps", "running");
});
