import { defineController, defineCRD } from "oncrd";
import { ConfigMaps, Deployments, Ingresses, Services } from "oncrd/kinds";
import { z } from "zod";
import { HTTPRoutes, ServiceMonitors } from "../types/index.js"; // written by `oncrd types`
import { deployment, ingress, monitor, route, service } from "./builders.js";

export const WebApps = defineCRD({
  group: "example.com",
  kind: "WebApp",
  versions: {
    v1: { spec: z.object({ image: z.string(), host: z.string().optional(), config: z.string().optional() }) },
  },
});

export default defineController({
  name: "webapp",
  requiresCRD: WebApps,
  reads: [ConfigMaps],
  owns: [Deployments, Services, Ingresses, HTTPRoutes, ServiceMonitors],
  condition: "Ready",
  async reconcile(app, { need, children }) {
    const { host, config } = app.spec;
    const env = config ? (await need(ConfigMaps, config)).data : {}; // waits for it, and follows each edit
    await children([
      { resource: Deployments, object: deployment(app, env) },
      { resource: Services, object: service(app) },
      { resource: ServiceMonitors, object: monitor(app) }, // made once Prometheus is installed
      host && {
        anyOf: [
          { resource: HTTPRoutes, object: route(app, host) }, // replaces the Ingress once it is accepted
          { resource: Ingresses, object: ingress(app, host) },
        ],
      },
    ]);
  },
});
