// The next release of the example, for the demo's preview. It sets a variable, and has lost its ServiceMonitor.
import { defineController } from "oncrd";
import { ConfigMaps, Deployments, Services } from "oncrd/kinds";
import { deployment, route, service } from "../examples/webapp/controllers/builders.js";
import { WebApps } from "../examples/webapp/controllers/webapp.js";
import { HTTPRoutes, ServiceMonitors } from "../examples/webapp/types/index.js";

export default defineController({
  name: "webapp",
  requiresCRD: WebApps,
  reads: [ConfigMaps],
  owns: [Deployments, Services, HTTPRoutes, ServiceMonitors],
  async reconcile(app, { need, children }) {
    const { host, config } = app.spec;
    const env = config ? (await need(ConfigMaps, config)).data : {};
    await children([
      { resource: Deployments, object: deployment(app, { ...env, TZ: "UTC" }) },
      { resource: Services, object: service(app) },
      host && { resource: HTTPRoutes, object: route(app, host) },
    ]);
  },
});
