import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { project, runCli } from "../support/cli.js";
import { all, grants, objectsIn, render, SOME_RULES } from "./rendering.js";
import { CHART, helm, helmOn } from "./support.js";

const deployment = async (values) => (await render(values)).find(({ kind }) => kind === "Deployment").spec;

const released = (name, part) =>
  readFileSync(new URL(`released/${name}.${part}.yaml`, import.meta.url), "utf8");

test.each([
  ["least", {}],
  // Its chart made this Secret, and the refusal below says how to keep it.
  ["most", { certificateSecret: "mine-webhook", publishNotReadyAddresses: true }],
  ["member-namespaces", { publishNotReadyAddresses: true }],
])("the released values %s, with the webhook values %j, render as they did", async (name, edit) => {
  const values = parse(released(name, "values"));
  if (values.webhook) Object.assign(values.webhook, edit);
  // The image's tag defaults to the chart's version.
  const { appVersion } = parse(readFileSync(join(CHART, "Chart.yaml"), "utf8"));
  const objects = objectsIn(released(name, "rendered").replace('"oncrd:0.1.0"', `"oncrd:${appVersion}"`));
  const expected = objects.filter(({ kind }) => kind !== "Secret");
  const rendered = async (chart) =>
    objectsIn(await helmOn(chart, "template", "mine", values, "--namespace", "home"));
  expect(await rendered(CHART)).toEqual(expected);

  // As under `helm upgrade --reuse-values`, which keeps the defaults of the chart that was installed.
  const reused = project({
    "values.yaml": readFileSync(new URL("released/defaults.yaml", import.meta.url)),
  });
  cpSync(CHART, reused, { recursive: true, force: false });
  rmSync(join(reused, "node_modules"), { recursive: true });
  expect(await rendered(reused)).toEqual(expected);
});

test("released values for which the chart made a certificate are refused, with the way to keep it", async () => {
  await expect(render(parse(released("most", "values")))).rejects.toThrow(
    '"kubectl annotate secret mine-webhook --namespace home helm.sh/resource-policy=keep", and then set webhook.certificateSecret to mine-webhook.',
  );
});

test("reviews go only to pods that are ready", async () => {
  const [service] = all("Service", await render({ webhook: { enabled: true, certificateSecret: "issued" } }));
  expect(service.spec).not.toHaveProperty("publishNotReadyAddresses");
});

test("what a company's policy asks of a pod reaches it", async () => {
  const digest = `sha256:${"0".repeat(64)}`;
  const envFrom = [{ secretRef: { name: "settings" } }];
  const spread = { maxSkew: 1, topologyKey: "zone", whenUnsatisfiable: "DoNotSchedule" };
  const chosen = { ...spread, topologyKey: "node", labelSelector: { matchLabels: { team: "shop" } } };
  const { selector, template } = await deployment({
    image: { repository: "example.com/mine", tag: "1", digest },
    podLabels: { team: "shop", audited: "true" },
    priorityClassName: "high",
    topologySpreadConstraints: [spread, chosen],
    envFrom,
  });
  expect(template.metadata.labels).toEqual({ ...selector.matchLabels, team: "shop", audited: "true" });
  expect(selector.matchLabels).not.toHaveProperty("team");
  expect(template.spec.priorityClassName).toBe("high");
  expect(template.spec.topologySpreadConstraints).toEqual([{ ...spread, labelSelector: selector }, chosen]);
  expect(template.spec.containers[0]).toMatchObject({ image: `example.com/mine@${digest}`, envFrom });
});

test.each([
  [
    { annotations: { "example.com/role": "1" } },
    "mine",
    [{ name: "mine", annotations: { "example.com/role": "1" } }],
  ],
  [{ name: "robot" }, "robot", [{ name: "robot" }]],
  [{ create: false, name: "robot" }, "robot", []],
])("with the service account %j, the pod and every binding name %s", async (serviceAccount, name, made) => {
  const objects = await render({ serviceAccount });
  expect(all("ServiceAccount", objects).map(({ metadata }) => metadata)).toMatchObject(made);
  expect(all("Deployment", objects)[0].spec.template.spec.serviceAccountName).toBe(name);
  expect(objects.flatMap(({ subjects = [] }) => subjects.map((each) => each.name))).toEqual([name, name]);
});

