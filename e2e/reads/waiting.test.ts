import { defineController, resource, TerminalError } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { complaintOf } from "../../src/cli/status/judge.js";
import { eventually, startSuite } from "../authoring/support.js";
import { faults } from "../support/proxy.js";
import { conditionOf, readerIn } from "./support.js";

const { cluster, test } = await startSuite();

const setReady = (scope, { name: resource }, name, status) =>
  cluster.request(
    "PATCH",
    `/apis/${scope.group}/v1/namespaces/${scope.namespace}/${resource.split(".")[0]}/${name}/status`,
    {
      status: { conditions: [{ type: "Ready", status, message: "for the server's eyes" }] },
    },
  );

test("need waits, quietly, until its object exists and is ready", async ({ scope }) => {
  const servers = scope.kind("servers");
  const op = await readerIn(scope, {
    reads: [servers.name],
    condition: "Ready",
    reconcile: async (_, { need }) => (await need(servers.name, "one")).metadata.name,
  });
  const stated = async () => {
    const { status, reason, message } = await conditionOf(op.apps, "a");
    return [status, reason, message, op.row("app").objects.waiting];
  };
  const subject = `the Server "${scope.namespace}/one"`;
  expect(await op.wokenBy(() => op.apps.create("a"))).toEqual(["a"]);
  expect(await stated()).toEqual(["False", "ReferenceNotFound", `${servers.name} is not installed`, 1]);
  await servers.install();
  await eventually(async () => expect(await stated()).toContain(`${subject} does not exist`));
  await op.settled();
  expect(op.explain()).toMatchObject({ state: "waiting", wait: { reason: "ReferenceNotFound" } });
  expect(op.explain().reconciles[0]).toMatchObject({
    outcome: "waiting",
    reads: [{ verb: "need", found: 0 }],
  });

  await servers.create("one", { metadata: { finalizers: ["example.com/theirs"] } });
  await op.wokenBy(() => setReady(scope, servers, "one", "False"));
  expect(await stated()).toEqual(["False", "ReferenceNotReady", `${subject} is not ready`, 1]);
  expect(await op.wokenBy(() => setReady(scope, servers, "one", "True"))).toEqual(["a"]);
  expect([await stated(), op.seen.a]).toEqual([["True", "Reconciled", "", 0], "one"]);
  await op.wokenBy(() => servers.delete("one"));
  expect(await stated()).toEqual(["False", "ReferenceNotReady", `${subject} is being deleted`, 1]);
  await op.wokenBy(() => op.apps.delete("a"));
  expect([op.row("app").objects.waiting, op.complaints()]).toEqual([0, []]);
});

