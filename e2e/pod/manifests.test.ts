import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { V1Pod } from "@kubernetes/client-node";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { type Cluster, waitFor } from "../../src/testing/index.js";
import { spawnTethered } from "../../src/testing/tether.js";
import { project, ROOT } from "../support/cli.js";
import { standInCRD } from "../support/crds.js";
import { IMAGE, oneNodeCluster, podsIn, printDiagnosis, statesOf, statusOf } from "./support.js";

// One deployment of the plain YAML, taken through its life in order.

const NAMESPACE = "oncrd-system";
const IDLE = {
  "certificate-expiry": "waiting",
  mirror: "waiting",
  "service-monitors": "waiting",
};
const MIRRORS = readFileSync(join(ROOT, "manifests/crds/mirrors.yaml"), "utf8");

let cluster: Cluster;
let manifests: string;
let removeManifests: () => Promise<void>;
let pod: V1Pod;

const kubectl = (...args) => cluster.kubectl("--namespace", NAMESPACE, ...args);
const rolledOut = () => kubectl("rollout", "status", "deployment/oncrd", "--timeout=90s");
const configMap = (namespace, fields = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { namespace, name: "theme" },
  ...fields,
});
const mirror = {
  apiVersion: "oncrd.dev/v1",
  kind: "Mirror",
  metadata: { name: "theme" },
  spec: {
    source: { namespace: "default", name: "theme" },
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": "kube-public" } },
  },
};

async function mirrorsTheColour(colour) {
  await cluster.apply([configMap("default", { data: { colour } }), mirror]);
  await expect.poll(async () => (await cluster.get(configMap("kube-public")))?.data).toEqual({ colour });
}

beforeAll(async () => {
  cluster = await oneNodeCluster();
  const folder = project({}, (remove) => (removeManifests = remove));
  manifests = join(folder, "manifests");
  cpSync(join(ROOT, "manifests"), manifests, { recursive: true });
  const kustomization = join(manifests, "kustomization.yaml");
  const withOurImage = readFileSync(kustomization, "utf8")
    .replace(/newName: .*/, `newName: ${IMAGE.repository}`)
    .replace(/newTag: .*/, `newTag: ${IMAGE.tag}`);
  writeFileSync(kustomization, withOurImage);
});
beforeEach(({ onTestFailed }) => onTestFailed(() => printDiagnosis(cluster, NAMESPACE)));
afterAll(() => Promise.all([cluster.stop(), removeManifests()]));

test("kubectl apply -k gives one ready pod, with no CRD, where the restricted level is enforced", async () => {
  await cluster.kubectl("apply", "-f", join(manifests, "namespace.yaml"));
  await cluster.kubectl("apply", "-k", manifests, "--warnings-as-errors");
  await expect(kubectl("run", "lax", "--image=lax", "--dry-run=server")).rejects.toThrow(
    '"restricted:latest"',
  );
  await rolledOut();
  const pods = await podsIn(cluster, NAMESPACE);
  expect(pods).toHaveLength(1);
  [pod] = pods;
  await expect.poll(() => statesOf(pod)).toEqual(IDLE);
  expect(await kubectl("get", "crds", "--output=name")).toBe("");
  expect(await kubectl("exec", "deployment/oncrd", "--", "oncrd", "status")).toMatch(
    /mirror +waiting +CRDNotFound/,
  );
});

test("the image has Node 24 and production dependencies alone, and runs unprivileged on a read-only root", async () => {
  const shell = (script) => kubectl("exec", "deployment/oncrd", "--", "sh", "-c", script);
  expect(await shell("node --version; id -u")).toMatch(/^v24\..*\n1000\n$/);
  expect(await shell("ls /app")).toBe("dist\nnode_modules\npackage.json\n");
  const installed = (await shell("ls /app/node_modules")).split("\n");
  expect(installed.filter((name) => /^(rxjs|typescript|vitest|esbuild|prettier)$/.test(name))).toEqual([
    "rxjs",
  ]);
  await expect(shell("touch /home/node/file")).rejects.toThrow("Read-only file system");
});

test("controllers follow their CRDs under the service account's rights, and the pod is not restarted", async () => {
  const certificates = standInCRD("certificates.cert-manager.io");
  await cluster.installCRD(MIRRORS);
  await cluster.installCRD(certificates);
  await expect
    .poll(() => statesOf(pod))
    .toEqual({ ...IDLE, mirror: "running", "certificate-expiry": "running" });
  await mirrorsTheColour("red");

  await cluster.uninstallCRD("mirrors.oncrd.dev");
  await cluster.uninstallCRD(certificates.metadata.name);
  await expect.poll(() => statesOf(pod)).toEqual(IDLE);

  await cluster.installCRD(MIRRORS);
  await mirrorsTheColour("green");
  expect((await statusOf(pod)).controllers).toContainEqual(
    expect.objectContaining({ name: "mirror", starts: 2 }),
  );
  expect((await podsIn(cluster, NAMESPACE))[0].status.containerStatuses[0].restartCount).toBe(0);
  expect(await kubectl("logs", pod.metadata.name)).not.toMatch(/forbidden|"level":"(warn|error)"/i);
});