test.each([
  [{}, { maxUnavailable: 1 }],
  [{ maxUnavailable: 0 }, { maxUnavailable: 0 }],
  [{ minAvailable: "50%", maxUnavailable: null }, { minAvailable: "50%" }],
])("the disruption budget %j is %j", async (given, limit) => {
  const objects = await render({ podDisruptionBudget: { enabled: true, ...given } });
  const { selector } = all("Deployment", objects)[0].spec;
  expect(all("PodDisruptionBudget", objects)[0].spec).toEqual({
    ...limit,
    selector,
    unhealthyPodEvictionPolicy: "AlwaysAllow",
  });
});

test("as a subchart it can be off, or on twice under two names", async () => {
  const dependencies = ["a", "b", "off"].map((alias) => ({ name: "oncrd", version: "*", alias }));
  const chart = { apiVersion: "v2", name: "parent", version: "1.0.0", dependencies };
  const parent = project({ "parent/Chart.yaml": JSON.stringify(chart) });
  cpSync(CHART, join(parent, "parent/charts/oncrd"), { recursive: true });
  const on = {
    ...SOME_RULES,
    enabled: true,
    metrics: { enabled: true },
    webhook: { enabled: true, certificateSecret: "issued" },
    podDisruptionBudget: { enabled: true },
  };
  const values = {
    global: { team: "shop" },
    a: { ...on, fullnameOverride: "first" },
    b: { ...on, fullnameOverride: "second" },
    off: {
      enabled: false,
      metrics: on.metrics,
      webhook: on.webhook,
      podDisruptionBudget: on.podDisruptionBudget,
    },
  };
  const objects = objectsIn(await helmOn(join(parent, "parent"), "template", "mine", values));
  const [first, second] = ["first", "second"].map((name) =>
    JSON.stringify(objects.filter(({ metadata }) => metadata.name.includes(name))),
  );
  expect(JSON.parse(first)).toHaveLength(objects.length / 2);
  expect(first).not.toContain("mine");
  expect(first.replaceAll("first", "second")).toBe(second);
});

test.each([
  ["30s", 40],
  ["500ms", 11],
  ["1.5m", 100],
  ["1h30m5s", 5415],
])("a graceful timeout of %s gives the pod %i seconds", async (gracefulShutdownTimeout, seconds) => {
  const pod = (await deployment({ gracefulShutdownTimeout })).template.spec;
  expect(pod.terminationGracePeriodSeconds).toBe(seconds);
  expect(pod.containers[0].args).toContain(`--graceful-shutdown-timeout=${gracefulShutdownTimeout}`);
});

test("without leader election the old pod goes before the new one comes, and no Lease is granted", async () => {
  const values = { leaderElection: { enabled: false } };
  expect((await deployment(values)).strategy).toEqual({ type: "Recreate" });
  expect(JSON.stringify(await render(values))).not.toMatch(/leases|--leader-elect/);
});

test("given the values of oncrd rbac --rules, the chart grants what oncrd rbac prints", async () => {
  const args = ["rbac", "dist/controllers", "--namespace=a", "--namespace=b", "--member-secret-selector=a=b"];
  args.push("--leader-elect", "--leader-election-id=lock", "--member-secret-namespace=b,c");
  const printed = grants(objectsIn((await runCli(args)).stdout));
  expect(Object.keys(printed).sort()).toEqual(["cluster", "in a", "in b", "in c", "in home"]);
  expect(grants(await render(parse((await runCli([...args, "--rules"])).stdout)))).toEqual(printed);
});

test.each([{}, { rbac: { rules: null } }, { rbac: { extraRules: SOME_RULES.rbac.rules } }])(
  "with the values %j, which have no rules, the chart says what to pass",
  async (values) => {
    await expect(helm("template", "mine", values)).rejects.toThrow(
      /rbac.rules is not set.* -f build\/values.yaml.* -f manifests\/bundled-values.yaml/,
    );
  },
);

