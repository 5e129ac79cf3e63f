import { Deployments, PodDisruptionBudgets, Pods, ServiceAccounts } from "oncrd/kinds";
import { waitFor } from "oncrd/testing";
import { describe, expect } from "vitest";
import { faults } from "../support/proxy.js";
import { start } from "./one-controller.js";
import { gate, ownedBy, startSuite } from "./support.js";

const { cluster, test } = await startSuite();

const clientIn = async (scope, options) => (await start(scope, { for: "services" }, options)).ctx.client;
const refusal = (code) => expect.objectContaining({ name: "ApiError", code });
const set = (path, value) => ({ op: "add", path, value });
const containers = [{ name: "web", image: "web" }];
const labels = { app: "web" };

/** An object's entry in `explain`, once it is at rest after at least this many reconciles. */
const rested = (run, count) =>
  waitFor(() => {
    const [found] = run.manager.explain({ name: "a" }).objects;
    return found?.state === "idle" && found.reconciles.length >= count && found;
  });

/** A Pod on a node that nothing runs, so that it stays until its grace period is cut to 0. */
async function runningPod(client, scope) {
  await client.apply(ServiceAccounts, { metadata: scope.key("default") });
  await client.create(Pods, { metadata: { ...scope.key("a"), labels }, spec: { containers, nodeName: "n" } });
  const conditions = [{ type: "Ready", status: "True" }];
  return client.patchStatus(Pods, scope.key("a"), { phase: "Running", conditions });
}

async function scalable(scope) {
  const widgets = scope.kind("widgets");
  const scale = { specReplicasPath: ".spec.replicas", statusReplicasPath: ".status.replicas" };
  widgets.crd.spec.versions[0].subresources.scale = scale;
  await cluster.installCRD(widgets.crd);
  return widgets;
}

/** Each makes an object called `a`, with one replica. */
const SCALABLE = {
  async "a Deployment"(scope, client) {
    const spec = {
      replicas: 1,
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { containers } },
    };
    return {
      resource: Deployments,
      make: () => client.apply(Deployments, { metadata: scope.key("a"), spec }),
    };
  },
  async "a custom resource"(scope) {
    const widgets = await scalable(scope);
    return { resource: widgets.name, make: () => widgets.create("a", { spec: { replicas: 1 } }) };
  },
};

describe.concurrent("jsonPatch", () => {
  test("edits an item of a list, all or nothing, and never a namesake", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    const { jsonPatch } = await clientIn(scope);
    const first = await widgets.create("a", { spec: { items: [1, 2] } });
    await widgets.patch("a", { spec: { other: true } });
    const patched = await jsonPatch(widgets.name, first, [
      { op: "remove", path: "/spec/items/0" },
      set("/spec/items/-", 3),
    ]);
    expect(patched.spec).toEqual({ items: [2, 3], other: true });
    expect(patched.metadata.managedFields.map(({ manager }) => manager)).toContain("c");

    const failing = [set("/spec/items/-", 4), { op: "test", path: "/spec/other", value: false }];
    await expect(jsonPatch(widgets.name, first, failing)).rejects.toMatchObject({
      code: 422,
      message: expect.stringContaining('"a": a "test" has failed, or a path is not there'),
      request: { verb: "patch" },
    });
    expect(await widgets.get("a")).toEqual(patched);

    await widgets.delete("a");
    const namesake = await widgets.create("a", { spec: {} });
    await expect(jsonPatch(widgets.name, first, [set("/spec/a", 1)])).rejects.toThrow(/uid/i);
    expect(await widgets.get("a")).toEqual(namesake);
    expect((await jsonPatch(widgets.name, scope.key("a"), [set("/spec/a", 1)])).spec).toEqual({ a: 1 });
  });

  test("is in the history, and its event is known as the controller's own", async ({ scope }) => {
    await scope.configMaps.create("a", { data: { a: "1" } });
    const run = await start(scope, {
      reconcile: async (object, { client }) =>
        void (await client.jsonPatch("configmaps", object, [set("/data/b", "2")])),
    });
    const [second, first] = (await rested(run, 2)).reconciles.slice(-2);
    expect(first.writes).toMatchObject([{ verb: "patch", resource: "configmaps", name: "a", code: 200 }]);
    expect(second.causes).toMatchObject([{ fields: ["data.b"], own: true }]);
  });

  test("that changes nothing does not claim another's change", async ({ scope }) => {
    await scope.configMaps.create("a", { data: { a: "1" } });
    const proxy = await scope.proxy();
    const run = await start(scope, {}, { kubeconfig: proxy.kubeconfig });
    await rested(run, 1);
    const isWatch = ({ watch, path }) => watch && path.endsWith("/configmaps");
    await waitFor(() => proxy.matching(isWatch).length > 0);
    const held = proxy.interrupt(isWatch, faults.holdResponse());
    await scope.configMaps.patch("a", { data: { theirs: "1" } });
    await run.ctx.client.jsonPatch("configmaps", scope.key("a"), [set("/data/a", "1")]);
    held.remove();
    expect((await rested(run, 2)).reconciles[0].causes).toMatchObject([
      { fields: ["data.theirs"], own: false },
    ]);
  });

  test("keeps a Secret's values out of a refusal that quotes them", async ({ scope }) => {
    const proxy = await scope.proxy();
    const { jsonPatch } = await clientIn(scope, { kubeconfig: proxy.kubeconfig });
    const secret = await scope.secrets.create("a", { stringData: { a: "stored-value" } });
    const invalid = await jsonPatch("secrets", secret, [set("/data/a", "hunter-two!")]).catch(
      (error) => error,
    );
    expect(invalid.code).toBe(422);
    expect(invalid.message).not.toMatch(/hunter|c3RvcmVk/);

    proxy.inject("/secrets/a", faults.status(403, { message: "a policy finds hunter-two too weak" }));
    const encoded = btoa("hunter-two");
    for (const operation of [
      set("/data/a", encoded),
      set("/data", { a: encoded }),
      set("/stringData", { a: "hunter-two" }),
    ])
      await expect(jsonPatch("secrets", secret, [operation])).rejects.toThrow("a policy finds … too weak");
  });
});