test("objects are shown through kubectl exec and port-forward, and to the pod's network only as counts", async () => {
  const oncrd = (...args) => kubectl("exec", "deployment/oncrd", "--", "oncrd", ...args);
  await expect
    .poll(() => oncrd("explain", "theme", "--controller", "mirror"))
    .toMatch(
      /^theme \(mirrors.oncrd.dev, controller mirror\)[\s\S]*wrote +\w+ configmaps kube-public\/theme: 20/,
    );
  await expect.poll(() => oncrd("status", "--check")).toMatch(/^mirror +running +- +\w+ +2 +1 /m);

  const args = ["--namespace", NAMESPACE, "port-forward", "deployment/oncrd", ":8081"];
  const forward = spawnTethered("kubectl", args, { output: "pipe" });
  onTestFinished(() => void forward.kill());
  let said = "";
  forward.stdout.on("data", (text) => (said += text));
  const [, local] = await waitFor(() => /Forwarding from (127\S+) /.exec(said));
  const get = (address, path) => fetch(`http://${address}${path}`);
  const OBJECTS = "/statusz/objects?name=theme&controller=mirror";
  expect(await (await get(local, "/")).text()).toContain("Objects in trouble");
  expect((await (await get(local, OBJECTS)).json()).objects).toMatchObject([{ name: "theme" }]);

  const refused = await get(`${pod.status.podIP}:8081`, OBJECTS);
  expect(refused.status).toBe(403);
  expect(await refused.text()).not.toContain("theme");
  const { objects } = (await statusOf(pod)).controllers.find(({ name }) => name === "mirror");
  expect(objects).toMatchObject({ total: 1, failing: 0 });
});

test("each start and stop is an Event on the pod", async () => {
  const path = `/api/v1/namespaces/${NAMESPACE}/events?fieldSelector=involvedObject.uid=${pod.metadata.uid}`;
  const aboutMirror = async () =>
    (await cluster.request("GET", path)).items
      .filter(({ message }) => /\bmirror\b/.test(message))
      .flatMap(({ reason, count = 1 }) => Array(count).fill(reason))
      .sort();
  await expect.poll(aboutMirror).toEqual(["ControllerStarted", "ControllerStarted", "ControllerStopped"]);
});

test("a roll of two replicas never has two leaders, and the work goes on", async () => {
  await kubectl("scale", "deployment/oncrd", "--replicas=2");
  await rolledOut();
  const old = await podsIn(cluster, NAMESPACE);
  const second = old.find(({ metadata }) => metadata.uid !== pod.metadata.uid);
  await expect.poll(() => statesOf(second)).toEqual({ ...IDLE, mirror: "standby" });

  // A pod's log goes with it, so these are read as they are written.
  const oldLogs = Promise.all(old.map(({ metadata }) => kubectl("logs", "--follow", metadata.name)));
  await kubectl("rollout", "restart", "deployment/oncrd");
  await rolledOut();
  const logs = await oldLogs;
  await expect.poll(() => podsIn(cluster, NAMESPACE)).toHaveLength(2);
  await mirrorsTheColour("blue");
  for (const { metadata } of await podsIn(cluster, NAMESPACE))
    logs.push(await kubectl("logs", metadata.name));

  const terms = logs.flatMap(termsIn).sort((a, b) => a.from - b.from);
  expect(terms.length).toBeGreaterThanOrEqual(2);
  expect(terms.map(({ released }) => released)).toEqual(terms.map((term) => term !== terms.at(-1)));
  for (const [index, next] of terms.slice(1).entries())
    expect(terms[index].until).toBeLessThanOrEqual(next.from);
});

test("kubectl delete -k removes the operator and leaves the users' objects", async () => {
  await cluster.kubectl("delete", "-k", manifests, "--wait=false");
  await expect.poll(() => podsIn(cluster, NAMESPACE)).toEqual([]);
  expect(await kubectl("get", "clusterroles,clusterrolebindings", "--output=name")).not.toContain("oncrd");
  expect(await cluster.get(mirror)).toBeDefined();
  expect(await kubectl("get", "namespace", NAMESPACE, "--output=jsonpath={.status.phase}")).toBe("Active");
  await cluster.uninstallCRD("mirrors.oncrd.dev");
});

/** From when a pod led, until the last thing that any of its controllers did. All pods share one clock. */
function termsIn(log) {
  // The kubelet ends a followed log with an error of its own if the container has been removed by then.
  const own = log.trim().replace(/\nrpc error: .*$/, "");
  const lines = own.split("\n").map(JSON.parse);
  const released = lines.some(({ message }) => message === "released the lease");
  const until = Date.parse(lines.findLast(({ controller }) => controller).time);
  return lines
    .filter(({ message }) => message === "became the leader")
    .map(({ time }) => ({ from: Date.parse(time), until, released }));
}
