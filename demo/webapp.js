import { fileURLToPath } from "node:url";
import { Ingresses } from "oncrd/kinds";
import { loadModules } from "../dist/src/cli/load.js";
import { printWork } from "./output.js";

const file = (path) => new URL(`../examples/webapp/${path}`, import.meta.url);

// The example is TypeScript, so it is loaded as `oncrd run` would load it.
const [{ modules }] = await loadModules([fileURLToPath(file("controllers/webapp.ts"))]);
const { default: webapp, WebApps } = modules[0].exports;

export { webapp };
export const WEB_APP = { kind: "WebApp", manifest: WebApps, controller: "webapp" };

const SHOP = { name: "shop" };
const ROUTES = "httproutes.gateway.networking.k8s.io";

/** An Ingress gives way to an HTTPRoute. Each line says what the cluster then has. */
export async function replaceIngress(cluster, { settled }) {
  async function show(cause) {
    await settled();
    const children = await Promise.all([Ingresses, ROUTES].map((kind) => cluster.get(kind, SHOP)));
    printWork(cause, "webapp", `has ${children.flatMap((child) => child?.kind ?? []).join(" and ")}`);
  }

  await cluster.apply(file("sample.yaml"));
  await show("  create a WebApp");
  await cluster.installCRD(file("crds/httproutes.yaml"));
  await show("install HTTPRoute CRD");

  // No gateway runs here, so the demo answers for one.
  const { generation } = (await cluster.get(ROUTES, SHOP)).metadata;
  const conditions = [{ type: "Accepted", status: "True", observedGeneration: generation }];
  await cluster.request(
    "PATCH",
    "/apis/gateway.networking.k8s.io/v1/namespaces/default/httproutes/shop/status",
    {
      status: { parents: [{ parentRef: { namespace: "gateways", name: "public" }, conditions }] },
    },
  );
  await show("  the route is accepted");
}
