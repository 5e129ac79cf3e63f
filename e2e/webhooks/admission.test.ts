import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineCRD, defineWebhook, resource } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { crdManifest } from "../../src/definitions/crd/manifest.js";
import { webhookConfigurations, webhookEntries } from "../../src/manager/webhooks/entries.js";
import { convertedCrds } from "../../src/manager/webhooks/needed.js";
import { makeCertificate } from "../../src/servers/webhooks/certificate/make.js";
import { base64, configMap, configMapsOf, deadPort, manage } from "../manager/support.js";
import { project } from "../support/cli.js";
import { objectOf, standInCRD } from "../support/crds.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
const { ca, cert, key } = await makeCertificate(["127.0.0.1"]);

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";
const tryOut = (object, path = CONFIG_MAPS) => cluster.request("POST", `${path}?dryRun=All`, object);
const refusalOf = (request: Promise<unknown>) =>
  request.then(
    () => "",
    ({ message }) => message,
  );

async function register(context, items, url: string, { ownNamespace } = {}) {
  const configurations = webhookConfigurations(items, {
    name: context.task.id.replace(/\W|_/g, "x"),
    url,
    ca,
  });
  // As the chart does, which knows the pod's namespace.
  const { validating, mutating } = webhookEntries(items);
  const skipping = [...validating, ...mutating].filter((entry) => ownNamespace && entry.skipOwnNamespace);
  for (const { name, namespaceSelector } of configurations.flatMap(({ webhooks }) => webhooks)) {
    const notOwn = { key: "kubernetes.io/metadata.name", operator: "NotIn", values: [ownNamespace] };
    if (skipping.some((entry) => entry.name === name)) namespaceSelector.matchExpressions.push(notOwn);
  }
  await cluster.apply(configurations);
  context.onTestFinished(() => cluster.delete(configurations));
}

async function serve(context, controllers, options = {}) {
  const webhookCertDir = project({}, context.onTestFinished);
  writeFileSync(join(webhookCertDir, "tls.crt"), cert);
  writeFileSync(join(webhookCertDir, "tls.key"), key);
  const running = await manage(context, cluster, {
    controllers,
    webhookBindAddress: "127.0.0.1:0",
    webhookCertDir,
    ...options,
  });
  const url = `https://${await running.address("webhooks")}`;
  await register(context, controllers, url);
  return { ...running, url };
}

test("validate refuses with a string, sees the old object, warns, and fails on anything else", async (context) => {
  const { lines } = await serve(context, [
    defineWebhook({
      name: "strict",
      for: configMapsOf("strict"),
      operations: ["CREATE", "UPDATE", "DELETE"],
      validate({ metadata: { name }, data }, { old, request, warn }) {
        warn(`seen\n${request.operation}`);
        if (request.operation === "DELETE") return data.keep && `${name} is to be kept`;
        if (old && old.data.size !== data.size) return "size is fixed";
        if (name === "thrown") throw new Error("out of order");
        if (name === "edits") data.size = "9";
        return { refused: "not that name", yes: true, no: false, secret: data }[name];
      },
    }),
  ]);
  const create = (name: string) => tryOut(configMap(name, "strict", { size: "hunter2" }));
  await waitFor(() => refusalOf(create("refused")));
  await expect(create("refused")).rejects.toMatchObject({
    code: 403,
    message: expect.stringContaining('webhook "strict.oncrd.dev" denied the request: not that name'),
  });
  await expect(create("thrown")).rejects.toMatchObject({
    code: 500,
    message: expect.stringMatching(
      /denied the request: the hook threw an error, which is in the operator's log \(500\)$/,
    ),
  });
  expect(lines({ message: "validate failed", error: "out of order" })).toHaveLength(1);
  await expect(create("yes")).rejects.toThrow(
    "validate returned true. Return nothing to allow, or a string to refuse.",
  );
  await expect(create("no")).rejects.toThrow("validate returned false.");
  await expect(create("secret")).rejects.toThrow("validate returned a value of type object.");
  await expect(create("edits")).rejects.toThrow("the hook threw");
  expect(lines({ message: "validate failed" }).at(-1).error).toContain("read only");
  expect(lines({ message: "validate failed", webhook: "strict" })).toHaveLength(5);
  await tryOut(configMap("refused", "not-selected"));

  const kept = configMap("kept", "strict", { size: "1", keep: "yes" });
  await cluster.apply(kept);
  await expect(cluster.apply({ ...kept, data: { size: "2" } })).rejects.toThrow("size is fixed");
  await expect(cluster.delete(kept)).rejects.toThrow("kept is to be kept");
  await expect(
    cluster.kubectl("annotate", "configmap", "kept", "a=b", "--warnings-as-errors"),
  ).rejects.toThrow("seen UPDATE");
});

