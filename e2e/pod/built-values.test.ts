import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { webhookConfigurations } from "../../src/manager/webhooks/entries.js";
import { temporaryFolder } from "../../src/testing/tether.js";
import { project, runCli } from "../support/cli.js";
import items from "./operator.js";
import { all, grants, objectsIn, render } from "./rendering.js";

// What the chart makes of the values that `oncrd build` writes.

const ARGS = [
  "e2e/pod/operator.ts",
  "dist/controllers",
  "--namespace=a,b",
  "--disable=mirror,secrets",
  "--leader-elect",
  "--leader-election-id=lock",
];
const SERVICE = "--webhook-service=home/hooks";

const out = temporaryFolder();
let values: { webhook: object };

beforeAll(async () => {
  const { code, stderr } = await runCli(["build", ...ARGS, SERVICE, "--out", out.path], { cleanUp() {} });
  expect(code, stderr).toBe(0);
  values = parse(readFileSync(join(out.path, "values.yaml"), "utf8"));
});
afterAll(out.remove);

const podOf = (objects) => all("Deployment", objects)[0].spec.template.spec;
const entriesOf = (objects) => objects.flatMap(({ webhooks = [] }) => webhooks);

test("the pod gets the build's flags, and the rights that oncrd rbac prints for them", async () => {
  const objects = await render(values);
  const certificate = ["--webhook-cert-secret=hooks-cert", SERVICE];
  expect(podOf(objects).containers[0].args).toEqual(
    expect.arrayContaining([
      "--namespace=a",
      "--namespace=b",
      "--disable=mirror",
      "--disable=secrets",
      "--leader-election-id=lock",
      ...certificate,
    ]),
  );
  const printed = await runCli(["rbac", ...ARGS, ...certificate]);
  expect(printed.code, printed.stderr).toBe(0);
  expect(grants(objects)).toEqual(grants(objectsIn(printed.stdout)));
});

test("a sharded controller's replicas get every Lease, unless there is no election", async () => {
  const onLeases = async (more) =>
    grants(await render({ ...values, ...more }))["in home"].filter(({ resources }) =>
      resources.includes("leases"),
    );
  expect(await onLeases({ replicas: 5 })).toEqual([
    {
      apiGroups: ["coordination.k8s.io"],
      resources: ["leases"],
      verbs: ["get", "list", "watch", "create", "update", "delete"],
    },
  ]);
  expect(await onLeases({ leaderElection: { enabled: false } })).toEqual([]);
});

test("each webhook is registered at the Service, for the chosen namespaces, with no caBundle for an upgrade to set", async () => {
  const objects = await render(values);
  expect(all("Service", objects)).toMatchObject([{ metadata: { name: "hooks" } }]);
  expect(JSON.stringify(objects)).not.toMatch(
    /caBundle|publishNotReadyAddresses|secretName|"kind":"Secret"|secrets\.oncrd/,
  );
  const terms = (path) =>
    entriesOf(objects)
      .find(({ clientConfig }) => clientConfig.service.path === path)
      .namespaceSelector.matchExpressions.map(({ operator, values }) => `${operator} ${values}`);
  expect(terms("/mutate/rulers")).toEqual(["In a,b"]);
  expect(terms("/validate/pods")).toEqual(["NotIn kube-system,kube-node-lease", "NotIn home", "In a,b"]);
});

test("the chart leaves the same updates unreviewed as the test kit does", async () => {
  const conditionsIn = (objects) =>
    entriesOf(objects)
      .map(({ name, matchConditions }) => [name, matchConditions])
      .sort();
  const kit = webhookConfigurations(items, { name: "kit", url: "", ca: "", disable: ["secrets"] });
  expect(conditionsIn(kit)).toHaveLength(6);
  expect(conditionsIn(await render(values))).toEqual(conditionsIn(kit));
});

test("with a certificate of the user's, the operator gets no right to Secrets or configurations", async () => {
  const annotations = { "cert-manager.io/inject-ca-from": "home/issued" };
  const own = (trust) =>
    render({ ...values, webhook: { ...values.webhook, certificateSecret: "issued", ...trust } });
  const objects = await own({ annotations });
  expect(objects.filter(({ webhooks }) => webhooks)).toMatchObject([
    { metadata: { annotations } },
    { metadata: { annotations } },
  ]);
  expect(podOf(objects).volumes).toContainEqual({
    name: "webhook-certificate",
    secret: { secretName: "issued" },
  });
  expect(JSON.stringify(objects)).not.toMatch(/webhook-cert-secret|"secrets"|webhookconfigurations/);

  const caBundle = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
  const bundles = entriesOf(await own({ caBundle })).map(({ clientConfig }) => atob(clientConfig.caBundle));
  expect(new Set(bundles)).toEqual(new Set([caBundle]));
});

test("the rights also agree where the operator looks for a configuration that has no entry", async () => {
  const folder = project({
    "a.ts": `import { defineWebhook } from "oncrd";
      export default [
        defineWebhook({ path: "/admit", admit: () => ({ allowed: true }) }),
        defineWebhook({ name: "pods", for: "pods", validate() {} }),
      ];`,
  });
  const run = (...args) =>
    runCli([...args, "a.ts", "--namespace=a", "--leader-elect", "--leader-election-id=lock", SERVICE], {
      cwd: folder,
    });
  expect((await run("build")).stderr).toContain('note: /admit: a webhook with "path"');
  const objects = await render(parse(readFileSync(join(folder, "build/values.yaml"), "utf8")));
  expect(all("MutatingWebhookConfiguration", objects)).toEqual([]);
  expect(grants(objects)).toEqual(
    grants(objectsIn((await run("rbac", "--webhook-cert-secret=hooks-cert")).stdout)),
  );
});

test("a build whose only webhook is disabled needs no certificate", async () => {
  const folder = project({
    "a.ts": `import { defineTask, defineWebhook } from "oncrd";
      export default [defineTask({ name: "task", run() {} }), defineWebhook({ name: "pods", for: "pods", validate() {} })];`,
  });
  await runCli(["build", "a.ts", "--disable=pods"], { cwd: folder });
  const objects = await render(parse(readFileSync(join(folder, "build/values.yaml"), "utf8")));
  expect(all("Service", objects)).toEqual([]);
  const [{ spec }] = all("Deployment", objects);
  expect(spec.template.spec.containers[0].args).toContain("--webhook-bind-address=0");
});
