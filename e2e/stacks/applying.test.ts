import * as fs from "node:fs";
import { describe, expect } from "vitest";
import { stacks } from "../../controllers/stacks/index.js";
import { eventually } from "../authoring/support.js";
import { standInCRD } from "../support/crds.js";
import { faults, startProxy } from "../support/proxy.js";
import { configMap, namespaceCalled, object, PART_OF, secret, startSites } from "./support.js";

const { cluster, test } = await startSites();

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

describe.concurrent("a field that leaves its file goes", () => {
  const encoded = (text) => Buffer.from(text).toString("base64");

  test.for(["kubectl-client-side-apply", "pipeline"])(
    "from an object of kubectl apply's as %s, as with --server-side",
    async (manager, { site }) => {
      const both = (data) => ["ours", "twin"].map((name) => configMap(name, { data }));
      const apply = (each, ...flags) => {
        site.write(".by-hand.yaml", each);
        return cluster.kubectl("apply", `-n=${site.namespace}`, `-f=${site.at(".by-hand.yaml")}`, ...flags);
      };
      for (const each of both({ kept: "1", later: "2", never: "3" })) {
        await apply(each, `--field-manager=${manager}`);
        const path = `/api/v1/namespaces/${site.namespace}/configmaps/${each.metadata.name}`;
        await cluster.request("PATCH", `${path}?fieldManager=other`, { data: { theirs: "4" } });
      }
      await site.start();
      for (const data of [{ kept: "1", later: "2" }, { kept: "1" }]) {
        const [ours, twin] = both(data);
        site.write("web/a.yaml", ours);
        await apply(twin, "--server-side");
        expect((await site.get(twin)).data).toEqual({ ...data, theirs: "4" });
        await eventually(async () => expect((await site.get(ours)).data).toEqual({ ...data, theirs: "4" }));
      }
    },
  );

  test("from a member that kubectl apply still manages too", async ({ site }) => {
    const settings = configMap("a", { data: { kept: "1", gone: "2" } });
    site.write(".by-hand.yaml", settings);
    await cluster.kubectl("apply", `-n=${site.namespace}`, `-f=${site.at(".by-hand.yaml")}`);
    await applyAsStack(site, "configmaps", settings);
    site.write("web/a.yaml", configMap("a", { data: { kept: "1" } }));
    await (await site.start()).says("web", "running");
    expect((await site.get(settings)).data).toEqual({ kept: "1" });
  });

  test("from a Secret's stringData", async ({ site }) => {
    const data = { plain: encoded("p"), both: encoded("loses") };
    site.write("web/a.yaml", secret("a", { data, stringData: { both: "wins é", old: "x" } }));
    const { says } = await site.start();
    await says("web", "running");
    expect((await site.get(secret("a"))).data).toEqual({
      ...data,
      both: encoded("wins é"),
      old: encoded("x"),
    });
    site.write("web/a.yaml", secret("a", { data }));
    await eventually(async () => expect((await site.get(secret("a"))).data).toEqual(data));
  });

  test("from a Secret that the stack's manager had applied with stringData", async ({ site }) => {
    await applyAsStack(site, "secrets", secret("a", { stringData: { kept: "1", old: "2" } }));
    await site.create(secret("a", { stringData: { theirs: "3" } }));
    site.write("web/a.yaml", secret("a", { stringData: { kept: "1" } }));
    await (await site.start()).says("web", "running");
    expect((await site.get(secret("a"))).data).toEqual({ kept: encoded("1"), theirs: encoded("3") });
  });

  function applyAsStack({ namespace }, plural, each) {
    const path = `/api/v1/namespaces/${namespace}/${plural}/${each.metadata.name}?fieldManager=stacks`;
    return cluster.request("PATCH", path, each, "application/apply-patch+yaml");
  }
});

describe.concurrent("a value reaches neither the status nor the log", () => {
  const PIN = /48151623|4\.8151623|hunter2|aHVudGVy/;
  const pod = (container) =>
    object("v1", "PodTemplate", "a", {
      template: { spec: { containers: [{ name: "web", image: "nginx", ...container }] } },
    });

  test.for([
    [pod({ env: [{ name: "PIN", value: 48151623 }] }), '.env[name="PIN"].value: expected string'],
    [pod({ imagePullPolicy: "hunter2" }), "imagePullPolicy: Unsupported value: supported values: "],
    [pod({ args: "--pin\nhunter2" }), ".args: expected list"],
    [pod({ ports: [{ containerPort: 48151623 }] }), "containerPort: Invalid value: must be between"],
    [pod({ "token:hunter2": null }), ".token:…: field not declared"],
    [
      configMap("a", { metadata: { labels: { pin: "hunter2!" } } }),
      "metadata.labels: Invalid value: a valid label",
    ],
    [secret("a", { stringData: { pin: 48151623 } }), ".stringData.pin: expected string"],
    [secret("a", { data: { pin: "hunter2!" } }), "illegal base64 data"],
    [secret("a", { stringData: "pin=hunter2" }), ".stringData: expected map"],
    [
      "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {password:hunter2!x}",
      "data[password:…]: Invalid value: a valid config key must consist of",
    ],
  ])("in the server's refusal %#", async ([manifest, field], { site }) => {
    site.write("web/a.yaml", manifest);
    const { says, logs, manager } = await site.start();
    await says("web", "ApplyFailed | web/a.yaml:1: ");
    await says("web", field);
    expect(JSON.stringify([logs, manager.status()])).not.toMatch(PIN);
  });

  test("in the refusal of a change to what is immutable", async ({ site }) => {
    const job = (value) => {
      const { template } = pod({ env: [{ name: "PIN", value }] });
      return object("batch/v1", "Job", "a", {
        spec: { template: { spec: { ...template.spec, restartPolicy: "Never" } } },
      });
    };
    await site.create(job("48151623"));
    site.write("web/a.yaml", job("hunter2"));
    const { says, logs, manager } = await site.start();
    await says("web", "spec.template: Invalid value: field is immutable");
    expect(JSON.stringify([logs, manager.status()])).not.toMatch(PIN);
  });

  test.for(["Deny", "Warn"])(
    "in what a webhook or a policy says, to %s",
    async (action, { site, onTestFinished }) => {
      const proxy = await startProxy(cluster);
      onTestFinished(() => proxy.stop());
      const message = "data.url is weak: hunter2 in pg://app:hunter2@db";
      const headers = action === "Warn" ? { warning: `299 - "${message}"` } : {};
      const refusal = faults.status(403, { message: action === "Deny" ? message : "no" }, headers);
      proxy.inject(({ method, path }) => method === "PATCH" && path.endsWith("/configmaps/a"), refusal);
      site.write("web/a.yaml", configMap("a", { data: { url: "pg://app:hunter2@db" } }));
      const { says, logs, manager } = await site.start({ kubeconfig: proxy.kubeconfig });
      await says("web", "ApplyFailed");
      const told = JSON.stringify([logs, manager.status()]);
      expect(told).toContain("data.url is weak: … in …");
      expect(told).not.toMatch(PIN);
    },
  );
});
