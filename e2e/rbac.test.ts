import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFailed, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { type Cluster, startCluster, waitFor } from "../src/testing/index.js";
import { project, ROOT, runCli, startCli } from "./support/cli.js";
import { objectOf, standInCRD } from "./support/crds.js";
import { startProxy } from "./support/proxy.js";

const RBAC = "rbac.authorization.k8s.io";
const HOME = "operator";
const widgets = standInCRD("widgets.example.com", { status: false });

let cluster: Cluster;

const core = (kind, namespace, name, { metadata = {}, ...fields } = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { namespace, name, ...metadata },
  ...fields,
});

beforeAll(async () => {
  // As on OpenShift: an owner reference needs rights of its own.
  const apiServerArgs = ["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"];
  cluster = await startCluster({ apiServerArgs, useExistingCluster: false });
  // After its first use that plugin learns of new kinds only every 30 s, and refuses them as owners till then.
  await cluster.installCRD(widgets);
});
afterAll(() => cluster.stop());

/** A kubeconfig for a new service account that is bound to what `oncrd rbac` prints, and to nothing else. */
async function accountFor(name, args, cwd = ROOT) {
  const { code, stdout, stderr } = await runCli(["rbac", "--name", name, ...args], { cwd });
  expect(code, stderr).toBe(0);
  const roles = parseAllDocuments(stdout).map((document) => document.toJS());
  const kubeconfig = await cluster.kubeconfigFor({ name: `${name}-account`, namespace: HOME, rules: [] });
  const account = { kind: "ServiceAccount", name: `${name}-account`, namespace: HOME };

  for (const role of roles) {
    const { apiVersion, kind, rules } = role;
    const metadata = kind === "Role" ? { namespace: HOME, ...role.metadata } : role.metadata;
    const roleRef = { apiGroup: RBAC, kind, name: metadata.name };
    await cluster.apply([
      { ...role, metadata },
      { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects: [account] },
    ]);
    const [{ apiGroups, resources, resourceNames, verbs }] = rules;
    const spec = {
      user: `system:serviceaccount:${HOME}:${account.name}`,
      resourceAttributes: {
        namespace: metadata.namespace,
        group: apiGroups[0],
        resource: resources[0],
        name: resourceNames?.[0],
        verb: verbs[0],
      },
    };
    const review = () =>
      cluster.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", { spec });
    await waitFor(async () => (await review()).status.allowed);
  }
  return { kubeconfig, roles, stdout, stderr };
}

/** Runs the CLI behind a proxy that sees every refusal, even one that the process would swallow. */
async function run(kubeconfig, args, cwd = ROOT) {
  const proxy = await startProxy(cluster);
  onTestFinished(() => proxy.stop());
  // It stands for a pod, which looks for no other leader.
  const cli = startCli(["run", ...args, "--ignore-leader"], { kubeconfig: proxy.reroute(kubeconfig), cwd });
  onTestFailed(() => console.error(cli.stderr));
  async function stopAndListRefusals() {
    expect((await cli.stop()).code, cli.stderr).toBe(0);
    const refused = proxy.matching(({ status }) => status === 403);
    return [...new Set(refused.map(({ method, path }) => `${method} ${path}`))];
  }
  return { cli, stopAndListRefusals };
}

const appears = (object, holds = (_found) => true) =>
  waitFor(
    async () => {
      const found = await cluster.get(object);
      return found && holds(found) && found;
    },
    { description: `${object.kind} ${object.metadata.name}: ${holds}` },
  );
const disappears = (object) =>
  waitFor(async () => !(await cluster.get(object)), { description: `${object.metadata.name} to go` });
const eventAppears = (reason) =>
  waitFor(
    async () => (await cluster.request("GET", `/api/v1/events?fieldSelector=reason=${reason}`)).items[0],
    {
      description: `an Event with the reason ${reason}`,
    },
  );