describe.concurrent("a dry run", () => {
  test("of each write is answered, stores nothing, and is not in the history", async ({ scope }) => {
    const widgets = await scalable(scope);
    const stored = await widgets.create("a", { spec: { replicas: 1 } });
    const answers = gate();
    const [how, spec, metadata] = [{ dryRun: true }, { replicas: 2 }, scope.key("new")];
    const run = await start(scope, {
      for: widgets.name,
      async reconcile(object, { client, resource }) {
        answers.open([
          (await client.create(resource, { metadata, spec }, how)).spec,
          (await client.update(resource, { ...object, spec }, how)).spec,
          (await client.apply(resource, { metadata, spec }, how)).spec,
          (await client.apply(resource, { metadata, spec }, { ...how, owner: object })).spec,
          (await client.patch(resource, object, { spec }, how)).spec,
          (await client.jsonPatch(resource, object, [set("/spec", spec)], how)).spec,
          (await client.patchStatus(resource, object, spec, how)).status,
          (await client.applyStatus(resource, object, spec, how)).status,
          (await client.subresource(resource, object, "scale", { ...how, body: { spec } })).spec,
          (await client.delete(resource, object, how)) ?? spec,
        ]);
      },
    });
    expect(await answers.opened).toEqual(Array(10).fill(spec));
    expect((await rested(run, 1)).reconciles.flatMap(({ writes }) => writes)).toEqual([]);
    expect(await widgets.list()).toEqual([stored]);
    // Had the delete been taken for real, the object would wait for its own end.
    await widgets.patch("a", { spec });
    await rested(run, 2);
  });

  test("is refused as the write would be, and a misspelt one is not sent", async ({ scope }) => {
    const client = await clientIn(scope);
    const stored = await scope.configMaps.create("a");
    await expect(client.create("configmaps", { metadata: scope.key("a") }, { dryRun: true })).rejects.toEqual(
      refusal(409),
    );
    await expect(client.delete("configmaps", stored, { dryrun: true })).rejects.toThrow('Write "dryRun"');
    expect(await scope.configMaps.get("a")).toEqual(stored);
  });

  test("shows a child taken over from an earlier owner, and leaves it", async ({ scope }) => {
    const client = await clientIn(scope);
    const earlier = await scope.configMaps.create("owner");
    const stored = await scope.secrets.create("a", ownedBy(earlier));
    await scope.configMaps.delete("owner");
    const owner = await scope.configMaps.create("owner");
    const tried = await client.apply("secrets", { metadata: { name: "a", labels } }, { owner, dryRun: true });
    expect(tried.metadata).toMatchObject({ labels, ownerReferences: [{ uid: owner.metadata.uid }] });
    expect(await scope.secrets.get("a")).toEqual(stored);
  });

  test("of conditions does not keep them from being written through its answer", async ({ scope }) => {
    const widgets = await scope.installed("widgets");
    const client = await clientIn(scope);
    const status = { conditions: [{ type: "Ready", status: "True" }] };
    const tried = await client.patchStatus(widgets.name, await widgets.create("a"), status, { dryRun: true });
    await widgets.patch("a", { spec: { changed: true } });
    expect((await client.patchStatus(widgets.name, tried, status)).status).toEqual(status);
  });
});

