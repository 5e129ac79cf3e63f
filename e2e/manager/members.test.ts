import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Client, defineController } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { Subject } from "rxjs";
import { afterAll, expect, test } from "vitest";
import { parse } from "yaml";
import { project, runCli } from "../support/cli.js";
import { objectOf, standInCRD } from "../support/crds.js";
import { faults, isListOf, startProxy } from "../support/proxy.js";
import {
  base64,
  configMap,
  configMapsOf,
  controllerOf,
  deadPort,
  gate,
  kubeconfigText,
  launch,
  manage,
  writeCertificate,
} from "./support.js";

const certificates = ["first", "second"].map((name) => writeCertificate(project({}, afterAll), name));
const clientCA = join(
  project({ "ca.crt": certificates.map(({ cert }) => cert).join("") }, afterAll),
  "ca.crt",
);
const [host, member] = await Promise.all([
  startCluster(),
  startCluster({ apiServerArgs: [`--client-ca-file=${clientCA}`] }),
]);
afterAll(() => Promise.all([host.stop(), member.stop()]));

const textOf = (path: string) => readFileSync(path, "utf8");
const { clusters, users } = parse(textOf(member.kubeconfig));
const [{ cluster: memberEntry }] = clusters;
const { token } = users[0].user;
const secret = (name: string, fleet: string, text: string, key = "kubeconfig", namespace = "default") => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name, namespace, labels: { fleet } },
  data: { [key]: base64(text) },
});
const inMembers = (name: string, reconcile = (..._) => {}) =>
  defineController({ name, clusters: "members", for: configMapsOf(name), reconcile });

const READ_ALL = [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] }];
const sentWith =
  (bearer: string) =>
  ({ headers }) =>
    headers.authorization === `Bearer ${bearer}`;

async function memberProxy(context) {
  const proxy = await startProxy(member);
  context.onTestFinished(() => proxy.stop());
  return proxy;
}

test("each matching Secret is a cluster, in which a controller follows that cluster's own CRDs", async (context) => {
  const crd = standInCRD("widgets.example.com");
  await host.apply([
    secret("far", "follow", textOf(member.kubeconfig)),
    secret("near", "follow", textOf(host.kubeconfig), "value"),
    secret("unselected", "other", textOf(member.kubeconfig)),
    secret("elsewhere", "follow", textOf(member.kubeconfig), "kubeconfig", "kube-public"),
  ]);
  const cli = launch(
    context,
    `export default defineController({
      name: "widgets", clusters: "members", requiresCRD: "widgets.example.com",
      async reconcile(widget, { cluster, client, host }) {
        await host.apply("configmaps", { metadata: { namespace: "default", name: "seen" }, data: { cluster } });
        await client.patchStatus("widgets.example.com", widget, { cluster });
      },
    });`,
    ["--member-secret-selector=fleet=follow"],
    { kubeconfig: host.kubeconfig },
  );
  for (const cluster of ["far", "near"])
    await cli.waitForState("widgets", "waiting", { cluster, reason: "CRDNotFound" });
  await member.installCRD(crd);
  await member.apply(objectOf(crd, "one"));
  await expect.poll(async () => (await member.get(objectOf(crd, "one")))?.status).toEqual({ cluster: "far" });
  expect((await host.get(configMap("seen", "")))?.data).toEqual({ cluster: "far" });
  expect(await member.get(configMap("seen", ""))).toBeUndefined();
  expect((await cli.status()).controllers).toMatchObject([
    { cluster: "far", state: "running" },
    { cluster: "near", state: "waiting" },
  ]);
  await member.uninstallCRD("widgets.example.com");
  await cli.waitForLine({ cluster: "far", state: "stopping", reason: "CRDDeleted" });
  expect(await cli.stop()).toMatchObject({ code: 0 });
  expect(cli.lines({ message: /handles/ })).toEqual([]);
});

