import { mirror } from "oncrd/controllers";
import { type Cluster, type RunningManager, startCluster, waitFor } from "oncrd/testing";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { type FaultProxy, faults, startProxy } from "./support/proxy.js";

const CRD = new URL("../manifests/crds/mirrors.yaml", import.meta.url);

let cluster: Cluster;
let proxy: FaultProxy;
let running: RunningManager;
beforeAll(async () => {
  cluster = await startCluster();
  proxy = await startProxy(cluster);
  running = await cluster.runManager({ controllers: [mirror], kubeconfig: proxy.kubeconfig });
  await running.waitForState("mirror", "waiting", { reason: "CRDNotFound" });
  await cluster.installCRD(CRD);
  await running.waitForState("mirror", "running");
});
afterAll(async () => {
  await running?.stop();
  await proxy?.stop();
  await cluster?.stop();
});

const configMap = (namespace, name, fields = {}) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { namespace, name },
  ...fields,
});
const namespace = (name, labels = {}, metadata = {}) => ({
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name, labels, ...metadata },
});
const mirrorOf = (name, namespaceSelector = { matchLabels: { wants: name } }) => ({
  apiVersion: "oncrd.dev/v1",
  kind: "Mirror",
  metadata: { name },
  spec: { source: { namespace: "default", name }, namespaceSelector },
});
const pathOf = (namespace, name) => `/api/v1/namespaces/${namespace}/configmaps/${name}`;
const read = (namespace, name) => cluster.get(configMap(namespace, name));
const dataIn = (namespace, name) => expect.poll(async () => (await read(namespace, name))?.data);
const ready = (name) => cluster.waitForCondition(mirrorOf(name), "Ready");
const notReady = async (name, reason) =>
  (await cluster.waitForCondition(mirrorOf(name), "Ready", { status: "False", reason })).status;

/** A source called `name`, and the namespaces `name-a` and `name-b` that want it. */
const prepare = (name) =>
  cluster.apply([
    configMap("default", name, { data: { color: "red" } }),
    namespace(`${name}-a`, { wants: name }),
    namespace(`${name}-b`, { wants: name }),
  ]);
async function mirrored(name) {
  await prepare(name);
  await cluster.apply(mirrorOf(name));
  await waitFor(async () => (await ready(name)).status.copies === 2);
}

function hold(method, path) {
  const held = proxy.inject((request) => request.method === method && request.path === path, faults.hold());
  onTestFinished(held.remove);
  return held;
}

test("text and binary data are copied to the selected namespaces, without the source's labels", async () => {
  await prepare("basic");
  const content = { data: { color: "red" }, binaryData: { logo: "AAEC" } };
  const metadata = { namespace: "default", name: "basic", labels: { "oncrd.dev/expires": "true" } };
  await cluster.apply([configMap("default", "basic", { metadata, ...content }), mirrorOf("basic")]);
  await expect.poll(async () => (await ready("basic")).status.copies).toBe(2);
  const { uid } = (await ready("basic")).metadata;

  const { items } = await cluster.request("GET", "/api/v1/configmaps?labelSelector=oncrd.dev/mirror=basic");
  expect(items.map(({ metadata }) => metadata.namespace)).toEqual(["basic-a", "basic-b"]);
  expect(items[0]).toMatchObject(content);
  expect(items[0].metadata.labels).toEqual({ "oncrd.dev/mirror": "basic" });
  expect(items[0].metadata.ownerReferences).toEqual([
    { apiVersion: "oncrd.dev/v1", kind: "Mirror", name: "basic", uid, controller: true },
  ]);
  expect(await cluster.kubectl("get", "mirror", "basic")).toMatch(/basic +default +basic +2 +True +Copied/);
});

test("copies follow the source, also when it loses keys", async () => {
  await mirrored("follow");
  await cluster.apply(configMap("default", "follow", { data: { size: "large" } }));
  await dataIn("follow-a", "follow").toEqual({ size: "large" });
  await cluster.apply(configMap("default", "follow"));
  await expect.poll(() => read("follow-b", "follow")).not.toHaveProperty("data");
});

