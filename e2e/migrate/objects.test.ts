import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, test } from "vitest";
import { stringify } from "yaml";
import { project, runCli, startCli } from "../support/cli.js";
import { faults, startProxy } from "../support/proxy.js";
import { CRDS, claimsOf, idsIn, kindIn } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const [integer, string] = [{ type: "integer" }, { type: "string" }];
const FIELDS = { metres: integer, colour: string };

/** Ropes with no conversion. The last of the versions is the stored one. */
function ropesOf({ onTestFinished }, prefix: string, { hasStatus = true } = {}) {
  const group = `${prefix}.example.com`;
  const kind = kindIn(cluster, group);
  const cwd = project({}, onTestFinished);
  const options = { cwd, kubeconfig: cluster.kubeconfig, cleanUp: onTestFinished };
  const manifest = (fields: Record<string, object>, { metadata = {}, ...spec } = {}) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: kind.name, ...metadata },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Rope", plural: "ropes" },
      versions: Object.entries(fields).map(([name, properties], index, all) => ({
        name,
        served: true,
        storage: index === all.length - 1,
        ...(hasStatus && { subresources: { status: {} } }),
        schema: { openAPIV3Schema: { type: "object", properties: { spec: { type: "object", properties } } } },
      })),
      ...spec,
    },
  });
  function file(crd: object): string {
    writeFileSync(join(cwd, "crd.yaml"), stringify(crd));
    return join(cwd, "crd.yaml");
  }
  return {
    ...kind,
    manifest,
    file,
    options,
    migrate: (crd: object, flags: string[] = [], kubeconfig = cluster.kubeconfig) =>
      runCli(["migrate", file(crd), ...flags], { ...options, kubeconfig }),
    versions: async () => (await kind.crd()).spec.versions.map(({ name }) => name),
    async seed(...names: string[]): Promise<void> {
      await cluster.installCRD(manifest({ v1: FIELDS }));
      for (const name of names) await kind.apply("sizer", "v1", name, { metres: 7, colour: "secret-red" });
    },
  };
}

async function proxyFor({ onTestFinished }) {
  const proxy = await startProxy(cluster);
  onTestFinished(() => proxy.stop());
  return proxy;
}

test.concurrent.for([
  ["in place", "renamed", { v1: { length: integer, colour: string } }],
  [
    "by a new version with no conversion",
    "relabelled",
    { v1: FIELDS, v2: { length: integer, colour: string } },
  ],
])("a field that is renamed %s is refused before anything changes", async ([, prefix, versions], context) => {
  const { expect } = context;
  const ropes = ropesOf(context, prefix);
  await ropes.seed("a", "b");
  await ropes.apply("painter", "v1", "unsized", { colour: "secret-red" });
  const before = await ropes.crd();
  const renamed = ropes.manifest(versions, { metadata: { labels: { release: "2" } } });

  const { code, stderr } = await ropes.migrate(renamed);
  expect(code).toBe(1);
  expect(stderr).toContain(
    "spec.metres: the field is removed. That concerns 2 objects: default/a, default/b\n",
  );
  expect(stderr).not.toContain("secret");
  const accept = ["--accept", ...idsIn(stderr)];
  expect(await ropes.migrate(renamed, ["--dry-run", ...accept])).toMatchObject({ code: 0 });
  expect(await ropes.crd()).toEqual(before);

  expect(await ropes.migrate(renamed, accept)).toMatchObject({ code: 0 });
  await expect.poll(async () => (await ropes.get("v1", "a")).spec).toEqual({ colour: "secret-red" });
});

test.concurrent("a narrower schema is refused only if a stored object breaks it", async (context) => {
  const { expect } = context;
  const ropes = ropesOf(context, "narrower");
  await ropes.seed("a");
  const atLeast = (minimum: number) => ropes.manifest({ v1: { ...FIELDS, metres: { ...integer, minimum } } });
  expect(await ropes.migrate(atLeast(8))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("1 object: default/a"),
  });
  expect(await ropes.migrate(atLeast(7))).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("no stored object"),
  });
});

test.concurrent("a stored version that cannot be read is not taken for harmless", async (context) => {
  const ropes = ropesOf(context, "unread");
  const hiding = (v2) => {
    const crd = ropes.manifest({ v1: { colour: string }, v2 });
    crd.spec.versions[1].served = false;
    return crd;
  };
  await cluster.installCRD(hiding(FIELDS));
  const { code, stderr } = await ropes.migrate(hiding({ colour: string }));
  context
    .expect([code, stderr])
    .toEqual([1, context.expect.stringContaining("v2 is stored but cannot be read")]);
});