test("a cluster that joins, changes, hangs, is unreachable or leaves disturbs no other and leaves nothing", async (context) => {
  const [steady, changing, hanging] = [
    await memberProxy(context),
    await memberProxy(context),
    await memberProxy(context),
  ];
  hanging.inject(/./, faults.hold());
  const dead = await deadPort(context);
  const seen: string[] = [];
  const fleet = inMembers(
    "fleet",
    ({ metadata }, { cluster }) => void seen.push(`${cluster} ${metadata.name}`),
  );
  await host.apply(secret("steady", "churn", textOf(steady.kubeconfig)));
  const { manager, waitForState, lines, logs, get } = await manage(context, host, {
    controllers: [fleet, controllerOf("local")],
    memberSecretSelector: "fleet=churn",
    healthProbeBindAddress: "127.0.0.1:0",
    logLevel: "debug",
  });
  await waitForState("fleet", "running", { cluster: "steady" });

  const others = [
    secret("hanging", "churn", textOf(hanging.kubeconfig)),
    secret("dead", "churn", kubeconfigText({ server: `https://127.0.0.1:${dead.port}` }, { token })),
    secret("changing", "churn", textOf(changing.kubeconfig)),
  ];
  await host.apply(others);
  await waitForState("fleet", "running", { cluster: "changing" });
  await waitFor(() => lines({ cluster: "dead", level: "warn" }).length && hanging.requests.length);
  for (const cluster of ["hanging", "dead"])
    await waitForState("fleet", "waiting", { cluster, reason: "ClusterUnknown" });
  await member.apply(configMap("marker", "fleet"));
  await expect.poll(() => seen.toSorted()).toEqual(["changing marker", "steady marker"]);
  expect(await get("/readyz")).toEqual([200, "ok"]);
  await manager.elected;

  const moved = await memberProxy(context);
  const rewritten = textOf(moved.reroute(await member.kubeconfigFor({ rules: READ_ALL })));
  const newToken = parse(rewritten).users[0].user.token;
  await host.apply(secret("changing", "churn", rewritten));
  await expect.poll(() => seen.slice(2)).toEqual(["changing marker"]);
  expect(lines({ cluster: "changing", state: "stopping" })).toMatchObject([{ reason: "Restart" }]);
  await waitFor(() => changing.connections.open === 0);
  expect(changing.matching(sentWith(newToken))).toEqual([]);
  expect(moved.matching(sentWith(token))).toEqual([]);

  // An edit that leaves the kubeconfig as it was is no change.
  await host.request("PATCH", "/api/v1/namespaces/default/secrets/steady", {
    data: { note: base64("edited") },
  });
  const shown = async () => JSON.stringify(manager.status()) + (await manager.metrics.metrics());
  expect(await shown()).toContain('controller="fleet",cluster="changing"');
  for (const each of [token, newToken]) expect((await shown()) + JSON.stringify(logs)).not.toContain(each);

  await host.delete(others);
  await waitFor(() => lines({ message: "a member cluster left", reason: "Removed" }).length === 3);
  await waitFor(() => moved.connections.open + hanging.connections.open === 0);
  expect(await shown()).not.toMatch(new RegExp(`"(changing|hanging|dead)"|:${dead.port}"`));
  expect(manager.status().controllers).toMatchObject([
    { name: "fleet", cluster: "steady", state: "running", starts: 1 },
    { name: "local", state: "running", starts: 1 },
  ]);
  expect(steady.matching(isListOf("configmaps"))).toHaveLength(1);
});

test("a rotated token or client certificate is used by a controller that keeps running", async (context) => {
  const metadata = { name: "rotating" };
  const [apiGroup, apiVersion] = ["rbac.authorization.k8s.io", "rbac.authorization.k8s.io/v1"];
  const roleRef = { apiGroup, kind: "ClusterRole", name: "cluster-admin" };
  const subjects = ["first", "second"].map((name) => ({ apiGroup, kind: "User", name }));
  await member.apply({ apiVersion, kind: "ClusterRoleBinding", metadata, roleRef, subjects });
  const account = parse(textOf(await member.kubeconfigFor({ name: "rotated", rules: READ_ALL }))).users[0]
    .user;
  const [first, second] = certificates.map(({ cert, key }) => ({
    "client-certificate-data": base64(cert),
    "client-key-data": base64(key),
  }));
  const rotateTo = (user: object) =>
    host.apply(secret("edge", "rotating", kubeconfigText(memberEntry, user), "value"));

  let client: Client;
  const rotating = defineController({
    name: "rotating",
    clusters: "members",
    for: configMapsOf("rotating"),
    onStart(ctx) {
      client = ctx.client;
    },
    reconcile() {},
  });
  const whoAmI = async () =>
    (await client.create("selfsubjectreviews.authentication.k8s.io", { metadata: {} })).status.userInfo
      .username;
  await rotateTo({ token });
  const { manager, waitForState, logs } = await manage(context, host, {
    controllers: [rotating],
    memberSecretSelector: "fleet=rotating",
    logLevel: "debug",
  });
  await waitForState("rotating", "running", { cluster: "edge" });
  await expect.poll(whoAmI).toBe("admin");

  // The earlier credentials stay valid, so no 401 prompts the change.
  for (const [user, name] of [
    [account, /:rotated$/],
    [first, /^first$/],
    [second, /^second$/],
  ]) {
    await rotateTo(user);
    await expect.poll(whoAmI).toMatch(name);
  }
  expect(manager.status().controllers).toMatchObject([{ cluster: "edge", state: "running", starts: 1 }]);
  expect(JSON.stringify(logs)).not.toContain(account.token);

  await host.apply(secret("edge", "rotating", "[", "value"));
  await waitForState("rotating", "failed", { cluster: "edge", reason: "InvalidKubeconfig" });
});

