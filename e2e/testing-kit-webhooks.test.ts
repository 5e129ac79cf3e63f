import { defineController, defineCRD, defineWebhook, resource } from "oncrd";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { definitionOf } from "../src/definitions/crd/definition.js";
import { crdManifest } from "../src/definitions/crd/manifest.js";
import { webhookConfigurations } from "../src/manager/webhooks/entries.js";
import { Admission } from "../src/testing/webhooks/admission.js";
import { standInCRD } from "./support/crds.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const configMap = (name, data?) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
const refusing = (name) => defineWebhook({ name, for: "configmaps", validate: () => `${name} says no` });
const configurations = async () =>
  (await cluster.request("GET", "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations"))
    .items;

async function run(controllers, options?) {
  const operator = await cluster.runManager({ controllers, ...options });
  onTestFinished(operator.stop);
  return operator;
}

/** A kind whose v1 has `size`, and whose stored v2 calls that `replicas`. */
function converted(kind) {
  const Kind = defineCRD({
    group: "example.com",
    kind,
    storage: "v2",
    versions: {
      v1: {
        spec: z.object({ size: z.int() }),
        up: ({ spec }) => ({ spec: { replicas: spec.size } }),
        down: ({ spec }) => ({ spec: { size: spec.replicas } }),
      },
      v2: { spec: z.object({ replicas: z.int() }) },
    },
  });
  const write = (size) =>
    cluster.apply({ apiVersion: "example.com/v1", kind, metadata: { name: "a" }, spec: { size } });
  const read = async () => (await cluster.get(Kind, { name: "a" })).spec;
  return {
    Kind,
    write,
    read,
    controller: defineController({ name: "c", requiresCRD: Kind, reconcile() {} }),
  };
}

test("installCRD takes what defineCRD returns, among manifests too, and uninstallCRD a resource", async () => {
  const spec = z.object({ size: z.int().default(3) });
  const Boxes = defineCRD({ group: "example.com", kind: "Box", versions: { v1: { spec } } });
  await cluster.installCRD([Boxes, standInCRD("lids.example.com")]);
  await cluster.apply({ apiVersion: "example.com/v1", kind: "Box", metadata: { name: "a" }, spec: {} });
  expect((await cluster.get(Boxes, { name: "a" })).spec).toEqual({ size: 3 });
  await cluster.uninstallCRD(Boxes);
  expect(await cluster.get(Boxes, { name: "a" })).toBeUndefined();
  await expect(cluster.installCRD(resource("lids.example.com"))).rejects.toThrow("is not from defineCRD");
  await expect(cluster.installCRD(standInCRD("caps.example.com", { kind: "Lid" }))).rejects.toThrow(
    /caps.example.com cannot be Established.*is already in use/,
  );
});

test("webhooks review the very first write, and none after the stop", async () => {
  const webhook = defineWebhook({
    name: "sizes",
    for: "configmaps",
    mutate(object) {
      object.data = { size: "1", ...object.data };
    },
    validate: ({ data }) => (data.size === "0" ? "too small" : undefined),
  });
  for (let round = 0; round < 5; round++) {
    const operator = await run([webhook], { logLevel: "error" });
    const [refused, mutated] = await Promise.allSettled([
      cluster.request(
        "POST",
        "/api/v1/namespaces/default/configmaps",
        configMap(`no-${round}`, { size: "0" }),
      ),
      cluster.request("POST", "/api/v1/namespaces/default/configmaps", configMap(`yes-${round}`)),
    ]);
    expect(refused.reason.message).toContain("too small");
    expect(mutated.value.data).toEqual({ size: "1" });
    await operator.stop();
    expect((await cluster.apply(configMap(`after-${round}`))).data).toBeUndefined();
  }
  expect(await configurations()).toEqual([]);
});

test("a registration and its removal are awaited, however late the API server takes them up", async () => {
  // The real delay is too short to catch. Here a configuration arrives only after several other requests.
  let late: { send(): Promise<unknown>; after: number } | undefined;
  const admission = new Admission(async (...call) => {
    const [method, path] = call;
    if (method !== "GET" && path.includes("webhookconfigurations")) {
      late = { send: () => cluster.request(...call), after: 3 };
      return {};
    }
    if (late && --late.after === 0) await late.send();
    return cluster.request(...call);
  });
  const place = { name: "late", url: cluster.server, ca: "" };
  const write = () => cluster.request("POST", "/api/v1/namespaces/default/configmaps", configMap("late"));

  await admission.set(webhookConfigurations([refusing("late")], place));
  await expect(write()).rejects.toThrow('failed calling webhook "late.oncrd.dev"');
  await admission.set([]);
  expect((await write()).metadata.name).toBe("late");
});

test("each Manager has its own, which follow add, remove and disable", async () => {
  const first = await run([refusing("first"), refusing("off")], { disable: "off" });
  const second = await run([refusing("second")]);
  await second.stop();
  await expect(cluster.apply(configMap("a"))).rejects.toThrow("first says no");
  await first.manager.remove("first");
  await first.settled();
  await cluster.apply(configMap("a"));
  first.manager.add(refusing("third"));
  await first.settled();
  await expect(cluster.apply(configMap("b"))).rejects.toThrow("third says no");
});

test("a Manager that fails leaves none registered, and one with its own certificate gets none", async () => {
  const controllers = [refusing("any")];
  const failed = await cluster.runManager({ controllers, context: "absent" });
  await expect(failed.settled()).rejects.toThrow("The Manager failed");
  await expect(failed.stop()).rejects.toThrow("absent");
  const own = await cluster.runManager({ controllers, webhookCertDir: "no-such-folder" });
  expect(await configurations()).toEqual([]);
  await expect(own.settled()).rejects.toThrow("no-such-folder");
  await expect(own.stop()).rejects.toThrow("no-such-folder");
});

test("a conversion is served while a Manager runs, by whichever that is", async () => {
  const { Kind, controller, write, read } = converted("Early");
  await cluster.installCRD(Kind);
  for (const size of [1, 2]) {
    const operator = await run([controller]);
    await write(size);
    expect(await read()).toEqual({ replicas: size });
    await operator.stop();
    await expect(write(9)).rejects.toThrow("conversion webhook");
  }
});

test.for(["before", "after"])(
  "a CRD that names a Service, installed %s the start, leads to the Manager",
  async (when) => {
    const { Kind, controller, write, read } = converted(when === "before" ? "Before" : "After");
    const install = () =>
      cluster.installCRD(crdManifest(definitionOf(Kind), { service: { namespace: "a", name: "b" } }));
    if (when === "before") await install();
    await run([controller]);
    if (when === "after") await install();
    await write(4);
    expect(await read()).toEqual({ replicas: 4 });
  },
);

test("an existing cluster is given no webhook that it could not call", async () => {
  vi.stubEnv("KUBECONFIG", cluster.kubeconfig);
  onTestFinished(() => vi.unstubAllEnvs());
  const existing = await startCluster({ useExistingCluster: true });
  onTestFinished(existing.stop);
  await expect(existing.runManager({ controllers: [refusing("any")] })).rejects.toThrow(
    "cannot call webhooks",
  );
  expect(await configurations()).toEqual([]);
});