test.concurrent("what the server would refuse or never serve changes nothing", async (context) => {
  const { expect } = context;
  const ropes = ropesOf(context, "refused");
  await ropes.seed("a");
  const unstored = ropes.manifest({ v2: FIELDS });
  Object.assign(unstored.spec.versions[0], { served: false, storage: false });
  const cords = { metadata: { name: "cords.refused.example.com" }, names: { kind: "Rope", plural: "cords" } };
  for (const [crd, text] of [
    [ropes.manifest({ v1: FIELDS }, { scope: "Cluster" }), "spec.scope"],
    [unstored, "storage version"],
    [ropes.manifest({ v1: FIELDS }, { metadata: { labels: { team: "blue." } } }), "metadata.labels"],
    [ropes.manifest({ v1: FIELDS }, { conversion: { strategy: "Webhook" } }), "spec.conversion"],
    [ropes.manifest({ v1: { metres: { tpye: "integer" } } }), "tpye"],
    [ropes.manifest({ v1: FIELDS }, cords), "ropes.refused.example.com has the kind Rope"],
  ]) {
    const { code, stderr } = await ropes.migrate(crd);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: nothing was changed/m)]);
    expect(stderr).toContain(text);
  }
  const numbered = await ropes.migrate(
    ropes.manifest({ v1: FIELDS }, { metadata: { labels: { release: 2 } } }),
  );
  expect(numbered.stderr).toContain("metadata.labels must be a map of strings");
});

test.concurrent.for([
  ["client", ["apply"]],
  ["server", ["apply", "--server-side", "--field-manager=helm"]],
  ["created", ["create"]],
])(
  "it takes over a CRD that kubectl wrote (%s), and leaves it free for the next tool",
  async ([prefix, command], context) => {
    const { expect } = context;
    const ropes = ropesOf(context, prefix);
    const webhook = { conversionReviewVersions: ["v1"], clientConfig: { url: "https://127.0.0.1:1" } };
    const first = { metadata: { labels: { theirs: "1" } }, conversion: { strategy: "Webhook", webhook } };
    await cluster.kubectl(...command, "-f", ropes.file(ropes.manifest({ v1: FIELDS }, first)));
    await cluster.kubectl("wait", "--for=condition=Established", "crd", ropes.name);

    // The server leaves out `nullable: false`, which must not pass for a difference.
    const wider = { v1: { ...FIELDS, twist: { ...string, nullable: false } } };
    expect(await ropes.migrate(ropes.manifest(wider, { metadata: { labels: { ours: "1" } } }))).toMatchObject(
      { code: 0 },
    );
    expect(await ropes.crd()).toMatchObject({
      metadata: { labels: { theirs: "1", ours: "1" } },
      spec: { conversion: { strategy: "None" } },
    });
    expect(await ropes.migrate(ropes.manifest(wider))).toMatchObject({ code: 0 });
    const after = await ropes.crd();
    expect(after.metadata.labels).toEqual({ theirs: "1" });
    expect((await ropes.migrate(ropes.manifest(wider))).stdout).toBe(`${ropes.name} is up to date.\n`);
    expect((await ropes.migrate(after)).stdout).toBe(`${ropes.name} is up to date.\n`);
    await cluster.kubectl(
      "apply",
      "--server-side",
      "--field-manager=helm",
      "-f",
      ropes.file(ropes.manifest({ v1: FIELDS })),
    );
  },
);

test.concurrent.for([true, false])(
  "a new default raises no generation (status subresource: %s)",
  async (hasStatus, context) => {
    const { expect } = context;
    const ropes = ropesOf(context, `defaults-${hasStatus}`, { hasStatus });
    await ropes.seed("a", "unmanaged");
    await cluster.request("PATCH", ropes.path("v1", "unmanaged"), { metadata: { managedFields: [{}] } });
    const v2 = { ...FIELDS, twist: { ...string, default: "S" } };
    // As a GitOps tool does. The newer object has a field that a write in v1 would lose.
    await cluster.installCRD(ropes.manifest({ v1: FIELDS, v2 }));
    await ropes.apply("sizer", "v2", "newer", { twist: "Z" });

    expect(await ropes.migrate(ropes.manifest({ v2 }))).toMatchObject({ code: 0, stderr: "" });
    expect(await ropes.stored()).toEqual({ a: "v2", newer: "v2", unmanaged: "v2" });
    const objects = await ropes.all("v2");
    expect(objects.map(({ metadata, spec }) => [metadata.generation, spec.twist])).toEqual([
      [1, "S"],
      [1, "Z"],
      [1, "S"],
    ]);
    expect(objects.map(claimsOf)).toEqual([["sizer v2 colour", "sizer v2 metres"], ["sizer v2 twist"], []]);
  },
);

