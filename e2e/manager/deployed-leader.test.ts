// A process without election, as on a laptop, beside an operator that is deployed with a Lease.
import { defineController, defineTask } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test, vi } from "vitest";
import { faults, isListOf, isWatchOf, startProxy } from "../support/proxy.js";
import { configMap, configMapsOf, controllerOf, gate, launch, manage } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "operators" } });

const leaseOf = (name) => ({
  apiVersion: "coordination.k8s.io/v1",
  kind: "Lease",
  metadata: { name, namespace: "operators" },
});
const moduleOf = (name) =>
  `export default defineController({ name: "${name}", for: Own("${name}"), reconcile: (_, { log }) => log.info("reconciled") });`;

/** With a lease that outlasts any test, unless the options shorten it. */
async function deploy(context, name, options = {}) {
  const running = await manage(context, cluster, {
    controllers: [controllerOf(name)],
    leaderElect: true,
    leaderElectionId: name,
    leaderElectionNamespace: "operators",
    leaderElectLeaseDurationMs: 900_000,
    leaderElectRenewDeadlineMs: 600_000,
    ...options,
  });
  return {
    ...running,
    identity: async () => (await running.waitForLine({ message: "became the leader" })).identity,
  };
}
const BRIEF = {
  leaderElectLeaseDurationMs: 2000,
  leaderElectRenewDeadlineMs: 1900,
  leaderElectRetryPeriodMs: 200,
};

/** The test kit ignores leaders on a cluster of its own. */
const laptop = (context, name, options = {}) =>
  manage(context, cluster, { controllers: [controllerOf(name)], ignoreLeader: false, ...options });
const rowOf = ({ manager }, name) => manager.status().controllers.find((row) => row.name === name);

async function ownProxy(context) {
  const proxy = await startProxy(cluster);
  context.onTestFinished(() => proxy.stop());
  return proxy;
}

test("oncrd run stands by, and names the leader and the flag, unless it has that flag or is in a pod", async (context) => {
  await cluster.apply(configMap("cli", "cli"));
  const identity = await (await deploy(context, "cli")).identity();
  const start = (flags, env) =>
    launch(context, moduleOf("cli"), flags, { kubeconfig: cluster.kubeconfig, env });
  const plain = start([]);
  const { message } = await plain.waitForLine({ state: "standby" });
  expect(message).toContain(`the leader ${identity} runs it (Lease operators/cli)`);
  expect(message).toContain("--ignore-leader");
  await start(["--ignore-leader"]).waitForLine({ message: "reconciled" });
  await start([], { KUBERNETES_SERVICE_HOST: "127.0.0.1" }).waitForLine({ message: "reconciled" });
  expect(plain.lines({ message: "reconciled" })).toEqual([]);
});

test("only a controller with the leader's name, resource and namespaces stands by", async (context) => {
  const names = ["same", "disabled", "kind"];
  const options = {
    controllers: names.map((name) => controllerOf(name)),
    disable: "disabled",
    namespace: "default",
  };
  await (await deploy(context, "which", options)).identity();
  const proxy = await ownProxy(context);
  const local = await laptop(context, "same", {
    controllers: [
      ...["same", "disabled", "new"].map((name) => controllerOf(name)),
      defineController({ name: "kind", for: "secrets", reconcile() {} }),
    ],
    kubeconfig: proxy.kubeconfig,
  });
  for (const name of ["disabled", "new", "kind"]) await local.waitForState(name, "running");
  await local.waitForState("same", "standby", { starts: 0 });
  const selectors = proxy.matching("/leases").map(({ query }) => query.get("labelSelector"));
  expect(new Set(selectors)).toEqual(new Set(["oncrd.dev/leader"]));
  await (await laptop(context, "same", { namespace: "operators" })).waitForState("same", "running");
});

test("the leader lists its controllers in the writes that it makes anyway, as they come and go", async (context) => {
  const proxy = await ownProxy(context);
  const leader = await deploy(context, "listed", {
    kubeconfig: proxy.kubeconfig,
    leaderElectRetryPeriodMs: 100,
  });
  await leader.identity();
  const { metadata } = await cluster.get(leaseOf("listed"));
  expect(metadata.labels).toEqual({ "oncrd.dev/leader": "true" });
  expect(JSON.parse(metadata.annotations["oncrd.dev/controllers"])).toEqual({
    leaseDurationMs: 900_000,
    namespaces: [],
    controllers: [{ name: "listed", resources: ["configmaps"] }],
  });
  const local = await laptop(context, "added");
  await local.waitForState("added", "running");
  leader.manager.add(controllerOf("added"));
  await local.waitForState("added", "standby");
  await leader.manager.remove("added");
  await local.waitForState("added", "running");
  const [read, create, ...rest] = proxy
    .matching(({ path }) => /leases/.test(path))
    .filter(({ query }) => query.size === 0);
  expect([read.method, create.method, ...new Set(rest.map(({ method }) => method))]).toEqual([
    "GET",
    "POST",
    "PUT",
  ]);
});

test("a leader that arrives ends the calls under way, and one that has gone lets it run again", async (context) => {
  const object = await cluster.apply(configMap("later", "later"));
  const [called, resumed] = [gate(), gate()];
  const writes = [];
  const controller = controllerOf("later", async (_, { client, signal }) => {
    called.open();
    await resumed.opened;
    const write = client.patch(configMapsOf("later"), object, { data: { by: "laptop" } });
    writes.push(
      await write.then(
        () => "written",
        () => signal.reason,
      ),
    );
  });
  const local = await laptop(context, "later", { controllers: [controller] });
  await called.opened;
  const leader = await deploy(context, "later", BRIEF);
  await local.waitForState("later", "standby");
  resumed.open();
  expect(await waitFor(() => writes[0])).toBe("LeaseLost");
  await leader.stop();
  await waitFor(() => writes.includes("written"));
});