test("the bundled controllers do all their work with exactly the printed rights", async () => {
  const args = [
    "dist/controllers",
    "dist/controllers/ttl.js",
    "--leader-elect",
    "--leader-election-id",
    "bundled",
  ];
  const { kubeconfig, stdout, stderr } = await accountFor("bundled", args);
  expect(stdout).not.toContain("*");
  expect(stderr).toBe("");
  const { cli, stopAndListRefusals } = await run(kubeconfig, args);

  const monitors = standInCRD("servicemonitors.monitoring.coreos.com", { kind: "ServiceMonitor" });
  const certificates = standInCRD("certificates.cert-manager.io");
  await cluster.installCRD(readFileSync(join(ROOT, "manifests/crds/mirrors.yaml"), "utf8"));
  await cluster.installCRD([monitors, certificates]);
  const names = ["certificate-expiry", "mirror", "service-monitors", "ttl"];
  for (const name of names) await cli.waitForState(name, "running");
  expect((await cli.status()).controllers.map(({ name }) => name).sort()).toEqual(names);

  const source = (colour) => core("ConfigMap", "default", "theme", { data: { colour } });
  const target = (theme) => core("Namespace", undefined, "target", { metadata: { labels: { theme } } });
  const copy = core("ConfigMap", "target", "theme");
  const mirror = {
    apiVersion: "oncrd.dev/v1",
    kind: "Mirror",
    metadata: { name: "theme" },
    spec: { source: source().metadata, namespaceSelector: { matchLabels: { theme: "yes" } } },
  };
  await cluster.apply([source("red"), target("yes"), mirror]);
  await cluster.waitForCondition(mirror, "Ready");
  await cluster.apply(source("blue"));
  await appears(copy, ({ data }) => data.colour === "blue");
  await cluster.apply(target("no"));
  await disappears(copy);

  const service = (scrape) =>
    core("Service", "default", "web", {
      metadata: { annotations: { "prometheus.io/scrape": scrape } },
      spec: { ports: [{ name: "metrics", port: 80 }] },
    });
  await cluster.apply(service("true"));
  await appears(objectOf(monitors, "web"), ({ metadata }) => metadata.ownerReferences[0].blockOwnerDeletion);
  await cluster.apply(service("false"));
  await disappears(objectOf(monitors, "web"));

  await cluster.apply(objectOf(certificates, "old"));
  const expired = JSON.stringify({ status: { notAfter: "2001-01-01T00:00:00Z" } });
  await cluster.kubectl("patch", "certificate/old", "--subresource=status", "--type=merge", "-p", expired);
  await eventAppears("Expired");

  const metadata = { labels: { "oncrd.dev/expires": "true" }, annotations: { "oncrd.dev/ttl": "1ms" } };
  await disappears(await cluster.apply(core("ConfigMap", "default", "brief", { metadata })));

  expect(await stopAndListRefusals()).toEqual([]);
  expect(cli.lines({ message: "released the lease" })).toHaveLength(1);
});

test("with --namespace, Roles alone carry finalizers, status, owned objects, a named watch and each", async () => {
  const cwd = project({
    "operator.js": `
      import { defineController, resource } from "oncrd";
      const Token = resource("secrets", { fieldSelector: "metadata.name=token" });
      export default [
        defineController({
          name: "widgets",
          requiresCRD: "widgets.example.com",
          owns: ["configmaps"],
          watches: [{ resource: Token }],
          finalizer: "example.com/clean",
          async reconcile(widget, ctx) {
            const { namespace, name } = widget.metadata;
            await ctx.client.apply("configmaps", { metadata: { name } }, { owner: widget });
            const token = Boolean(ctx.cache.get(Token, { namespace, name: "token" }));
            await ctx.client.patchStatus(ctx.resource, widget, { token });
          },
          async finalize({ metadata: { namespace, name } }, ctx) {
            await ctx.client.delete("configmaps", { namespace, name });
          },
        }),
        defineController({
          name: "tools",
          requiresCRD: { each: { group: "tools.example.org" } },
          async reconcile(tool, ctx) {
            await ctx.client.applyStatus(ctx.resource, tool, { seen: true });
            await ctx.event(tool, { reason: "ToolSeen", message: "seen" });
          },
        }),
      ];`,
  });
  const hammers = standInCRD("hammers.tools.example.org");
  await cluster.installCRD(hammers);
  await cluster.apply([core("Namespace", undefined, "shop"), core("Secret", "shop", "token")]);

  const args = ["operator.js", "--namespace", "shop"];
  const { kubeconfig, roles, stderr } = await accountFor("shop", args, cwd);
  expect(roles.map(({ kind }) => kind)).toEqual(["Role"]);
  expect(stderr).toContain('note: tools: "each" needs a wildcard');
  const { stopAndListRefusals } = await run(kubeconfig, args, cwd);

  const inShop = { metadata: { namespace: "shop" } };
  const [widget, hammer] = [objectOf(widgets, "first", inShop), objectOf(hammers, "claw", inShop)];
  await cluster.apply([widget, hammer]);
  await appears(widget, ({ status }) => status?.token);
  await appears(hammer, ({ status }) => status?.seen);
  await eventAppears("ToolSeen");
  await appears(core("ConfigMap", "shop", "first"));
  await cluster.delete(widget);
  await disappears(widget);
  expect(await cluster.get(core("ConfigMap", "shop", "first"))).toBeUndefined();

  // That refusal is what makes it use discovery.
  expect(await stopAndListRefusals()).toEqual([
    "GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions",
  ]);
});

