import { execFile } from "node:child_process";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { shardOf } from "../../src/kube/shards.js";
import { tableOn } from "../../src/leases/shards/format.js";
import { makeCertificate } from "../../src/servers/webhooks/certificate/make.js";
import type { Cluster } from "../../src/testing/index.js";
import { helm, oneNodeCluster, podsIn, printDiagnosis, statusOf } from "./support.js";

// ./operator.ts, built by `oncrd build` and deployed as docs/operating/deploying.md says, taken through its life in order.

const NAMESPACE = "shop";
const BUILT = process.env.BUILT ?? "";
const RULERS = (version) => `/apis/example.com/${version}/namespaces/default/rulers`;

let cluster: Cluster;

const kubectl = (...args) => cluster.kubectl("--namespace", NAMESPACE, ...args);
const rolledOut = () => kubectl("rollout", "status", "deployment/rulers", "--timeout=90s");
const deploy = (values = {}) =>
  helm(
    "upgrade",
    "rulers",
    { image: { repository: "localhost/built", tag: "test" }, ...values },
    ...["--install", "--namespace", NAMESPACE, "--values", join(BUILT, "values.yaml")],
  );
const ruler = (name, metres) => ({
  apiVersion: "example.com/v1",
  kind: "Ruler",
  metadata: { namespace: "default", name },
  spec: { metres },
});
const createPod = () => cluster.kubectl("run", "any", "--image=any", "--dry-run=server").catch(String);

/** Our API server keeps its connection to the old pod. One that has none dials any address that is called ready. */
async function dialEndpoints() {
  const path = `/apis/discovery.k8s.io/v1/namespaces/${NAMESPACE}/endpointslices`;
  const { items } = await cluster.request("GET", path);
  const ready = items
    .flatMap(({ endpoints }) => endpoints ?? [])
    .filter(({ conditions }) => conditions.ready);
  if (ready.length === 0) throw new Error("the Service has no ready endpoint");
  for (const { addresses } of ready) {
    const socket = connect(9443, addresses[0]);
    socket.setTimeout(10_000, () => socket.destroy(new Error(`${addresses[0]} does not answer`)));
    await once(socket, "connect").finally(() => socket.destroy());
  }
}

/** Writes rulers from before `upgrade` until the pods that it replaces have gone. */
async function expectNoFailedWrite(upgrade) {
  const uids = async () => (await podsIn(cluster, NAMESPACE)).map(({ metadata }) => metadata.uid);
  const old = await uids();
  const failures: string[] = [];
  let replaced = false;
  const repeat = async (step) => {
    let round = 0;
    // One more follows the old pod's end.
    for (let last = false; !last && failures.length === 0; ) {
      last = replaced;
      await step(++round).catch((error) => failures.push(String(error)));
    }
    return round;
  };
  const writes = ["a", "b", "c"].map((name) => (metres) => cluster.apply(ruler(name, metres)));
  const writers = Promise.all([...writes, dialEndpoints].map(repeat));
  try {
    await upgrade();
    await rolledOut();
    await expect.poll(async () => (await uids()).filter((uid) => old.includes(uid))).toEqual([]);
  } finally {
    replaced = true;
  }
  const [metres] = await writers;
  expect(failures).toEqual([]);
  expect((await cluster.request("GET", `${RULERS("v2")}/a`)).metadata.labels.length).toBe(
    `cm${metres * 100}`,
  );
}

/** For each pod, a name of a ruler in one of the shards that it holds. */
async function aNameForEachPod() {
  const lease = await cluster.request(
    "GET",
    `/apis/coordination.k8s.io/v1/namespaces/${NAMESPACE}/leases/rulers`,
  );
  const names = Array.from({ length: 1000 }, (_, index) => `busy-late-${index}`);
  return Object.values(tableOn(lease).controllers[0].holders).map((shards) =>
    names.find((name) => shards.includes(shardOf(`default/${name}`, "name"))),
  );
}

beforeAll(async () => {
  cluster = await oneNodeCluster();
});
beforeEach(({ onTestFailed }) => onTestFailed(() => printDiagnosis(cluster, NAMESPACE)));
afterAll(() => cluster.stop());

