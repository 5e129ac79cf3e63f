// @kubernetes/client-node. It cannot follow a CRD, so that must be there already.
import { Agent } from "node:https";
import {
  CustomObjectsApi,
  KubeConfig,
  KubernetesObjectApi,
  makeInformer,
  PatchStrategy,
  setHeaderOptions,
} from "@kubernetes/client-node";
import { childrenOf, count, countTurn, GROUP, job, newStatus, pool, report } from "./job.js";

const config = new KubeConfig();
config.loadFromCluster();
// By default it makes an agent, and so a TLS connection, for each request.
let agent;
config.createAgent = (_cluster, options) => (agent ??= new Agent({ ...options, keepAlive: true }));

const api = config.makeApiClient(CustomObjectsApi);
const anyKind = KubernetesObjectApi.makeApiClient(config);
const resource = { group: GROUP, version: "v1", plural: job.plural };

const patchStatus = ({ metadata: { namespace, name } }, status) =>
  api.patchNamespacedCustomObjectStatus(
    { ...resource, namespace, name, body: { status } },
    setHeaderOptions("Content-Type", PatchStrategy.MergePatch),
  );

const write = pool(async (object) => {
  await patchStatus(object, newStatus());
  count(object);
});

/** The least that an operator can do: it applies each child, and watches none. */
const applyChildren = pool(async (owner) => {
  const { apiVersion, kind, status } = owner;
  const { namespace, name, uid, generation } = owner.metadata;
  const ownerReferences = [{ apiVersion, kind, name, uid, controller: true }];
  for (const { object } of childrenOf(owner)) {
    const child = { ...object, metadata: { ...object.metadata, namespace, ownerReferences } };
    await anyKind.patch(child, undefined, undefined, "bench", true, PatchStrategy.ServerSideApply);
  }
  if (status?.observedGeneration !== generation) await patchStatus(owner, { observedGeneration: generation });
  countTurn(owner);
});

const handlers = {
  count: { add: count, update: count },
  write: { add: write },
  children: {
    add: applyChildren,
    update: (owner) => owner.status?.observedGeneration === owner.metadata.generation || applyChildren(owner),
  },
};

const informer = makeInformer(config, `/apis/${GROUP}/v1/${job.plural}`, () =>
  api.listClusterCustomObject(resource),
);
for (const [event, handler] of Object.entries(handlers[job.work ?? "count"])) informer.on(event, handler);
informer.on("error", (error) => {
  throw error;
});
await informer.start();
report("running");
