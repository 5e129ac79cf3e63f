import { defineWebhook, resource } from "oncrd";
import { Deployments, Services } from "oncrd/kinds";
import { expect } from "vitest";
import { planRules } from "../../src/cli/rbac/plan.js";
import { eventually, startSuite } from "../authoring/support.js";
import { faults } from "../support/proxy.js";
import { child, deployment, failing, managersOf, map, objectsIn, operatorIn } from "./support.js";

const { cluster, test } = await startSuite();

const ADMIN = { serviceAccountName: "admin" };
const RECREATE = { strategy: { type: "Recreate" } };
const service = (spec?) => child(Services, "web", { spec: { ports: [{ name: "http", port: 80 }], ...spec } });
const isRepair = ({ query }) => query.get("fieldManager") === "oncrd-repair" && !query.has("dryRun");

test.for([
  ["whole", Services],
  ["as metadata", resource("services", { metadataOnly: true })],
])(
  "an edited port of a Service that is cached %s is repaired, with the rights of oncrd rbac",
  async ([, owned], { scope }) => {
    const services = objectsIn(cluster, scope, "services");
    const operator = await operatorIn(scope, { owns: [owned] });
    await operator.settle([service({ type: "NodePort" })]);
    await operator.run.stop();
    const { metadata, spec } = await services.get("web");
    const added = { name: "metrics", port: 9090 };
    const edited = await services.patch("web", {
      metadata: { finalizers: ["example.com/hold"], labels: { team: "a" } },
      spec: { ports: [{ ...spec.ports[0], port: 81 }, added], publishNotReadyAddresses: true },
    });
    const kubeconfig = await cluster.kubeconfigFor({ rules: planRules([operator.controller], {}).rules });
    const run = await scope.run(operator.controller, { kubeconfig });
    await run.settled();

    const repaired = await services.get("web");
    expect(repaired.metadata).toMatchObject({
      uid: metadata.uid,
      finalizers: ["example.com/hold"],
      labels: { team: "a" },
    });
    expect(repaired.spec.ports).toEqual(expect.arrayContaining([spec.ports[0], edited.spec.ports[1]]));
    expect(repaired.spec).toEqual({ ...edited.spec, ports: [expect.anything(), expect.anything()] });
    expect([managersOf(repaired), run.complaints()]).toEqual([["app Apply", "person Update"], []]);
  },
);

test("a repair that leaves the pods as they are keeps their template, with what others have put in it", async ({
  scope,
}) => {
  const deployments = objectsIn(cluster, scope, "deployments");
  const operator = await operatorIn(scope, { owns: [Deployments] });
  const env = [
    { name: "A", value: "1" },
    { name: "B", value: "" },
  ];
  const containers = (image, env) => [{ name: "web", image, env }];
  await operator.settle([deployment({}, { containers: containers("web", env) })]);
  await operator.settle([deployment({}, { containers: containers("web:1", env) })]);
  const theirs = [
    { name: "log", image: "log" },
    ...containers("web:1", [env[0], { name: "X", value: "$(A)" }, env[1]]),
  ];
  await deployments.patch("web", {
    spec: { template: { metadata: { annotations: { restarted: "now" } }, spec: { containers: theirs } } },
  });
  await deployments.patch("web/status", { status: { replicas: 4 } });
  await operator.settled();
  const before = await deployments.get("web");

  await operator.settle([deployment(RECREATE, { containers: containers("web:1", env) })]);
  const { spec, status } = await deployments.get("web");
  expect([spec, status]).toEqual([{ ...before.spec, ...RECREATE }, before.status]);
});

test.for([1, 2, 3])(
  "a repair whose write number %i never arrives is finished for a later entry",
  async (number, { scope }) => {
    const deployments = objectsIn(cluster, scope, "deployments");
    const operator = await operatorIn(scope, { owns: [Deployments] });
    await operator.settle([deployment({ replicas: 4 }, ADMIN)]);
    let writes = 0;
    const isLost = ({ method, path, query }) =>
      method === "PATCH" && path.endsWith("/web") && !query.has("dryRun") && ++writes >= number;
    const lost = operator.proxy.inject(isLost, faults.status(403));
    await operator.list([deployment({ ...RECREATE, minReadySeconds: 5 })]);
    await failing(operator, "cannot apply");
    await operator.restart(() => operator.list([deployment()]).then(lost.remove));

    const repaired = await deployments.get("web");
    expect(repaired.spec).toMatchObject({ replicas: 4, strategy: { type: "RollingUpdate" } });
    expect(JSON.stringify(repaired.spec)).not.toMatch(/admin|minReadySeconds/);
    expect(managersOf(repaired)).toEqual(["app Apply"]);
  },
);

