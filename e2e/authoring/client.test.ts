import { ApiError, defineController, ResourceUnavailableError, resource, setCondition } from "oncrd";
import { waitFor } from "oncrd/testing";
import { describe, expect } from "vitest";
import { faults, isListOf } from "../support/proxy.js";
import { eventually, gate, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

/** The `ctx` of a running controller, which declares none of the resources that the tests use. */
async function contextIn(scope, options, name = "c") {
  const started = gate();
  const run = await scope.run(
    defineController({ name, for: "services", onStart: started.open, reconcile() {} }),
    options,
  );
  await run.waitForState(name, "running");
  return { ...(await started.opened), run };
}

const refusal = (code, reason) =>
  expect.objectContaining({ name: "ApiError", code, ...(reason && { reason }) });
const managersOf = ({ metadata }) => metadata.managedFields.map(({ manager }) => manager).sort();

describe.concurrent("the client", () => {
  test("creates, gets, updates, patches and deletes, and fills in apiVersion and kind", async ({ scope }) => {
    const { client } = await contextIn(scope);
    const key = scope.key("a");
    expect(await client.get("configmaps", key)).toBeUndefined();
    const created = await client.create("configmaps", { metadata: key, data: { one: "1" } });
    expect(await client.get("configmaps", key)).toEqual(created);
    expect(created).toMatchObject({ apiVersion: "v1", kind: "ConfigMap", data: { one: "1" } });
    await expect(client.create("configmaps", { metadata: key })).rejects.toEqual(
      refusal(409, "AlreadyExists"),
    );

    await client.update("configmaps", { metadata: created.metadata, data: { two: "2", three: "3" } });
    const stale = await client.update("configmaps", created).catch((error) => error);
    expect(stale).toBeInstanceOf(ApiError);
    expect(stale).toEqual(refusal(409, "Conflict"));
    expect((await client.patch("configmaps", created, { data: { two: null } })).data).toEqual({ three: "3" });

    await client.delete("configmaps", key);
    await client.delete("configmaps", key);
    expect(await scope.configMaps.get("a")).toBeUndefined();
    await expect(client.patch("configmaps", key, {})).rejects.toEqual(refusal(404, "NotFound"));

    const generated = await client.create("configmaps", {
      metadata: { namespace: scope.namespace, generateName: "g-" },
    });
    expect(generated.metadata.name).toMatch(/^g-./);
  });

  test("lists every page, by namespace and labels", async ({ scope }) => {
    const other = await scope.otherNamespace("b");
    for (const name of ["a", "b", "c"])
      await scope.configMaps.create(name, { metadata: { labels: { name } } });
    await scope.configMaps.in(other).create("elsewhere");
    const proxy = await scope.proxy();
    const { client } = await contextIn(scope, { kubeconfig: proxy.kubeconfig });
    const list = async (options) =>
      (await client.list("configmaps", options)).map(({ metadata }) => metadata.name);
    expect(await list({ namespace: other })).toEqual(["elsewhere"]);
    expect(await list({ labels: { name: "b" } })).toEqual(["b"]);
    expect(await list({ labels: "name!=b" })).toEqual(["a", "c"]);
    expect(
      await list({ labels: { matchExpressions: [{ key: "name", operator: "In", values: ["c"] }] } }),
    ).toEqual(["c"]);

    // The server's own first page of one object stands in for a full one, so the rest comes by its token.
    const page = await cluster.request("GET", `/api/v1/namespaces/${scope.namespace}/configmaps?limit=1`);
    const headers = { "content-type": "application/json" };
    proxy.inject(isListOf("configmaps"), faults.answer(200, JSON.stringify(page), headers), { times: 1 });
    expect(await list()).toEqual(["a", "b", "c"]);
    expect(await client.list("configmaps")).toContainEqual(
      expect.objectContaining({ apiVersion: "v1", kind: "ConfigMap" }),
    );
  });

  test("applies as the controller: it drops what it no longer sets, and forces unless told not to", async ({
    scope,
  }) => {
    const { client } = await contextIn(scope);
    await scope.configMaps.create("a", { data: { theirs: "1", shared: "theirs" } });
    const apply = (data, options) => client.apply("configmaps", { metadata: scope.key("a"), data }, options);
    await expect(apply({ shared: "ours" }, { force: false })).rejects.toEqual(refusal(409, "Conflict"));
    await apply({ shared: "ours", dropped: "1" });
    const applied = await apply({ shared: "ours" });
    expect(applied.data).toEqual({ theirs: "1", shared: "ours" });
    expect(managersOf(applied)).toEqual(["c", "test"]);
  });

  test("applies text unchanged that YAML would fold or refuse", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    const { client } = await contextIn(scope);
    const text = {
      odd: "a\u007f\u0080\u0085 \u009f\u2028 \u2029\ufeff\ufffe\uffff\u0001😀/\\\n z",
      yes: "yes",
      number: "1e3",
    };
    expect((await client.apply(widgets.name, { metadata: scope.key("a"), spec: text })).spec).toEqual(text);
    expect((await client.applyStatus(widgets.name, scope.key("a"), text)).status).toEqual(text);
  });

  test("makes an owner the controlling one, in its namespace and in no other", async ({ scope }) => {
    const { client } = await contextIn(scope);
    const owner = await scope.configMaps.create("owner");
    const { metadata } = await client.apply("secrets", { metadata: { name: "child" } }, { owner });
    expect(metadata).toMatchObject({
      namespace: scope.namespace,
      ownerReferences: [
        { apiVersion: "v1", kind: "ConfigMap", name: "owner", uid: owner.metadata.uid, controller: true },
      ],
    });
    const elsewhere = { metadata: { name: "child", namespace: "default" } };
    await expect(client.apply("secrets", elsewhere, { owner })).rejects.toThrow("its own namespace");
  });

  test("names what is wrong with a call, and sends nothing", async ({ scope }) => {
    const object = await scope.configMaps.create("a", { data: { kept: "yes" } });
    const { client } = await contextIn(scope);
    const Bare = resource("configmaps", { metadataOnly: true });
    await expect(client.get("configmaps", { name: "a" })).rejects.toThrow("needs a namespace");
    await expect(client.get("ConfigMap", object)).rejects.toThrow("It looks like a Kind");
    await expect(client.delete("configmaps", scope.key(""))).rejects.toThrow("cannot be the name");
    await expect(client.update(Bare, await client.get(Bare, object))).rejects.toThrow("Use patch");
    expect(await scope.configMaps.get("a")).toEqual(object);
  });

  test("throws for an absent kind, except from delete, and uses it as soon as it is installed", async ({
    scope,
  }) => {
    const widgets = scope.kind("widgets");
    const { client } = await contextIn(scope);
    const [key, object] = [scope.key("a"), { metadata: scope.key("a") }];
    async function expectAbsent() {
      for (const [call, ...args] of [
        ["get", key],
        ["list"],
        ...["create", "update", "apply"].map((write) => [write, object]),
        ...["patch", "patchStatus", "applyStatus"].map((write) => [write, key, {}]),
      ]) {
        await expect(client[call](widgets.name, ...args), call).rejects.toBeInstanceOf(
          ResourceUnavailableError,
        );
      }
      await client.delete(widgets.name, key);
    }
    await expectAbsent();
    await widgets.install();
    expect(await client.apply(widgets.name, object)).toMatchObject({ kind: "Widget" });
    await expect(client.delete(resource(widgets.name, { versions: ["v2"] }), key)).rejects.toBeInstanceOf(
      ResourceUnavailableError,
    );
    await widgets.uninstall();
    // For a moment the server still answers for a kind whose CRD has gone.
    await eventually(expectAbsent);
  });
});