test("Cluster API's kubeconfigs are read in further namespaces, and its other Secrets are skipped", async (context) => {
  const ofClusterApi = (namespace: string, name: string, stringData: object) => ({
    apiVersion: "v1",
    kind: "Secret",
    type: "cluster.x-k8s.io/secret",
    metadata: { namespace, name, labels: { "cluster.x-k8s.io/cluster-name": "edge" } },
    stringData,
  });
  const teams = ["team-a", "team-b", "team-c"];
  await host.apply(teams.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })));
  for (const namespace of ["default", ...teams]) {
    await host.apply([
      ofClusterApi(namespace, "edge-ca", { "tls.crt": "certificate", "tls.key": "key" }),
      ofClusterApi(namespace, "edge-md-0-x7k2p", { format: "cloud-config", value: "#cloud-config" }),
      ofClusterApi(namespace, "edge-kubeconfig", { value: textOf(member.kubeconfig) }),
    ]);
  }
  const { manager } = await manage(context, host, {
    controllers: [inMembers("teams")],
    memberSecretSelector: "cluster.x-k8s.io/cluster-name",
    memberSecretNamespace: ["team-a", "team-b", "default"],
  });
  const rows = () =>
    manager.status().controllers.map(({ cluster, state, starts }) => `${cluster} ${state} ${starts}`);
  const running = (...prefixes: string[]) => prefixes.map((prefix) => `${prefix}edge-kubeconfig running 1`);
  await expect.poll(rows).toEqual(running("", "team-a/", "team-b/"));
  await host.delete(ofClusterApi("team-a", "edge-kubeconfig", {}));
  await expect.poll(rows).toEqual(running("", "team-b/"));
});

test("a kubeconfig from a Secret may run nothing and read nothing, and the status says why", async (context) => {
  const folder = project({ token });
  const [ran, file] = [join(folder, "ran"), join(folder, "token")];
  const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "touch", args: [ran] };
  const withUser = (user: object) => kubeconfigText(memberEntry, user);
  const cases = {
    exec: [withUser({ exec }), '"exec"'],
    merged: [withUser({ "<<": { exec } }).replace('"<<":', "<<: "), '"exec"'],
    provider: [withUser({ "auth-provider": { name: "exec", config: { exec } } }), '"auth-provider"'],
    "token-file": [withUser({ tokenFile: file }), '"tokenFile"'],
    "key-file": [withUser({ "client-key": file }), '"client-key"'],
    "ca-file": [
      kubeconfigText({ server: member.server, "certificate-authority": file }, {}),
      '"certificate-authority"',
    ],
    "not-yaml": [`token: [${token}`, "not valid YAML"],
    huge: ["[".repeat(70_000), "over 64 KiB"],
    host: [withUser({ token }), "the operator's own cluster"],
    "only-a-token": [token, "not a kubeconfig"],
    "bad-key": [
      withUser({ "client-certificate-data": base64(token), "client-key-data": base64(token) }),
      "must be PEM",
    ],
  };
  await host.apply(Object.entries(cases).map(([name, [text]]) => secret(name, "untrusted", text)));
  await host.apply(secret("no-key", "untrusted", token, "config"));
  const { manager, logs, waitForState } = await manage(context, host, {
    controllers: [inMembers("guarded")],
    memberSecretSelector: "fleet=untrusted",
    logLevel: "debug",
  });
  for (const [cluster, [, why]] of Object.entries({
    ...cases,
    "no-key": ["", 'no key "kubeconfig" or "value"'],
  })) {
    expect(
      (await waitForState("guarded", "failed", { cluster, reason: "InvalidKubeconfig" })).message,
    ).toContain(why);
  }
  await host.apply(secret("exec", "untrusted", withUser({ token })));
  await waitForState("guarded", "running", { cluster: "exec" });
  expect(existsSync(ran)).toBe(false);
  expect(JSON.stringify([logs, manager.status(), await manager.metrics.metrics()])).not.toContain(token);
});

