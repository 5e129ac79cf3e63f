import * as fs from "node:fs";
import { waitFor } from "oncrd/testing";
import { describe, expect } from "vitest";
import { stringify } from "yaml";
import { standInCRD } from "../support/crds.js";
import { faults, isListOf, startProxy } from "../support/proxy.js";
import { configMap, namespaceCalled, object, PART_OF, secret, startSites } from "./support.js";

const { cluster, test } = await startSites();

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

  test.for([
    ["are left in the cluster by default", undefined],
    ["are pruned with pruneVolumes", true],
  ])("claims and volumes whose file is renamed %s", async ([_outcome, pruneVolumes], { site }) => {
    const [accessModes, size] = [["ReadWriteOnce"], { storage: "1Gi" }];
    const storage = [
      object("v1", "PersistentVolumeClaim", "data", { spec: { accessModes, resources: { requests: size } } }),
      object("v1", "PersistentVolume", site.namespace, {
        spec: { accessModes, capacity: size, hostPath: { path: "/data" } },
      }),
    ];
    site.write("web/app.yaml", secret("app"));
    site.write("web/pvc.yaml", ...storage, secret("beside"));
    const { says } = await site.start({ pruneVolumes });
    await says("web", "running | 4 of 4");
    fs.renameSync(site.at("web/pvc.yaml"), site.at("web/pvc.yaml.bak"));
    await site.gone(secret("beside"));
    await says("web", /^running \| 1 of 1 object applied$/);
    for (const each of storage) {
      // No controller runs here that would take Kubernetes' protection finalizer off.
      const { deletionTimestamp, labels } = (await site.get(each)).metadata;
      const isPruned = Boolean(pruneVolumes);
      expect([Boolean(deletionTimestamp), Boolean(labels?.[PART_OF])]).toEqual([isPruned, isPruned]);
    }
  });

  test("with opt-in, Namespaces and CRDs are pruned, once no stack needs them", async ({ site }) => {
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

  test("to a volume that is not filled yet, unless pruneEmpty is set", async ({ site }) => {
    site.write("web/a.yaml", secret("a"));
    const first = await site.start();
    await first.says("web", "running");
    await first.stop();
    site.remove("web");
    for (const path of ["..data/web/a.yaml", "lost+found/a.yaml", "README.md", "api/.keep"])
      site.write(path, "x");

    const second = await site.start();
    await second.says("web", /^stopping \| PruneHeld .* the directory has no manifests/);
    fs.mkdirSync(site.at("web"));
    site.write("api/a.yaml", secret("b"));
    await second.says("web", /^running \| PruneHeld .* the folder web has no manifests/);
    await second.stop();
    expect(await site.get(secret("a"))).toBeDefined();

    await site.start({ pruneEmpty: true });
    await site.gone(secret("a"));
  });

  test("to Lists that were joined without ---, or to an export that failed", async ({ site }) => {
    const list = (...items) => stringify({ apiVersion: "v1", kind: "List", items });
    site.write("web/a.yaml", list(secret("a")), list(secret("b")));
    const { says } = await site.start();
    await says("web", "running | 2 of 2");
    const uid = await site.uidOf(secret("a"));
    site.write("web/a.yaml", list(secret("a")) + list(secret("b")));
    await says("web", 'InvalidManifest | web/a.yaml:10: a second "items"');
    site.write("web/a.yaml", "null\n");
    await says("web", /PruneHeld .* web\/a.yaml is empty/);
    expect(await site.uidOf(secret("a"))).toBe(uid);
  });

  test("when a mistyped manifest's folder is renamed, or its file is moved to the top", async ({ site }) => {
    site.write("web/a.yaml", secret("a"));
    site.write("api/a.yaml", secret("b"));
    const { says, forgot } = await site.start();
    const uid = await site.uidOf(secret("a"));
    site.write("web/a.yaml", { ...secret("a"), kind: "Secert" });
    await says("web", "may replace it");
    fs.renameSync(site.at("web"), site.at("shop"));
    await says("web", /^stopping \| PruneHeld .* shop\/a.yaml:1 may replace it/);
    site.write("shop/b.yaml", secret("a"));
    await forgot("web");
    site.remove("shop/a.yaml");
    fs.renameSync(site.at("shop/b.yaml"), site.at("b.yaml"));
    await says("shop", /PruneHeld .*: b.yaml:1 declares it/);
    expect(await site.uidOf(secret("a"))).toBe(uid);
    site.remove("b.yaml");
    await site.gone(secret("a"));
  });

  test("when an object is protected after it was judged", async ({ site, onTestFinished }) => {
    const proxy = await startProxy(cluster);
    onTestFinished(() => proxy.stop());
    site.write("web/a.yaml", secret("protected"), secret("touched"));
    const { says, forgot } = await site.start({ kubeconfig: proxy.kubeconfig });
    await says("web", "running");
    const deletion = proxy.inject(({ method }) => method === "DELETE", faults.hold());
    site.remove("web");
    await waitFor(() => deletion.hits.length);
    const annotate = (...args) => cluster.kubectl("annotate", `-n=${site.namespace}`, "secret", ...args);
    await annotate("protected", "oncrd.dev/stack-created-");
    await annotate("touched", "note=1");
    deletion.remove();
    await forgot("web");
    expect((await site.get(secret("protected"))).metadata.labels).toBeUndefined();
    expect(await site.get(secret("touched"))).toBeUndefined();
  });

  test.for(["absent", "the stack's own"])(
    "when somebody creates an object that was %s just before the stack applies it",
    async (before, { site, onTestFinished }) => {
      const proxy = await startProxy(cluster);
      onTestFinished(() => proxy.stop());
      site.write("web/a.yaml", secret(before === "absent" ? "other" : "raced"));
      const { says, forgot } = await site.start({ kubeconfig: proxy.kubeconfig });
      await says("web", "running");
      const apply = proxy.inject(
        ({ method, path }) => method === "PATCH" && path.endsWith("/raced"),
        faults.hold(),
      );
      site.write("web/a.yaml", secret("raced", { stringData: { by: "stack" } }));
      await waitFor(() => apply.hits.length);
      await cluster.kubectl("delete", `-n=${site.namespace}`, "secret", "raced", "--ignore-not-found");
      const { uid } = (await site.create(secret("raced"))).metadata;
      apply.remove();
      await waitFor(async () => (await site.get(secret("raced"))).data);
      site.remove("web");
      await forgot("web");
      expect((await site.get(secret("raced")))?.metadata.uid).toBe(uid);
    },
  );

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
    await says("web", "running");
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