describe.concurrent.for([
  ["with", true],
  ["without", false],
])("%s a status subresource", ([, status]) => {
  test("patchStatus merges and applyStatus owns its fields, from a stale object too", async ({ scope }) => {
    const widgets = await scope.installed("widgets", { status });
    const { client } = await contextIn(scope);
    const stale = await client.apply(widgets.name, { metadata: scope.key("a"), spec: { size: 1 } });
    await widgets.patch("a", { metadata: { labels: { changed: "yes" } } });
    await client.patchStatus(widgets.name, stale, { patched: 1, removed: 1 });
    await client.patchStatus(widgets.name, scope.key("a"), { removed: null });
    await client.applyStatus(widgets.name, stale, { applied: 1, dropped: 1 });
    const written = await client.applyStatus(widgets.name, scope.key("a"), { applied: 2 });
    expect([written.spec, written.status]).toEqual([{ size: 1 }, { patched: 1, applied: 2 }]);
    expect(managersOf(written)).toContain("c-status");
    const reapplied = await client.apply(widgets.name, { metadata: scope.key("a"), spec: { size: 2 } });
    expect(reapplied.status).toEqual(written.status);
  });

  test("a write through an object hits no later namesake, and does not bring the object back", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets", { status });
    const { client } = await contextIn(scope);
    const old = await widgets.create("a");
    const { resourceVersion: _, managedFields: __, ...identity } = old.metadata;
    const writes = [old, { metadata: identity }].flatMap((object) => [
      () => client.patch(widgets.name, object, { spec: { hit: true } }),
      () => client.patchStatus(widgets.name, object, { hit: true }),
      () => client.applyStatus(widgets.name, object, { hit: true }),
      () => client.update(widgets.name, { ...object, spec: { hit: true } }),
      () => client.apply(widgets.name, { ...object, spec: { hit: true } }),
    ]);
    async function expectAllRefused() {
      for (const write of writes) await expect(write(), String(write)).rejects.toBeInstanceOf(ApiError);
      await client.delete(widgets.name, old);
    }
    await widgets.delete("a");
    await expectAllRefused();
    await expect(client.applyStatus(widgets.name, scope.key("a"), {})).rejects.toEqual(refusal(404));
    expect(await widgets.get("a")).toBeUndefined();
    const namesake = await widgets.create("a");
    await expectAllRefused();
    expect(await widgets.get("a")).toEqual(namesake);
  });

  test("an unchanged condition is no change, so writing it on every reconcile comes to rest", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets", { status });
    await widgets.create("a");
    const versions = [];
    await scope.run(
      defineController({
        name: "c",
        requiresCRD: widgets.name,
        async reconcile(widget, { client, resource }) {
          const conditions = setCondition(widget.status?.conditions, {
            type: "Ready",
            status: "True",
            reason: "Done",
          });
          const written = await client.applyStatus(resource, widget, { conditions });
          versions.push([widget.metadata.resourceVersion, written.metadata.resourceVersion]);
        },
      }),
    );
    await waitFor(() => versions.some(([before, after]) => before === after));
    expect((await widgets.get("a")).status.conditions).toMatchObject([{ type: "Ready", status: "True" }]);
  });
});

