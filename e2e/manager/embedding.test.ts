import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Writable } from "node:stream";
import { KubeConfig } from "@kubernetes/client-node";
import { defineController, Manager } from "oncrd";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import winston from "winston";
import { hostAccess } from "../../src/kube/credentials/host.js";
import { project } from "../support/cli.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

function loaded() {
  const kubeconfig = new KubeConfig();
  kubeconfig.loadFromFile(cluster.kubeconfig);
  return kubeconfig;
}

/** The user that the server takes a Manager with these options for. */
async function userOf(options) {
  const { manager, stop } = await cluster.runManager(options);
  const review = manager.client.create("selfsubjectreviews.authentication.k8s.io", { metadata: {} });
  return (await review.finally(stop)).status.userInfo.username;
}

test("a winston logger gets every line in place of the stream, and no Secret's value", async () => {
  await cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { namespace: "default", name: "a" } });
  const lines = [];
  const stream = new Writable({ write: (chunk, _, done) => done(void lines.push(JSON.parse(chunk))) });
  const transports = new winston.transports.Stream({ stream });
  const controller = defineController({
    name: "c",
    for: "configmaps",
    async reconcile({ metadata: { name, namespace } }, { client, log }) {
      log.info("working", { step: 1 });
      await client.apply("secrets", { metadata: { name, namespace }, stringData: { password: ["hunter2"] } });
    },
  });
  const logger = winston.createLogger({ level: "debug", defaultMeta: { service: "shop" }, transports });
  const run = await cluster.runManager({ controllers: [controller], namespace: "default", logger });
  const common = { service: "shop", controller: "c", name: "a", reconcileID: expect.any(String) };
  for (const line of [
    { level: "info", message: "working", step: 1 },
    { level: "error", request: "patch secrets default/a" },
  ])
    await expect.poll(() => lines).toContainEqual(expect.objectContaining({ ...common, ...line }));
  await run.stop();
  expect(JSON.stringify(lines)).not.toContain("hunter2");
  expect(run.logs).toEqual([]);
});

test("a KubeConfig is used with its current context, or with the one that is named", async () => {
  const kubeconfig = loaded();
  const administrator = await userOf({});
  kubeconfig.addUser({ ...kubeconfig.getCurrentUser(), name: "other", impersonateUser: "system:apiserver" });
  kubeconfig.addContext({ name: "other", cluster: kubeconfig.getCurrentCluster().name, user: "other" });
  expect(await userOf({ kubeconfig })).toBe(administrator);
  expect(await userOf({ kubeconfig, context: "other" })).toBe("system:apiserver");
});

/** A KubeConfig whose user has nothing but what an authenticator of the program's own gives. */
function authenticatedBy(applyAuthentication) {
  const kubeconfig = new KubeConfig();
  kubeconfig.loadFromClusterAndUser(loaded().getCurrentCluster(), { name: "own" });
  kubeconfig.addAuthenticator({ isAuthProvider: ({ name }) => name === "own", applyAuthentication });
  return kubeconfig;
}

test("a KubeConfig's own authenticator is asked, and asked again once its token is refused", async () => {
  const tokens = ["outdated"];
  const { token } = loaded().getCurrentUser();
  const kubeconfig = authenticatedBy(async (_, { headers }) => {
    headers.Authorization = `Bearer ${tokens.pop() ?? token}`;
  });
  expect(await userOf({ kubeconfig })).toBe(await userOf({}));
  expect(tokens).toEqual([]);
});

test("a KubeConfig stays on its context when the program switches to another", async () => {
  const kubeconfig = loaded();
  const { token } = kubeconfig.getCurrentUser();
  kubeconfig.addUser({ name: "other", token: "for-another-cluster" });
  kubeconfig.addContext({ name: "other", cluster: kubeconfig.getCurrentCluster().name, user: "other" });
  const access = await hostAccess({ kubeconfig });
  kubeconfig.setCurrentContext("other");
  expect((await access.credentials(false)).headers).toEqual({ Authorization: `Bearer ${token}` });
});

test("what a KubeConfig's plugin prints is in no error", async () => {
  const kubeconfig = new KubeConfig();
  const exec = { command: "echo", args: ["hunter2"] };
  kubeconfig.loadFromClusterAndUser(loaded().getCurrentCluster(), { name: "u", exec });
  await expect((await hostAccess({ kubeconfig })).credentials(false)).rejects.toThrow(
    new Error("cannot get credentials from the KubeConfig: a plugin's answer is not JSON"),
  );
});

test("a KubeConfig from loadFromCluster is used with the files that it names", async () => {
  const administrator = await userOf({});
  const given = loaded();
  const root = project({});
  const folder = join(root, "var/run/secrets/kubernetes.io/serviceaccount");
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "token"), given.getCurrentUser().token);
  writeFileSync(join(folder, "ca.crt"), Buffer.from(given.getCurrentCluster().caData, "base64"));
  const { hostname, port } = new URL(cluster.server);
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv("KUBERNETES_SERVICE_HOST", hostname).stubEnv("KUBERNETES_SERVICE_PORT", port);
  const kubeconfig = new KubeConfig();
  kubeconfig.loadFromCluster(root);
  expect(await userOf({ kubeconfig })).toBe(administrator);
});

test("a KubeConfig that was never loaded ends the start, and another object is refused unseen", async () => {
  const options = { kubeconfig: new KubeConfig(), healthProbeBindAddress: "0", logLevel: "error" };
  await expect(new Manager(options).run(new AbortController().signal)).rejects.toThrow("no current-context");
  const construct = () => new Manager({ kubeconfig: { token: "hunter2" } });
  expect(construct).toThrow("is no KubeConfig of client-node");
  expect(construct).not.toThrow("hunter2");
});
