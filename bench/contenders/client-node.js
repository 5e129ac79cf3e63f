// @kubernetes/client-node as its examples use it. It cannot follow a CRD, so that must be there already.
import {
  CustomObjectsApi,
  KubeConfig,
  makeInformer,
  PatchStrategy,
  setHeaderOptions,
} from "@kubernetes/client-node";
import { count, GROUP, job, newStatus, pool, report } from "./job.js";

const config = new KubeConfig();
config.loadFromCluster();
const api = config.makeApiClient(CustomObjectsApi);
const resource = { group: GROUP, version: "v1", plural: job.plural };

const write = pool(async (object) => {
  const { namespace, name } = object.metadata;
  await api.patchNamespacedCustomObjectStatus(
    { ...resource, namespace, name, body: { status: newStatus() } },
    setHeaderOptions("Content-Type", PatchStrategy.MergePatch),
  );
  count(object);
});

const informer = makeInformer(config, `/apis/${GROUP}/v1/${job.plural}`, () =>
  api.listClusterCustomObject(resource),
);
informer.on("add", job.work === "write" ? write : count);
if (job.work !== "write") informer.on("update", count);
informer.on("error", (error) => {
  throw error;
});
await informer.start();
report("running");