test("a copy that is edited, unlabelled or deleted is repaired, and keeps others' annotations", async () => {
  await mirrored("drift");
  const path = pathOf("drift-a", "drift");
  const annotations = { note: "kept" };
  await cluster.request("PATCH", path, { metadata: { annotations }, data: { color: "blue", extra: "1" } });
  await dataIn("drift-a", "drift").toEqual({ color: "red" });
  await cluster.request("PATCH", path, { metadata: { labels: null } });
  await expect
    .poll(async () => (await read("drift-a", "drift")).metadata)
    .toMatchObject({ labels: { "oncrd.dev/mirror": "drift" }, annotations });
  await cluster.request("DELETE", path);
  await dataIn("drift-a", "drift").toEqual({ color: "red" });
});

test("a copy that is edited and made immutable is replaced, and keeps others' labels and annotations", async () => {
  await mirrored("frozen");
  const metadata = { labels: { team: "a" }, annotations: { note: "kept" } };
  await cluster.request("PATCH", pathOf("frozen-a", "frozen"), {
    metadata,
    immutable: true,
    data: { color: "blue" },
  });
  await dataIn("frozen-a", "frozen").toEqual({ color: "red" });
  const replaced = await read("frozen-a", "frozen");
  expect(replaced.metadata).toMatchObject({ ...metadata, ownerReferences: [{ name: "frozen" }] });
  expect(replaced).not.toHaveProperty("immutable");
});

test("an immutable copy stays while it matches the source, and gets its label back", async () => {
  await mirrored("sealed");
  const patch = { metadata: { labels: null }, immutable: true };
  const { uid } = (await cluster.request("PATCH", pathOf("sealed-a", "sealed"), patch)).metadata;
  await expect
    .poll(() => read("sealed-a", "sealed"))
    .toMatchObject({ metadata: { uid, labels: { "oncrd.dev/mirror": "sealed" } }, immutable: true });
  await cluster.apply(configMap("default", "sealed", { data: { color: "green" } }));
  await dataIn("sealed-a", "sealed").toEqual({ color: "green" });
});

test("a ConfigMap that takes an immutable copy's place just before it is replaced survives", async () => {
  await mirrored("swap");
  const path = pathOf("swap-a", "swap");
  const held = hold("DELETE", path);
  await cluster.request("PATCH", path, { immutable: true, data: { color: "blue" } });
  await waitFor(() => held.hits.length);
  await cluster.request("DELETE", path);
  const theirs = await cluster.apply(configMap("swap-a", "swap", { immutable: true, data: { mine: "yes" } }));
  held.remove();
  await notReady("swap", "Conflict");
  expect(await read("swap-a", "swap")).toEqual(theirs);
});

test.for([
  [
    "replaced",
    (name) => cluster.request("PATCH", pathOf(`${name}-a`, name), { immutable: true, data: null }),
  ],
  ["removed", (name) => cluster.apply(namespace(`${name}-a`))],
])("a copy that somebody makes their own just before it is %s survives", async ([name, bringAbout]) => {
  await mirrored(name);
  const path = pathOf(`${name}-a`, name);
  const held = hold("DELETE", path);
  await bringAbout(name);
  await waitFor(() => held.hits.length);
  const theirs = await cluster.request("PATCH", path, { metadata: { ownerReferences: null } });
  held.remove();
  await expect.poll(async () => (await cluster.get(mirrorOf(name))).status.copies).toBe(1);
  expect(await read(`${name}-a`, name)).toEqual(theirs);
});

const recolor = (name) => cluster.apply(configMap("default", name, { data: { color: "green" } }));
const deselect = (name) => cluster.apply(namespace(`${name}-a`));
const note = { metadata: { annotations: { note: "late" } } };

test.for([
  ["deleted", "updated", "PUT", recolor, ["DELETE"], { color: "green" }],
  ["edited", "updated", "PUT", recolor, ["PATCH", note], { color: "green" }],
  ["edited", "removed", "DELETE", deselect, ["PATCH", note], undefined],
])("a copy that is %s just before it is %s is no failure", async (row) => {
  const [theirs, ours, method, bringAbout, [theirMethod, body], data] = row;
  const name = `${theirs}-${ours}`;
  await mirrored(name);
  const path = pathOf(`${name}-a`, name);
  const held = hold(method, path);
  await bringAbout(name);
  await waitFor(() => held.hits.length);
  await cluster.request(theirMethod, path, body);
  held.remove();
  await dataIn(`${name}-a`, name).toEqual(data);
  expect(running.logs.filter((line) => line.name === name && line.level === "error")).toEqual([]);
});

