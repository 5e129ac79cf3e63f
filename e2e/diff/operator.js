// The builds of the differential test. `oncrd diff` takes one from the variable BUILD.
import { defineController } from "oncrd";

function childrenOf({ metadata: { name }, spec }, build) {
  const labels = { app: name, ...(build.tier && { tier: build.tier }) };
  const container = {
    name: "app",
    image: `${spec.image}:${build.tag}`,
    env: build.env.map((each) => ({ name: each, value: `${each} of ${name}` })),
  };
  const workload = {
    replicas: build.replicas,
    strategy: build.recreates ? { type: "Recreate" } : undefined,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [container] } },
  };
  const metadata = { name, labels: build.labels };
  const data = build.data;
  return [
    build.map && {
      resource: "configmaps",
      object: { metadata: { ...metadata, name: `${name}-${build.map}` }, data, immutable: build.isImmutable },
      replace: true,
    },
    build.secret && { resource: "secrets", object: { metadata, stringData: { key: build.secret } } },
    build.port && {
      resource: "services",
      object: { metadata, spec: { selector: labels, ports: [{ name: "http", port: build.port }] } },
    },
    { resource: "deployments.apps", object: { metadata, spec: workload }, replace: true, wave: build.wave },
  ];
}

/** Each leaves the same behind however often it runs, and most build on a write of their own. */
const BY_HAND = {
  async createAndPatch(client, key, { data }) {
    if (!(await client.get("configmaps", key))) await client.create("configmaps", { metadata: key });
    await client.patch("configmaps", key, { data: { step: "first" } });
    await client.patch("configmaps", key, { data: { ...data, step: "last" } });
  },
  async applyAndLabel(client, key, { data, tag }) {
    await client.apply("configmaps", { metadata: key, data });
    await client.jsonPatch("configmaps", key, [{ op: "add", path: "/metadata/labels", value: { tag } }]);
  },
  async labelAndApply(client, key, { data, tag }) {
    if (await client.get("configmaps", key))
      await client.patch("configmaps", key, { metadata: { annotations: { tag } } });
    await client.apply("configmaps", { metadata: { ...key, annotations: { tag } }, data });
  },
  async remake(client, key, { tag }) {
    if ((await client.get("configmaps", key))?.data?.made === tag) return;
    await client.delete("configmaps", key);
    await client.create("configmaps", { metadata: key, data: { made: tag } });
  },
  remove: (client, key) => client.delete("configmaps", key),
};
export const WAYS = Object.keys(BY_HAND);

export function controllerOf(build) {
  return defineController({
    name: "app",
    requiresCRD: build.resource,
    owns: ["configmaps", "secrets", "services", "deployments.apps"],
    condition: build.hasCondition ? "Ready" : undefined,
    sharded: build.isSharded,
    ...(build.hasFinalizer && { finalizer: "example.com/app", finalize() {} }),
    async reconcile(app, { children, client, setStatus }) {
      const { namespace, name } = app.metadata;
      if (build.setsStatus) await setStatus({ tag: build.tag });
      await children(childrenOf(app, build));
      await BY_HAND[build.byHand]?.(client, { namespace, name: `${name}-by-hand` }, build);
      if (build.setsStatus) await setStatus({ variables: build.env.length });
    },
  });
}

export default process.env.BUILD ? controllerOf(JSON.parse(process.env.BUILD)) : [];
