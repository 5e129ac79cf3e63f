// kubernetes-fluent-client, Pepr's client. It cannot follow a CRD, so that must be there already.
import { createRequire } from "node:module";
import { GenericKind, K8s, WatchEvent } from "kubernetes-fluent-client";
import { count, GROUP, job, newStatus, pool, report } from "./job.js";

// It makes an Agent, and so a TLS connection, for each request, and has no setting for that. The first serves all.
const { Agent } = createRequire(import.meta.resolve("kubernetes-fluent-client"))("undici");
const { dispatch } = Agent.prototype;
let first;
Agent.prototype.dispatch = function (...request) {
  first ??= this;
  return dispatch.apply(first, request);
};

const kindOverride = { group: GROUP, version: "v1", kind: `K${job.plural}`, plural: job.plural };
const api = K8s(GenericKind, { kindOverride });

const write = pool(async (object) => {
  const { namespace, name } = object.metadata;
  await api.PatchStatus({ metadata: { namespace, name }, status: newStatus() });
  count(object);
});

const watcher = api.Watch((object, phase) => {
  if (job.work !== "write") count(object);
  else if (phase === "ADDED") void write(object);
});
for (const failure of [WatchEvent.DATA_ERROR, WatchEvent.LIST_ERROR, WatchEvent.NETWORK_ERROR]) {
  // It would catch what a listener throws.
  watcher.events.on(failure, (error) => Promise.reject(error));
}
await watcher.start();
report("running");