test("a write through a built-in object hits no later namesake", async ({ scope }) => {
  const { client } = await contextIn(scope);
  const create = () => client.create("resourcequotas", { metadata: scope.key("a") });
  const old = await create();
  await client.delete("resourcequotas", old);
  const namesake = await create();
  for (const call of ["patchStatus", "applyStatus"]) {
    await expect(client[call]("resourcequotas", old, { hard: { pods: "1" } })).rejects.toBeInstanceOf(
      ApiError,
    );
  }
  await expect(client.patch("resourcequotas", old, { spec: { hard: { pods: "1" } } })).rejects.toBeInstanceOf(
    ApiError,
  );
  await client.delete("resourcequotas", old);
  expect(await client.get("resourcequotas", old)).toEqual(namesake);
});

describe.concurrent("ctx.event", () => {
  const SYNCED = { reason: "Synced", message: "all is well" };

  test("counts repeats on one Event, which kubectl shows with its object", async ({ scope }) => {
    const { event } = await contextIn(scope);
    const object = await scope.configMaps.create("a");
    await event(object, SYNCED);
    await Promise.all(Array.from({ length: 20 }, () => event(object, SYNCED)));
    await event(object, { type: "Warning", reason: "Synced", message: "not all is well" });
    expect((await scope.events.list()).sort((a, b) => b.count - a.count)).toMatchObject([
      {
        ...SYNCED,
        type: "Normal",
        count: 21,
        source: { component: "c" },
        involvedObject: { uid: object.metadata.uid },
      },
      { type: "Warning", count: 1 },
    ]);
    expect(await cluster.kubectl("describe", "configmap", "a", "-n", scope.namespace)).toMatch(
      /x21 .*all is well/,
    );
  });

  test("makes the Event again once the server has dropped it", async ({ scope }) => {
    const { event } = await contextIn(scope);
    const object = await scope.configMaps.create("a");
    await event(object, SYNCED);
    await scope.events.delete((await scope.events.list())[0].metadata.name);
    await event(object, SYNCED);
    expect(await scope.events.list()).toMatchObject([{ count: 2 }]);
  });

  test("works for a cluster-scoped object, and for any name", async ({ scope }) => {
    const { event, client, run } = await contextIn(scope);
    const name = `system:${scope.namespace}`;
    await event(
      await client.create("clusterroles.rbac.authorization.k8s.io", { metadata: { name } }),
      SYNCED,
    );
    await event(await scope.configMaps.create(`${"a".repeat(199)}-${"b".repeat(53)}`), SYNCED);
    expect(run.complaints()).toEqual([]);
    expect(
      (await scope.events.in("default").list()).map(({ involvedObject }) => involvedObject.name),
    ).toContain(name);
    expect(await scope.events.list()).toHaveLength(1);
  });

  test("does not reject without the right, and warns once", async ({ scope }) => {
    const rules = [{ apiGroups: [""], resources: ["services"], verbs: ["list", "watch"] }];
    const { event, run } = await contextIn(scope, { kubeconfig: await cluster.kubeconfigFor({ rules }) });
    const object = await scope.configMaps.create("a");
    for (const reason of ["One", "Two", "Three"]) await event(object, { ...SYNCED, reason });
    expect(run.complaints()).toMatchObject([
      { message: "cannot record an Event", error: expect.stringContaining("forbidden") },
    ]);
  });
});