test("what others write during a repair stays, and an object that changes hands is left alone", async ({
  scope,
}) => {
  const deployments = objectsIn(cluster, scope, "deployments");
  const operator = await operatorIn(scope, { owns: [Deployments], options: { maxRetries: 0 } });
  await operator.settle([deployment({}, ADMIN)]);
  async function overtake(list, patch) {
    const held = operator.proxy.inject(isRepair, faults.hold());
    await operator.list(list);
    await eventually(() => expect(held.hits).toHaveLength(1));
    return deployments.patch("web", patch).finally(held.remove);
  }
  await overtake([deployment()], { spec: { template: { spec: { hostname: "mine" } } } });
  await operator.settled();
  const { spec } = (await deployments.get("web")).spec.template;
  expect([spec.hostname, spec.serviceAccountName]).toEqual(["mine", undefined]);

  const released = await overtake([deployment(RECREATE)], { metadata: { ownerReferences: null } });
  await failing(operator, "exists with no controlling owner");
  expect(await deployments.get("web")).toEqual(released);
});

test("a repair keeps what a webhook has put in a template once, and a new child would lack", async ({
  scope,
}) => {
  const deployments = objectsIn(cluster, scope, "deployments");
  const webhook = defineWebhook({
    name: scope.namespace,
    for: Deployments,
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": scope.namespace } },
    mutate({ metadata: { annotations }, spec }) {
      if (annotations?.sidecar !== "wanted") return;
      annotations.sidecar = "added";
      spec.template.spec.containers.push({ name: "proxy", image: "proxy:1" });
      spec.template.spec.shareProcessNamespace = true;
    },
  });
  await (await scope.run(webhook)).settled();
  const operator = await operatorIn(scope, { owns: [Deployments] });
  await operator.settle([deployment()]);
  const { spec } = await deployments.patch("web", { metadata: { annotations: { sidecar: "wanted" } } });
  expect(spec.template.spec.containers).toHaveLength(2);
  await operator.settle([deployment(RECREATE)]);
  expect((await deployments.get("web")).spec).toEqual({ ...spec, ...RECREATE });
  await operator.settle([deployment(RECREATE, { hostname: "new" })]);
  const { containers, shareProcessNamespace } = (await deployments.get("web")).spec.template.spec;
  expect([containers, shareProcessNamespace]).toEqual([spec.template.spec.containers, undefined]);
});

test("a repair that a change of status overtakes is not decided again", async ({ scope }) => {
  const deployments = objectsIn(cluster, scope, "deployments");
  const operator = await operatorIn(scope, { owns: [Deployments] });
  await operator.settle([deployment()]);
  await deployments.patch("web/status", { status: { replicas: 1 } });
  const held = operator.proxy.inject(isRepair, faults.hold());
  await operator.list([deployment(RECREATE)]);
  await eventually(() => expect(held.hits).toHaveLength(1));
  await deployments.patch("web/status", { status: { replicas: 2 } });
  operator.requests();
  held.remove();
  await operator.settled();
  expect(operator.requests()).toEqual(["GET web", "PATCH web", "PATCH web", "try web", "PATCH web"]);
  expect(await deployments.get("web")).toMatchObject({ spec: RECREATE, status: { replicas: 2 } });
});

test("a repair needs no room in a quota", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: [Deployments] });
  await operator.settle([deployment({}, ADMIN)]);
  const full = operator.proxy.inject(
    ({ method, path }) => method === "POST" && path.endsWith("/deployments"),
    faults.status(403),
  );
  await operator.settle([deployment(RECREATE)]);
  const { spec } = await objectsIn(cluster, scope, "deployments").get("web");
  expect([spec.strategy, spec.template.spec.serviceAccountName]).toEqual([RECREATE.strategy, undefined]);
  expect(full.hits).not.toEqual([]);
});