test("the build's values alone give a ready pod that waits for its CRD, where the restricted level is enforced", async () => {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await cluster.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE, labels } });
  // The next upgrade drops this entry, in which the operator has a caBundle by then.
  const surplus = {
    name: "old.example.com",
    path: "/old",
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
  };
  await deploy({ webhook: { extraValidating: [surplus] }, podDisruptionBudget: { enabled: true } });
  await rolledOut();
  const exec = (...args) => kubectl("exec", "deployment/rulers", "--", ...args);
  await expect.poll(() => exec("oncrd", "status")).toMatch(/ruler +waiting +CRDNotFound/);
  expect(await exec("ls", "/app")).toBe("operator.mjs\noperator.mjs.map\n");
});

test("once the CRD is applied, its objects are converted, mutated, validated and reconciled", async () => {
  await cluster.kubectl("apply", "-f", join(BUILT, "crds"));
  await expect
    .poll(() => cluster.apply(ruler("long", 2)).catch(String))
    .toMatchObject({ spec: { metres: 2 } });
  await cluster.waitForCondition(ruler("long", 2), "Ready");
  expect(await cluster.request("GET", `${RULERS("v2")}/long`)).toMatchObject({
    metadata: { labels: { length: "cm200" } },
    spec: { cm: 200 },
  });
  await expect(cluster.apply(ruler("odd", -1))).rejects.toThrow("a length cannot be negative");
  expect(await kubectl("logs", "deployment/rulers")).not.toMatch(/forbidden|"level":"error"/i);
});

test("an upgrade replaces the pod under a steady stream of writes, and fails none", async () => {
  await expectNoFailedWrite(async () => {
    await deploy({ podLabels: { round: "2" } });
    await cluster.kubectl("apply", "-f", join(BUILT, "crds"));
  });
  const configuration = await kubectl(
    "get",
    "validatingwebhookconfiguration/rulers-webhook.shop",
    "--output=yaml",
  );
  expect(configuration).not.toContain("old.example.com");
});

test("from one pod to three and back under load, each change is reconciled, and never by two pods at once", async () => {
  const pods = () => podsIn(cluster, NAMESPACE);
  const held = async () => {
    const statuses = await Promise.all((await pods()).map((pod) => statusOf(pod).catch(() => undefined)));
    return statuses.map((status) => status?.shards?.held).sort();
  };
  const followers = async () =>
    (await kubectl("get", "leases", "--selector=oncrd.dev/replica-of", "--output=name")).match(/\S+/g) ?? [];

  const generations = new Map<string, number>();
  let done = false;
  /** It waits for its last change, so that a later one cannot make up for one that was lost. */
  async function keepChanging(name) {
    generations.set(name, 0);
    for (let cm = 1; !done; cm++) {
      const changed = { ...ruler(name, 0), apiVersion: "example.com/v2", spec: { cm } };
      await cluster.apply(changed);
      await cluster.waitForCondition(changed, "Ready");
      generations.set(name, cm);
    }
  }
  const writers = Array.from({ length: 16 }, (_, index) => keepChanging(`busy-${index}`));
  async function twoMoreRounds() {
    const before = new Map(generations);
    const behind = () => [...before].filter(([name, generation]) => generations.get(name) < generation + 2);
    await Promise.race([Promise.all(writers), expect.poll(behind).toEqual([])]);
  }

  const [{ metadata: first }] = await pods();
  const logs = new Map<string, Promise<string>>();
  try {
    await twoMoreRounds();
    await kubectl("scale", "deployment/rulers", "--replicas=3");
    await expect.poll(held).toEqual([21, 21, 22]);
    expect(await followers()).toHaveLength(2);
    // Idle shards drain first, so one new pod may have been given idle shards alone.
    for (const name of await aNameForEachPod()) writers.push(keepChanging(name));
    await Promise.all([twoMoreRounds(), rolledOut()]);
    await twoMoreRounds();

    // The leader goes, and so does a follower.
    const [last, ...others] = (await pods())
      .map(({ metadata }) => metadata.name)
      .sort((a, b) => Number(a === first.name) - Number(b === first.name));
    for (const name of others) logs.set(name, kubectl("logs", "--follow", name));
    await kubectl("annotate", "pod", last, "controller.kubernetes.io/pod-deletion-cost=1");
    await twoMoreRounds();
    await kubectl("scale", "deployment/rulers", "--replicas=1");
    await expect.poll(held).toEqual([64]);
    await twoMoreRounds();
    expect((await pods())[0].metadata.name).toBe(last);
    logs.set(last, kubectl("logs", last));
  } finally {
    done = true;
  }
  await Promise.all(writers);
  await expect.poll(followers).toEqual([]);

  const calls = [];
  for (const [pod, log] of logs) {
    const text = await log;
    expect(text).not.toMatch(/forbidden|abandoned|lost its shards|"level":"error"/i);
    const own = text.split("\n").filter((line) => line.includes('"ruler":"busy-'));
    expect(own.length, `the calls of ${pod}`).toBeGreaterThan(0);
    calls.push(...own.map((line) => ({ ...JSON.parse(line), pod })));
  }
  for (const name of generations.keys()) {
    // The pods share one clock.
    const own = calls.filter(({ ruler }) => ruler === name).sort((a, b) => a.began - b.began);
    expect(
      own.filter((call, index) => call.began < own[index - 1]?.ended),
      `overlaps of ${name}`,
    ).toEqual([]);
    const seen = [...new Set(own.map(({ generation }) => generation))];
    expect(seen.length).toBeGreaterThan(6);
    expect(seen, `the generations of ${name}`).toEqual(seen.map((_, index) => index + 1));
  }
});

