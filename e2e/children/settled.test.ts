import { resource } from "oncrd";
import { Deployments, Services } from "oncrd/kinds";
import { expect } from "vitest";
import { eventually, startSuite } from "../authoring/support.js";
import { faults, isWatchOf } from "../support/proxy.js";
import { child, map, operatorIn } from "./support.js";

const { cluster, test } = await startSuite();

const labels = { app: "web" };
const deployment = (image = "one", more = {}) =>
  child(Deployments, "web", {
    spec: {
      replicas: 2,
      paused: false,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels, creationTimestamp: null },
        spec: { containers: [{ name: "web", image, resources: { limits: { cpu: "1000m" } }, ...more }] },
      },
    },
  });
const service = child(Services, "svc", { spec: { selector: labels, ports: [{ port: 80 }] } });
const secret = (stringData = { password: "one", other: "two" }) => child("secrets", "key", { stringData });
const OWNS = [Deployments, Services, "secrets"];
const pathIn = ({ namespace }, rest) =>
  `${rest.startsWith("deployments") ? "/apis/apps" : "/api"}/v1/namespaces/${namespace}/${rest}`;

test("settled children cost no request, in the same process or after a restart", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: OWNS });
  await operator.settle([deployment(), service, secret()]);
  expect(operator.writes().sort()).toEqual(["PATCH key", "PATCH svc", "PATCH web"]);
  expect(operator.states()).toEqual(["web progressing", "svc ready", "key ready"]);

  await operator.touch();
  await operator.restart();
  const status = { observedGeneration: 1, replicas: 2 };
  await cluster.request("PATCH", pathIn(scope, "deployments/web/status"), { status });
  await operator.settled();
  expect(operator.result().children[0].message).toBe("0 of 2 pods are updated");
  expect(operator.requests()).toEqual([]);
});

test("a changed field costs one write to one child", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: OWNS });
  await operator.settle([deployment(), service, secret()]);
  await operator.restart();
  operator.requests();

  await operator.settle([deployment("two"), service, secret()]);
  expect(operator.requests()).toEqual(["PATCH web"]);
  await operator.settle([deployment("two", { args: ["a", "b"] }), service, secret()]);
  expect(operator.requests()).toEqual(["try web", "PATCH web"]);
  await operator.settle([deployment("two", { args: ["a", "b"] }), service, secret({ password: "one" })]);
  expect(operator.writes()).toEqual(["PATCH key"]);
  expect((await scope.secrets.get("key")).data).toEqual({ password: btoa("one") });
});

test("the order of an entry's keys is no change, and a second owner needs no dry run", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.settle([map("one", { a: "1", b: "2" })]);
  operator.requests();
  await operator.settle([map("one", { b: "2", a: "1" })]);
  await operator.settle([map("two", { a: "3", b: "4" })], "b");
  expect(operator.requests()).toEqual(["PATCH two"]);
});

const container = (object) => object.spec.template.spec.containers[0];

test.for([
  ["a changed value", "deployments/web", { spec: { replicas: 5 } }, (web) => web.spec.replicas, 2],
  ["a scale", "deployments/web/scale", { spec: { replicas: 5 } }, (web) => web.spec.replicas, 2],
  [
    "a field that is stored as absent",
    "deployments/web",
    { spec: { paused: true } },
    (web) => web.spec.paused,
  ],
  [
    "a removed field",
    "deployments/web",
    { spec: { template: { spec: { containers: [{ name: "web", image: "one" }] } } } },
    (web) => container(web).resources,
    { limits: { cpu: "1" } },
  ],
  [
    "a key added to an atomic map",
    "services/svc",
    { spec: { selector: { x: "y" } } },
    (svc) => svc.spec.selector,
    labels,
  ],
  [
    "a Secret's value",
    "secrets/key",
    { data: { password: btoa("x") } },
    (key) => key.data.password,
    btoa("one"),
  ],
  [
    "a removed label of ours",
    "secrets/key",
    { metadata: { labels: null } },
    (key) => key.metadata.labels,
    { "child.oncrd.dev/app": "owned" },
  ],
])("%s is repaired, even if it came while nothing ran", async ([, path, patch, pick, wanted], { scope }) => {
  const operator = await operatorIn(scope, { owns: OWNS });
  await operator.settle([deployment(), service, secret()]);
  const drift = () => cluster.request("PATCH", pathIn(scope, path), patch);
  const read = () => cluster.request("GET", pathIn(scope, path.replace("/scale", "")));
  for (const disturb of [() => drift().then(operator.settled), () => operator.restart(drift)]) {
    operator.requests();
    await disturb();
    expect(pick(await read())).toEqual(wanted);
    expect(operator.writes()).toEqual([`PATCH ${path.split("/")[1]}`]);
  }
});