test("mutate's edits reach the object, whatever their shape", async (context) => {
  const crd = standInCRD("shapes.example.com");
  await cluster.installCRD(crd);
  const long = Array.from({ length: 3000 }, (_, index) => index);
  await serve(context, [
    defineWebhook({
      name: "shapes",
      for: "shapes.example.com",
      mutate({ metadata, spec }) {
        if (metadata.name === "returned") return { kind: "Shape", metadata, spec: {} };
        metadata.labels = { "example.com/seen": "yes" };
        spec["a/b~c"] = new Date(0);
        spec.gone = undefined;
        spec.short.splice(1, 1, "x", "y");
        spec.long.unshift(-1);
      },
    }),
  ]);
  const path = "/apis/example.com/v1/namespaces/default/shapes";
  const create = (name: string) =>
    tryOut(objectOf(crd, name, { spec: { gone: 1, short: ["a", "b", "c"], long, same: long } }), path);
  await waitFor(async () => (await create("one")).metadata.labels);
  expect((await create("one")).spec).toEqual({
    "a/b~c": "1970-01-01T00:00:00.000Z",
    short: ["a", "x", "y", "c"],
    long: [-1, ...long],
    same: long,
  });
  await expect(create("returned")).rejects.toThrow(
    "mutate returned a new object. Edit the one that it is given",
  );
});

test("a throw under Ignore, and a disabled webhook that is still registered, allow the request", async (context) => {
  const broken = () => Promise.reject(new Error("out of order"));
  const { waitForLine, lines } = await serve(
    context,
    [
      defineWebhook({ name: "disabled", for: configMapsOf("lenient"), validate: () => "never" }),
      defineWebhook({
        name: "lenient",
        for: configMapsOf("lenient"),
        failurePolicy: "Ignore",
        validate: broken,
      }),
    ],
    { disable: "disabled" },
  );
  await waitFor(
    async () => (await tryOut(configMap("one", "lenient"))) && lines({ webhook: "lenient" }).length,
  );
  await tryOut(configMap("one", "lenient"));
  await waitForLine({ level: "error", message: "validate failed" }, 2);
  await cluster.apply(configMap("warned", "lenient"));
  await expect(
    cluster.kubectl("annotate", "configmap", "warned", "a=b", "--warnings-as-errors"),
  ).rejects.toThrow(
    /"lenient" failed and was ignored: the hook threw an error, which is in the operator's log\n/,
  );
});

test("a webhook for an absent CRD is harmless, and works once the CRD is there", async (context) => {
  const { lines } = await serve(context, [
    defineWebhook({ name: "late", for: "lates.example.com", validate: () => "too late" }),
  ]);
  await tryOut(configMap("one", "absent"));
  const crd = standInCRD("lates.example.com");
  await cluster.installCRD(crd);
  await waitFor(async () =>
    (await refusalOf(cluster.apply(objectOf(crd, `at-${Date.now()}`)))).includes("too late"),
  );
  expect([...lines({ level: "warn" }), ...lines({ level: "error" })]).toEqual([]);
});