test("with every pod down and its certificate gone, it comes back past its own webhooks", async () => {
  await kubectl("scale", "deployment/rulers", "--replicas=0");
  await expect.poll(() => podsIn(cluster, NAMESPACE)).toEqual([]);
  expect(await createPod()).toContain('failed calling webhook "pods.oncrd.dev"');
  await kubectl("delete", "secret/rulers-webhook-cert", "lease/rulers");

  await kubectl("scale", "deployment/rulers", "--replicas=2");
  await rolledOut();
  await expect.poll(createPod).toContain("created");
  await expect.poll(() => cluster.apply(ruler("back", 1)).catch(String)).toHaveProperty("spec");
  await cluster.waitForCondition(ruler("back", 1), "Ready");
});

test("a move to the user's certificate is refused until it can work, with the commands for that, and fails no write", async () => {
  const { ca, cert, key } = await makeCertificate([`rulers-webhook.${NAMESPACE}.svc`]);
  const metadata = { namespace: NAMESPACE, name: "issued" };
  const stringData = { "tls.crt": cert, "tls.key": key };
  await cluster.apply({ apiVersion: "v1", kind: "Secret", metadata, stringData });
  // As cert-manager or an earlier release of oncrd would, another manager comes to own a caBundle.
  const path = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/rulers-webhook.shop";
  const { apiVersion, kind, webhooks } = await cluster.request("GET", path);
  const [{ name, clientConfig }] = webhooks;
  const claim = { apiVersion, kind, webhooks: [{ name, clientConfig: { caBundle: clientConfig.caBundle } }] };
  await cluster.request("PATCH", `${path}?fieldManager=injector`, claim, "application/apply-patch+yaml");

  const generation = () => kubectl("get", "deployment/rulers", "--output=jsonpath={.metadata.generation}");
  const before = await generation();
  const upgrade = () => deploy({ replicas: 2, webhook: { certificateSecret: "issued", caBundle: ca } });
  await expectNoFailedWrite(async () => {
    const refusal = await upgrade().catch(String);
    expect(refusal).toMatch(/kubectl patch crd rulers.*kubectl patch validating.*"injector"/s);
    expect(await generation()).toBe(before);
    await promisify(execFile)("sh", ["-ec", refusal.match(/^ +kubectl .*/gm).join("\n")]);
    await upgrade();
  });

  await kubectl("delete", "secret/rulers-webhook-cert");
  await upgrade();
  expect(atob((await cluster.request("GET", path)).webhooks[0].clientConfig.caBundle)).toBe(ca);
  await expect(cluster.apply(ruler("odd", -1))).rejects.toThrow("a length cannot be negative");
});

test("an uninstall removes the configurations, so nothing waits for a pod that has gone", async () => {
  await cluster.uninstallCRD("rulers.example.com");
  await promisify(execFile)("helm", ["uninstall", "rulers", "--namespace", NAMESPACE]);
  expect(
    await kubectl("get", "validatingwebhookconfigurations,mutatingwebhookconfigurations", "--output=name"),
  ).toBe("");
  await expect.poll(createPod).toContain("created");
});