test.concurrent("objects that a policy or a missing right holds back are named, and their version stays", async (context) => {
  const { expect } = context;
  const ropes = ropesOf(context, "held");
  await ropes.seed("free", "locked");
  const apiGroups = ["held.example.com"];
  const type = { apiVersion: "admissionregistration.k8s.io/v1", metadata: { name: "lock" } };
  const policy = [
    {
      ...type,
      kind: "ValidatingAdmissionPolicy",
      spec: {
        matchConstraints: {
          resourceRules: [{ apiGroups, apiVersions: ["*"], operations: ["UPDATE"], resources: ["*/*"] }],
        },
        validations: [
          { expression: "object.metadata.name != 'locked'", messageExpression: "string(object.spec.colour)" },
        ],
      },
    },
    {
      ...type,
      kind: "ValidatingAdmissionPolicyBinding",
      spec: { policyName: "lock", validationActions: ["Deny"] },
    },
  ];
  const isLocked = () =>
    cluster.request("PATCH", `${ropes.path("v1", "locked")}?dryRun=All`, {}).then(
      () => false,
      () => true,
    );
  await cluster.apply(policy);
  await waitFor(isLocked);
  const onlyV2 = ropes.manifest({ v2: FIELDS });

  const denied = await ropes.migrate(onlyV2);
  expect(denied.code).toBe(1);
  expect(denied.stderr).toContain(
    "the ValidatingAdmissionPolicy 'lock' denied the write. That concerns 1 object: default/locked\n",
  );
  expect(denied.stderr).not.toContain("secret");
  expect(await ropes.stored()).toEqual({ free: "v2", locked: "v1" });
  expect((await ropes.crd()).status.storedVersions).toEqual(["v1", "v2"]);
  await cluster.delete(policy);
  await waitFor(async () => !(await isLocked()));

  const rules = [
    {
      apiGroups: ["apiextensions.k8s.io"],
      resources: ["customresourcedefinitions"],
      verbs: ["get", "patch"],
    },
    {
      apiGroups: ["apiextensions.k8s.io"],
      resources: ["customresourcedefinitions/status"],
      verbs: ["patch"],
    },
    { apiGroups, resources: ["ropes"], verbs: ["get", "list"] },
    { apiGroups, resources: ["ropes/status"], verbs: ["patch"] },
  ];
  const forbidden = await ropes.migrate(onlyV2, [], await cluster.kubeconfigFor({ rules }));
  expect(forbidden.code).toBe(1);
  expect(forbidden.stderr).toMatch(
    /cannot patch resource "ropes" .* 2 objects: default\/free, default\/locked\n/,
  );
  expect(await ropes.versions()).toEqual(["v2", "v1"]);

  rules.push({ apiGroups, resources: ["ropes"], verbs: ["patch"] });
  expect(await ropes.migrate(onlyV2, [], await cluster.kubeconfigFor({ rules }))).toMatchObject({ code: 0 });
  expect(await ropes.versions()).toEqual(["v2"]);
});

test.concurrent.for([
  ["stored", "v1", "v2"],
  ["claimed", "v2", "v1"],
])(
  "an object that has outlived its namespace keeps the version that it is %s in",
  async ([sort, old, kept], context) => {
    const { expect } = context;
    const ropes = ropesOf(context, `orphan-${sort}`);
    await cluster.installCRD(ropes.manifest({ ...(sort === "claimed" && { v2: FIELDS }), v1: FIELDS }));
    const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: sort } };
    await cluster.request("POST", "/api/v1/namespaces", namespace);
    const path = ropes.path(old).replace("default", sort);
    const rope = { apiVersion: `orphan-${sort}.example.com/${old}`, kind: "Rope", metadata: { name: "a" } };
    await cluster.request("POST", path, { ...rope, spec: { metres: 7 } });
    // As people do with a namespace that is stuck.
    const stuck = await cluster.request("DELETE", `/api/v1/namespaces/${sort}`);
    await cluster.request("PUT", `/api/v1/namespaces/${sort}/finalize`, { ...stuck, spec: {} });
    await waitFor(() =>
      cluster.request("PATCH", `${path}a?dryRun=All`, {}).then(
        () => false,
        () => true,
      ),
    );

    const { code, stderr } = await ropes.migrate(ropes.manifest({ [kept]: FIELDS }));
    expect([code, await ropes.versions()]).toEqual([1, [kept, old]]);
    expect(stderr).toContain(`Create the namespace again. That concerns 1 object: ${sort}/a\n`);
    await cluster.request("POST", "/api/v1/namespaces", namespace);
    expect(await ropes.migrate(ropes.manifest({ [kept]: FIELDS }))).toMatchObject({ code: 0 });
    expect(await ropes.stored()).toEqual({ a: kept });
  },
);