test("a namespace gains and loses its copy with its labels, and with the selector", async () => {
  await mirrored("move");
  await cluster.apply([namespace("move-c", { wants: "move" }), namespace("move-a")]);
  await dataIn("move-c", "move").toEqual({ color: "red" });
  await dataIn("move-a", "move").toBeUndefined();

  const matchExpressions = [
    { key: "kubernetes.io/metadata.name", operator: "In", values: ["move-a", "default"] },
  ];
  await cluster.apply(mirrorOf("move", { matchExpressions }));
  expect((await ready("move")).status.copies).toBe(1);
  const { items } = await cluster.request("GET", "/api/v1/configmaps?fieldSelector=metadata.name=move");
  expect(items.map(({ metadata }) => [metadata.namespace, metadata.ownerReferences?.length])).toEqual([
    ["default", undefined],
    ["move-a", 1],
  ]);
});

test("a namespace that is being deleted gets no copy", async () => {
  await prepare("ending");
  await cluster.delete(namespace("ending-a"));
  await cluster.apply(mirrorOf("ending"));
  await dataIn("ending-b", "ending").toEqual({ color: "red" });
  await expect.poll(async () => (await ready("ending")).status.copies).toBe(1);
});

test("somebody else's ConfigMap is neither overwritten nor deleted, whatever its labels", async () => {
  await prepare("taken");
  const metadata = { namespace: "taken-a", name: "taken", labels: { "oncrd.dev/mirror": "taken" } };
  const theirs = await cluster.apply(configMap("taken-a", "taken", { metadata, data: { mine: "yes" } }));
  await cluster.apply(mirrorOf("taken"));
  expect((await notReady("taken", "Conflict")).conditions[0].message).toContain('"taken" in taken-a.');
  await dataIn("taken-b", "taken").toEqual({ color: "red" });

  await cluster.apply(namespace("taken-a"));
  await ready("taken");
  expect(await read("taken-a", "taken")).toEqual(theirs);
});

test("a ConfigMap that appears just before the copy is written survives, and is replaced once it goes", async () => {
  await prepare("race");
  const held = proxy.inject(
    ({ method, path }) => method !== "GET" && path.includes("/race-a/"),
    faults.hold(),
  );
  await cluster.apply(mirrorOf("race"));
  await waitFor(() => held.hits.length);
  const theirs = await cluster.apply(configMap("race-a", "race", { data: { mine: "yes" } }));
  held.remove();
  await notReady("race", "Conflict");
  expect(await read("race-a", "race")).toEqual(theirs);

  await cluster.delete(theirs);
  await dataIn("race-a", "race").toEqual({ color: "red" });
});

test("two Mirrors do not fight over a copy", async () => {
  await mirrored("first");
  const before = await read("first-a", "first");
  await cluster.apply({ ...mirrorOf("first"), metadata: { name: "second" } });
  await notReady("second", "Conflict");
  expect(await read("first-a", "first")).toEqual(before);
});

test("a Mirror that is made again takes over the copies that are still there", async () => {
  await mirrored("again");
  await cluster.delete(mirrorOf("again"));
  await cluster.apply(mirrorOf("again"));
  const { uid } = (await ready("again")).metadata;
  expect((await read("again-a", "again")).metadata.ownerReferences).toMatchObject([{ uid }]);
});

test("copies outlive their source, and follow it when it is back", async () => {
  await mirrored("lost");
  await cluster.delete(configMap("default", "lost"));
  await notReady("lost", "SourceNotFound");
  expect((await read("lost-a", "lost")).data).toEqual({ color: "red" });
  await cluster.apply(configMap("default", "lost", { data: { color: "green" } }));
  await dataIn("lost-a", "lost").toEqual({ color: "green" });
});

