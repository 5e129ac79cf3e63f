import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type Cluster, startCluster, waitFor } from "oncrd/testing";
import { afterAll, test as base, beforeAll, describe, expect } from "vitest";
import { parse, stringify } from "yaml";
import { stacks } from "../controllers/stacks/index.js";
import { standInCRD } from "./support/crds.js";
import { faults, isListOf, startProxy } from "./support/proxy.js";

const PART_OF = "applyset.kubernetes.io/part-of";

const object = (apiVersion, kind, name, { metadata, ...fields } = {}) => ({
  apiVersion,
  kind,
  metadata: { name, ...metadata },
  ...fields,
});
const configMap = (name, fields) => object("v1", "ConfigMap", name, fields);
const secret = (name, fields) => object("v1", "Secret", name, fields);
const namespaceCalled = (name) => object("v1", "Namespace", name);

let cluster: Cluster;
let count = 0;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.stop());

/** Gives each test an operator's namespace, an API group and a directory of its own. */
const test = base.extend({
  async site({ onTestFinished }, use) {
    const namespace = `site-${count++}`;
    const root = fs.mkdtempSync(join(tmpdir(), "oncrd-stacks-"));
    const directory = join(root, "stacks");
    const at = (path) => join(directory, path);
    const running = [];
    fs.mkdirSync(directory);
    await cluster.apply(namespaceCalled(namespace));
    onTestFinished(() => fs.rmSync(root, { recursive: true }));
    const here = (each) => ({ ...each, metadata: { namespace, ...each.metadata } });
    const get = (each) => cluster.get(here(each));

    async function start({ kubeconfig = cluster.kubeconfig, within = namespace, flags, ...options } = {}) {
      const config = parse(fs.readFileSync(kubeconfig, "utf8"));
      config.contexts[0].context.namespace = within;
      const path = join(root, `kubeconfig-${running.length}`);
      fs.writeFileSync(path, stringify(config));
      const controllers = [stacks({ directory, pruneDelayMs: 100, ...options })];
      const operator = await cluster.runManager({ kubeconfig: path, controllers, ...flags });
      running.push(operator);
      const row = (name) => operator.manager.status().controllers.find(({ instance }) => instance === name);
      const summary = (name) =>
        row(name) && [row(name).state, row(name).reason, row(name).message].filter(Boolean).join(" | ");
      return {
        ...operator,
        /** Waits until a stack's row, as `state | reason | message`, matches. */
        says: (name, pattern) => waitUntil(() => expect(summary(name)).toMatch(pattern)),
        /** Waits until a stack's loop has ended. */
        forgot: (name) =>
          waitUntil(() =>
            expect(operator.logs).toContainEqual(
              expect.objectContaining({ message: "stack stopped", instance: name, cause: "Removed" }),
            ),
          ),
      };
    }

    await use({
      namespace,
      group: `${namespace}.example.com`,
      directory,
      at,
      start,
      get,
      create: (each) => cluster.apply(here(each)),
      uidOf: async (each) => (await waitFor(() => get(each))).metadata.uid,
      gone: (each) => waitFor(async () => !(await get(each)), { description: `${each.metadata.name} to go` }),
      remove: (path) => fs.rmSync(at(path), { recursive: true }),
      write(path, ...documents) {
        fs.mkdirSync(dirname(at(path)), { recursive: true });
        const texts = documents.map((each) => (typeof each === "string" ? each : stringify(each)));
        fs.writeFileSync(at(path), texts.join("---\n"));
      },
    });
    await Promise.all(running.map((operator) => operator.stop()));
  },
});

const waitUntil = (assertion) =>
  waitFor(async () => {
    await assertion();
    return true;
  });