test("a leader task stops for a leader that has it, stands by, and runs again once the leader drops it", async (context) => {
  const task = (name, stage = "leader", run = () => {}) => defineTask({ name, stage, run });
  const contexts = [];
  const controllers = [
    task("shared", "leader", (given) => void contexts.push(given)),
    task("own"),
    task("off"),
    task("always", "always"),
  ];
  const early = await laptop(context, "tasks", { controllers });
  await early.waitForState("shared", "running");
  const deployed = [task("shared"), task("off"), task("always")];
  const leader = await deploy(context, "tasks", {
    controllers: deployed,
    disable: "off",
    leaderElectRetryPeriodMs: 100,
  });
  const { message } = await early.waitForState("shared", "standby");
  expect(message).toContain(`the leader ${await leader.identity()} runs it`);
  expect(contexts.map(({ signal }) => signal.reason)).toEqual(["LeaseLost"]);

  const late = await laptop(context, "tasks", { controllers });
  for (const name of ["own", "off", "always"]) await late.waitForState(name, "running");
  await late.waitForState("shared", "standby", { starts: 0 });
  await leader.manager.remove("shared");
  await late.waitForState("shared", "running");
});

test("a rolling update does not let it in, though the Lease is empty, or deleted, for a while", async (context) => {
  const old = await deploy(context, "rolled");
  await old.identity();
  const early = await laptop(context, "rolled");
  await early.waitForState("rolled", "standby");
  await old.stop();
  expect((await cluster.get(leaseOf("rolled"))).spec.holderIdentity).toBe("");
  const late = await laptop(context, "rolled");
  await late.waitForState("rolled", "standby");
  await cluster.delete(leaseOf("rolled"));
  const identity = await (await deploy(context, "rolled")).identity();
  for (const local of [early, late]) {
    await waitFor(() => rowOf(local, "rolled").message.includes(identity));
    expect(rowOf(local, "rolled").starts).toBe(0);
  }
});

test("a killed leader has gone only once a list says so", async (context) => {
  const [leaders, own] = [await ownProxy(context), await ownProxy(context)];
  await (await deploy(context, "killed", { ...BRIEF, kubeconfig: leaders.kubeconfig })).identity();
  const local = await laptop(context, "killed", { kubeconfig: own.kubeconfig });
  await local.waitForState("killed", "standby");
  await waitFor(() => own.matching(isWatchOf("leases")).length);
  const outage = own.inject(isListOf("leases"), faults.status(403));
  leaders.inject("/leases", faults.status(500));
  await waitFor(() => outage.hits.length >= 2);
  expect(rowOf(local, "killed")).toMatchObject({ state: "standby", starts: 0 });
  outage.remove();
  await local.waitForState("killed", "running");
});

test("a Lease that was left long ago delays no start", async (context) => {
  const leader = await deploy(context, "left");
  await leader.identity();
  await leader.stop();
  const path = "/apis/coordination.k8s.io/v1/namespaces/operators/leases/left";
  await cluster.request("PATCH", path, { spec: { renewTime: "2020-01-01T00:00:00.000000Z" } });
  // The server keeps the times of these entries from being set back, so they are cleared.
  await cluster.request("PATCH", path, { metadata: { managedFields: [{}] } });
  const local = await laptop(context, "left");
  await local.waitForState("left", "running");
  expect(local.lines({ state: "standby" })).toEqual([]);
});

test("it waits while the Leases cannot be listed, and says why", async (context) => {
  const proxy = await ownProxy(context);
  const outage = proxy.inject(isListOf("leases"), faults.status(500));
  const local = await laptop(context, "unsure", { kubeconfig: proxy.kubeconfig });
  const row = await local.waitForState("unsure", "starting", { reason: "ListFailed", starts: 0 });
  expect(row.message).toMatch(/cannot list leases.*--ignore-leader/);
  outage.remove();
  await local.waitForState("unsure", "running");
});

test("with no right to Leases it goes ahead, and with rights in the leader's namespace alone it stands by", async (context) => {
  await (await deploy(context, "rights")).identity();
  const start = async (...more) => {
    const rules = [
      {
        apiGroups: ["", "coordination.k8s.io"],
        resources: ["configmaps", ...more],
        verbs: ["list", "watch"],
      },
    ];
    const kubeconfig = await cluster.kubeconfigFor({ namespace: "operators", rules });
    return laptop(context, "rights", { kubeconfig, namespace: "operators" });
  };
  await (await start()).waitForState("rights", "running");
  await (await start("leases")).waitForState("rights", "standby", { starts: 0 });
});

test("the test kit ignores leaders on a cluster of its own, and stands by on an existing one", async (context) => {
  await (await deploy(context, "kit")).identity();
  const controllers = [controllerOf("kit")];
  await (await manage(context, cluster, { controllers })).waitForState("kit", "running");

  vi.stubEnv("KUBECONFIG", cluster.kubeconfig);
  const existing = await startCluster({ useExistingCluster: true }).finally(vi.unstubAllEnvs);
  context.onTestFinished(() => existing.stop());
  await (await existing.runManager({ controllers })).waitForState("kit", "standby", { starts: 0 });
});
