import { readFileSync } from "node:fs";
import { defineController, defineCRD } from "oncrd";
import { expect } from "vitest";
import { z } from "zod";
import { startSuite } from "../authoring/support.js";
import { findingsOf, linesOf, moduleWith } from "./support.js";

const { cluster, test } = await startSuite();

/** A module in which `apps` is the scope's kind. Its commands see the scope's namespace alone. */
function moduleIn({ scope, onTestFinished }, source) {
  const head = `const [apps, namespace] = ${JSON.stringify([`apps.${scope.group}`, scope.namespace])};
    const key = (name) => ({ namespace, name });`;
  const { diff, report } = moduleWith(`${head}\n${source}`, cluster, onTestFinished);
  const own = (flags = []) => [`--namespace=${scope.namespace}`, ...flags];
  return {
    diff: (flags?, more?) => diff(own(flags), more),
    report: (flags?, more?) => report(own(flags), more),
  };
}

async function appsIn(scope, ...names) {
  const apps = await scope.installed("apps");
  for (const name of names) await apps.create(name, { spec: {} });
  return apps;
}

const controller = (fields, name = "app") =>
  `defineController({ name: "${name}", requiresCRD: apps, ${fields} })`;

const DEFINITION = `(apps, { tag, extra }) => ({
  name: "app",
  requiresCRD: apps,
  owns: ["deployments.apps", "configmaps"],
  condition: "Ready",
  async reconcile(app, { children, event }) {
    const metadata = { name: app.metadata.name };
    const labels = { app: "web" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "web", image: "web:" + tag }] } };
    await event(app, { reason: "Seen", message: "it was seen" });
    await children([
      { resource: "deployments.apps", object: { metadata, spec: { selector: { matchLabels: labels }, template } } },
      { resource: "configmaps", object: { metadata: { name: metadata.name + extra } } },
    ]);
  },
})`;
const buildOf = (build) =>
  `export default defineController((${DEFINITION})(apps, ${JSON.stringify(build)}));`;

test("the running build shows no change and sends no dry run, and the next shows its changes in groups", async ({
  scope,
  onTestFinished,
}) => {
  const apps = await appsIn(scope, "a", "b", "c", "d");
  const old = { tag: "1.4", extra: "-old" };
  const running = await scope.run(defineController(new Function(`return ${DEFINITION}`)()(apps.name, old)));
  await running.settled();
  await running.stop();

  const proxy = await scope.proxy();
  const same = await moduleIn({ scope, onTestFinished }, buildOf(old)).diff([], {
    kubeconfig: proxy.kubeconfig,
  });
  expect(same).toMatchObject({ code: 0, stdout: "4 objects checked. No change.\n", stderr: "" });
  expect(proxy.requests.filter(({ method }) => method !== "GET")).toEqual([]);

  const next = await moduleIn({ scope, onTestFinished }, buildOf({ tag: "1.5", extra: "-new" })).diff();
  expect(next.code).toBe(1);
  expect(next.stdout.replaceAll(`${scope.namespace}/`, "")).toBe(`\
4 objects checked. This build would delete 4 objects, update 4 and create 4.

Delete
  - 4 ConfigMaps: a-old, b-old, c-old, d-old

Update
  ~ 4 Deployments, which restarts their pods: a, b, c and 1 more
      spec.template.spec.containers[web].image: "web:1.4" → "web:1.5"

Create
  + 4 ConfigMaps: a-new, b-new, c-new and 1 more
`);
});