describe.concurrent("applying", () => {
  test("a stack's Namespaces and CRDs go first, whatever the order of its files", async ({ site }) => {
    const inner = `${site.namespace}-inner`;
    const widget = object(`${site.group}/v1`, "Widget", "one", { metadata: { namespace: inner } });
    site.write("web/a.yaml", widget, configMap("settings", { metadata: { namespace: inner } }));
    site.write("web/z.yaml", standInCRD(`widgets.${site.group}`), namespaceCalled(inner));
    const { says, logs } = await site.start();
    await says("web", "running | 4 of 4");
    expect(
      logs.filter(({ message }) => message === "applied").map((line) => line.object.split(/[./]/)[0]),
    ).toEqual([
      "Namespace",
      "CustomResourceDefinition",
      expect.stringMatching(/Widget|ConfigMap/),
      expect.stringMatching(/Widget|ConfigMap/),
    ]);
    expect((await site.get(widget)).metadata.managedFields).toMatchObject([
      { manager: "stacks", operation: "Apply" },
    ]);
  });

  test("an object waits for its CRD without holding back the rest, and returns after a reinstall", async ({
    site,
  }) => {
    const crd = standInCRD(`monitors.${site.group}`);
    const monitor = object(`${site.group}/v1`, "Monitor", "web");
    site.write("web/a.yaml", monitor, configMap("settings"), secret("old"));
    const { says } = await site.start();
    await says("web", /^waiting \| CRDNotFound \| 2 of 3 .* web\/a.yaml:1: Monitor/);
    site.write("web/a.yaml", monitor, configMap("settings"));
    await site.gone(secret("old"));

    await cluster.installCRD(crd);
    const first = await site.uidOf(monitor);
    await says("web", "running | 2 of 2");
    await cluster.uninstallCRD(crd.metadata.name);
    await says("web", "waiting | CRDNotFound");
    await cluster.installCRD(crd);
    expect(await site.uidOf(monitor)).not.toBe(first);
  });

  test("an object that the server refuses is named, holds back no other, and is tried again", async ({
    site,
  }) => {
    const late = `${site.namespace}-late`;
    site.write("web/a.yaml", configMap("first", { metadata: { namespace: late } }), configMap("second"));
    const { says } = await site.start();
    await says(
      "web",
      `failed | ApplyFailed | web/a.yaml:1: ConfigMap/${late}/first: namespaces "${late}" not found`,
    );
    expect(await site.get(configMap("second"))).toBeDefined();
    await cluster.apply(namespaceCalled(late));
    await says("web", "running | 2 of 2");
  });

  test("a Secret's value reaches neither the status nor the log", async ({ site }) => {
    site.write("web/a.yaml", secret("a", { stringData: { pin: 73519046 } }));
    site.write("api/a.yaml", secret("b", { data: { pin: "73519046!" } }));
    site.write("job/a.yaml", secret("c", { stringData: "pin=73519046" }));
    const { says, logs, manager } = await site.start();
    for (const stack of ["web", "api", "job"]) await says(stack, "ApplyFailed");
    await says("web", "stringData.pin");
    expect(JSON.stringify([logs, manager.status()])).not.toMatch(/73519046|7\.3519046/);
  });

  test("files give the objects that kubectl apply gives", async ({ site }) => {
    await cluster.installCRD(standInCRD(`samples.${site.group}`));
    const sample = (name, spec) =>
      `apiVersion: ${site.group}/v1\nkind: Sample\nmetadata: {name: ${name}}\nspec: ${spec}\n`;
    const asJson = (name) => JSON.stringify(object(`${site.group}/v1`, "Sample", name, { spec: { a: 1.5 } }));
    const files = {
      "scalars.yaml": sample(
        "a",
        "{list: [0644, 0o17, 089, 0x1F, 1_000, 1e3, 1.10, 1:30, 2001-01-01, yes, N, yEs], on: off}",
      ),
      "windows.YML": `\uFEFF${sample("b", "\n  text: |\n    café\n    two").trimEnd()}`.replaceAll(
        "\n",
        "\r\n",
      ),
      "wide.yaml": Buffer.from(`\uFEFF${sample("c", "{text: café}")}`, "utf16le"),
      "gaps.yaml": `---\n# nothing\n---\n---\n${sample("d", "{a: 1, a: 2}")}---\n`,
      "merge.yaml": sample(
        "e",
        "{l: [&a {x: 1, z: 1}, &b {x: 2}, {<<: *a, x: 0}, {x: 0, <<: *a}, {<<: [*b, *a]}]}",
      ),
      "loose.yaml": sample("f", `\n  args: [\n  a,\n  b\n  ]\n  text: '{\n    "a": 1\n  }'`),
      "list.yaml": `apiVersion: v1\nkind: List\nitems:\n- ${asJson("g")}\n- ${asJson("h")}\n`,
      "stream.json": `${asJson("i")}\n${asJson("j")}\n`,
    };
    fs.mkdirSync(site.at("web"));
    for (const [name, content] of Object.entries(files)) fs.writeFileSync(site.at(`web/${name}`), content);
    const { says } = await site.start();
    await cluster.kubectl(
      "apply",
      "--server-side",
      ...Object.keys(files).map((name) => `-f=${site.at(`web/${name}`)}`),
    );
    await says("web", "running | 10 of 10");
    const specsIn = async (namespace) =>
      (await cluster.request("GET", `/apis/${site.group}/v1/namespaces/${namespace}/samples`)).items.map(
        ({ spec }) => spec,
      );
    expect(await specsIn(site.namespace)).toEqual(await specsIn("default"));
  });

  test("the record in the cluster is an ApplySet that kubectl recognises", async ({ site }) => {
    const role = object("rbac.authorization.k8s.io/v1", "ClusterRole", site.namespace);
    site.write(
      "web/a.yaml",
      secret("a"),
      role,
      configMap(site.namespace, { metadata: { namespace: "kube-public" } }),
    );
    const { says } = await site.start();
    await says("web", "running");
    const { labels, annotations } = (await site.get(configMap("oncrd-stack-web"))).metadata;
    expect(annotations).toEqual({
      "applyset.kubernetes.io/tooling": "oncrd/v1.0.0",
      "applyset.kubernetes.io/contains-group-kinds": "ClusterRole.rbac.authorization.k8s.io,ConfigMap,Secret",
      "applyset.kubernetes.io/additional-namespaces": "kube-public",
      "oncrd.dev/stack-owner": expect.stringContaining(`["stacks","${site.directory}","`),
    });
    expect((await site.get(secret("a"))).metadata).toMatchObject({
      labels: { [PART_OF]: labels["applyset.kubernetes.io/id"] },
      annotations: { "oncrd.dev/stack-created": `Secret/${site.namespace}/a` },
    });

    site.write(".by-hand.yaml", secret("b"));
    process.env.KUBECTL_APPLYSET = "true";
    const args = [
      "apply",
      "--server-side",
      "--prune",
      "--applyset=configmap/oncrd-stack-web",
      `-n=${site.namespace}`,
    ];
    const byHand = () => cluster.kubectl(...args, `-f=${site.at(".by-hand.yaml")}`);
    await expect(byHand()).rejects.toThrow('managed by tooling "oncrd"');
    site.remove("web");
    await site.gone(configMap("oncrd-stack-web"));
    await byHand();
    expect((await site.get(configMap("oncrd-stack-web"))).metadata.labels).toEqual(labels);
  });

  test("only the leader applies, and the next leader takes its stacks over", async ({ site }) => {
    const flags = { leaderElect: true, leaderElectionId: "stacks", leaderElectRetryPeriodMs: 100 };
    site.write("web/a.yaml", secret("a"));
    const leader = await site.start({ flags });
    await leader.says("web", "running");
    const follower = await site.start({ flags });
    await follower.waitForState("stacks", "standby");
    site.write("web/a.yaml", secret("a"), secret("b"));
    await leader.says("web", "running | 2 of 2");
    expect(follower.logs.filter(({ instance }) => instance)).toEqual([]);
    await leader.stop();
    await follower.says("web", "running | 2 of 2");
    site.remove("web");
    await site.gone(secret("a"));
  });

  test("an object that is still being deleted is created again afterwards", async ({ site }) => {
    const old = await site.create(secret("a", { metadata: { finalizers: ["example.com/hold"] } }));
    await cluster.delete(old);
    site.write("web/a.yaml", secret("a"));
    const { says } = await site.start();
    await says("web", "waiting | Terminating");
    await site.create(secret("a"));
    await says("web", "running | 1 of 1");
    expect(await site.uidOf(secret("a"))).not.toBe(old.metadata.uid);
  });

  test("the documented rights are enough, and a forbidden kind leaves no trace", async ({ site }) => {
    const rbac = [
      { apiGroups: [""], resources: ["secrets"], verbs: ["get", "list", "create", "patch", "delete"] },
    ];
    const rules = stacks({ directory: "unused", rbac }).rbac;
    const kubeconfig = await cluster.kubeconfigFor({ rules, namespace: site.namespace });
    site.write("web/a.yaml", secret("a"), object("v1", "ServiceAccount", "b"));
    const { says } = await site.start({ kubeconfig });
    await says("web", /ApplyFailed .* forbidden/);
    site.write("web/a.yaml", secret("c"));
    await site.gone(secret("a"));
    await says("web", "running | 1 of 1");
  });
});