test.concurrent("an object is never written in an older version that lacks one of its fields", async (context) => {
  const ropes = ropesOf(context, "skipped", { hasStatus: false });
  await ropes.seed("a");
  const versions = { v1: FIELDS, v2: { colour: string } };
  const v3 = { ...FIELDS, twist: { ...string, default: "S" } };
  await cluster.installCRD(ropes.manifest(versions));
  await cluster.installCRD(ropes.manifest({ ...versions, v3 }));

  context.expect(await ropes.migrate(ropes.manifest({ ...versions, v3 }))).toMatchObject({ code: 0 });
  context.expect((await ropes.get("v3", "a")).spec).toEqual({ metres: 7, colour: "secret-red", twist: "S" });
});

test.concurrent("a schema for a field that had none is refused if it would prune a stored value", async (context) => {
  const ropes = ropesOf(context, "typed");
  await cluster.installCRD(
    ropes.manifest({ v1: { ends: { "x-kubernetes-preserve-unknown-fields": true } } }),
  );
  await ropes.apply("knotter", "v1", "fits", { ends: { left: "loop" } });
  await ropes.apply("knotter", "v1", "loses", { ends: { left: "loop", right: "hitch" } });
  const typed = ropes.manifest({ v1: { ends: { type: "object", properties: { left: string } } } });
  const { code, stderr } = await ropes.migrate(typed);
  context.expect([code, stderr]).toEqual([1, context.expect.stringContaining("1 object: default/loses\n")]);
});

test.concurrent("an edit or a deletion between its read and its write is kept", async (context) => {
  const { expect } = context;
  const ropes = ropesOf(context, "raced");
  await ropes.seed("edited", "deleted");
  const proxy = await proxyFor(context);
  proxy.inject("/ropes/edited/status", faults.reset(), { times: 1 });
  const rewrites = proxy.inject(
    ({ method, path }) => method === "PATCH" && /ropes\/\w+\/status$/.test(path),
    faults.hold(),
  );
  const clears = proxy.inject(
    ({ method, path }) => method === "PATCH" && path.endsWith("/edited"),
    faults.hold(),
  );
  const exit = ropes.migrate(ropes.manifest({ v2: FIELDS }), [], proxy.kubeconfig);

  await waitFor(() => rewrites.hits.length === 2, { timeoutMs: 60_000 });
  await ropes.apply("sizer", "v1", "edited", { metres: 8 });
  await cluster.request("DELETE", ropes.path("v1", "deleted"));
  rewrites.remove();
  await waitFor(() => clears.hits.length === 1, { timeoutMs: 60_000 });
  await ropes.apply("painter", "v2", "edited", { colour: "blue" });
  clears.remove();

  expect(await exit).toMatchObject({ code: 0 });
  expect(await ropes.stored()).toEqual({ edited: "v2" });
  const edited = await ropes.get("v2", "edited");
  expect([edited.spec, claimsOf(edited)]).toEqual([
    { metres: 8, colour: "blue" },
    ["painter v2 colour", "sizer v2 metres"],
  ]);
});

test.concurrent("a claim that is made after the comparison is not lost unasked", async (context) => {
  const { expect } = context;
  const ropes = ropesOf(context, "late");
  await cluster.installCRD(ropes.manifest({ v2: { ...FIELDS, twist: string }, v1: FIELDS }));
  const proxy = await proxyFor(context);
  const writes = proxy.inject(
    ({ method, query }) => method === "PATCH" && !query.has("dryRun"),
    faults.hold(),
  );
  const exit = ropes.migrate(ropes.manifest({ v1: FIELDS }), [], proxy.kubeconfig);
  await waitFor(() => writes.hits.length === 1, { timeoutMs: 60_000 });
  await ropes.apply("twister", "v2", "a", { twist: "Z" });
  writes.remove();

  const { stderr } = await exit;
  expect(stderr).toMatch(/spec\.twist: the field manager "twister" .* 1 object: default\/a\n/);
  expect(await ropes.versions()).toEqual(["v1", "v2"]);
  expect(await ropes.migrate(ropes.manifest({ v1: FIELDS }), ["--accept", ...idsIn(stderr)])).toMatchObject({
    code: 0,
  });
  await ropes.apply("twister", "v1", "a", { metres: 1 });
});