describe.concurrent("delete", () => {
  test.for([
    ["Foreground", ["foregroundDeletion"]],
    ["Orphan", ["orphan"]],
    ["Background", undefined],
  ])("with propagation %s leaves the garbage collector %j", async ([propagation, finalizers], { scope }) => {
    const client = await clientIn(scope);
    await client.delete("configmaps", await scope.configMaps.create("a"), { propagation });
    expect((await scope.configMaps.get("a"))?.metadata.finalizers).toEqual(finalizers);
  });

  test("refuses the API's own name for propagation, and deletes nothing", async ({ scope }) => {
    const client = await clientIn(scope);
    const object = await scope.configMaps.create("a");
    await expect(client.delete("configmaps", object, { propagationPolicy: "Orphan" })).rejects.toThrow(
      'unknown option "propagationPolicy". Write "propagation".',
    );
    expect(await scope.configMaps.get("a")).toEqual(object);
  });

  test("gives a Pod its grace period, and checks its options", async ({ scope }) => {
    const client = await clientIn(scope);
    const pod = await runningPod(client, scope);
    await expect(client.delete(Pods, pod, { propagation: "orphan" })).rejects.toThrow(
      '"propagation" must be',
    );
    await expect(client.delete(Pods, pod, { gracePeriodSeconds: -1 })).rejects.toThrow(
      "a whole number from 0",
    );
    await client.delete(Pods, pod, { gracePeriodSeconds: 700 });
    expect((await client.get(Pods, pod)).metadata.deletionGracePeriodSeconds).toBe(700);
    await client.delete(Pods, pod, { gracePeriodSeconds: 0 });
    expect(await client.get(Pods, pod)).toBeUndefined();
  });
});