test("need names the selector that an object may lack", async ({ scope }) => {
  await scope.secrets.create("admin");
  const Admins = resource("secrets", { labelSelector: "admin=true" });
  const op = await readerIn(scope, { reads: [Admins], reconcile: (_, { need }) => need(Admins, "admin") });
  await op.wokenBy(() => op.apps.create("a"));
  expect(op.explain().wait.message).toMatch(/admin" does not exist, or lacks admin=true$/);
  await op.wokenBy(() => scope.secrets.patch("admin", { metadata: { labels: { admin: "true" } } }));
  expect(op.seen.a.metadata.name).toBe("admin");
});

test("need takes a readiness of its own", async ({ scope }) => {
  await scope.configMaps.create("flags", { data: { go: "no" } });
  const op = await readerIn(scope, {
    reads: ["configmaps"],
    reconcile: (_, { need }) => need("configmaps", "flags", { ready: ({ data }) => data.go === "yes" }),
  });
  await op.wokenBy(() => op.apps.create("a"));
  expect([op.explain().wait.reason, (await op.apps.get("a")).status]).toEqual([
    "ReferenceNotReady",
    undefined,
  ]);
  await op.wokenBy(() => scope.configMaps.patch("flags", { data: { go: "yes" } }));
  expect([op.explain().state, op.seen.a.data]).toEqual(["idle", { go: "yes" }]);
});

test("a call that catches an unmet need writes nothing more, and prunes nothing", async ({ scope }) => {
  const { configMaps, secrets } = scope;
  await secrets.create("admin");
  const op = await readerIn(scope, {
    owns: ["configmaps"],
    reads: ["secrets"],
    async reconcile(_, { need, children, client, setStatus }) {
      const [first, second] = [need("secrets", "admin"), need("secrets", "admin")];
      if (await first.catch(() => undefined))
        return children([
          await second.then(() => ({ resource: "configmaps", object: { metadata: { name: "c" } } })),
        ]);
      const writes = [
        children([]),
        client.delete("configmaps", scope.key("c")),
        setStatus({ phase: "Lost" }),
      ];
      return (await Promise.allSettled(writes)).map(({ reason }) => reason?.message);
    },
  });
  await op.wokenBy(() => op.apps.create("a"));
  await op.wokenBy(() => secrets.delete("admin"));
  expect(op.seen.a).toEqual(
    Array(3).fill(`the call has ended, because the Secret "${scope.namespace}/admin" does not exist`),
  );
  expect([op.explain().state, (await op.apps.get("a")).status]).toEqual(["waiting", undefined]);
  expect(await configMaps.get("c")).toBeDefined();
});

test("objects that need each other all wait, across controllers, until the circle is broken", async ({
  scope,
}) => {
  const kinds = { hens: await scope.installed("hens"), eggs: await scope.installed("eggs") };
  const { hens, eggs } = kinds;
  let calls = 0;
  const controllers = Object.entries(kinds).map(([name, kind]) =>
    defineController({
      name,
      requiresCRD: kind.name,
      reads: [hens.name, eggs.name],
      condition: "Ready",
      concurrency: 4,
      async reconcile({ spec }, { need }) {
        calls++;
        if (spec?.needs) await need(kinds[spec.needs[0]].name, spec.needs[1]);
      },
    }),
  );
  const run = await scope.run(controllers);
  const ring = [
    [hens, "a"],
    [eggs, "b"],
    [hens, "c"],
    [eggs, "d"],
  ];
  const states = async () => {
    await run.settled();
    return Promise.all(ring.map(async ([kind, name]) => (await conditionOf(kind, name)).status));
  };
  await hens.create("a");
  await eggs.create("b", { spec: { needs: ["hens", "a"] } });
  await hens.create("c", { spec: { needs: ["eggs", "b"] } });
  await eggs.create("d", { spec: { needs: ["hens", "c"] } });
  expect(await states()).toEqual(Array(4).fill("True"));

  calls = 0;
  await hens.patch("a", { spec: { needs: ["eggs", "d"] } });
  expect(await states()).toEqual(Array(4).fill("False"));
  expect((await conditionOf(hens, "a")).message).toContain("needs this object in turn");
  expect(calls).toBeLessThan(20);
  await hens.patch("c", { spec: { needs: null } });
  expect(await states()).toEqual(Array(4).fill("True"));
  await hens.patch("c", { spec: { needs: ["hens", "c"] } });
  expect(await states()).toEqual(Array(4).fill("False"));
});

test("a finalize that waits keeps its finalizer, even with no return, and is trouble after stuckAfterMs", async ({
  scope,
}) => {
  const users = await scope.installed("users");
  await users.create("u", { spec: { app: "a" } });
  let refusal = "";
  const op = await readerIn(scope, {
    reads: [users.name],
    condition: "Ready",
    finalizer: "example.com/app",
    options: { stuckAfterMs: 1 },
    reconcile() {},
    async finalize({ metadata }, { list, need, wait }) {
      refusal = await need(users.name, "u").catch(({ message }) => message);
      const left = await list(users.name, { fields: { "spec.app": metadata.name } });
      if (left.length > 0) wait("InUse", `${left.length} left`);
    },
  });
  await op.apps.create("a");
  await waitFor(() => conditionOf(op.apps, "a"));
  await op.apps.delete("a");
  await waitFor(() => op.explain().state === "waiting" && op.explain().problem === "stuck");
  expect(await conditionOf(op.apps, "a")).toMatchObject({
    status: "False",
    reason: "InUse",
    message: "1 left",
  });
  expect(op.explain().message).toBe("its deletion waits (InUse): 1 left");
  expect(complaintOf(op.manager.status())).toContain("app has 1 stuck");
  expect(refusal).toContain("Use ctx.get");
  await users.delete("u");
  await waitFor(async () => !(await op.apps.get("a")) && op.row("app").objects.stuck === 0);
});

test("wait asks again after its delay, and refuses a reason that a condition cannot hold", async ({
  scope,
}) => {
  let tries = 0;
  const op = await readerIn(scope, {
    condition: "Ready",
    reconcile({ metadata }, { wait }) {
      if (metadata.name === "b") return wait("not yet");
      if (++tries < 3) return wait("Starting", undefined, { requeueAfterMs: 1 });
    },
  });
  await op.apps.create("a");
  await waitFor(async () => (await conditionOf(op.apps, "a"))?.status === "True");
  expect(
    op
      .explain()
      .reconciles.map(({ outcome }) => outcome)
      .slice(-2),
  ).toEqual(["waiting", "waiting"]);
  await op.apps.create("b");
  await eventually(() =>
    expect(op.explain("b")?.error).toContain("the reason must be one word in CamelCase"),
  );
});

test("the condition follows the children, and leaves the rest of the status alone", async ({ scope }) => {
  const op = await readerIn(scope, {
    owns: ["configmaps"],
    condition: "Available",
    async reconcile({ spec: { data } }, { children, setStatus }) {
      await setStatus({ conditions: [{ type: "Other", status: "True", reason: "Mine" }] });
      const ready = (map) => map.data.go === "yes";
      await children([{ resource: "configmaps", object: { metadata: { name: "c" }, data }, ready }]);
      return setStatus({ conditions: [{ type: "Available", status: "True", reason: "Mine" }] }).catch(
        (error) => error,
      );
    },
  });
  const available = () => conditionOf(op.apps, "a", "Available");
  await op.wokenBy(() => op.apps.create("a", { spec: { data: { go: "no" } } }));
  expect(await available()).toMatchObject({
    status: "False",
    reason: "ChildrenNotReady",
    observedGeneration: 1,
  });
  expect(op.seen.a.message).toContain('oncrd keeps the condition "Available"');
  await op.wokenBy(() => op.apps.create("a", { spec: { data: { go: "yes" } } }));
  expect(await available()).toMatchObject({ status: "True", observedGeneration: 2 });
  expect(await conditionOf(op.apps, "a", "Other")).toMatchObject({ status: "True" });
  await op.apps.create("a", { spec: { data: { "no key": "yes" } } });
  await eventually(async () =>
    expect(await available()).toMatchObject({ status: "False", reason: "ChildFailed" }),
  );
});

test("a TerminalError's text goes into the condition, and no other error's does", async ({ scope }) => {
  const op = await readerIn(scope, {
    condition: "Ready",
    options: { maxRetries: 3 },
    reconcile({ spec }) {
      if (spec?.fault === "terminal") throw new TerminalError("size must be even");
      if (spec?.fault) throw new Error("password hunter2 is wrong");
    },
  });
  await op.wokenBy(() => op.apps.create("a"));
  op.proxy.requests.length = 0;
  await op.apps.patch("a", { spec: { fault: "other" } });
  const failed = await waitFor(async () => {
    const condition = await conditionOf(op.apps, "a");
    return condition.status === "False" && condition;
  });
  expect([failed.reason, op.proxy.matching("/a/status").length]).toEqual(["ReconcileFailed", 1]);
  expect(JSON.stringify(await op.apps.get("a"))).not.toContain("hunter2");
  await op.apps.patch("a", { spec: { fault: "terminal" } });
  await eventually(async () =>
    expect(await conditionOf(op.apps, "a")).toMatchObject({
      reason: "TerminalError",
      message: "size must be even",
    }),
  );
});

test("a condition that cannot be written is tried again, and one that stands costs no request", async ({
  scope,
}) => {
  const op = await readerIn(scope, { condition: "Ready", reconcile() {} });
  op.proxy.inject("/a/status", faults.status(403), { times: 2 });
  await op.apps.create("a");
  await waitFor(() => conditionOf(op.apps, "a"));
  await waitFor(() => !op.explain().problem);
  op.proxy.requests.length = 0;
  await op.wokenBy(() => op.apps.patch("a", { metadata: { labels: { a: "b" } } }));
  expect(op.proxy.matching("/apps/a")).toEqual([]);
});