test.concurrent("claims that the server erases while the webhook is down are put back", async (context) => {
  const { expect } = context;
  const ropes = ropesOf(context, "erased");
  const three = { v3: FIELDS, v2: FIELDS, v1: FIELDS };
  await cluster.installCRD(ropes.manifest(three));
  await ropes.apply("sizer", "v2", "a", { metres: 7 });
  await ropes.apply("painter", "v3", "a", { colour: "red" });
  const webhook = { conversionReviewVersions: ["v1"], clientConfig: { url: "https://127.0.0.1:1" } };
  const down = { conversion: { strategy: "Webhook", webhook } };
  await cluster.installCRD(ropes.manifest(three, down));

  const { stderr } = await ropes.migrate(ropes.manifest({ v3: FIELDS, v1: FIELDS }, down));
  expect(stderr).toContain("managedFields are now in v1. That concerns 1 object: default/a\n");
  expect(claimsOf(await ropes.get("v1", "a"))).toEqual(["painter v1 colour", "sizer v1 metres"]);
});

test.concurrent("it trims nothing if the CRD is changed under it, and ends on SIGTERM", async (context) => {
  const { expect } = context;
  const ropes = ropesOf(context, "undone");
  await ropes.seed("a");
  const proxy = await proxyFor(context);
  const both = ropes.manifest({ v1: FIELDS, v2: FIELDS });
  const rewrites = proxy.inject("/ropes/a/status", faults.hold());
  const options = { ...ropes.options, kubeconfig: proxy.kubeconfig };

  const ended = startCli(["migrate", ropes.file(both)], options);
  await waitFor(() => rewrites.hits.length === 1, { timeoutMs: 60_000 });
  expect(await ended.stop()).toMatchObject({ code: 1, stderr: expect.stringContaining("interrupted") });

  const exit = ropes.migrate(both, [], proxy.kubeconfig);
  await waitFor(() => rewrites.hits.length === 2, { timeoutMs: 60_000 });
  for (const { spec } of [ropes.manifest({ v2: FIELDS, v1: FIELDS }), both])
    await cluster.request("PATCH", `${CRDS}/${ropes.name}`, { spec });
  rewrites.remove();
  expect(await exit).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("something else has changed the CRD"),
  });
  expect((await ropes.crd()).status.storedVersions).toEqual(["v1", "v2"]);
});

test.concurrent("a built operator installs its own CRDs, with the Service that it was built for", async (context) => {
  const { expect, onTestFinished } = context;
  const source = `
    import { defineController, defineCRD } from "oncrd";
    const spec = { type: "object", properties: { metres: { type: "integer", description: "m ≥ 0, or \\"$&\\"" } } };
    const same = ({ spec }) => ({ spec });
    const Ropes = defineCRD({
      group: "built.example.com", kind: "Rope", storage: "v2", versions: { v1: { spec, up: same, down: same }, v2: { spec } },
    });
    export default defineController({ name: "ropes", requiresCRD: Ropes, reconcile() {} });`;
  const options = {
    cwd: project({ "ropes.js": source }, onTestFinished),
    kubeconfig: cluster.kubeconfig,
    cleanUp: onTestFinished,
  };
  expect(await runCli(["build", "ropes.js", "--webhook-service=ops/hooks"], options)).toMatchObject({
    code: 0,
  });
  const built = { ...options, main: join(options.cwd, "build/operator.mjs") };
  expect(await runCli(["migrate"], built)).toMatchObject({ code: 0 });
  const { spec } = await kindIn(cluster, "built.example.com").crd();
  expect(spec.conversion.webhook.clientConfig.service).toMatchObject({ namespace: "ops", name: "hooks" });
  expect((await runCli(["migrate", "build/crds"], built)).stdout).toBe(
    "ropes.built.example.com is up to date.\n",
  );
  expect(await runCli(["migrate"], options)).toMatchObject({ code: 2 });
});