test("up and down convert between any two versions, and carry over what they leave out", async (context) => {
  const number = (field: string) => ({ type: "object", properties: { [field]: { type: "number" } } });
  const scaled = (field: string, factor: number) => ({
    spec: number(field),
    status: number(field),
    up: ({ spec, status }) => ({
      spec: { mm: spec[field] * factor },
      status: status && { mm: status[field] * factor },
    }),
    async down({ spec, status }) {
      if (spec.mm < 0) throw new Error("a length cannot be negative");
      return { spec: { [field]: spec.mm / factor }, status: status && { [field]: status.mm / factor } };
    },
  });
  const versions = {
    v1: scaled("m", 1000),
    v2: scaled("cm", 10),
    v3: { spec: number("mm"), status: number("mm") },
  };
  const Rods = defineCRD({ group: "example.com", kind: "Rod", storage: "v3", versions });
  const seen: unknown[] = [];
  const items = [defineWebhook({ name: "rods", for: Rods, validate: ({ spec }) => void seen.push(spec) })];
  const { url, waitForLine } = await serve(context, items);
  await cluster.installCRD(crdManifest(convertedCrds(items)[0], { url, caBundle: base64(ca) }));

  const at = (version: string) => `/apis/example.com/${version}/namespaces/default/rods/one`;
  const rod = {
    apiVersion: "example.com/v1",
    kind: "Rod",
    metadata: { name: "one", labels: { a: "b" } },
    spec: { m: 2 },
  };
  await cluster.apply(rod);
  const conditions = [
    { type: "Ready", status: "True", reason: "Cut", message: "", lastTransitionTime: "2026-01-01T00:00:00Z" },
  ];
  await cluster.request("PATCH", `${at("v1")}/status`, { status: { m: 1, conditions } });
  expect(await cluster.request("GET", at("v2"))).toMatchObject({
    metadata: { labels: { a: "b" } },
    spec: { cm: 200 },
    status: { cm: 100, conditions },
  });
  await waitFor(
    async () =>
      (await cluster.request("PATCH", `${at("v2")}?dryRun=All`, { spec: { cm: 5 } })) && seen.length,
  );
  expect(seen.at(-1)).toEqual({ mm: 50 });

  await cluster.apply({ ...rod, apiVersion: "example.com/v3", metadata: { name: "odd" }, spec: { mm: -1 } });
  await expect(cluster.request("GET", at("v1").replace(/one$/, "odd"))).rejects.toThrow(
    /down of v1 failed for "default\/odd": the hook threw an error, which is in the operator's log \(500\)$/,
  );
  await waitForLine({ error: 'down of v1 failed for "default/odd": a length cannot be negative' });
  await cluster.uninstallCRD(Rods.name);
});

test("an integer beyond 2^53 keeps its digits through a conversion, and through a mutate that appends", async (context) => {
  const listIn = (field: string) => ({
    type: "object",
    properties: { [field]: { type: "array", items: { type: "integer" } } },
  });
  const v1 = {
    spec: listIn("old"),
    up: ({ spec }) => ({ spec: { ids: spec.old } }),
    down: ({ spec }) => ({ spec: { old: spec.ids } }),
  };
  const versions = { v1, v2: { spec: listIn("ids") } };
  const Tags = defineCRD({ group: "example.com", kind: "Tag", storage: "v2", versions });
  const items = [defineWebhook({ name: "tags", for: Tags, mutate: ({ spec }) => void spec.ids.push(1) })];
  const { url } = await serve(context, items);
  await cluster.installCRD(crdManifest(convertedCrds(items)[0], { url, caBundle: base64(ca) }));

  const ids = "9007199254740993,9007199254740992,-9223372036854775807";
  const tag = `{"apiVersion":"example.com/v1","kind":"Tag","metadata":{"name":"one"},"spec":{"old":[${ids}]}}`;
  const path = "/apis/example.com/v1/namespaces/default/tags";
  await waitFor(async () => (await tryOut(tag, path)).spec.old.length === 4);
  await cluster.request("POST", path, tag);
  const stored = (version: string) =>
    cluster.kubectl("get", `tags.${version}.example.com`, "one", "-o", "jsonpath={.spec}");
  expect(await stored("v2")).toBe(`{"ids":[${ids},1]}`);
  expect(await stored("v1")).toBe(`{"old":[${ids},1]}`);
  await cluster.uninstallCRD(Tags.name);
});

