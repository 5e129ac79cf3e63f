// What the code assumes of kube-apiserver. A failure here means that a new version behaves otherwise.
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test, vi } from "vitest";
import { presentRevision } from "../../src/cache/present-revision.js";
import { CRDS_PATH } from "../../src/catalog/crds/fetch.js";
import { hostAccess } from "../../src/kube/credentials/host.js";
import { isObjectNotFound, isWarmingUp } from "../../src/kube/errors.js";
import { HttpTransport } from "../../src/kube/transport.js";
import { objectOf, pathOf, standInCRD } from "../support/crds.js";

const cluster = await startCluster();
const connect = (kubeconfig) => new HttpTransport(() => hostAccess({ kubeconfig }));
const admin = connect(cluster.kubeconfig);
const nobody = connect(await cluster.kubeconfigFor({ rules: [] }));
const { signal } = new AbortController();
afterAll(async () => {
  for (const transport of [admin, nobody]) transport.close();
  await cluster.stop();
});
vi.setConfig({ maxConcurrency: 12 });

const TABLE = { accept: "application/json;as=Table;g=meta.k8s.io;v=v1" };
const get = (path, query, headers) => admin.request({ path, query, headers, signal });
const refusalOf = (promise) =>
  promise.then(
    () => undefined,
    (error) => error,
  );
const minor = Number.parseInt((await get("/version")).minor, 10);

async function install(name, options) {
  const crd = standInCRD(name, options);
  await cluster.installCRD(crd);
  return crd;
}

/** Collects events in `events`. `ended` resolves with them when the server ends the watch. */
function watch(path, query, headers) {
  const events = [];
  const request = { path, query: { watch: true, timeoutSeconds: 100, ...query }, headers, signal };
  const ended = admin.watch(request, (event) => events.push(event)).then(() => events);
  ended.catch(() => {});
  return { events, ended };
}

test.concurrent("a missing object's 404 names it, and a missing kind's is plain text", async () => {
  const crd = await install("absents.example.com");
  const ofObject = await refusalOf(get(pathOf(crd, "none")));
  expect(ofObject).toMatchObject({ code: 404, reason: "NotFound", details: { name: "none" } });
  expect(isObjectNotFound(await refusalOf(get(`${CRDS_PATH}/nones.example.com`)))).toBe(true);

  await cluster.uninstallCRD(crd.metadata.name);
  const ofKind = await waitFor(async () => {
    const error = await refusalOf(get(pathOf(crd, "none")));
    return !isObjectNotFound(error) && error;
  });
  expect(ofKind).toMatchObject({ code: 404, reason: "" });
});

test.concurrent("a watch from a revision that the server has not reached is accepted, and stays silent", async () => {
  const path = "/api/v1/namespaces/default/podtemplates";
  const resourceVersion = (await presentRevision(admin, { path }, signal)) + 1_000_000n;
  const query = { resourceVersion, allowWatchBookmarks: true, timeoutSeconds: 4 };
  expect(await watch(path, query).ended).toEqual([]);
});

test.concurrent("the right to list one object by name is enough to learn the present revision", async () => {
  const rules = [{ apiGroups: [""], resources: ["configmaps"], resourceNames: ["one"], verbs: ["list"] }];
  const narrow = connect(await cluster.kubeconfigFor({ rules }));
  const { metadata } = await cluster.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "latest" },
  });
  const target = {
    path: "/api/v1/namespaces/default/configmaps",
    query: { fieldSelector: "metadata.name=one" },
  };
  const revision = await presentRevision(narrow, target, signal).finally(() => narrow.close());
  expect(revision).toBeGreaterThanOrEqual(Number(metadata.resourceVersion));
});

