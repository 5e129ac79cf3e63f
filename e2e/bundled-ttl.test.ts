import { ttl } from "oncrd/controllers";
import { type Cluster, type RunningManager, startCluster, waitFor } from "oncrd/testing";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { type FaultProxy, faults, isWatchOf, startProxy } from "./support/proxy.js";

let cluster: Cluster;
let proxy: FaultProxy;
let running: RunningManager;
beforeAll(async () => {
  cluster = await startCluster();
  proxy = await startProxy(cluster);
  running = await cluster.runManager({ controllers: [ttl], kubeconfig: proxy.kubeconfig });
  await running.waitForState("ttl", "running");
});
afterAll(async () => {
  await running?.stop();
  await proxy?.stop();
  await cluster?.stop();
});

const configMap = (name, lifetime, labels = { "oncrd.dev/expires": "true" }) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, labels, annotations: { "oncrd.dev/ttl": lifetime } },
});
const gone = (name) => waitFor(async () => !(await cluster.get(configMap(name))));

let count = 0;
/** With one worker, a later ConfigMap being deleted shows that the earlier ones have been dealt with. */
async function catchUp() {
  const { metadata } = await cluster.apply(configMap(`later-${count++}`, "1ms"));
  await gone(metadata.name);
}

function hold(method, name) {
  const rule = proxy.inject(
    (request) => request.method === method && request.path.endsWith(`/${name}`),
    faults.hold(),
  );
  onTestFinished(rule.remove);
  return rule;
}

test("a ConfigMap is deleted once its lifetime has ended, and not before", async () => {
  const { metadata } = await cluster.apply(configMap("short", "2s"));
  await gone("short");
  expect(Date.now()).toBeGreaterThanOrEqual(Date.parse(metadata.creationTimestamp) + 2000);
});

test("a long lifetime, a missing label and a label that says false each keep a ConfigMap", async () => {
  const kept = await cluster.apply([
    configMap("year", "8760h"),
    configMap("unlabelled", "1ms", {}),
    configMap("declined", "1ms", { "oncrd.dev/expires": "false" }),
  ]);
  await catchUp();
  for (const each of kept) expect(await cluster.get(each)).toEqual(each);
});

test.for([undefined, "", "soon", "10", "0", "-5m", "1h30", "1M", "1e3s"])(
  "the lifetime %j is reported and deletes nothing",
  async (lifetime) => {
    const kept = await cluster.apply(configMap(`malformed-${count++}`, lifetime));
    await catchUp();
    expect(await cluster.get(kept)).toEqual(kept);
    const path = `/api/v1/events?fieldSelector=involvedObject.name=${kept.metadata.name}`;
    expect((await cluster.request("GET", path)).items).toMatchObject([
      { type: "Warning", reason: "InvalidTTL" },
    ]);
  },
);

test("a huge lifetime is quoted neither in an Event nor in the log", async () => {
  await cluster.apply([
    configMap("huge-text", "x".repeat(250_000)),
    configMap("huge-sum", "0s".repeat(100_000).concat("1ms")),
  ]);
  await gone("huge-sum");
  const { items } = await cluster.request(
    "GET",
    "/api/v1/events?fieldSelector=involvedObject.name=huge-text",
  );
  expect(items[0].message).toMatch(/^oncrd.dev\/ttl is a text of 250000 characters, .* or 7d\.$/);
  await expect.poll(() => running.logs.find(({ name, ttl }) => name === "huge-sum" && ttl)?.ttl).toBe("1ms");
});

test("a shortened lifetime takes effect, with the line break that a YAML block leaves", async () => {
  await cluster.apply(configMap("shortened", "1h"));
  await catchUp();
  await cluster.apply(configMap("shortened", "1ms\n"));
  await expect.poll(() => cluster.get(configMap("shortened"))).toBeUndefined();
});

test("a namesake that is made while the deletion is on its way survives", async () => {
  const deletion = hold("DELETE", "namesake");
  await cluster.apply(configMap("namesake", "1ms"));
  await waitFor(() => deletion.hits.length);
  await cluster.delete(configMap("namesake"));
  const namesake = await cluster.apply(configMap("namesake", "1h"));
  deletion.remove();
  await catchUp();
  expect(await cluster.get(namesake)).toEqual(namesake);
});

test.for([
  ["a longer lifetime", configMap("extended", "1h")],
  ["the removal of the label", configMap("cancelled", "1ms", {})],
])("%s counts while the deletion is on its way, before the watch has told of it", async ([, edit]) => {
  const { name } = edit.metadata;
  const deletion = hold("DELETE", name);
  await cluster.apply(configMap(name, "1ms"));
  await waitFor(() => deletion.hits.length);
  const watch = proxy.interrupt(isWatchOf("configmaps"), faults.holdResponse());
  const edited = await cluster.apply(edit);
  deletion.remove();
  await waitFor(() => !deletion.hits[0].open);
  watch.remove();
  await catchUp();
  expect(await cluster.get(edited)).toEqual(edited);
  expect(running.logs.filter((line) => line.name === name && line.level !== "debug")).toEqual([]);
});

test("a user who may patch a ConfigMap, but not delete it, can have it deleted", async () => {
  await cluster.apply(configMap("borrowed", "1ms", {}));
  const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["get", "patch"] }];
  const asUser = ["--kubeconfig", await cluster.kubeconfigFor({ rules }), "--namespace", "default"];
  await expect(cluster.kubectl(...asUser, "delete", "configmap", "borrowed")).rejects.toThrow(
    "cannot delete",
  );
  await cluster.kubectl(...asUser, "label", "configmap", "borrowed", "oncrd.dev/expires=true");
  await gone("borrowed");
});
