import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Cluster, startCluster, waitFor } from "oncrd/testing";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { defineController } from "../src/definitions/define.js";
import { project, startCli } from "./support/cli.js";
import { objectOf, pathOf, standInCRD } from "./support/crds.js";

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.stop());
afterEach(() => vi.unstubAllEnvs());

const configMap = (name, data?) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
const processesUsing = (folder) =>
  execFileSync("ps", ["-A", "-ww", "-o", "args"], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(folder));

describe("objects", () => {
  test("YAML is applied in order, seen by kubectl, and deleted even twice", async () => {
    const yaml = `
      { apiVersion: v1, kind: Namespace, metadata: { name: shop } }\n---
      { apiVersion: v1, kind: ConfigMap, metadata: { name: prices, namespace: shop }, data: { tea: "3" } }`;
    const [, stored] = await cluster.apply(yaml);
    expect(await cluster.kubectl("get", "cm", "prices", "-n", "shop", "-o", "jsonpath={.data.tea}")).toBe(
      "3",
    );
    expect((await cluster.apply({ ...stored, data: { tea: "4" } })).data).toEqual({ tea: "4" });
    await cluster.delete(yaml);
    await cluster.delete(stored);
    expect(await cluster.get(stored)).toBeUndefined();
  });

  test("request takes each kind of patch, and a refusal carries its code", async () => {
    const path = "/api/v1/namespaces/default/configmaps/patched";
    await expect(cluster.request("GET", path)).rejects.toMatchObject({ code: 404, reason: "NotFound" });
    await expect(cluster.request("GET", "/apis/no.example.com/v1/things")).rejects.toMatchObject({
      code: 404,
    });
    await cluster.apply(configMap("patched", { a: "1" }));
    await cluster.request("PATCH", path, { data: { b: "2" } });
    const operations = [{ op: "remove", path: "/data/a" }];
    const { data } = await cluster.request("PATCH", path, operations, "application/json-patch+json");
    expect(data).toEqual({ b: "2" });
  });

  test("applied text is stored exactly, though the server reads it as YAML", async () => {
    const data = { text: "a \u2028 b\u0085 \u007f \uffff é 😀" };
    expect((await cluster.apply(configMap("text", data))).data).toEqual(data);
  });

  test("a failure of kubectl quotes it", async () => {
    await expect(cluster.kubectl("get", "cm", "absent")).rejects.toThrow('configmaps "absent" not found');
  });
});

test("request sends text as it is, and gives back text, in a refusal too", async () => {
  const path = "/api/v1/namespaces/default/configmaps";
  const yaml = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: from-text}";
  expect((await cluster.request("POST", path, yaml, "application/yaml")).metadata.name).toBe("from-text");
  expect(await cluster.request("GET", "/debug/pprof/")).toContain("<html>");
  expect(await cluster.request("HEAD", "/readyz")).toBe("");
  await expect(cluster.request("GET", "/apis/no.example.com/v1/things")).rejects.toThrow(
    "GET /apis/no.example.com/v1/things: 404 page not found (404)",
  );
});

describe("CRDs", () => {
  test("a CRD is usable once installed, gone once uninstalled, and can return in another scope", async () => {
    for (const scope of ["Namespaced", "Cluster"]) {
      const crd = standInCRD("gadgets.example.com", { scope });
      await cluster.installCRD(crd);
      expect((await cluster.request("GET", pathOf(crd))).items).toEqual([]);
      const { metadata } = await cluster.apply(objectOf(crd, "a"));
      expect(metadata.namespace).toBe(scope === "Cluster" ? undefined : "default");
      await cluster.uninstallCRD("gadgets.example.com");
      expect(await cluster.get(crd)).toBeUndefined();
    }
  });

  test("a Kind for a CRD's name, or another object for a CRD, is refused", async () => {
    await expect(cluster.uninstallCRD("Gadget")).rejects.toThrow("as in widgets.example.com");
    await expect(cluster.installCRD(configMap("a"))).rejects.toThrow("ConfigMap a is not a CRD");
  });

  test("a condition from an earlier generation does not count", async () => {
    const crd = standInCRD("checks.example.com");
    const [, check] = await cluster.apply([crd, objectOf(crd, "a", { spec: { round: 1 } })]);
    const conditions = [{ type: "Ready", status: "True", reason: "Done", observedGeneration: 1 }];
    await cluster.request("PATCH", `${pathOf(crd, "a")}/status`, { status: { conditions } });
    expect((await cluster.waitForCondition(check, "Ready", { reason: "Done" })).status).toEqual({
      conditions,
    });

    await cluster.apply(objectOf(crd, "a", { spec: { round: 2 } }));
    await expect(cluster.waitForCondition(check, "Ready", { timeoutMs: 200 })).rejects.toThrow(
      "waiting for Ready=True on Check a",
    );
  });
});

test("kubeconfigFor grants its rules, where it was told to, and nothing else", async () => {
  const rules = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["list"] }];
  const local = await cluster.kubeconfigFor({ rules, namespace: "team" });
  const global = await cluster.kubeconfigFor({ rules });
  const list = (kubeconfig, ...args) => cluster.kubectl("--kubeconfig", kubeconfig, "get", ...args);
  expect(await list(local, "configmaps")).toBe("");
  expect(await list(global, "configmaps", "-A")).toContain("kube-system");
  await expect(list(local, "configmaps", "-A")).rejects.toThrow("forbidden");
  await expect(list(global, "secrets")).rejects.toThrow("forbidden");
});