test("a call sees its own earlier writes, and the report has their sum", async ({
  scope,
  onTestFinished,
}) => {
  await appsIn(scope, "a");
  for (const name of ["back", "gone"]) await scope.configMaps.create(name, { data: { a: "1" } });
  const source = controller(`reads: ["configmaps"], async reconcile(app, { client, get, setStatus }) {
    await client.patch("configmaps", key("back"), { data: { a: "2" } });
    const between = (await get("configmaps", "back")).data.a;
    await client.patch("configmaps", key("back"), { data: { a: "1" } });
    await client.delete("configmaps", key("gone"));
    await client.create("configmaps", { metadata: key("brief") });
    const again = await client.create("configmaps", { metadata: key("brief") }).catch(({ reason }) => reason);
    const listed = (await client.list("configmaps")).map(({ metadata }) => metadata.name).join();
    await client.delete("configmaps", key("brief"));
    await client.create("configmaps", { metadata: key("tried") }, { dryRun: true });
    await client.create("namespaces", { metadata: { name: namespace + "-new" } });
    await client.create("configmaps", { metadata: { namespace: namespace + "-new", name: "within" } });
    await setStatus({ between, again, listed });
  }`);
  const report = await moduleIn({ scope, onTestFinished }, `export default ${source}`).report();
  expect(linesOf(report.changes)).toEqual([
    "delete ConfigMap gone",
    "update App a",
    '  status.again: undefined > "AlreadyExists"',
    '  status.between: undefined > "2"',
    '  status.listed: undefined > "back,brief"',
    "create ConfigMap within",
    `create Namespace ${scope.namespace}-new`,
  ]);
  expect(findingsOf(report)).toEqual([expect.stringMatching(/^unknown app within: .* does not exist yet/)]);
});

test("it adds finalizers first, finalizes what is being deleted, and stops at effects, waits and later waves", async ({
  scope,
  onTestFinished,
}) => {
  const apps = await appsIn(scope, "effect", "waits", "waves");
  await apps.create("going", { metadata: { finalizers: ["example.com/app"] } });
  await apps.delete("going");
  const source = controller(`owns: ["configmaps"], finalizer: "example.com/app", finalize() {},
    async reconcile({ metadata: { name } }, { effect, wait, children, setStatus }) {
      if (name === "waits") return wait("Later", "not today");
      const map = (name, more) => ({ resource: "configmaps", object: { metadata: { name } }, ...more });
      if (name === "waves") return void (await children([map("first", { ready: () => false }), map("second", { wave: 1 })]));
      await effect("create the database", () => process.exit(7)).catch(() => {});
      await setStatus({ created: true });
    }`);
  const other = controller('finalizer: "example.com/other", finalize() {}, reconcile() {}', "other");
  const report = await moduleIn({ scope, onTestFinished }, `export default [${source}, ${other}]`).report();
  const added = expect.stringMatching(
    /^ {2}metadata.finalizers: undefined > \["example.com\/\w+","example.com\/\w+"]$/,
  );
  expect(linesOf(report.changes)).toEqual([
    "delete App going",
    ...["effect", "waits", "waves"].flatMap((name) => [`update App ${name}`, added]),
    "create ConfigMap first",
  ]);
  expect(findingsOf(report)).toEqual([
    "effect app effect: create the database",
    "unknown app waits: what it does after its wait (Later): not today",
    "unknown app waves: its configmaps and any pruning come later: wave 0 is not ready",
  ]);
  expect(report.code).toBe(1);
});