test("with every pod down, the defaults let the operator and the cluster's own parts come back", async (context) => {
  const namespace = (name: string) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
  const needs = (name: string, where: string) => {
    const metadata = { name, namespace: where };
    const template = {
      metadata: { labels: { app: name } },
      spec: { containers: [{ name: "c", image: "i" }] },
    };
    const spec = { selector: { matchLabels: { app: name } }, template };
    return [
      { apiVersion: "v1", kind: "ServiceAccount", metadata: { ...metadata, name: "default" } },
      { apiVersion: "apps/v1", kind: "ReplicaSet", metadata, spec },
      { apiVersion: "v1", kind: "Pod", metadata, spec: template.spec },
      { apiVersion: "v1", kind: "Secret", metadata },
      { apiVersion: "coordination.k8s.io/v1", kind: "Lease", metadata },
    ];
  };
  const crd = standInCRD("locks.example.com");
  await cluster.installCRD(crd);
  await cluster.apply([namespace("operator"), namespace("shop")]);
  const metadata = { namespace: "shop", finalizers: ["example.com/a", "example.com/b"] };
  const [pod] = needs("held", "shop").slice(2);
  await cluster.apply(needs("held", "shop"));
  const held = [
    { ...pod, metadata: { ...pod.metadata, ...metadata } },
    { ...objectOf(crd, "held", { spec: { a: [{ b: 1.5 }] } }), metadata: { name: "held", ...metadata } },
  ];
  await cluster.apply(held);

  const kinds = [
    "serviceaccounts",
    "replicasets.apps",
    "pods",
    "secrets",
    "leases.coordination.k8s.io",
    crd.metadata.name,
  ];
  const items = kinds.map((name, index) =>
    defineWebhook({ name: `down-${index}`, for: resource(name), validate() {}, mutate() {} }),
  );
  await register(context, items, `https://127.0.0.1:${(await deadPort(context)).port}`, {
    ownNamespace: "operator",
  });
  await waitFor(() => refusalOf(tryOut({ metadata: { name: "probe" } }, "/api/v1/namespaces/shop/secrets")));

  for (const object of needs("new", "shop").slice(1))
    await expect(cluster.apply(object)).rejects.toThrow("failed calling webhook");
  for (const where of ["operator", "kube-system", "kube-node-lease"])
    await cluster.apply(needs("new", where));

  for (const path of [
    "/api/v1/namespaces/shop/pods/held",
    "/apis/example.com/v1/namespaces/shop/locks/held",
  ]) {
    const patch = (changes: object) => cluster.request("PATCH", path, changes);
    const finalizers = ["example.com/a"];
    const more = path.includes("pods") ? { activeDeadlineSeconds: 5 } : { a: [{ b: 2 }] };
    for (const changes of [
      { metadata: { finalizers, labels: { a: "b" } } },
      { metadata: { finalizers }, spec: more },
    ])
      await expect(patch(changes)).rejects.toThrow("failed calling webhook");
    await patch({ metadata: { finalizers } });
    await cluster.request("DELETE", path);
    await patch({ metadata: { finalizers: null } });
    await expect(cluster.request("GET", path)).rejects.toMatchObject({ code: 404 });
  }
});

test("with every pod down, the API server can still publish the address that pods reach it at", async (context) => {
  const service = (name: string) => ({
    apiVersion: "v1",
    kind: "Service",
    metadata: { name },
    spec: { ports: [{ port: 80 }] },
  });
  const items = [defineWebhook({ name: "down", for: "services", validate() {}, mutate() {} })];
  await register(context, items, `https://127.0.0.1:${(await deadPort(context)).port}`);
  await waitFor(() => refusalOf(tryOut(service("probe"), "/api/v1/namespaces/default/services")));

  // In a full cluster it also writes that Service's endpoints at each start.
  await cluster.delete(service("kubernetes"));
  await cluster.restartApiServer();
  await waitFor(() => cluster.get(service("kubernetes")));
  await expect(cluster.apply(service("other"))).rejects.toThrow("failed calling webhook");
});