describe.concurrent("pruning", () => {
  test("stacks start, shrink and are pruned as their files and folders come and go", async ({ site }) => {
    const { says, forgot, manager } = await site.start();
    site.write("web/a.yaml", configMap("a", { data: { x: "1", z: "2" } }), secret("b"));
    site.write("api/a.yaml", configMap("c"));
    await says("web", "running | 2 of 2");
    site.write("web/a.yaml", configMap("a", { data: { x: "3" } }));
    await site.gone(secret("b"));
    await says("web", "running | 1 of 1");
    expect((await site.get(configMap("a"))).data).toEqual({ x: "3" });
    const { annotations } = (await site.get(configMap("oncrd-stack-web"))).metadata;
    expect(annotations["applyset.kubernetes.io/contains-group-kinds"]).toBe("ConfigMap");

    site.remove("web");
    await forgot("web");
    expect(await site.get(configMap("a"))).toBeUndefined();
    expect(await site.get(configMap("oncrd-stack-web"))).toBeUndefined();
    expect(await site.get(configMap("c"))).toBeDefined();
    expect(manager.status().controllers.flatMap(({ instance }) => instance ?? [])).toEqual(["api"]);
  });

  test("a shutdown prunes nothing, and a folder removed meanwhile is pruned at the next start", async ({
    site,
  }) => {
    site.write("web/a.yaml", secret("a"));
    site.write("api/a.yaml", secret("b"));
    const first = await site.start({ pruneDelayMs: 3_600_000 });
    await first.says("web", "running");
    await first.says("api", "running");
    site.write("api/a.yaml", secret("c"));
    await first.says(
      "api",
      `running | PrunePending | 1 of 1 object applied; to prune: Secret/${site.namespace}/b`,
    );
    await first.stop();
    const stops = first.logs.filter(({ message }) => message === "stack stopped");
    expect(stops.map(({ instance, cause }) => `${instance} ${cause}`).sort()).toEqual([
      "api Shutdown",
      "web Shutdown",
    ]);
    for (const name of "abc") expect(await site.get(secret(name))).toBeDefined();

    site.remove("web");
    await (await site.start()).forgot("web");
    expect(await site.get(secret("a"))).toBeUndefined();
    await site.gone(secret("b"));
  });

  test("Namespaces and CRDs are left in the cluster by default", async ({ site }) => {
    const kept = [namespaceCalled(`${site.namespace}-inner`), standInCRD(`widgets.${site.group}`)];
    site.write("web/a.yaml", ...kept);
    const { says, forgot } = await site.start();
    await says("web", "running");
    site.remove("web");
    await forgot("web");
    for (const each of kept) {
      const { metadata } = await cluster.get(each);
      expect([metadata.deletionTimestamp, metadata.labels?.[PART_OF]]).toEqual([undefined, undefined]);
    }
  });

  test("with opt-in they are pruned, once no stack needs them", async ({ site }) => {
    const inner = namespaceCalled(`${site.namespace}-inner`);
    const crd = standInCRD(`widgets.${site.group}`);
    const widget = object(`${site.group}/v1`, "Widget", "one", {
      metadata: { namespace: inner.metadata.name },
    });
    site.write("base/a.yaml", inner, crd);
    site.write("web/a.yaml", widget);
    const { says, forgot } = await site.start({ pruneNamespaces: true, pruneCRDs: true });
    await says("web", "running");
    site.remove("base");
    await says("base", /^stopping \| PruneHeld .*a.yaml:1 needs it.*a.yaml:1 needs it/);
    expect(await site.get(widget)).toBeDefined();
    site.remove("web");
    await forgot("base");
    await site.gone(crd);
    expect((await cluster.get(inner)).metadata.deletionTimestamp).toBeDefined();
  });
});