test("one lease, in the host, fences the writes to every member", async (context) => {
  const [work, outcomes] = [gate(), [] as string[]];
  await member.apply(configMap("fenced", "fenced"));
  await host.apply(["a", "b"].map((name) => secret(name, "fenced", textOf(member.kubeconfig))));
  const fenced = inMembers("fenced", async (object, { client }) => {
    outcomes.push("began");
    await work.opened;
    await client.patch("configmaps", object, { data: { late: "yes" } }).catch(() => outcomes.push("refused"));
  });
  const { waitForState } = await manage(context, host, {
    controllers: [fenced],
    memberSecretSelector: "fleet=fenced",
    leaderElect: true,
    leaderElectionId: "fenced",
  });
  await waitFor(() => outcomes.length === 2);
  const lease = "/apis/coordination.k8s.io/v1/namespaces/default/leases/fenced";
  await host.request("PATCH", lease, { spec: { holderIdentity: "other", leaseDurationSeconds: 900 } });
  for (const cluster of ["a", "b"]) await waitForState("fenced", "standby", { cluster });
  work.open();
  await expect.poll(() => outcomes).toEqual(["began", "began", "refused", "refused"]);
  await expect(member.request("GET", lease)).rejects.toMatchObject({ code: 404 });
});

test("clusters come from code too, where files may be named and a wrong value changes nothing", async (context) => {
  const clusters = new Subject();
  const { manager, waitForState, waitForLine, logs } = await manage(context, host, {
    controllers: [inMembers("coded")],
    clusters,
  });
  expect(await waitForState("coded", "waiting")).toMatchObject({ message: "no member cluster has joined" });
  const text = kubeconfigText(memberEntry, { tokenFile: join(project({ token }), "token") });
  clusters.next(new Map([["one", text]]));
  await waitForState("coded", "running", { cluster: "one" });
  clusters.next(new Map([["two", text]]));
  await waitForLine({ cluster: "one", state: "stopping", reason: "Removed" });
  await waitForState("coded", "running", { cluster: "two" });
  clusters.next({ three: textOf(member.kubeconfig) });
  await waitForLine({ level: "error", error: "it must emit a Map from name to kubeconfig text" });
  expect(manager.status().controllers).toMatchObject([{ cluster: "two", state: "running" }]);
  expect(JSON.stringify(logs)).not.toContain(token);
});

test("the rights that oncrd rbac prints are enough in the host and in a member, and without them it says so", async (context) => {
  const cwd = project({
    "a.js": `import { defineController } from "oncrd";
      export default defineController({ name: "least", clusters: "members", for: "configmaps", reconcile() {} });`,
  });
  async function rulesFor(...flags: string[]) {
    const { stdout } = await runCli(["rbac", "a.js", "--member-secret-selector=fleet=least", ...flags], {
      cwd,
    });
    return stdout.split(/^---$/m).flatMap((document) => parse(document)?.rules ?? []);
  }
  const [inHost, inMember] = await Promise.all([rulesFor(), rulesFor("--members")]);
  await host.apply(secret("least", "least", textOf(await member.kubeconfigFor({ rules: inMember }))));
  const start = async (rules) =>
    manage(context, host, {
      controllers: [inMembers("least")],
      memberSecretSelector: "fleet=least",
      kubeconfig: await host.kubeconfigFor({ rules }),
    });
  await (await start(inHost)).waitForState("least", "running", { cluster: "least" });
  const blind = await start(inHost.filter(({ resources }) => !resources.includes("secrets")));
  expect((await blind.waitForState("least", "waiting", { reason: "Forbidden" })).message).toContain(
    "secrets",
  );
});
