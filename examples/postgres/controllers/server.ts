import { defineController } from "oncrd";
import { PodMonitors } from "../types/index.js"; // written by `oncrd types`
import { AdminSecrets, Databases, GROUP, isPaused, Roles, Servers } from "./kinds.js";
import { asAdmin, later } from "./sql.js";

const server = defineController({
  name: "postgres-server",
  requiresCRD: Servers,
  reads: [AdminSecrets, Roles, Databases],
  owns: [PodMonitors],
  condition: "Ready",
  finalizer: `${GROUP}/in-use`,
  concurrency: 4,
  async reconcile(server, ctx) {
    if (isPaused(server)) return ctx.wait("Paused");
    const { exporter } = server.spec;
    const spec = exporter && {
      selector: { matchLabels: exporter.podLabels },
      podMetricsEndpoints: [{ port: exporter.port }],
    };
    await ctx.children([
      spec && { resource: PodMonitors, object: { metadata: { name: server.metadata.name }, spec } },
    ]);
    return asAdmin(server, ctx, async () => later(server));
  },
  async finalize(server, ctx) {
    if (isPaused(server)) return ctx.wait("Paused");
    const users = { namespace: server.metadata.namespace, fields: { "spec.server": server.metadata.name } };
    const { length } = [...(await ctx.list(Roles, users)), ...(await ctx.list(Databases, users))];
    if (length > 0) return ctx.wait("InUse", `Roles and Databases that use it: ${length}`);
  },
});

/** A namespace deletes all its objects at once. This keeps the Secret until the last DROP has been sent. */
const adminSecret = defineController({
  name: "postgres-admin-secret",
  for: AdminSecrets,
  reads: [Servers],
  finalizer: `${GROUP}/in-use`,
  finalizeOnLeave: true,
  reconcile() {},
  async finalize({ metadata: { namespace, name } }, ctx) {
    const [user] = await ctx.list(Servers, { namespace, fields: { "spec.adminSecret": name } });
    if (user) return ctx.wait("InUse", `the Server "${user.metadata.name}" uses it`);
  },
});

export default [server, adminSecret];
