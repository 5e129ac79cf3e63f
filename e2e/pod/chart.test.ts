import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { rightsIn, rulesFor } from "../../src/cli/rbac/rules.js";
import { runCli } from "../support/cli.js";
import { helm } from "./support.js";

const objectsIn = (yaml) => parseAllDocuments(yaml).flatMap((document) => document.toJS() ?? []);
const render = async (values) => objectsIn(await helm("template", "mine", values, "--namespace", "home"));
const deployment = async (values) => (await render(values)).find(({ kind }) => kind === "Deployment").spec;

/** The merged rules of all roles, by where they hold. */
function grants(objects) {
  const rights = {};
  for (const { kind, metadata, rules } of objects.filter(({ rules }) => rules)) {
    const place = kind === "ClusterRole" ? "cluster" : `in ${metadata.namespace ?? "home"}`;
    rights[place] = [...(rights[place] ?? []), ...rules.flatMap(rightsIn)];
  }
  return Object.fromEntries(Object.entries(rights).map(([place, all]) => [place, rulesFor(all)]));
}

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

test("rules replace the bundled controllers' rights, and extraRules add to them", async () => {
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
  [{ namespaces: [""] }, "namespaces has an empty entry"],
])("the values %j are refused", async (values, message) => {
  await expect(render(values)).rejects.toThrow(message);
});
