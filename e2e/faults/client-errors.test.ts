import { ApiError, defineController } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { hostAccess } from "../../src/kube/credentials/host.js";
import { requestWithRetries } from "../../src/kube/retries.js";
import { HttpTransport } from "../../src/kube/transport.js";
import { gate, startSuite } from "../authoring/support.js";
import { faults } from "../support/proxy.js";

const { test } = await startSuite();

/** The `ctx` of a controller that reaches the server through a proxy. */
async function contextBehindProxy(scope) {
  const proxy = await scope.proxy();
  const started = gate();
  const controller = defineController({
    name: "c",
    for: "podtemplates",
    onStart: started.open,
    reconcile() {},
  });
  const running = await scope.run(controller, { kubeconfig: proxy.kubeconfig });
  return { proxy, running, ctx: await started.opened };
}

/** What `call` throws to a function of the user's. */
function thrownBy(call) {
  async function usersFunction() {
    await call();
  }
  return usersFunction().then(
    () => expect.unreachable(),
    (error) => error,
  );
}

const isToConfigMaps = ({ path }) => path.includes("/configmaps");

test("a refusal of any call names the verb and the object, and has the caller's frame", async ({ scope }) => {
  const owner = await scope.configMaps.create("owner");
  const { proxy, ctx } = await contextBehindProxy(scope);
  const { client } = ctx;
  const { namespace } = scope;
  const key = scope.key("a:b");
  proxy.inject(isToConfigMaps, faults.status(422, { message: "no", details: { kind: "configmaps" } }));
  const calls = [
    ["get", () => client.get("configmaps", key)],
    ["create", () => client.create("configmaps", { metadata: key })],
    ["update", () => client.update("configmaps", { metadata: key })],
    ["patch", () => client.patch("configmaps", key, {})],
    ["patch", () => client.apply("configmaps", { metadata: key })],
    ["get", () => client.apply("configmaps", { metadata: key }, { owner })],
    ["patch", () => client.patchStatus("configmaps", key, {})],
    ["delete", () => client.delete("configmaps", key)],
    ["list", () => client.list("configmaps")],
  ];
  for (const [verb, call] of calls) {
    const error = await thrownBy(call);
    expect(error).toBeInstanceOf(ApiError);
    expect(error).toMatchObject({ message: "no", code: 422, details: { kind: "configmaps" } });
    const name = verb === "list" ? undefined : "a:b";
    expect(error.request).toEqual({ verb, resource: "configmaps", namespace, name });
    expect(error.stack).toMatch(/^ApiError: no\n.*usersFunction/s);
  }
});

test("so do a broken connection, a failed look-up and the client's own refusal", async ({ scope }) => {
  const owner = await scope.configMaps.create("owner");
  await scope.configMaps.create("taken");
  const { proxy, ctx } = await contextBehindProxy(scope);
  const metadata = scope.key("taken");
  const own = await thrownBy(() => ctx.client.apply("configmaps", { metadata }, { owner, adopt: false }));
  expect(own).toMatchObject({ code: 409, request: { verb: "patch", name: "taken" } });

  proxy.inject(isToConfigMaps, faults.reset());
  const broken = await thrownBy(() => ctx.client.patch("configmaps", metadata, {}));
  expect(broken).toMatchObject({ code: "ECONNRESET", request: { verb: "patch", name: "taken" } });

  const resource = `gadgets.${scope.group}`;
  proxy.inject(resource, faults.status(500));
  const lookUp = await thrownBy(() => ctx.client.get(resource, metadata));
  expect(lookUp).toMatchObject({ code: 500, request: { verb: "discover", resource } });
  for (const { stack } of [own, broken, lookUp]) expect(stack).toContain("usersFunction");
});

test("the log of a failed reconcile shows the request and the user's frame", async ({ scope }) => {
  const widgets = await scope.installed("widgets");
  await widgets.create("a");
  const proxy = await scope.proxy();
  proxy.inject("/a/status", faults.status(422));
  async function reportReady(_, ctx) {
    await ctx.setStatus({ ready: true });
  }
  const controller = defineController({ name: "c", requiresCRD: widgets.name, reconcile: reportReady });
  const { logs } = await scope.run(controller, { kubeconfig: proxy.kubeconfig });
  expect(await waitFor(() => logs.find(({ message }) => message === "reconcile failed"))).toMatchObject({
    error: "injected 422",
    request: `patch ${widgets.name}/status ${scope.namespace}/a`,
    stack: expect.stringContaining("reportReady"),
  });
});

test("a 5xx with Retry-After is sent again ten times, and one without it never", async ({ scope }) => {
  const { proxy, ctx } = await contextBehindProxy(scope);
  const create = (name) => ctx.client.create("configmaps", { metadata: scope.key(name) });
  const busy = faults.status(503, {}, { "retry-after": "0" });
  proxy.inject(isToConfigMaps, busy, { times: 10 });
  expect((await create("a")).metadata.name).toBe("a");

  proxy.inject(isToConfigMaps, busy, { times: 11 });
  await expect(create("b")).rejects.toMatchObject({ code: 503 });
  proxy.inject(isToConfigMaps, faults.status(503), { times: 1 });
  await expect(create("b")).rejects.toMatchObject({ code: 503 });
  expect(await scope.configMaps.get("b")).toBeUndefined();
});

test("a write is not sent again once its guard refuses", async ({ scope, onTestFinished }) => {
  const proxy = await scope.proxy();
  const transport = new HttpTransport(() => hostAccess({ kubeconfig: proxy.kubeconfig }));
  onTestFinished(() => transport.close());
  const { hits } = proxy.inject(isToConfigMaps, faults.status(503, {}, { "retry-after": "0" }));
  function guard() {
    if (hits.length === 2) throw new Error("the lease is lost");
  }
  const { signal } = new AbortController();
  const request = { method: "POST", path: "/api/v1/configmaps", body: {}, guard, signal };
  await expect(requestWithRetries(transport, request)).rejects.toThrow("the lease is lost");
  expect(hits).toHaveLength(2);
});