describe.concurrent("subresource", () => {
  test.for(Object.keys(SCALABLE))(
    "scales %s through a stale copy, but not its namesake",
    async (kind, { scope }) => {
      const client = await clientIn(scope);
      const { resource, make } = await SCALABLE[kind](scope, client);
      const object = await make();
      const scale = (how) => client.subresource(resource, object, "scale", how);
      const ways = [
        { body: { spec: { replicas: 2 } } },
        { method: "PUT", body: { spec: { replicas: 3 } } },
        { method: "PATCH", body: [set("/spec/replicas", 4)] },
      ];
      const read = await scale();
      expect(read).toMatchObject({ kind: "Scale", spec: { replicas: 1 } });
      for (const [index, how] of ways.entries()) {
        expect(await scale(how)).toMatchObject({ kind: "Scale", spec: { replicas: index + 2 } });
        expect((await client.get(resource, object)).spec.replicas).toBe(index + 2);
      }
      for (const method of ["PUT", "PATCH"])
        await expect(scale({ method, body: read })).rejects.toEqual(refusal(409));

      await client.delete(resource, object);
      const namesake = await make();
      for (const how of ways) await expect(scale(how)).rejects.toEqual(refusal(409));
      expect(await client.get(resource, object)).toEqual(namesake);
    },
  );

  test("a scale is in the history, and its event is known as the controller's own", async ({ scope }) => {
    const widgets = await scalable(scope);
    await widgets.create("a", { spec: { replicas: 1 } });
    const run = await start(scope, {
      for: widgets.name,
      async reconcile(object, { client, resource }) {
        await client.subresource(resource, object, "scale", { body: { spec: { replicas: 2 } } });
      },
    });
    const [second, first] = (await rested(run, 2)).reconciles.slice(-2);
    expect(first.writes).toMatchObject([{ verb: "patch", subresource: "scale", code: 200 }]);
    expect(second.causes).toMatchObject([{ fields: ["spec.replicas"], own: true }]);
  });

  test("an eviction that a budget refuses is not sent again, but one that is throttled is", async ({
    scope,
  }) => {
    const proxy = await scope.proxy();
    const client = await clientIn(scope, { kubeconfig: proxy.kubeconfig });
    const pod = await runningPod(client, scope);
    const spec = { minAvailable: 1, selector: { matchLabels: labels } };
    const budget = await client.create(PodDisruptionBudgets, { metadata: scope.key("a"), spec });
    await expect(client.subresource(Pods, pod, "eviction")).rejects.toEqual(refusal(429));
    expect(proxy.matching("/eviction")).toHaveLength(1);
    await client.delete(PodDisruptionBudgets, budget);

    const earlier = { metadata: { ...pod.metadata, uid: "an-earlier-one" } };
    await expect(client.subresource(Pods, earlier, "eviction")).rejects.toEqual(refusal(409));
    await client.subresource(Pods, pod, "eviction", { dryRun: true });
    expect((await client.get(Pods, pod)).metadata.deletionTimestamp).toBeUndefined();

    proxy.inject("/eviction", faults.answer(429, "Too many requests", { "retry-after": "0" }), { times: 1 });
    await client.subresource(Pods, pod, "eviction", { body: { deleteOptions: { gracePeriodSeconds: 700 } } });
    expect((await client.get(Pods, pod)).metadata.deletionGracePeriodSeconds).toBe(700);
  });

  test("a token reaches its caller, and neither the log nor the history", async ({ scope }) => {
    await cluster.apply({ apiVersion: "v1", kind: "ServiceAccount", metadata: scope.key("a") });
    const answer = gate();
    const run = await start(scope, {
      for: ServiceAccounts,
      async reconcile(account, { client }) {
        answer.open(
          await client.subresource(ServiceAccounts, account, "token", {
            body: { spec: { audiences: ["vault"] } },
          }),
        );
      },
    });
    const { kind, status } = await answer.opened;
    const [, claims, signature] = status.token.split(".");
    expect(kind).toBe("TokenRequest");
    expect(JSON.parse(Buffer.from(claims, "base64url")).aud).toEqual(["vault"]);
    const explained = await rested(run, 1);
    expect(explained.reconciles[0].writes).toMatchObject([
      { verb: "create", subresource: "token", code: 201 },
    ]);
    expect(JSON.stringify([explained, run.logs, run.manager.status()])).not.toContain(signature);
  });

  test("a custom resource's status is written whole, never on a namesake, and with no right but patch", async ({
    scope,
  }) => {
    const widgets = await scope.installed("widgets");
    const proxy = await scope.proxy();
    const client = await clientIn(scope, { kubeconfig: proxy.kubeconfig });
    proxy.inject(({ method, path }) => method === "GET" && path.endsWith("/a/status"), faults.status(403));
    const first = await widgets.create("a");
    const write = (phase) =>
      client.subresource(widgets.name, first, "status", { body: { status: { phase } } });
    await write("one");
    expect(await write("two")).toEqual(await widgets.get("a"));
    expect((await widgets.get("a")).status).toEqual({ phase: "two" });
    await expect(client.subresource(widgets.name, first, "scale")).rejects.toEqual(refusal(404));
    await widgets.delete("a");
    await widgets.create("a");
    await expect(write("three")).rejects.toThrow("has been deleted and made again");
    expect((await widgets.get("a")).status).toBeUndefined();
  });

  test("a log is text, also when it is empty or looks like JSON", async ({ scope }) => {
    const proxy = await scope.proxy();
    const client = await clientIn(scope, { kubeconfig: proxy.kubeconfig });
    await client.apply(ServiceAccounts, { metadata: scope.key("default") });
    const pod = await client.create(Pods, { metadata: scope.key("a"), spec: { containers } });
    const log = (query) => client.subresource(Pods, pod, "log", { query });
    expect(await log({ container: "web", tailLines: 5 })).toBe("");
    await expect(log({ container: "no&such" })).rejects.toThrow("container no&such is not valid");
    await expect(log({ follow: true })).rejects.toThrow('"follow" would never be answered');
    // No kubelet runs here.
    proxy.inject("/log", faults.answer(200, '{"één":1}\n', { "content-type": "application/octet-stream" }));
    expect(await log()).toBe('{"één":1}\n');
  });

  test("tells a subresource that is not there from a kind that is not, and checks its arguments", async ({
    scope,
  }) => {
    const client = await clientIn(scope);
    const object = await scope.configMaps.create("a");
    const call = (...rest) => client.subresource("configmaps", object, ...rest);
    await expect(call("scale")).rejects.toMatchObject({
      code: 404,
      message: 'configmaps has no subresource "scale"',
    });
    await expect(client.subresource(`absent.${scope.group}`, object, "scale")).rejects.toMatchObject({
      name: "ResourceUnavailableError",
    });
    for (const name of ["", "..", "scale?a=b", undefined])
      await expect(call(name)).rejects.toThrow("must be one word");
    await expect(call("scale", { method: "GET", body: {} })).rejects.toThrow("a GET has no body");
    await expect(call("scale", { spec: {} })).rejects.toThrow('unknown field "spec"');
  });

  test("and jsonPatch are refused once the run is over", async ({ scope }) => {
    const stored = await scope.configMaps.create("a");
    const run = await start(scope, {});
    await run.stop();
    const { client } = run.ctx;
    await expect(client.jsonPatch("configmaps", stored, [set("/data", {})])).rejects.toThrow("aborted");
    await expect(client.subresource(Pods, stored, "eviction")).rejects.toThrow("aborted");
  });
});