test("a repair keeps the key of a Secret that no manager holds", async ({ scope }) => {
  const secrets = objectsIn(cluster, scope, "secrets");
  const operator = await operatorIn(scope, { owns: ["secrets"] });
  await operator.settle([child("secrets", "login", { stringData: { a: "1" } })]);
  // The server notes `stringData` as theirs, so nobody holds the key once they apply another.
  for (const key of ["first", "second"])
    await cluster.request(
      "PATCH",
      `/api/v1/namespaces/${scope.namespace}/secrets/login?fieldManager=tool`,
      { apiVersion: "v1", kind: "Secret", metadata: { name: "login" }, stringData: { [key]: "2" } },
      "application/apply-patch+yaml",
    );
  await operator.settle([child("secrets", "login", { stringData: { b: "1" } })]);
  expect(Object.keys((await secrets.get("login")).data)).toEqual(["b", "first", "second"]);
});

test("a Job that drops its service account fails even while a quota is full, and one that drops a default does not", async ({
  scope,
}) => {
  const job = (spec, pod) =>
    child("jobs.batch", "once", {
      spec: {
        ...spec,
        template: { spec: { restartPolicy: "Never", containers: [{ name: "a", image: "a:1" }], ...pod } },
      },
    });
  const operator = await operatorIn(scope, { owns: ["jobs.batch"] });
  await operator.settle([job({ backoffLimit: 6 }, ADMIN)]);
  operator.proxy.inject(
    ({ method, path }) => method === "POST" && path.endsWith("/jobs"),
    faults.status(403),
  );
  await operator.settle([job({}, ADMIN)]);
  expect(operator.states()).toEqual(["once progressing"]);
  await operator.list([job({}, {})]);
  await failing(operator, "keeps the old value of spec.template.spec.serviceAccountName");
});

test("nothing of others' is removed to make room for an entry", async ({ scope }) => {
  const maps = objectsIn(cluster, scope, "configmaps");
  const operator = await operatorIn(scope, { owns: ["configmaps"], options: { maxRetries: 0 } });
  await operator.settle([map("full")]);
  await maps.patch("full", { data: { theirs: "x".repeat(2 ** 20 - 100) } });
  await operator.list([map("full", { a: "y".repeat(200) }, { replace: true })]);
  await failing(operator, "Too long");
  expect(Object.keys((await maps.get("full")).data)).toEqual(["a", "theirs"]);
});

test("a field that leaves with no trace costs one write", async ({ scope }) => {
  const operator = await operatorIn(scope, { owns: [Deployments] });
  await operator.settle([deployment({ minReadySeconds: 5, revisionHistoryLimit: 2 })]);
  operator.requests();
  await operator.settle([deployment()]);
  expect(operator.requests()).toEqual(["try web", "PATCH web"]);
});

test.for([
  [10, 10],
  [0, 1],
])(
  "when replicas: %i leaves an entry the count is %i, and nobody's",
  async ([replicas, expected], { scope }) => {
    const deployments = objectsIn(cluster, scope, "deployments");
    const operator = await operatorIn(scope, { owns: [Deployments] });
    await operator.settle([deployment({ replicas })]);
    for (const spec of [{}, RECREATE, { replicas: null }]) {
      await operator.settle([deployment(spec)]);
      const web = await deployments.get("web");
      expect(web.spec.replicas).toBe(expected);
      expect(JSON.stringify(web.metadata.managedFields)).not.toContain("f:replicas");
    }
  },
);

test("of a custom kind, only the field of its scale subresource stays", async ({ scope }) => {
  const widgets = scope.kind("widgets");
  widgets.crd.spec.versions[0].subresources.scale = {
    specReplicasPath: ".spec.size",
    statusReplicasPath: ".status.size",
  };
  await cluster.installCRD(widgets.crd);
  const operator = await operatorIn(scope, { owns: [widgets.name] });
  await operator.settle([child(widgets, "w", { spec: { size: 5, replicas: 3, a: 1 } })]);
  await operator.settle([child(widgets, "w", { spec: { a: 1 } })]);
  expect((await widgets.get("w")).spec).toEqual({ size: 5, a: 1 });
});