test("a Secret's value that another applies as stringData is repaired, each time", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: OWNS });
  await operator.settle([secret()]);
  for (const password of ["x", "y"]) {
    operator.requests();
    await scope.secrets.create("key", { stringData: { password } });
    await operator.settled();
    expect((await scope.secrets.get("key")).data.password).toBe(btoa("one"));
    await operator.restart();
    expect(operator.requests()).toEqual(["PATCH key"]);
  }
});

test("what others add stays, and costs no request", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.settle([map("one")]);
  operator.requests();
  await scope.configMaps.patch("one", { metadata: { labels: { extra: "x" } }, data: { b: "2" } });
  await operator.settled();
  expect(operator.requests()).toEqual([]);
  await operator.settle([map("one", { a: "3" })]);
  expect(await scope.configMaps.get("one")).toMatchObject({
    metadata: { labels: { extra: "x" } },
    data: { a: "3", b: "2" },
  });
});

test("drift shows inside a free-form field, and in a kind of which metadata alone is cached", async ({
  scope,
}) => {
  const widgets = await scope.installed("widgets");
  const owns = [widgets.name, resource("configmaps", { metadataOnly: true })];
  const operator = await operatorIn(scope, { owns });
  await operator.settle([child(widgets, "w", { spec: { deep: { a: 1 } } }), map("one")]);
  await widgets.patch("w", { spec: { deep: { a: null } } });
  await scope.configMaps.patch("one", { data: { a: "x" } });
  await operator.settled();
  expect((await widgets.get("w")).spec).toEqual({ deep: { a: 1 } });
  expect((await scope.configMaps.get("one")).data).toEqual({ a: "1" });
});

test("a schema that changes how fields are owned costs writes once", async ({ scope }) => {
  const schemaOf = (type) => ({
    type: "object",
    properties: {
      spec: { type: "object", additionalProperties: { type: "string" }, "x-kubernetes-map-type": type },
    },
  });
  const widgets = await scope.installed("widgets", { schema: schemaOf("granular") });
  const operator = await operatorIn(scope, { owns: [widgets.name] });
  await operator.settle([child(widgets, "w", { spec: { a: "1", b: "2" } })]);
  await widgets.install({ schema: schemaOf("atomic") });
  let serial = 0;
  await eventually(async () => {
    await operator.settle([child(widgets, "w", { spec: { a: `${++serial}`, b: "2" } })]);
    expect((await widgets.get("w")).metadata.managedFields[0].fieldsV1["f:spec"]).toEqual({});
  });
  operator.requests();
  await operator.restart();
  expect(operator.requests()).toEqual([]);
});

test("a cache that lags causes no second write, and hides no child from pruning", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.settle([map("old")]);
  await operator.run.stop();
  const held = operator.proxy.inject(isWatchOf("configmaps"), faults.holdResponse());
  await operator.restart();
  operator.requests();

  for (const list of [[map("one")], [map("one"), map("two")], [map("two")]]) {
    await operator.list(list);
    await eventually(() =>
      expect(operator.states()).toEqual(list.map(({ object }) => `${object.metadata.name} ready`)),
    );
  }
  held.remove();
  await operator.settled();
  expect(operator.writes()).toEqual(["PATCH one", "DELETE old", "PATCH two", "DELETE one"]);
});

test("a child that goes before the cache has ever shown it is made again", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: ["configmaps"] });
  await operator.run.stop();
  const held = operator.proxy.inject(isWatchOf("configmaps"), faults.hold(), { times: 1 });
  await operator.restart();
  await operator.list([map("one")]);
  await eventually(() => expect(operator.explain().reconciles.length).toBeGreaterThan(1));
  await eventually(() => expect([operator.explain().state, held.hits.length]).toEqual(["idle", 1]));
  await scope.configMaps.delete("one");
  operator.proxy.interrupt(isWatchOf("configmaps"), faults.errorEvent(410));
  await eventually(async () => expect(await scope.configMaps.get("one")).toBeDefined());
});

test.for([
  ["whole", "secrets", 1],
  ["as metadata", resource("secrets", { metadataOnly: true }), 2],
])("a new value of a Secret that is cached %s is written", async ([, owned, digests], { scope }) => {
  const operator = await operatorIn(scope, { owns: [owned] });
  const marks = new Set();
  for (const password of ["one", "two"]) {
    await operator.settle([secret({ password, empty: "" })]);
    await operator.touch();
    const { data, metadata } = await scope.secrets.get("key");
    expect([data.password, operator.writes()]).toEqual([btoa(password), ["PATCH key"]]);
    marks.add(metadata.annotations["child.oncrd.dev/app"]);
  }
  // Where the values can be compared, the annotation tells nothing of them.
  expect(marks.size).toBe(digests);
});
