import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { dirname, join } from "node:path";
import { waitFor } from "oncrd/testing";
import { hostAccess } from "../../src/kube/credentials/host.js";
import { HttpTransport } from "../../src/kube/transport.js";

const DISCOVERY = ["v2", "v2beta1"]
  .map((v) => `application/json;g=apidiscovery.k8s.io;v=${v};as=APIGroupDiscoveryList`)
  .join();

/** Resolves once discovery shows the group as `Current` or as `Stale`. */
export async function untilDiscovered({ kubeconfig }, group, freshness) {
  const admin = new HttpTransport(() => hostAccess({ kubeconfig }));
  const { signal } = new AbortController();
  await waitFor(async () => {
    const { items } = await admin.request({ path: "/apis", headers: { accept: DISCOVERY }, signal });
    return items.find(({ metadata }) => metadata.name === group)?.versions[0]?.freshness === freshness;
  }).finally(() => admin.close());
}

/**
 * Serves `readings` in the scope's group, with one object called `first`, behind the API server.
 * While it is `down` it answers 503. `writes` has the method of each request that is no GET.
 */
export async function serveAggregatedApi(cluster, { group, namespace }, { down = false } = {}) {
  const apiVersion = `${group}/v1`;
  const readings = { name: "readings", singularName: "reading", kind: "Reading", namespaced: true };
  const answers = {
    [`/apis/${apiVersion}`]: {
      apiVersion: "v1",
      kind: "APIResourceList",
      groupVersion: apiVersion,
      resources: [{ ...readings, verbs: ["list", "watch"] }],
    },
    [`/apis/${apiVersion}/namespaces/${namespace}/readings`]: {
      apiVersion,
      kind: "ReadingList",
      metadata: { resourceVersion: "opaque" },
      items: [{ metadata: { namespace, name: "first", uid: "1", resourceVersion: "opaque" } }],
    },
  };
  const [cert, key] = ["crt", "key"].map((type) =>
    readFileSync(join(dirname(cluster.kubeconfig), `apiserver.${type}`)),
  );
  const writes = [];
  const server = createServer({ cert, key }, (request, response) => {
    if (request.method !== "GET") writes.push(request.method);
    if (down) return void response.writeHead(503).end();
    const { pathname, searchParams } = new URL(request.url, "https://127.0.0.1");
    response.writeHead(answers[pathname] ? 200 : 404, { "content-type": "application/json" });
    if (searchParams.has("watch")) response.flushHeaders();
    else response.end(JSON.stringify(answers[pathname] ?? {}));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  // Endpoints may not hold a loopback address, but an ExternalName may resolve to one.
  const service = { name: "readings", namespace };
  const registration = {
    apiVersion: "apiregistration.k8s.io/v1",
    kind: "APIService",
    metadata: { name: `v1.${group}` },
    spec: {
      group,
      version: "v1",
      groupPriorityMinimum: 100,
      versionPriority: 100,
      insecureSkipTLSVerify: true,
      service: { ...service, port: server.address().port },
    },
  };
  await cluster.apply([
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: service,
      spec: { type: "ExternalName", externalName: "localhost" },
    },
    registration,
  ]);
  return {
    writes,
    unregister: () => cluster.delete(registration),
    async comeUp() {
      down = false;
      // An edit has the API server ask again now, and not within a minute.
      await cluster.apply({ ...registration, spec: { ...registration.spec, versionPriority: 101 } });
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