test("a claim stays bound when its entry stops naming the volume", async ({ scope }) => {
  const claim = (spec?) =>
    child("persistentvolumeclaims", "data", {
      spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } }, ...spec },
    });
  const operator = await operatorIn(scope, { owns: ["persistentvolumeclaims"] });
  await operator.settle([claim({ volumeName: "disk" })]);
  await operator.settle([claim()]);
  expect((await objectsIn(cluster, scope, "persistentvolumeclaims").get("data")).spec.volumeName).toBe(
    "disk",
  );
});

/** Makes an object again as a backup tool would. With `isTracked`, the server gives all its fields to that tool. */
async function restore(objects, name, isTracked) {
  const { metadata, ...content } = await objects.get(name);
  await objects.patch(name, { metadata: { finalizers: null } });
  await objects.delete(name);
  await objects.post({
    ...content,
    metadata: { name, labels: metadata.labels, annotations: metadata.annotations },
  });
  if (!isTracked) await objects.patch(name, { metadata: { managedFields: [{}] } });
}

test.for([true, false])(
  "a key leaves a child that was restored and adopted (with a manager: %s)",
  async (isTracked, { scope }) => {
    const maps = objectsIn(cluster, scope, "configmaps");
    const operator = await operatorIn(scope, { owns: ["configmaps"] });
    const list = (one, two) => [map("one", one, { adopt: true }), map("two", two, { adopt: true })];
    await operator.settle(list({ a: "1", b: "2" }, { a: "1", b: "2" }));
    await maps.patch("one", { data: { theirs: "3" } });
    await maps.patch("two", { metadata: { annotations: { theirs: "3" } } });
    await operator.restart(async () => {
      for (const name of ["one", "two"]) await restore(maps, name, isTracked);
      await operator.list(list({ a: "1", b: "2" }, { a: "1" }));
    });
    await operator.settle(list({ a: "1" }, { a: "1" }));
    const [one, two] = [await maps.get("one"), await maps.get("two")];
    expect([one.data, two.data, two.metadata.annotations.theirs]).toEqual([
      { a: "1", theirs: "3" },
      { a: "1" },
      "3",
    ]);
  },
);

test.for([true, false])(
  "a restored Secret whose entry has changed loses only the keys that the entry had (with a manager: %s)",
  async (isTracked, { scope }) => {
    const secrets = objectsIn(cluster, scope, "secrets");
    const operator = await operatorIn(scope, { owns: ["secrets"] });
    const changes = { gains: ["a", "b", "c", "d"], loses: ["a"], both: ["a", "b", "d"] };
    const secret = (name, keys) =>
      child(
        "secrets",
        name,
        { stringData: Object.fromEntries(keys.map((key) => [key, "1"])) },
        { adopt: true },
      );
    const names = Object.keys(changes);
    await operator.settle(names.map((name) => secret(name, ["a", "b", "c"])));
    await operator.restart(async () => {
      for (const name of names) {
        await secrets.patch(name, { stringData: { theirs: "2" } });
        await restore(secrets, name, isTracked);
      }
      await operator.list(names.map((name) => secret(name, changes[name])));
    });
    for (const name of names)
      expect(Object.keys((await secrets.get(name)).data)).toEqual([...changes[name], "theirs"]);
  },
);

test("a restored Deployment loses the account that has left its entry, and keeps what others have added", async ({
  scope,
}) => {
  const deployments = objectsIn(cluster, scope, "deployments");
  const operator = await operatorIn(scope, { owns: [Deployments] });
  const containers = (...names) => [{ name: "web", image: "web:1", env: names.map((name) => ({ name })) }];
  const list = (pod) => [{ ...deployment({}, pod), adopt: true }];
  await operator.settle(list({ ...ADMIN, containers: containers("A", "B") }));
  const { spec } = await deployments.patch("web", {
    spec: { template: { spec: { hostname: "mine", containers: containers("A", "THEIRS", "B") } } },
  });
  await operator.restart(async () => {
    await restore(deployments, "web", false);
    await operator.list(list({ containers: containers("A") }));
  });
  // The mark tells that one variable has left, but not which.
  const { serviceAccount: _, serviceAccountName: __, ...expected } = spec.template.spec;
  expect((await deployments.get("web")).spec.template.spec).toEqual(expected);
});