test("each controller that cannot run, fails or hangs is named, and --controller leaves the others out", async ({
  scope,
  onTestFinished,
}) => {
  await appsIn(scope, "a");
  const module = moduleIn(
    { scope, onTestFinished },
    `const idle = { reconcile() {} };
    export default [
      defineController({ ...idle, name: "absent", requiresCRD: "absent.example.com" }),
      defineController({ ...idle, name: "each", requiresCRD: { each: { group: apps.slice(5) } }, reconcile: (_, ctx) => ctx.wait("Seen") }),
      ${controller("reconcile: () => new Promise(() => {})", "hangs")},
      ${controller('...idle, clusters: "members"', "members")},
      ${controller("...idle, when: async () => false", "off")},
      ${controller('...idle, onStart() { throw new Error("no licence"); }', "starts")},
      ${controller('reconcile() { console.log("noise"); throw new Error("no luck"); }', "throws")},
      defineController({ ...idle, name: "version", requiresCRD: resource(apps, { versions: ["v9"] }) }),
      defineGroup({ name: "group", controllers: [${controller("...idle", "fine")}, ${controller("...idle", "peer")}] }),
    ];`,
  );
  const report = await module.report(["--stuck-after=5s"]);
  expect(findingsOf(report)).toEqual([
    expect.stringMatching(/^notRun absent: absent.example.com is not installed/),
    `unknown each/apps.${scope.group} a: what it does after its wait (Seen)`,
    "failed hangs a: it had not returned after 5 s, the limit of --stuck-after",
    "notRun members: it runs in member clusters: give --member-secret-selector",
    "idle off: its condition is false",
    "notRun starts: it cannot start: no licence",
    "failed throws a: no luck",
    expect.stringMatching(/^notRun version: .*v9/),
  ]);
  expect(report).toMatchObject({ code: 2, result: "incomplete", stderr: "noise\n" });
  expect(await module.diff(["--controller=fine"])).toMatchObject({
    code: 0,
    stdout: "1 object checked. No change.\n",
  });
  expect(await module.diff(["--controller=fime"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Did you mean "fine"?'),
  });
});

test("a missing right is named although the hook catches it, and no error exits with 1", async ({
  scope,
  onTestFinished,
}) => {
  await appsIn(scope, "a");
  const source = controller(
    'reconcile: (_, { client }) => client.create("configmaps", { metadata: key("new") }).then(() => {}, () => {})',
  );
  const module = moduleIn({ scope, onTestFinished }, `export default ${source}`);
  const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] }];
  const report = await module.report([], { kubeconfig: await cluster.kubeconfigFor({ rules }) });
  expect(findingsOf(report)).toEqual([
    expect.stringMatching(/^failed app a: .* cannot create resource "configmaps"/),
  ]);
  expect(report.code).toBe(2);
  expect(await module.diff([], { kubeconfig: "absent" })).toMatchObject({
    code: 2,
    stdout: "",
    stderr: expect.stringMatching(/^error: /),
  });
});

test("a module that ends the process does not pass for no change", async ({ scope, onTestFinished }) => {
  expect(await moduleIn({ scope, onTestFinished }, "process.exit(0);").diff()).toMatchObject({
    code: 2,
    stdout: "",
  });
});

test("a child that is replaced shows the fields that differ, and none that any new object would get", async ({
  scope,
  onTestFinished,
}) => {
  const apps = await appsIn(scope, "a");
  const definition = `(apps, tag) => ({
    name: "app",
    requiresCRD: apps,
    owns: ["jobs.batch", "statefulsets.apps"],
    async reconcile(_, { children }) {
      const [metadata, labels] = [{ name: "web" }, { app: "web" }];
      const template = (more) => ({ metadata: { labels }, spec: { containers: [{ name: "web", image: "web" }], ...more } });
      await children([
        { resource: "jobs.batch", replace: true, object: { metadata, spec: { template: template({ restartPolicy: "Never", hostname: tag }) } } },
        { resource: "statefulsets.apps", replace: "orphan", object: { metadata, spec: { serviceName: tag, selector: { matchLabels: labels }, template: template() } } },
      ]);
    },
  })`;
  const running = await scope.run(defineController(new Function(`return ${definition}`)()(apps.name, "old")));
  await running.settled();
  await running.stop();
  const source = `export default defineController((${definition})(apps, "new"));`;
  const report = await moduleIn({ scope, onTestFinished }, source).report();
  expect(findingsOf(report)).toEqual([]);
  expect(linesOf(report.changes)).toEqual([
    "replace Job web",
    '  spec.template.spec.hostname: "old" > "new"',
    "replace StatefulSet web",
    '  spec.serviceName: "old" > "new"',
  ]);
});