describe.concurrent("nothing is lost", () => {
  test("while a file is half-written, emptied or mistyped", async ({ site }) => {
    const role = object("rbac.authorization.k8s.io/v1", "Role", "reader");
    site.write("web/a.yaml", secret("a"), role);
    site.write("web/b.yaml", secret("b"));
    const { says } = await site.start();
    const uids = () => Promise.all([secret("a"), secret("b"), role].map(site.uidOf));
    const before = await uids();

    site.write("web/a.yaml", secret("a"), "apiVersion: rbac.authorization.k8s.io/v1\nkind: Ro");
    site.remove("web/b.yaml");
    await says("web", "failed | InvalidManifest | web/a.yaml:6: metadata.name is missing");
    site.write("web/a.yaml", "");
    await says("web", /PruneHeld .* web\/a.yaml is empty/);
    site.write("web/a.yaml", secret("a"), secret("b"), { ...role, apiVersion: "rbac/v1" });
    await says("web", /^waiting .* may replace it/);
    site.write("web/a.yaml", secret("a"), secret("B"), role);
    await says("web", "ApplyFailed");
    expect(await uids()).toEqual(before);

    site.write("web/a.yaml", "# empty on purpose\n");
    await site.gone(role);
  });

  test("when a file is cut short between two objects, and finished within the delay", async ({ site }) => {
    site.write("web/a.yaml", secret("a"), secret("b"));
    const { says } = await site.start({ pruneDelayMs: 3_600_000 });
    const uid = await site.uidOf(secret("b"));
    site.write("web/a.yaml", secret("a"));
    await says("web", "PrunePending");
    site.write("web/a.yaml", secret("a"), secret("b"));
    await says("web", "running | 2 of 2");
    expect(await site.uidOf(secret("b"))).toBe(uid);
  });

  test("when the files change again in the middle of a prune", async ({ site, onTestFinished }) => {
    const proxy = await startProxy(cluster);
    onTestFinished(() => proxy.stop());
    site.write("web/a.yaml", secret("a"), secret("b"));
    const { says } = await site.start({ kubeconfig: proxy.kubeconfig });
    const uid = await site.uidOf(secret("b"));
    const deletion = proxy.inject(({ method }) => method === "DELETE", faults.hold());
    site.remove("web");
    await waitFor(() => deletion.hits.length);
    site.write("web/a.yaml", secret("b"));
    deletion.remove();
    await says("web", "running | 1 of 1");
    expect(await site.uidOf(secret("b"))).toBe(uid);
  });

  test("when the directory is missing or is not a directory, also at a start", async ({ site }) => {
    site.write("web/a.yaml", secret("a"));
    const first = await site.start();
    const uid = await site.uidOf(secret("a"));
    fs.renameSync(site.directory, `${site.directory}-away`);
    await first.says("web", "failed | InvalidManifest | cannot read the directory: ENOENT");
    await first.stop();

    fs.writeFileSync(site.directory, "");
    const second = await site.start();
    await second.says("web", "cannot read the directory: ENOTDIR");
    await second.says(site.directory, "failed");
    fs.rmSync(site.directory);
    fs.renameSync(`${site.directory}-away`, site.directory);
    await second.says("web", "running");
    expect(await site.uidOf(secret("a"))).toBe(uid);
  });

  test("when a list fails", async ({ site, onTestFinished }) => {
    const proxy = await startProxy(cluster);
    onTestFinished(() => proxy.stop());
    site.write("web/a.yaml", secret("a"));
    const { says, forgot } = await site.start({ kubeconfig: proxy.kubeconfig });
    await says("web", "running");
    const outage = proxy.inject(isListOf("secrets"), faults.status(403));
    site.remove("web");
    await says("web", "ApplyFailed | cannot list secrets");
    expect(await site.get(configMap("oncrd-stack-web"))).toBeDefined();
    outage.remove();
    await forgot("web");
    expect(await site.get(secret("a"))).toBeUndefined();
  });

  test("when an object moves to another stack, even into a broken file", async ({ site }) => {
    site.write("web/a.yaml", secret("moved"), secret("dropped"));
    const { says } = await site.start();
    const uid = await site.uidOf(secret("moved"));
    site.write("api/a.yaml", secret("moved"));
    await says("api", "it belongs to the stack web, and web/a.yaml:1 declares it");
    site.write("api/a.yaml", secret("moved"), "oops: [");
    await says("api", "InvalidManifest");
    site.write("web/a.yaml", secret("other"));
    await says("web", /PruneHeld .* api\/a.yaml does not parse/);
    expect(await site.get(secret("dropped"))).toBeUndefined();
    site.write("api/a.yaml", secret("moved"));
    await says("api", "running");
    await says("web", "running | 1 of 1");
    expect(await site.uidOf(secret("moved"))).toBe(uid);
    site.remove("api");
    await site.gone(secret("moved"));
  });

  test("when a folder is renamed, even to a name that will not do", async ({ site }) => {
    site.write("web/a.yaml", secret("a"));
    const { says, forgot } = await site.start();
    const uid = await site.uidOf(secret("a"));
    fs.renameSync(site.at("web"), site.at("Web App"));
    await says("Web App", /InvalidManifest .* Rename the folder/);
    await says("web", "PruneHeld");
    fs.renameSync(site.at("Web App"), site.at("web-app"));
    await forgot("web");
    await says("web-app", "running");
    expect(await site.uidOf(secret("a"))).toBe(uid);
  });

  test("when an object changes its version or how its namespace is written", async ({ site }) => {
    await cluster.installCRD(standInCRD(`widgets.${site.group}`, { versions: ["v1", "v2"] }));
    const widget = (version, fields) => object(`${site.group}/${version}`, "Widget", "one", fields);
    const role = (fields) => object("rbac.authorization.k8s.io/v1", "ClusterRole", site.namespace, fields);
    site.write("web/a.yaml", widget("v1"), role(), secret("first"));
    const { says } = await site.start();
    const uids = () => Promise.all([widget("v1"), role()].map(site.uidOf));
    const before = await uids();
    const explicit = { metadata: { namespace: site.namespace } };
    await site.uidOf(secret("first"));
    site.write("web/a.yaml", widget("v2", explicit), role(explicit), secret("second"));
    await site.gone(secret("first"));
    site.write("web/a.yaml", widget("v3"), role());
    await site.gone(secret("second"));
    await says("web", /^waiting \| VersionNotServed \| 1 of 2 [^;]*;[^;]*$/);
    expect(await uids()).toEqual(before);
  });

  test("of what was there before, or only carries the stack's label", async ({ site }) => {
    await site.create(configMap("shared", { data: { theirs: "1" } }));
    site.write("web/a.yaml", configMap("shared", { data: { ours: "2" } }), configMap("own"));
    const { says, forgot } = await site.start();
    await says("web", "running");
    const { labels, annotations } = (await site.get(configMap("own"))).metadata;
    await site.create(configMap("copy", { metadata: { labels, annotations } }));
    site.remove("web");
    await forgot("web");
    expect(await site.get(configMap("own"))).toBeUndefined();
    expect(await site.get(configMap("copy"))).toBeDefined();
    const shared = await site.get(configMap("shared"));
    expect([shared.data, shared.metadata.labels?.[PART_OF]]).toEqual([{ theirs: "1", ours: "2" }, undefined]);
  });

  test("of a ConfigMap that has the name of a stack's record", async ({ site }) => {
    const theirs = await site.create(configMap("oncrd-stack-web", { data: { a: "1" } }));
    site.write("web/a.yaml", secret("a"));
    const { says, forgot } = await site.start();
    await says("web", "is not a stack's record");
    site.remove("web");
    await forgot("web");
    expect(await site.get(theirs)).toEqual(theirs);
  });

  test("to an operator in another namespace", async ({ site }) => {
    const shared = secret("a", { metadata: { namespace: site.namespace } });
    site.write("web/a.yaml", shared);
    await (await site.start()).says("web", "running");
    const before = await site.get(shared);
    const within = `${site.namespace}-second`;
    await cluster.apply(namespaceCalled(within));
    site.write("../second/web/a.yaml", { ...shared, stringData: { a: "b" } });
    const second = await site.start({ within, directory: site.at("../second") });
    await second.says("web", "belongs to another ApplySet");
    site.remove("../second/web");
    await second.forgot("web");
    expect(await site.get(shared)).toEqual(before);
  });

  test.for(["directory", "account"])(
    "to an operator in the same namespace with another %s",
    async (what, { site }) => {
      site.write("web/a.yaml", secret("a"));
      site.write("api/a.yaml", secret("b"));
      const first = await site.start();
      const uids = () => Promise.all([secret("a"), secret("b")].map(site.uidOf));
      const before = await uids();
      await first.stop();

      site.remove("");
      const folder = what === "directory" ? "../second" : ".";
      const rules = [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }];
      const kubeconfig = what === "account" ? await cluster.kubeconfigFor({ rules }) : undefined;
      site.write(`${folder}/web/a.yaml`, secret("c"));
      const second = await site.start({ directory: site.at(folder), kubeconfig });
      await second.says("web", "has objects that this folder lacks");
      expect(second.manager.status().controllers.flatMap(({ instance }) => instance ?? [])).toEqual(["web"]);
      site.write(`${folder}/web/a.yaml`, secret("a"), secret("c"));
      await second.says("web", "running | 2 of 2");
      expect(await uids()).toEqual(before);
    },
  );
});
