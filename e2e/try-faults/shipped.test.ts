import { readFileSync } from "node:fs";
import { certificateExpiry, mirror, serviceMonitors, ttl } from "oncrd/controllers";
import { startCluster } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import webapp, { WebApps } from "../../examples/webapp/controllers/webapp.js";
import { standInCRD } from "../support/crds.js";

const file = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

const cluster = await startCluster({ controllerManager: true });
afterAll(() => cluster.stop());
await cluster.installCRD(WebApps);
await cluster.installCRD([
  file("manifests/crds/mirrors.yaml"),
  file("examples/webapp/crds/httproutes.yaml"),
  file("demo/crds/servicemonitors.yaml"),
  standInCRD("certificates.cert-manager.io"),
]);

const object = (apiVersion, kind, metadata, fields) => ({ apiVersion, kind, metadata, ...fields });
const LONG = { timeout: 600_000 };

test("the web app example survives each fault", LONG, async () => {
  await cluster.tryFaults({ controllers: [webapp] }, async ({ namespace, settled }) => {
    const metadata = { namespace, name: "shop" };
    const app = (spec) => object("example.com/v1", "WebApp", metadata, { spec: { config: "shop", ...spec } });
    await cluster.apply([
      app({ image: "shop:1", host: "shop.example.com" }),
      object("v1", "ConfigMap", metadata, { data: { A: "1" } }),
    ]);
    await settled();
    await cluster.apply(app({ image: "shop:2" }));
    await settled();
    expect(await cluster.get("httproutes.gateway.networking.k8s.io", metadata)).toBeUndefined();
  });
});

test("mirror survives each fault", LONG, async () => {
  await cluster.tryFaults({ controllers: [mirror] }, async ({ namespace, settled }) => {
    const source = { namespace, name: "colors" };
    const copy = { ...source, namespace: `${namespace}-a` };
    const target = (wants) => object("v1", "Namespace", { name: copy.namespace, labels: { wants } });
    const spec = { source, namespaceSelector: { matchLabels: { wants: "colors" } } };
    await cluster.apply([
      target("colors"),
      object("v1", "ConfigMap", source, { data: { color: "red" } }),
      object("oncrd.dev/v1", "Mirror", { name: "colors" }, { spec }),
    ]);
    await settled();
    // An immutable copy has to be made again.
    await cluster.request("PATCH", `/api/v1/namespaces/${copy.namespace}/configmaps/colors`, {
      immutable: true,
    });
    await cluster.apply(object("v1", "ConfigMap", source, { data: { color: "blue" } }));
    await settled();
    expect((await cluster.get("configmaps", copy)).data).toEqual({ color: "blue" });
    await cluster.apply(target("nothing"));
  });
});

test("service-monitors survives each fault, also when the garbage collector has a part", LONG, async () => {
  await cluster.tryFaults({ controllers: [serviceMonitors] }, async ({ namespace, settled }) => {
    const key = { namespace, name: "web" };
    const service = (scrape) =>
      object(
        "v1",
        "Service",
        { ...key, labels: { app: "web" }, annotations: { "prometheus.io/scrape": scrape } },
        { spec: { ports: [{ name: "web", port: 80 }] } },
      );
    for (const scrape of ["true", "false", "true"]) {
      await cluster.apply(service(scrape));
      await settled();
    }
    await cluster.delete(service());
    await settled();
    expect(await cluster.get("servicemonitors.monitoring.coreos.com", key)).toBeUndefined();
  });
});

// certificate-expiry writes only Events, so it runs beside ttl, whose write gives it its crash.
test("ttl and certificate-expiry survive each fault", LONG, async () => {
  await cluster.tryFaults(
    { controllers: [ttl, certificateExpiry] },
    async ({ namespace, settled, advance }) => {
      const metadata = {
        namespace,
        name: "a",
        labels: { "oncrd.dev/expires": "true" },
        annotations: { "oncrd.dev/ttl": "2d" },
      };
      const scratch = await cluster.apply(object("v1", "ConfigMap", metadata));
      await cluster.apply(object("cert-manager.io/v1", "Certificate", { namespace, name: "a" }));
      const notAfter = new Date(Date.now() + 15 * 86_400_000).toISOString();
      await cluster.request(
        "PATCH",
        `/apis/cert-manager.io/v1/namespaces/${namespace}/certificates/a/status`,
        { status: { notAfter } },
      );
      await settled();
      expect(await cluster.get(scratch)).toBeDefined();
      await advance("49h");
      expect(await cluster.get(scratch)).toBeUndefined();
      const { items } = await cluster.request("GET", `/api/v1/namespaces/${namespace}/events`);
      expect(items.map(({ reason }) => reason)).toContain("ExpiresSoon");
    },
  );
});