test("with empty rules, the chart grants only the Lease and the pod's Events", async () => {
  const granted = grants(await render({ rbac: { rules: [] } }));
  expect(Object.keys(granted)).toEqual(["in home"]);
  expect(new Set(granted["in home"].flatMap(({ resources }) => resources))).toEqual(
    new Set(["events", "leases"]),
  );
});

test("the bundled image's values grant what its controllers need, and ttl needs no more", async () => {
  const values = parse(readFileSync(join(CHART, "../bundled-values.yaml"), "utf8"));
  for (const paths of [["dist/controllers"], ["dist/controllers", "dist/controllers/ttl.js"]]) {
    const printed = grants(objectsIn((await runCli(["rbac", ...paths])).stdout));
    expect(grants(await render(values)).cluster).toEqual(printed.cluster);
  }
});

test("extraRules add to the rules", async () => {
  const rule = (resource) => ({ apiGroups: [""], resources: [resource], verbs: ["get"] });
  const { cluster } = grants(await render({ rbac: { rules: [rule("nodes")], extraRules: [rule("pods")] } }));
  expect(cluster).toEqual([{ apiGroups: [""], resources: ["nodes", "pods"], verbs: ["get"] }]);
});

test("a certificate Secret of the user's is mounted, and none is made", async () => {
  const objects = await render({ webhook: { enabled: true, certificateSecret: "issued" } });
  expect(objects.map(({ kind }) => kind)).not.toContain("Secret");
  const { volumes } = objects.find(({ kind }) => kind === "Deployment").spec.template.spec;
  expect(volumes).toContainEqual({ name: "webhook-certificate", secret: { secretName: "issued" } });
});

test("arguments and selectors reach the container as they were written", async () => {
  const [secretSelector, odd] = ["tier in (a, b),!old", '--x="a": #b\n- c'];
  const { args } = (await deployment({ members: { secretSelector, secretNamespaces: ["b"] }, args: [odd] }))
    .template.spec.containers[0];
  expect(args.slice(-3)).toEqual([
    `--member-secret-selector=${secretSelector}`,
    "--member-secret-namespace=b",
    odd,
  ]);
});

test.each([
  [{ replicas: 2, leaderElection: { enabled: false } }, "every replica would reconcile at once"],
  [{ gracefulShutdownTimeout: "30" }, 'must be a duration such as 30s or 1m30s, not "30"'],
  [{ image: { tag: 1.1 } }, "image.tag was read as a number"],
  [{ replicaCount: 2 }, "replicaCount"],
  [{ members: { secretNamespaces: ["a"] } }, "needs members.secretSelector"],
  [{ image: { digest: "latest" } }, "digest"],
  [{ serviceAccount: { create: false } }, "set serviceAccount.name"],
  [{ podLabels: { "app.kubernetes.io/name": "mine" } }, "podLabels cannot set app.kubernetes.io/name"],
  [{ podDisruptionBudget: { enabled: true, minAvailable: 1, maxUnavailable: 1 } }, "Remove one of them"],
  [{ build: { namespaced: false }, namespaces: ["a"] }, "Give --namespace to oncrd build"],
  [{ build: { namespaced: true } }, "Run oncrd build without --namespace"],
  [{ build: { namespaced: false }, args: ["--namespace=a"] }, "args has --namespace, for which"],
  [
    { build: { webhookService: "away/hooks" } },
    "built for the Service away/hooks, but the release is in home",
  ],
  [
    { webhook: { enabled: true, certificateSecret: "issued", validating: [{ name: "a", path: "/a" }] } },
    "would not trust",
  ],
  [{ webhook: { annotations: { "cert-manager.io/inject-ca-from": "a/b" } } }, "Name its Secret"],
  [{ namespaces: [""] }, "namespaces has an empty entry"],
])("the values %j are refused", async (values, message) => {
  await expect(render(values)).rejects.toThrow(message);
});