test("a policy that denies a restored Secret shows no value, and does not block an entry that it allows", async ({
  scope,
}) => {
  const secrets = objectsIn(cluster, scope, "secrets");
  const operator = await operatorIn(scope, { owns: ["secrets"] });
  const list = (password) => [child("secrets", "login", { stringData: { password } }, { adopt: true })];
  await operator.settle(list("swordfish"));
  await operator.run.stop();
  await restore(secrets, "login", false);
  const [root, metadata] = ["/apis/admissionregistration.k8s.io/v1", { name: scope.namespace }];
  const weak = btoa("swordfish");
  await cluster.request("POST", `${root}/validatingadmissionpolicies`, {
    metadata,
    spec: {
      matchConstraints: {
        namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": scope.namespace } },
        resourceRules: [
          { apiGroups: [""], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["secrets"] },
        ],
      },
      validations: [{ expression: `object.data.password != "${weak}"`, message: "swordfish is weak" }],
    },
  });
  await cluster.request("POST", `${root}/validatingadmissionpolicybindings`, {
    metadata,
    spec: { policyName: metadata.name, validationActions: ["Deny"] },
  });
  await eventually(() => expect(secrets.patch("login", {})).rejects.toMatchObject({ code: 422 }));
  await operator.start();
  await failing(operator, "is weak");
  expect(operator.result().condition.message).not.toContain("swordfish");
  await operator.list(list("marzipan"));
  await eventually(async () => expect((await secrets.get("login")).data.password).toBe(btoa("marzipan")));
});

test.for([true, false])(
  "adopting a restored Deployment restarts no pod (with a manager: %s)",
  async (isTracked, { scope }) => {
    const deployments = objectsIn(cluster, scope, "deployments");
    const operator = await operatorIn(scope, { owns: [Deployments] });
    const list = (...fields) => [{ ...deployment(...fields), adopt: true }];
    const probed = {
      containers: [{ name: "web", image: "web:1", livenessProbe: { tcpSocket: { port: 80 } } }],
    };
    await operator.settle(list({}, { ...ADMIN, ...probed }));
    const { spec } = await deployments.patch("web", {
      spec: { replicas: 6, template: { metadata: { annotations: { restarted: "now" } } } },
    });
    await operator.restart(() => restore(deployments, "web", isTracked));
    expect((await deployments.get("web")).spec).toEqual(spec);

    await operator.settle(list(RECREATE));
    const after = (await deployments.get("web")).spec;
    expect(after).toMatchObject({ replicas: 6, template: { metadata: spec.template.metadata } });
    expect(JSON.stringify(after)).not.toMatch(/admin|livenessProbe|rollingUpdate/);
  },
);

test("a restored claim stays bound, and a restored Service keeps its ports, when their entries have changed", async ({
  scope,
}) => {
  const [claims, services] = ["persistentvolumeclaims", "services"].map((each) =>
    objectsIn(cluster, scope, each),
  );
  const operator = await operatorIn(scope, { owns: ["persistentvolumeclaims", Services] });
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  const list = (metadata, more) => [
    child("persistentvolumeclaims", "data", { metadata, spec }, { adopt: true }),
    { ...service({ type: "NodePort", ...more }), adopt: true },
  ];
  await operator.settle(list({ labels: { a: "1" } }, { publishNotReadyAddresses: true }));
  const claim = await claims.patch("data", { spec: { volumeName: "disk", storageClassName: "fast" } });
  const { publishNotReadyAddresses: _, ...expected } = (await services.get("web")).spec;
  await operator.restart(async () => {
    await restore(claims, "data", false);
    await restore(services, "web", false);
    await operator.list(list({}, {}));
  });
  expect([(await claims.get("data")).spec, (await services.get("web")).spec]).toEqual([claim.spec, expected]);
});