test("a Secret's values stay out wherever they are copied to, and the cluster's text stays text", async ({
  scope,
  onTestFinished,
}) => {
  const apps = await appsIn(scope);
  await apps.create("a", { spec: { note: "\u001b[2J\u202egnp.exe\nDelete" } });
  await scope.secrets.create("admin", { stringData: { password: "correct-horse" } });
  await scope.secrets.create("copy", { stringData: { pin: "123" } });
  await scope.configMaps.create("settings", { data: { url: "pg://me:the-one-before@db" } });
  const source = controller(`reads: ["secrets"], async reconcile({ spec }, { client, need }) {
    const password = atob((await need("secrets", "admin")).data.password);
    await client.patch("secrets", key("copy"), { stringData: { pin: "987" } });
    await client.patch("configmaps", key("settings"), { data: { url: "pg://me:" + password + "@db", note: spec.note, [password]: "" } });
    throw new Error("cannot log in with " + password + spec.note);
  }`);
  const module = moduleIn({ scope, onTestFinished }, `export default ${source}`);
  const [text, report] = [await module.diff(), await module.report()];
  for (const { stdout, stderr } of [text, report]) {
    const all = (stdout + stderr).replaceAll(scope.namespace, "");
    for (const value of ["correct-horse", "the-one-before", "123", "987"].flatMap((each) => [
      each,
      btoa(each),
    ]))
      expect(all).not.toContain(value);
    expect(all.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
    expect(all).not.toMatch(/^Delete/m);
  }
  expect(text.stdout).toContain("data.pin: (hidden) → (hidden)");
  expect(text.stdout).toContain("cannot log in with (hidden)\\u001b[2J\\u202egnp.exe\\nDelete");
});

test("a CRD that is new or differs is a change, with what migrate would say", async ({
  scope,
  onTestFinished,
}) => {
  const { group } = scope;
  const spec = z.object({ size: z.number().optional(), color: z.string().optional() });
  await cluster.installCRD(defineCRD({ group, kind: "App", versions: { v1: { spec } } }));
  await scope.kind("apps").create("a", { spec: { color: "blue" } });
  const source = `import { z } from "zod";
    const versions = { v1: { spec: z.object({ size: z.number().optional() }) } };
    export default ["App", "Tool"].map((kind) =>
      defineController({ name: kind.toLowerCase(), requiresCRD: defineCRD({ group: "${group}", kind, versions }), reconcile() {} }));`;
  const report = await moduleIn({ scope, onTestFinished }, source).report();
  expect(report.crds).toEqual([
    {
      action: "update",
      name: `apps.${group}`,
      notes: [
        "oncrd migrate would apply the CRD",
        expect.stringContaining("spec.color"),
        expect.stringContaining("installed schema"),
      ],
    },
    { action: "create", name: `tools.${group}`, notes: ["oncrd migrate would create the CRD"] },
  ]);
  expect(findingsOf(report)).toContain("idle tool: its CRD is not installed yet, so it has no objects");
  expect(report.code).toBe(1);
});

test("a controller for member clusters is previewed in each of them", async ({ scope, onTestFinished }) => {
  await appsIn(scope, "a");
  const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }];
  const kubeconfig = readFileSync(await cluster.kubeconfigFor({ rules }), "utf8");
  const metadata = { labels: { member: scope.namespace } };
  await scope.secrets.create("eu", { metadata, stringData: { kubeconfig } });
  await scope.secrets.create("broken", { metadata });
  const source = controller(`clusters: "members", async reconcile(_, { host, setStatus }) {
    await setStatus({ seen: true });
    await host.create("configmaps", { metadata: key("in-host") });
  }`);
  const flags = [
    `--member-secret-selector=member=${scope.namespace}`,
    `--member-secret-namespace=${scope.namespace}`,
  ];
  const report = await moduleIn({ scope, onTestFinished }, `export default ${source}`).report(flags);
  expect(report.changes.map(({ name, cluster }) => [name, cluster])).toEqual([
    ["a", `${scope.namespace}/eu`],
    ["in-host", undefined],
  ]);
  expect(findingsOf(report)).toEqual([
    expect.stringMatching(/^notRun app@.*\/broken: the Secret has no key/),
  ]);
  expect(await scope.configMaps.list()).toEqual([]);
});