test("a source that is restored from a copy is not taken for one", async () => {
  await mirrored("restored");
  await cluster.delete(configMap("default", "restored"));
  await notReady("restored", "SourceNotFound");
  const { data, metadata } = await read("restored-a", "restored");
  const { name, labels, ownerReferences } = metadata;
  const path = "/api/v1/namespaces/default/configmaps";
  const { metadata: made } = await cluster.request("POST", path, {
    metadata: { name, labels, ownerReferences },
    data,
  });

  await ready("restored");
  await expect
    .poll(async () => (await read("default", "restored"))?.metadata)
    .not.toHaveProperty("ownerReferences");
  expect((await read("default", "restored")).metadata.uid).toBe(made.uid);
});

test("a Mirror whose source is another Mirror's copy says so, until that copy is made a source of its own", async () => {
  await mirrored("chain");
  const spec = {
    source: { namespace: "chain-a", name: "chain" },
    namespaceSelector: { matchLabels: { wants: "link" } },
  };
  await cluster.apply([namespace("link-a", { wants: "link" }), { ...mirrorOf("link"), spec }]);
  expect((await notReady("link", "SourceIsCopy")).conditions[0].message).toContain('the Mirror "chain"');
  await dataIn("link-a", "chain").toEqual({ color: "red" });

  await cluster.request("PATCH", pathOf("chain-a", "chain"), { metadata: { ownerReferences: null } });
  await ready("link");
});

test("an invalid selector is reported and removes nothing", async () => {
  await mirrored("typo");
  await cluster.apply(mirrorOf("typo", { matchLabels: { "not a key": "x" } }));
  expect((await notReady("typo", "InvalidSelector")).conditions[0].message).toContain('"not a key"');
  expect(await read("typo-a", "typo")).toBeDefined();
});

test("a namespace that refuses its copy is named and tried again, and holds up no other", async () => {
  await prepare("quota");
  const refusal = proxy.inject(
    ({ method, path }) => method === "POST" && path.includes("/quota-a/"),
    faults.status(403),
  );
  onTestFinished(refusal.remove);
  await cluster.apply(mirrorOf("quota"));
  expect((await notReady("quota", "CopyFailed")).conditions[0].message).toMatch(/^quota-a: /);
  await dataIn("quota-b", "quota").toEqual({ color: "red" });
  refusal.remove();
  expect((await ready("quota")).status.copies).toBe(2);
});

test("the source of a Mirror cannot be changed", async () => {
  await mirrored("fixed");
  const patch = { spec: { source: { namespace: "fixed-a" } } };
  await expect(cluster.request("PATCH", "/apis/oncrd.dev/v1/mirrors/fixed", patch)).rejects.toThrow(
    "create another Mirror",
  );
});

test("only copies are listed and watched with their data", () => {
  const unfiltered = proxy.matching(
    ({ path, url }) => path === "/api/v1/configmaps" && !url.includes("labelSelector"),
  );
  expect(unfiltered.length).toBeGreaterThan(0);
  for (const { headers } of unfiltered) expect(headers.accept).toContain("PartialObjectMetadata");
});

test("a restart writes to no copy that is in order", async () => {
  await mirrored("quiet");
  // With one worker, a later Mirror being done shows that this one is.
  await mirrored("quiet-next");
  proxy.requests.length = 0;
  await running.manager.restart("mirror");
  await waitFor(() => proxy.matching(pathOf("default", "quiet")).length);
  await mirrored("quiet-later");
  expect(proxy.matching(/\/quiet-[ab]\/|\/mirrors\/quiet\//)).toEqual([]);
});

// Last, as it stops the Manager that the others share.
test("with --namespace, a Mirror writes nothing outside it and says so", async () => {
  await running.stop();
  const confine = async (...namespaces) => {
    await running.stop();
    running = await cluster.runManager({ controllers: [mirror], namespace: namespaces });
  };
  const status = () => notReady("confined", "NamespaceNotWatched");
  await prepare("confined");
  await cluster.apply(mirrorOf("confined"));

  await confine("confined-a");
  expect((await status()).conditions[0].message).toContain("leaves out default, so the source");
  expect(await read("confined-a", "confined")).toBeUndefined();

  await confine("confined-a", "default");
  await expect.poll(status).toMatchObject({
    copies: 1,
    conditions: [{ message: expect.stringContaining("leaves out confined-b,") }],
  });
  expect((await read("confined-a", "confined")).data).toEqual({ color: "red" });
  expect(await read("confined-b", "confined")).toBeUndefined();

  await cluster.apply(namespace("confined-b"));
  await ready("confined");
});