test("reads, a condition and the children among Secrets need no more than the printed rights", async () => {
  const cwd = project({
    "operator.js": `
      import { defineController, resource } from "oncrd";
      const Settings = resource("configmaps", { fieldSelector: "metadata.name=settings" });
      export default defineController({
        name: "widgets",
        requiresCRD: "widgets.example.com",
        owns: ["secrets"],
        reads: [Settings, "serviceaccounts", "absent.example.com"],
        condition: "Ready",
        async reconcile({ metadata: { name } }, { need, get, list, children }) {
          const { data } = await need("secrets", "admin");
          const found = [
            await get(Settings, "settings"),
            await get(Settings, "other"),
            ...(await list(Settings)),
            ...(await list("secrets", { labels: { role: "admin" } })),
            ...(await list("serviceaccounts", { fields: { "metadata.name": "robot" } })),
            ...(await list("absent.example.com")),
          ];
          const annotations = { found: found.map((each) => each?.metadata.name).join() };
          await children([{ resource: "secrets", object: { metadata: { name, annotations }, data } }]);
        },
      });`,
  });
  const inBank = (kind, name, fields) => core(kind, "bank", name, fields);
  const widget = objectOf(widgets, "first", { metadata: { namespace: "bank" } });
  await cluster.apply([
    core("Namespace", undefined, "bank"),
    inBank("ConfigMap", "settings"),
    inBank("ConfigMap", "other"),
    inBank("ServiceAccount", "robot"),
    widget,
  ]);
  const args = ["operator.js", "--namespace", "bank"];
  const { kubeconfig } = await accountFor("bank", args, cwd);
  const { stopAndListRefusals } = await run(kubeconfig, args, cwd);
  await appears(widget, ({ status }) => status?.conditions[0].reason === "ReferenceNotFound");

  const admin = (password) =>
    inBank("Secret", "admin", { metadata: { labels: { role: "admin" } }, data: { password } });
  const child = inBank("Secret", "first");
  const hasCopy = (password) =>
    appears(
      child,
      ({ metadata, data }) =>
        data.password === password && metadata.annotations.found === "settings,,settings,admin,robot",
    );
  await cluster.apply(admin("b25l"));
  await hasCopy("b25l");
  await cluster.apply(admin("dHdv"));
  await hasCopy("dHdv");
  await cluster.request("PATCH", "/api/v1/namespaces/bank/secrets/first", { data: { password: "b25l" } });
  await hasCopy("dHdv");
  await appears(widget, ({ status }) => status.conditions[0].status === "True");
  expect(await stopAndListRefusals()).toEqual([
    "GET /apis/apiextensions.k8s.io/v1/customresourcedefinitions",
  ]);
});

test("a member controller runs on the rights printed for the host and for the member", async () => {
  const cwd = project({
    "operator.js": `
      import { defineController } from "oncrd";
      export default defineController({
        name: "gadgets",
        clusters: "members",
        requiresCRD: "gadgets.example.com",
        reconcile: (gadget, ctx) => ctx.client.patchStatus(ctx.resource, gadget, { in: ctx.cluster }).then(() => {}),
      });`,
  });
  const args = [
    "operator.js",
    "--member-secret-selector",
    "member=true",
    "--member-secret-namespace",
    "default",
  ];
  const host = await accountFor("host", args, cwd);
  const member = await accountFor("member", [...args, "--members"], cwd);
  expect(host.stdout).not.toContain("gadgets");
  expect(member.stdout).not.toContain("secrets");

  // One server plays both clusters, under two accounts.
  const gadgets = standInCRD("gadgets.example.com");
  await cluster.installCRD(gadgets);
  const stringData = { kubeconfig: readFileSync(member.kubeconfig, "utf8") };
  const secret = core("Secret", HOME, "east", { metadata: { labels: { member: "true" } }, stringData });
  await cluster.apply([secret, objectOf(gadgets, "first")]);
  const { stopAndListRefusals } = await run(host.kubeconfig, args, cwd);
  await appears(objectOf(gadgets, "first"), ({ status }) => status?.in === "east");
  await cluster.delete(secret);
  await cluster.apply({ ...secret, metadata: { ...secret.metadata, namespace: "default" } });
  await appears(objectOf(gadgets, "first"), ({ status }) => status?.in === "default/east");
  expect(await stopAndListRefusals()).toEqual([]);
});

test("with the printed rights, two replicas share a sharded controller and leave no Lease of their own", async () => {
  const cwd = project({
    "operator.js": `
      import { defineController } from "oncrd";
      export default defineController({ name: "shared", for: "namespaces", sharded: true, reconcile() {} });`,
  });
  const args = ["operator.js", "--leader-elect", "--leader-election-id", "shared"];
  const { kubeconfig } = await accountFor("shared", args, cwd);
  const holds = ({ cli }, held, replicas) =>
    expect
      .poll(async () => (await cli.status()).shards, { timeout: 30_000 })
      .toEqual({ held, total: 64, replicas });
  const followers = async () => {
    const path = `/apis/coordination.k8s.io/v1/namespaces/${HOME}/leases?labelSelector=oncrd.dev/replica-of`;
    return (await cluster.request("GET", path)).items;
  };

  const leader = await run(kubeconfig, args, cwd);
  await holds(leader, 64, 1);
  const follower = await run(kubeconfig, args, cwd);
  await holds(follower, 32, 2);
  expect(await followers()).toHaveLength(1);
  expect(await follower.stopAndListRefusals()).toEqual([]);
  await holds(leader, 64, 1);
  await waitFor(async () => (await followers()).length === 0, { description: "the follower's Lease to go" });
  expect(await leader.stopAndListRefusals()).toEqual([]);
});
