import { defineController, defineCRD } from "oncrd";
import { Deployments, Ingresses, Services } from "oncrd/kinds";
import { z } from "zod";
import { HTTPRoutes, ServiceMonitors } from "../types/index.js"; // written by `oncrd types`
import { deployment, ingress, monitor, route, service } from "./builders.js";

export const WebApps = defineCRD({
  group: "example.com",
  kind: "WebApp",
  versions: { v1: { spec: z.object({ image: z.string(), host: z.string().optional() }) } },
});

export default defineController({
  name: "webapp",
  requiresCRD: WebApps,
  owns: [Deployments, Services, Ingresses, HTTPRoutes, ServiceMonitors],
  sharded: true,
  async reconcile(app, { children, setStatus }) {
    const { host } = app.spec;
    const { condition } = await children([
      { resource: Deployments, object: deployment(app) },
      { resource: Services, object: service(app) },
      { resource: ServiceMonitors, object: monitor(app) }, // made once Prometheus is installed
      host && {
        anyOf: [
          { resource: HTTPRoutes, object: route(app, host) }, // replaces the Ingress once it is accepted
          { resource: Ingresses, object: ingress(app, host) },
        ],
      },
    ]);
    await setStatus({ conditions: [condition] });
  },
});
