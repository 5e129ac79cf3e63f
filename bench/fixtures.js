export const GROUP = "bench.oncrd.dev";
export const CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

export function crdOf(plural, properties = {}) {
  const open = { type: "object", "x-kubernetes-preserve-unknown-fields": true };
  const schema = {
    openAPIV3Schema: { type: "object", properties: { spec: open, status: open, ...properties } },
  };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: "Namespaced",
      names: { plural, kind: `K${plural}` },
      versions: [{ name: "v1", served: true, storage: true, schema, subresources: { status: {} } }],
    },
  };
}

/** With a schema of 100 kB, and the copy of it that `kubectl apply` leaves in an annotation. */
export function largeCrdOf(plural) {
  const field = { type: "string", description: "A field that is explained at some length. ".repeat(23) };
  const crd = crdOf(
    plural,
    Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`field${index}`, field])),
  );
  crd.metadata.annotations = { "kubectl.kubernetes.io/last-applied-configuration": JSON.stringify(crd) };
  return crd;
}

/** About 1.2 kB as the server returns it, with its managedFields. */
function objectOf(plural, index) {
  const name = `object-${index}`;
  return {
    apiVersion: `${GROUP}/v1`,
    kind: `K${plural}`,
    metadata: {
      name,
      labels: { app: name, tier: "backend" },
      annotations: { "example.com/owner": `team-${index % 50}` },
    },
    spec: {
      image: `example.com/team-${index % 50}/${name}:1.${index % 100}.0`,
      replicas: 3,
      ports: [
        { name: "http", port: 8080 },
        { name: "metrics", port: 9090 },
      ],
      env: Array.from({ length: 4 }, (_, each) => ({
        name: `SETTING_${each}`,
        value: `value-${each}-of-${name}`,
      })),
      resources: { cpu: "100m", memory: "128Mi" },
    },
  };
}

export const objectPath = (plural, index) => `/apis/${GROUP}/v1/namespaces/default/${plural}/object-${index}`;

/** Calls `work` with each index from `from` up to `to`, several at a time. */
export async function forEachIndex(from, to, work, atOnce = 8) {
  let next = from;
  const worker = async () => {
    while (next < to) await work(next++);
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
}

export const range = (length) => Array.from({ length }, (_, index) => index);

/** Gives each of these objects a spec that it has not had. */
export function changeObjects(cluster, plural, indexes) {
  const patch = { spec: { replicas: Date.now() } };
  const write = (nth) => cluster.request("PATCH", objectPath(plural, indexes[nth]), patch);
  return forEachIndex(0, indexes.length, write, 4);
}

/** Installs a CRD with this many objects, unless it is there. Resolves with its plural. */
export async function seed(cluster, count, plural = `objects${count}`) {
  if (await cluster.get(crdOf(plural))) return plural;
  await cluster.installCRD(crdOf(plural));
  await forEachIndex(0, count, (index) =>
    cluster.request(
      "PATCH",
      `${objectPath(plural, index)}?fieldManager=bench`,
      objectOf(plural, index),
      "application/apply-patch+yaml",
    ),
  );
  return plural;
}