describe("runManager", () => {
  const crd = standInCRD("widgets.example.com");
  const widgets = defineController({
    name: "widgets",
    requiresCRD: "widgets.example.com",
    reconcile: (_, { log }) => log.info("seen"),
  });

  test("it follows states, brief ones too, and collects the log", async () => {
    const { waitForState, logs, stop } = await cluster.runManager({ controllers: [widgets] });
    onTestFinished(stop);
    await waitForState("widgets", "waiting", { reason: "CRDNotFound" });
    await cluster.apply([crd, objectOf(crd, "a")]);
    await waitForState("widgets", "running", { starts: 1 });
    expect(await waitFor(() => logs.find(({ message }) => message === "seen"))).toMatchObject({ name: "a" });

    const stopping = waitForState("widgets", "stopping");
    await cluster.uninstallCRD("widgets.example.com");
    expect((await stopping).reason).toBe("CRDDeleted");
  });

  test("a wait that fails shows the status and the recent log", async () => {
    const { waitForState, stop } = await cluster.runManager({ controllers: [widgets] });
    await waitForState("widgets", "waiting", { reason: "CRDNotFound" });
    await expect(waitForState("widgets", "running", { timeoutMs: 50 })).rejects.toThrow(
      /widgets to be running\nStatus:\n.*CRDNotFound.*\nRecent logs:\n[\s\S]*"controller":"widgets"/,
    );
    await expect(waitForState("widgets", "Running")).rejects.toThrow('must be "waiting" or');
    await stop();
    await expect(waitForState("widgets", "running")).rejects.toThrow("The Manager stopped while waiting");
  });
});

describe("an existing cluster", () => {
  test("it is used when asked for, and is left running without our accounts", async () => {
    vi.stubEnv("KUBECONFIG", cluster.kubeconfig);
    vi.stubEnv("USE_EXISTING_CLUSTER", "true");
    const existing = await startCluster();
    const stored = await existing.apply(configMap("shared"));
    await existing.kubeconfigFor({ name: "visitor", rules: [] });
    const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "visitor" } };
    expect(await cluster.get(account)).toBeDefined();
    await expect(existing.restartApiServer()).rejects.toThrow("cannot be restarted");
    await existing.stop();
    expect(await cluster.get(stored)).toEqual(stored);
    expect(await cluster.get(account)).toBeUndefined();
  });

  test("an unclear request, or one without a kubeconfig, is refused", async () => {
    vi.stubEnv("KUBECONFIG", join(project({}), "absent"));
    vi.stubEnv("USE_EXISTING_CLUSTER", "no");
    await expect(startCluster()).rejects.toThrow('must be "true" or "false", not "no"');
    await expect(startCluster({ useExistingCluster: true })).rejects.toThrow("Check KUBECONFIG");
  });
});

describe("the servers", () => {
  test("a restart keeps the address and the data", async () => {
    const stored = await cluster.apply(configMap("lasting"));
    const whileDown = vi.fn(() => expect(cluster.request("GET", "/readyz")).rejects.toThrow("ECONNREFUSED"));
    await cluster.restartApiServer(whileDown);
    expect(whileDown).toHaveBeenCalledOnce();
    expect(await cluster.get(stored)).toEqual(stored);
  });

  test("a server that cannot start is quoted, and leaves nothing", async () => {
    const folder = join(project({ "tmp/.keep": "" }), "tmp");
    vi.stubEnv("TMPDIR", folder);
    await expect(startCluster({ apiServerArgs: ["--no-such"] })).rejects.toThrow("unknown flag: --no-such");
    expect(readdirSync(folder)).toEqual([".keep"]);
    await waitFor(() => processesUsing(folder).length === 0);
  });

  test("they are new despite KUBECONFIG, and go with their files when their parent is killed", async () => {
    const source = `
      import { startCluster } from "oncrd/testing";
      console.error(JSON.stringify({ message: "up", ...(await startCluster()) }));
      setInterval(() => {}, 1000);`;
    const parent = startCli([], {
      main: join(project({ "main.js": source }), "main.js"),
      kubeconfig: cluster.kubeconfig,
      env: { USE_EXISTING_CLUSTER: undefined },
    });
    const { kubeconfig, server } = await parent.waitForLine({ message: "up" }, { timeoutMs: 100_000 });
    const folder = dirname(kubeconfig);
    expect(server).not.toBe(cluster.server);
    expect(processesUsing(folder).join()).toMatch(
      /etcd --data-dir.*kube-apiserver|kube-apiserver.*etcd --data-dir/,
    );
    await parent.kill();
    await waitFor(() => processesUsing(folder).length === 0 && !existsSync(folder));
  });

  test("stop ends them and removes their files", async () => {
    const folder = dirname(cluster.kubeconfig);
    await cluster.stop();
    expect(existsSync(folder)).toBe(false);
    await waitFor(() => processesUsing(folder).length === 0);
  });
});