async function dropAlphas({ group, namespace }, widgets) {
  const crd = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${widgets.name}`;
  await cluster.request("PATCH", `${crd}/status`, { status: { storedVersions: ["v1"] } });
  await widgets.install({ versions: ["v1"] });
  const path = `/apis/${group}/v1alpha1/namespaces/${namespace}/widgets`;
  await eventually(() => expect(cluster.request("GET", path)).rejects.toMatchObject({ code: 404 }));
}

test("a child is applied again when its version changes, and entries of dropped versions are mended", async ({
  scope,
}) => {
  const widgets = await scope.installed("widgets", { versions: ["v1alpha1", "v1alpha2"] });
  const pathIn = (version) => `/apis/${scope.group}/${version}/namespaces/${scope.namespace}/widgets/w`;
  const read = () => cluster.request("GET", pathIn("v1"));
  const versions = async () =>
    (await read()).metadata.managedFields
      .map(({ manager, apiVersion }) => `${manager} ${apiVersion.split("/")[1]}`)
      .sort();
  const operator = await operatorIn(scope, { owns: [widgets.name] });
  await operator.settle([child(widgets, "w", { spec: { a: 1, b: 2 } })]);
  for (const version of ["v1alpha1", "v1alpha2"])
    await cluster.request("PATCH", `${pathIn(version)}?fieldManager=person`, { spec: { [version]: true } });

  await operator.restart(() => widgets.install({ versions: ["v1", "v1alpha1", "v1alpha2"] }));
  await eventually(async () =>
    expect(await versions()).toEqual(["app v1", "person v1alpha1", "person v1alpha2"]),
  );

  await dropAlphas(scope, widgets);
  await operator.settle([child(widgets, "w", { spec: { a: 3 } })]);
  expect([(await read()).spec, await versions()]).toEqual([
    { a: 3, v1alpha1: true, v1alpha2: true },
    ["app v1", "person v1"],
  ]);
});

test("a child's reference follows its owner to another version, with one write", async ({ scope }) => {
  const versions = ["v1alpha1"];
  const apps = await scope.installed("apps", { versions });
  const operator = await operatorIn(scope, { owns: ["configmaps"], owners: apps });
  await operator.settle([map("one")]);
  operator.requests();

  await operator.restart(() => apps.install({ versions: ["v1", ...versions] }));
  const { metadata } = await objectsIn(cluster, scope, "configmaps").get("one");
  expect(metadata.ownerReferences).toMatchObject([{ apiVersion: `${scope.group}/v1` }]);
  await operator.restart();
  expect(operator.writes()).toEqual(["PATCH one"]);
});

test("our own entry of a version that was dropped while nothing ran is mended", async ({ scope }) => {
  const widgets = await scope.installed("widgets", { versions: ["v1", "v1alpha1"] });
  const old = await operatorIn(scope, { owns: [resource(widgets.name, { versions: ["v1alpha1"] })] });
  await old.settle([child(widgets, "w", { spec: { a: 1, b: 2 } })]);
  await old.run.stop();
  await dropAlphas(scope, widgets);
  await old.list([child(widgets, "w", { spec: { a: 3 } })]);
  await (await operatorIn(scope, { owns: [widgets.name], owners: old.apps })).settled();
  const widget = await widgets.get("w");
  expect([widget.spec, managersOf(widget)]).toEqual([{ a: 3 }, ["app Apply"]]);
});

test("a child that uses a field which its CRD lacks is tried again once the CRD has it", async ({
  scope,
}) => {
  const schemaOf = (properties) => ({ type: "object", properties: { spec: { type: "object", properties } } });
  const widgets = await scope.installed("widgets", { schema: schemaOf({ a: { type: "string" } }) });
  const operator = await operatorIn(scope, { owns: [widgets.name], options: { maxRetries: 0 } });
  await operator.list([child(widgets, "w", { spec: { b: "1" } })]);
  await failing(operator, "field not declared in schema");
  await eventually(() => expect(operator.explain().state).toBe("idle"));
  await widgets.install({ schema: schemaOf({ b: { type: "string" } }) });
  await eventually(async () => expect((await widgets.get("w"))?.spec).toEqual({ b: "1" }));
});
