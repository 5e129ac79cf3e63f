// @kubernetes/client-node. It cannot follow a CRD, so that must be there already.
import { Agent } from "node:https";
import {
  AppsV1Api,
  CoreV1Api,
  CustomObjectsApi,
  KubeConfig,
  KubernetesObjectApi,
  makeInformer,
  PatchStrategy,
  setHeaderOptions,
} from "@kubernetes/client-node";
import { operatorOn, SELECTOR } from "./by-hash.js";
import { answerSignals, CHILD_APIS, count, GROUP, job, newStatus, pool, report } from "./job.js";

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

async function inform(path, list, handlers, labelSelector) {
  const informer = makeInformer(config, path, list, labelSelector);
  for (const [event, handler] of Object.entries(handlers)) informer.on(event, handler);
  informer.on("error", (error) => {
    throw error;
  });
  await informer.start();
}

const follow = (handlers) =>
  inform(`/apis/${GROUP}/v1/${job.plural}`, () => api.listClusterCustomObject(resource), handlers);

async function keepChildren() {
  const apply = (_, child) =>
    anyKind.patch(child, undefined, undefined, "bench", true, PatchStrategy.ServerSideApply);
  const { onOwner, onChild, start } = operatorOn({ apply, patchStatus });
  const [apps, core] = [AppsV1Api, CoreV1Api].map((each) => config.makeApiClient(each));
  const lists = {
    deployments: () => apps.listDeploymentForAllNamespaces({ labelSelector: SELECTOR }),
    configmaps: () => core.listConfigMapForAllNamespaces({ labelSelector: SELECTOR }),
    secrets: () => core.listSecretForAllNamespaces({ labelSelector: SELECTOR }),
  };
  answerSignals();
  await Promise.all([
    follow({ add: onOwner, update: onOwner }),
    ...Object.entries(lists).map(([plural, list]) => {
      const store = (child) => onChild(plural, child);
      const handlers = { add: store, update: store, delete: (child) => onChild(plural, child, true) };
      return inform(`${CHILD_APIS[plural]}/${plural}`, list, handlers, SELECTOR);
    }),
  ]);
  start();
}

if (job.work === "children") await keepChildren();
else await follow(job.work === "write" ? { add: write } : { add: count, update: count });
report("running");
