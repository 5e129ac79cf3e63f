import bundled, { ttl } from "oncrd/controllers";
import { startCluster, waitFor } from "oncrd/testing";
import { diff, explain } from "./commands.js";
import { keep } from "./keep.js";
import { dim, printState, printWork } from "./output.js";
import { replaceIngress, WEB_APP, webapp } from "./webapp.js";

const file = (path) => new URL(path, import.meta.url);

const MIRROR = {
  kind: "Mirror",
  name: "mirrors.oncrd.dev",
  manifest: file("../manifests/crds/mirrors.yaml"),
  controller: "mirror",
};
const SERVICE_MONITOR = {
  kind: "ServiceMonitor",
  name: "servicemonitors.monitoring.coreos.com",
  manifest: file("crds/servicemonitors.yaml"),
  controller: "service-monitors",
};
const CERTIFICATE = {
  kind: "Certificate",
  name: "certificates.cert-manager.io",
  manifest: file("crds/certificates.yaml"),
  controller: "certificate-expiry",
};

async function tour(cluster, running) {
  const { manager, waitForState } = running;
  /** Times a controller's change of state, from before the request that causes it. */
  async function follow(cause, name, state, act) {
    const start = performance.now();
    const followed = waitForState(name, state).then((row) =>
      printState(cause, row, performance.now() - start),
    );
    await Promise.all([followed, act()]);
  }
  const install = (crd, verb = "install") =>
    follow(`${verb} ${crd.kind} CRD`, crd.controller, "running", () => cluster.installCRD(crd.manifest));
  const uninstall = (crd) =>
    follow(`uninstall ${crd.kind} CRD`, crd.controller, "waiting", () => cluster.uninstallCRD(crd.name));

  /** Applies an example, and shows what its controller has made of it. */
  async function use(cause, name, example, work) {
    await cluster.apply(file(`examples/${example}.yaml`));
    printWork(`  ${cause}`, name, await waitFor(work, { description: `${name} to act` }));
  }
  const first = async (path) => (await cluster.request("GET", path)).items[0];
  const monitor = () => first("/apis/monitoring.coreos.com/v1/servicemonitors");

  printState("start oncrd", await waitForState("ttl", "running"));
  for (const { controller } of [MIRROR, SERVICE_MONITOR, CERTIFICATE, WEB_APP]) {
    printState("", await waitForState(controller, "waiting", { reason: "CRDNotFound" }));
  }

  console.log();
  await install(MIRROR);
  await use("create a Mirror", "mirror", "mirror", async () => {
    const { status } = await first("/apis/oncrd.dev/v1/mirrors");
    return status?.copies === 2 && `copied to ${status.copies} namespaces`;
  });
  await install(SERVICE_MONITOR);
  await use(
    "annotate a Service",
    "service-monitors",
    "service",
    async () => (await monitor()) && "made a ServiceMonitor",
  );
  await install(CERTIFICATE);
  await use("create a Certificate", "certificate-expiry", "certificate", async () => {
    const event = await first("/api/v1/events?fieldSelector=involvedObject.kind=Certificate");
    return event && `warned: ${event.reason}`;
  });

  console.log();
  await uninstall(CERTIFICATE);
  await uninstall(SERVICE_MONITOR);
  await install(SERVICE_MONITOR, "reinstall");
  await waitFor(monitor, { description: "the ServiceMonitor to come back" });
  printWork("", "service-monitors", "made it again");
  await use("give a ConfigMap 2s to live", "ttl", "scratch", async () => {
    return !(await cluster.get(file("examples/scratch.yaml"))) && "deleted it";
  });

  console.log();
  await install(WEB_APP);
  await replaceIngress(cluster, running);

  const starts = manager.status().controllers.map(({ name, starts }) => `${name} ${starts}`);
  console.log(`\nStarts: ${starts.join(", ")}.`);
  console.log(dim("Each time runs from sending the request for the CRD to the change of state."));
}

const flags = process.argv.slice(2);
if (flags.some((flag) => flag !== "--keep")) {
  console.error("Usage: npm run demo [-- --keep]");
  process.exit(2);
}

let cluster;
try {
  const start = performance.now();
  // It installs and deletes CRDs, so never in the user's cluster, whatever USE_EXISTING_CLUSTER says.
  cluster = await startCluster({ useExistingCluster: false });
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  const { gitVersion } = await cluster.request("GET", "/version");
  console.log(`Started etcd and kube-apiserver ${gitVersion} in ${seconds} s.\n`);

  const controllers = [...bundled, ttl, webapp];
  const running = await cluster.runManager({ controllers, healthProbeBindAddress: "127.0.0.1:0" });
  await tour(cluster, running);
  await explain(running, "shop", "webapp");
  await diff(cluster, "demo/next-webapp.ts");
  if (flags.includes("--keep")) await keep(cluster, running);
} catch (error) {
  console.error(`The demo failed: ${error.message}`);
  process.exitCode = 1;
} finally {
  await cluster?.stop();
}