test.concurrent("without rights, an absent kind gets 403, and discovery and /readyz still answer", async () => {
  expect(await refusalOf(nobody.request({ path: "/apis/none.example.com/v1/nones", signal }))).toMatchObject({
    code: 403,
  });
  expect(await nobody.request({ path: "/readyz", signal })).toBe("ok");
  const accept = `application/json;g=apidiscovery.k8s.io;v=${minor < 30 ? "v2beta1" : "v2"};as=APIGroupDiscoveryList`;
  let etag = "";
  const onResponse = ({ headers }) => {
    etag = headers.etag;
  };
  const list = await nobody.request({ path: "/api", headers: { accept }, onResponse, signal });
  expect(list.kind).toBe("APIGroupDiscoveryList");
  const again = nobody.request({ path: "/api", headers: { accept, "if-none-match": etag }, signal });
  expect(await refusalOf(again)).toMatchObject({ code: 304 });
});

// Before 1.31 the server makes such a request wait.
test.concurrent.skipIf(minor < 31)(
  "a watch cache that cannot fill answers with the 429 that means warming up",
  async () => {
    // No race is needed: with nothing to convert its one object, the cache of v2 never becomes ready.
    const webhook = {
      conversionReviewVersions: ["v1"],
      clientConfig: { url: `${cluster.server}/no-webhook` },
    };
    const crd = await install("colds.example.com", { versions: ["v1", "v2"] });
    await cluster.apply(objectOf(crd, "one"));
    await cluster.apply({ ...crd, spec: { ...crd.spec, conversion: { strategy: "Webhook", webhook } } });
    const path = pathOf(crd).replace("/v1/", "/v2/");
    expect(await waitFor(() => refusalOf(get(path, { limit: 500 })))).toMatchObject({
      code: expect.toBeOneOf([429, 500]),
    });

    const error = await refusalOf(watch(path, { resourceVersion: 1 }).ended);
    expect(error).toMatchObject({ code: 429, details: { retryAfterSeconds: expect.any(Number) } });
    expect(isWarmingUp(error)).toBe(true);
  },
);

test.concurrent("a Table watch of CRDs gives a name and a version in each event", async () => {
  const query = { includeObject: "None", labelSelector: "table=yes" };
  const { metadata, rows } = await get(CRDS_PATH, query, TABLE);
  expect(rows ?? []).toEqual([]);
  const from = { ...query, resourceVersion: metadata.resourceVersion };
  const { events } = watch(CRDS_PATH, from, TABLE);
  const name = "tables.example.com";
  await install(name, { labels: { table: "yes" } });
  const { resourceVersion } = (await get(`${CRDS_PATH}/${name}`)).metadata;
  await cluster.uninstallCRD(name);
  await waitFor(() => events.at(-1)?.type === "DELETED");

  expect(events[0].type).toBe("ADDED");
  for (const { object } of events)
    expect(object.rows).toEqual([{ cells: [name, expect.any(String)], object: null }]);
  const versions = events.map(({ object }) => Number(object.metadata.resourceVersion));
  expect(versions).toContain(Number(resourceVersion));
  expect(versions).toEqual([...new Set(versions)].sort((a, b) => a - b));
});

// 1.29 sends none on a watch of CRDs this short, which costs at most a new list.
test.concurrent.skipIf(minor <= 29)(
  "a Table watch ends with a bookmark past the changes that it did not select",
  async () => {
    const query = { includeObject: "None", labelSelector: "selects=nothing" };
    const { resourceVersion } = (await get(CRDS_PATH, query, TABLE)).metadata;
    await install("unselecteds.example.com");
    const quiet = { ...query, resourceVersion, allowWatchBookmarks: true, timeoutSeconds: 5 };
    const bookmark = await waitFor(async () => (await watch(CRDS_PATH, quiet, TABLE).ended)[0], {
      timeoutMs: 60_000,
    });
    expect(bookmark.type).toBe("BOOKMARK");
    expect(Number(bookmark.object.metadata.resourceVersion)).toBeGreaterThan(Number(resourceVersion));
  },
);

test.concurrent("a version that is too old gets 200 and then a 410 event, in a Table watch too", async () => {
  const path = pathOf(await install("olds.example.com"));
  for (const headers of [undefined, TABLE]) {
    const events = await waitFor(() => watch(path, { resourceVersion: 1, timeoutSeconds: 5 }, headers).ended);
    expect(events).toMatchObject([{ type: "ERROR", object: { kind: "Status", code: 410 } }]);
  }
});

test.concurrent("a change of a CRD's spec ends its watches, and a change of its labels does not", async () => {
  const crd = await install("edits.example.com");
  const patchCrd = (patch) => cluster.request("PATCH", `${CRDS_PATH}/${crd.metadata.name}`, patch);
  const open = await waitFor(async () => {
    const attempt = watch(pathOf(crd), {
      resourceVersion: (await get(pathOf(crd), { limit: 1 })).metadata.resourceVersion,
    });
    await cluster.apply(objectOf(crd, "one", { spec: { nonce: Math.random() } }));
    await Promise.race([attempt.ended, waitFor(() => attempt.events.length > 0, { timeoutMs: 5000 })]);
    return /ADDED|MODIFIED/.test(attempt.events[0].type) && attempt;
  });
  await patchCrd({ metadata: { labels: { edited: "yes" } } });
  await cluster.apply(objectOf(crd, "two"));
  await waitFor(() => open.events.some(({ object }) => object.metadata.name === "two"));

  await patchCrd({ spec: { names: { shortNames: ["ed"] } } });
  let over = false;
  void open.ended.then(() => (over = true));
  await waitFor(() => over);
});

test.concurrent("a Terminating CRD stays Established and takes patches, but no new objects", async () => {
  const crd = await install("endings.example.com");
  await cluster.apply(objectOf(crd, "held", { metadata: { finalizers: ["example.com/hold"] } }));
  await cluster.delete(crd);
  await cluster.waitForCondition(crd, "Terminating");
  await waitFor(async () => (await get(pathOf(crd, "held"))).metadata.deletionTimestamp);
  await cluster.waitForCondition(crd, "Established");

  const create = () => refusalOf(cluster.request("POST", pathOf(crd), objectOf(crd, "new")));
  expect(await waitFor(create)).toMatchObject({
    code: expect.toBeOneOf([403, 405]),
    message: expect.stringContaining("terminating"),
  });
  await cluster.request("PATCH", pathOf(crd, "held"), { metadata: { finalizers: null } });
});

test.concurrent("a write with another UID is refused, except by the status subresource, which checks only the version", async () => {
  const crd = await install("uids.example.com");
  await cluster.apply(objectOf(crd, "one"));
  const path = pathOf(crd, "one");
  const uid = "00000000-0000-0000-0000-000000000000";
  const patch = (at, metadata) =>
    refusalOf(cluster.request("PATCH", at, { metadata, spec: { a: 1 }, status: { a: 1 } }));

  expect(await patch(path, { uid })).toMatchObject({ code: expect.toBeOneOf([409, 422]) });
  expect(await patch(`${path}/status`, { uid })).toBeUndefined();
  expect(await patch(`${path}/status`, { uid, resourceVersion: "1" })).toMatchObject({ code: 409 });
  const refused = await refusalOf(cluster.request("DELETE", path, { preconditions: { uid } }));
  expect(refused).toMatchObject({ code: 409, message: expect.stringContaining(uid) });
});

test.concurrent("versions are numbers from one sequence, across CRDs and their objects", async () => {
  const crd = await install("orders.example.com");
  const object = await cluster.apply(objectOf(crd, "one"));
  const edited = await cluster.request("PATCH", `${CRDS_PATH}/${crd.metadata.name}`, {
    metadata: { labels: { a: "b" } },
  });
  const later = await cluster.apply(objectOf(crd, "two"));
  const [first, second, third] = [object, edited, later].map(({ metadata }) =>
    Number(metadata.resourceVersion),
  );
  expect([first < second, second < third]).toEqual([true, true]);
});
