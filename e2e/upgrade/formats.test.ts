// Today's code on the objects that releases left in a cluster.
import { randomUUID } from "node:crypto";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineController, defineWebhook, resource, setCondition } from "oncrd";
import { mirror, serviceMonitors, stacks } from "oncrd/controllers";
import { startCluster } from "oncrd/testing";
import { afterAll, describe, expect, test } from "vitest";
import { makeCertificate } from "../../src/servers/webhooks/certificate/make.js";
import { eventually } from "../authoring/support.js";
import { base64, controllerOf, manage, samplesOf } from "../manager/support.js";
import { project } from "../support/cli.js";
import { startProxy } from "../support/proxy.js";
import { servedBy } from "../webhooks/installation.js";
import { restore } from "./restore.js";

const file = (path: string) => new URL(path, import.meta.url);
const named = (kind: string, name: string, metadata = {}) => ({
  apiVersion: "v1",
  kind,
  metadata: { name, ...metadata },
});

const cluster = await startCluster();
afterAll(() => cluster.stop());
await cluster.installCRD(
  ["../../manifests/crds/mirrors.yaml", "../../demo/crds/servicemonitors.yaml", "user-crds.yaml"].map(file),
);
await cluster.apply([named("Namespace", "shop"), named("Namespace", "blog", { labels: { wants: "theme" } })]);

const restored = (path: string, replacements?: Record<string, string>) =>
  restore(cluster, file(`${path}.yaml`), replacements);

const patch = ({ kind, metadata: { name, namespace = "default" } }, change: object) =>
  cluster.kubectl("patch", kind, name, "-n", namespace, "--type=merge", "-p", JSON.stringify(change));

const gone = (object) => eventually(async () => expect(await cluster.get(object)).toBeUndefined());

/** Whole objects are compared, so a new UID or resourceVersion counts. */
async function expectUntouched(...objects) {
  expect(await Promise.all(objects.map((object) => cluster.get(object)))).toEqual(objects);
}

/** Runs a controller until one reconcile has succeeded, and stops it. */
async function reconcileWith(context, controller, options = {}) {
  const controllers = [controller];
  const running = await manage(context, cluster, {
    controllers,
    metricsBindAddress: "127.0.0.1:0",
    ...options,
  });
  const successes = `controller_runtime_reconcile_total{controller="${controller.name}",result="success"}`;
  await eventually(async () => {
    const [, scrape] = await running.get("/metrics", "metrics");
    expect(samplesOf(scrape)[successes]).toBeGreaterThan(0);
  });
  await running.stop();
  expect(running.lines({ level: "error" })).toEqual([]);
}

describe.concurrent("the bundled controllers", () => {
  test("a Mirror and its copy are left as they are, and the copy is updated and removed", async (context) => {
    const [theme, source, copy] = await restored("format-1/mirror");
    await reconcileWith(context, mirror);
    await expectUntouched(theme, source, copy);

    await patch(source, { data: { color: "blue" } });
    await reconcileWith(context, mirror);
    const { uid, labels, ownerReferences } = copy.metadata;
    const updated = await cluster.get(copy);
    expect(updated).toMatchObject({ metadata: { uid, ownerReferences }, data: { color: "blue" } });
    expect(updated.metadata.labels).toEqual(labels);

    await patch(theme, { spec: { namespaceSelector: { matchLabels: { wants: "nothing" } } } });
    await reconcileWith(context, mirror);
    expect(await cluster.get(copy)).toBeUndefined();
    expect((await cluster.get(theme)).status).toEqual({
      copies: 0,
      conditions: [{ ...theme.status.conditions[0], observedGeneration: 2 }],
    });
  });

  test("a ServiceMonitor is left as it is, loses a label with its Service, and is removed", async (context) => {
    const namespace = "monitored";
    await cluster.apply(named("Namespace", namespace));
    const [service, monitor] = await restored("format-1/service-monitor", { '"default"': `"${namespace}"` });
    await reconcileWith(context, serviceMonitors, { namespace });
    await expectUntouched(service, monitor);

    await patch(service, { metadata: { labels: { app: null, team: "shop" } } });
    await reconcileWith(context, serviceMonitors, { namespace });
    const { metadata, spec } = await cluster.get(monitor);
    expect(metadata.uid).toBe(monitor.metadata.uid);
    expect(spec.selector).toEqual({ matchLabels: { team: "shop" } });

    await patch(service, { metadata: { annotations: null } });
    await reconcileWith(context, serviceMonitors, { namespace });
    expect(await cluster.get(monitor)).toBeUndefined();
  });

  test("stacks are left as they are, and prune only what they made and no longer declare", async (context) => {
    const manifest = (kind, name, data?, metadata?) =>
      JSON.stringify({ ...named(kind, name, metadata), data });
    const files = {
      "stacks/web/settings.yaml": manifest("ConfigMap", "settings", { color: "red", size: "large" }),
      "stacks/web/adopted.yaml": manifest("ConfigMap", "adopted", { color: "red" }),
      "stacks/web/reader.yaml": manifest("ServiceAccount", "reader", undefined, { namespace: "shop" }),
      "stacks/jobs/schedule.yaml": manifest("ConfigMap", "schedule", { at: "noon" }),
    };
    const directory = join(project(files, context.onTestFinished), "stacks");
    const start = () => manage(context, cluster, { controllers: [stacks({ directory, pruneDelayMs: 100 })] });
    const objects = await restored("format-1/stacks", { "/etc/stacks": directory });
    const [web, settings, adopted, reader, jobs, schedule] = objects;
    const bystander = await cluster.apply(named("ServiceAccount", "bystander", { namespace: "shop" }));

    const first = await start();
    for (const instance of ["web", "jobs"]) await first.waitForState("stacks", "running", { instance });
    await first.stop();
    // Kubernetes 1.29 stores a new version for any apply with an empty map, as the adopted object's annotations are.
    const { minor } = await cluster.request("GET", "/version");
    await expectUntouched(...objects.filter((object) => minor !== "29" || object !== adopted));

    // With no operator running, only the stored parents can tell the next one what there is to prune.
    for (const path of ["web/reader.yaml", "web/adopted.yaml", "jobs"])
      rmSync(join(directory, path), { recursive: true });
    writeFileSync(join(directory, "web/settings.yaml"), manifest("ConfigMap", "settings", { color: "red" }));
    await start();
    for (const object of [reader, schedule, jobs]) await gone(object);
    await eventually(async () =>
      expect((await cluster.get(web)).metadata).toMatchObject({
        uid: web.metadata.uid,
        annotations: { "applyset.kubernetes.io/contains-group-kinds": "ConfigMap" },
      }),
    );
    const [kept, released] = await Promise.all([settings, adopted].map((each) => cluster.get(each)));
    expect([kept.metadata.uid, kept.data]).toEqual([settings.metadata.uid, { color: "red" }]);
    expect([released.metadata.uid, released.data]).toEqual([adopted.metadata.uid, adopted.data]);
    expect(released.metadata.labels).toBeUndefined();
    await expectUntouched(bystander);
  });
});

describe.concurrent.for([
  { fixture: "bucket", name: "buckets", home: "default" },
  { fixture: "volume", name: "volumes", home: "shop" },
])("a user's controller of $name", ({ fixture, name, home }) => {
  const Kind = resource(`${name}.example.com`, { labelSelector: "tier=gold" });
  const READY = { type: "Ready", status: "True", reason: "Provisioned" };
  const FULL = { type: "Ready", status: "False", reason: "Full" };

  /** With no arguments, the reconcile that made the fixture. */
  const applying =
    (fields: object = { region: "north" }, condition = READY) =>
    async (object, { client }) => {
      const { metadata, spec, status } = object;
      const data = { size: spec.size, ...fields };
      await client.apply("configmaps", { metadata: { name: metadata.name }, data }, { owner: object });
      const observed = { ...condition, observedGeneration: metadata.generation };
      await client.applyStatus(Kind, object, {
        ...data,
        conditions: setCondition(status?.conditions, observed),
      });
    };

  /** The object and its child, in a namespace of the test's own. */
  async function setUp(context) {
    const namespace = randomUUID();
    await cluster.apply(named("Namespace", namespace));
    const [object, child] = await restored(`format-1/${fixture}`, { [`"${home}"`]: `"${namespace}"` });
    const finalized: string[] = [];
    const controllerWith = (reconcile) =>
      defineController({
        name,
        requiresCRD: Kind,
        owns: ["configmaps"],
        finalizer: "example.com/storage",
        // It was the default of the release that made the fixture.
        finalizeOnLeave: true,
        reconcile,
        finalize: ({ metadata }) => void finalized.push(metadata.uid),
      });
    return {
      object,
      child,
      finalized,
      reconcile: (hook) => reconcileWith(context, controllerWith(hook), { namespace }),
      start: () => manage(context, cluster, { controllers: [controllerWith(applying())], namespace }),
    };
  }

  test("the same program changes neither the object nor its child", async (context) => {
    const { object, child, finalized, reconcile } = await setUp(context);
    await reconcile(applying());
    await expectUntouched(object, child);
    expect(finalized).toEqual([]);
  });

  test("a field that is no longer applied goes from the child and from the status", async (context) => {
    const { object, child, reconcile } = await setUp(context);
    await reconcile(applying({}));
    const { metadata, data } = await cluster.get(child);
    expect([metadata.uid, data]).toEqual([child.metadata.uid, { size: "small" }]);
    expect((await cluster.get(object)).status).toEqual({
      size: "small",
      conditions: object.status.conditions,
    });
  });

  test("the condition keeps its time until its status changes", async (context) => {
    const { object, reconcile } = await setUp(context);
    const [stored] = object.status.conditions;
    await patch(object, { spec: { size: "large" } });
    await reconcile(applying());
    expect((await cluster.get(object)).status.conditions).toEqual([{ ...stored, observedGeneration: 2 }]);

    await reconcile(applying({}, FULL));
    const { conditions } = (await cluster.get(object)).status;
    expect(conditions).toMatchObject([FULL]);
    expect(conditions[0].lastTransitionTime).not.toBe(stored.lastTransitionTime);
  });

  test("setStatus takes over the status that applyStatus wrote", async (context) => {
    const { object, reconcile } = await setUp(context);
    const [stored] = object.status.conditions;
    const setting = (fields) => reconcile((_, { setStatus }) => setStatus(fields));
    const status = async () => (await cluster.get(object)).status;
    await setting({ size: "small", conditions: [READY] });
    await expectUntouched(object);

    const saved = { type: "Saved", status: "True", reason: "Copied" };
    await setting({ conditions: [saved] });
    expect(await status()).toEqual({
      ...object.status,
      conditions: [stored, expect.objectContaining(saved)],
    });

    await setting({ region: null, conditions: [FULL] });
    const { conditions, ...fields } = await status();
    expect(fields).toEqual({ size: "small" });
    expect(conditions).toMatchObject([FULL, saved]);
    expect(conditions[0].lastTransitionTime).not.toBe(stored.lastTransitionTime);
  });

  test("the child counts as its owner's, so it needs no adopting and no other may take it", async (context) => {
    const { object, child, reconcile } = await setUp(context);
    const { name, namespace } = child.metadata;
    const rival = await cluster.apply(named("Secret", "rival", { namespace }));
    let refusal: unknown;
    await reconcile(async (owner, { client }) => {
      const wanted = { metadata: { name }, data: child.data };
      await client.apply("configmaps", wanted, { owner, adopt: false });
      refusal = await client.apply("configmaps", wanted, { owner: rival }).catch((error) => error);
    });
    const message = expect.stringContaining(`controlled by the ${object.kind} "photos"`);
    expect(refusal).toMatchObject({ code: 409, message });
    await expectUntouched(child);
  });

  test("the child is found by its owner, and wakes it", async (context) => {
    const { child, reconcile, start } = await setUp(context);
    const found: string[] = [];
    await reconcile((owner, { cache }) => {
      found.push(...cache.list("configmaps", { owner }).map(({ metadata }) => metadata.uid));
    });
    expect(found).toEqual([child.metadata.uid]);

    await start();
    // Twice, since the first repair may be the reconcile that a start brings.
    for (const size of ["edited", "edited again"]) {
      await patch(child, { data: { size } });
      await eventually(async () => expect((await cluster.get(child)).data).toEqual(child.data));
    }
    const { uid, ownerReferences } = child.metadata;
    expect((await cluster.get(child)).metadata).toMatchObject({ uid, ownerReferences });
  });

  for (const [what, hasLeft] of [
    ["an object that was deleted", false],
    ["an object that left the selector and was deleted", true],
  ]) {
    test(`${what} during the upgrade is finalized, and goes`, async (context) => {
      const { object, finalized, start } = await setUp(context);
      if (hasLeft) await patch(object, { metadata: { labels: null } });
      await cluster.delete(object);
      await start();
      await gone(object);
      expect(finalized).toContain(object.metadata.uid);
    });
  }

  test("an object that left the selector during the upgrade is finalized, and stays", async (context) => {
    const { object, finalized, start } = await setUp(context);
    await patch(object, { metadata: { labels: null } });
    await start();
    await eventually(async () => expect((await cluster.get(object)).metadata.finalizers).toBeUndefined());
    expect(finalized).toContain(object.metadata.uid);
  });
});

test.concurrent("children are settled, go once they are not listed, and a kept one awaits its owner", async (context) => {
  // A child's digest covers its namespace.
  const namespace = "albums";
  await cluster.apply(named("Namespace", namespace));
  const [owner, settings, login, index] = await restored("format-2/children");
  const proxy = await startProxy(cluster);
  context.onTestFinished(() => proxy.stop());
  const listing = (...list) =>
    reconcileWith(
      context,
      defineController({
        name: "albums",
        requiresCRD: "buckets.example.com",
        owns: ["configmaps", "secrets"],
        reconcile: async (_, { children }) => void (await children(list)),
      }),
      { namespace, kubeconfig: proxy.kubeconfig },
    );
  const kept = (data) => ({
    resource: "configmaps",
    object: { metadata: { name: "index" }, data },
    keep: true,
  });

  await listing(
    {
      resource: "configmaps",
      object: { metadata: { name: "settings", labels: { app: "album" } }, data: settings.data },
    },
    { resource: "secrets", object: { metadata: { name: "login" }, stringData: { user: "guest" } } },
    kept(index.data),
  );
  expect(proxy.matching(({ method }) => method !== "GET")).toEqual([]);

  await listing();
  for (const child of [settings, login]) expect(await cluster.get(child)).toBeUndefined();
  await expectUntouched(index);

  await cluster.delete(owner);
  await cluster.apply({ ...named("Bucket", "holiday", { namespace }), apiVersion: owner.apiVersion });
  await listing(kept({ pages: "13" }));
  const { metadata, data } = await cluster.get(index);
  expect([metadata.uid, metadata.ownerReferences, data]).toEqual([
    index.metadata.uid,
    undefined,
    { pages: "13" },
  ]);
});

describe.concurrent("the webhook certificate's Secret", () => {
  /** Restores it in a namespace of the test's own, and runs a replica on it. */
  async function serveFrom(context, fixture: string) {
    const namespace = randomUUID();
    await cluster.apply(named("Namespace", namespace));
    const make = () => makeCertificate([`hooks.${namespace}.svc`]);
    const [tls, next] = [await make(), fixture === "certificate-renewing" ? await make() : undefined];
    const [secret] = await restored(`format-2/${fixture}`, {
      '"operator': `"${namespace}`,
      $CA_CRT: base64(tls.ca + (next?.ca ?? "")),
      $TLS_CRT: base64(tls.cert),
      $TLS_KEY: base64(tls.key),
      ...(next && { $NEXT_CRT: base64(next.cert), $NEXT_KEY: base64(next.key) }),
    });
    const running = await manage(context, cluster, {
      controllers: [defineWebhook({ name: "buckets", for: "buckets.example.com", validate() {} })],
      webhookBindAddress: "127.0.0.1:0",
      webhookCertSecret: "cert",
      webhookService: `${namespace}/hooks`,
    });
    const serves = ({ cert }) => eventually(async () => expect(await servedBy(running)).toBe(cert));
    return { secret, tls, next, running, serves };
  }

  test("is served and left as it is", async (context) => {
    const { secret, tls, running, serves } = await serveFrom(context, "certificate");
    await serves(tls);
    await running.stop();
    await expectUntouched(secret);
  });

  test("has the renewal finished that was under way", async (context) => {
    const { secret, next, serves } = await serveFrom(context, "certificate-renewing");
    await serves(next);
    const { metadata, data } = await cluster.get(secret);
    expect(metadata.uid).toBe(secret.metadata.uid);
    const { "ca.crt": cas, "next.crt": cert, "next.key": key } = secret.data;
    expect(data).toEqual({ "ca.crt": cas, "tls.crt": cert, "tls.key": key });
  });
});

describe.concurrent("leader election", () => {
  /** Becomes the leader by a stored Lease, and returns the reads and writes of it that this took. */
  async function takeOver(context, lease) {
    const { name, uid } = lease.metadata;
    const proxy = await startProxy(cluster);
    context.onTestFinished(() => proxy.stop());
    const running = await manage(context, cluster, {
      controllers: [controllerOf("leading")],
      kubeconfig: proxy.kubeconfig,
      leaderElect: true,
      leaderElectionId: name,
      // It polls so rarely that only the stored duration can end its wait in a test.
      leaderElectLeaseDurationMs: 900_000,
      leaderElectRenewDeadlineMs: 600_000,
      leaderElectRetryPeriodMs: 300_000,
    });
    await running.waitForState("leading", "running");
    const { identity } = await running.waitForLine({ message: "became the leader" });
    expect(await cluster.get(lease)).toMatchObject({
      metadata: { uid },
      spec: { holderIdentity: identity, leaseTransitions: 1 },
    });
    return proxy.matching(`/leases/${name}`);
  }

  test("a killed leader's Lease is taken only when it has run out", async (context) => {
    const [lease] = await restored("format-1/lease-held");
    const requests = await takeOver(context, lease);
    // Its times are by another machine's clock, so its duration counts from the first read.
    const waitedMs = requests.find(({ method }) => method === "PUT").time - requests[0].time;
    expect(waitedMs).toBeGreaterThanOrEqual(lease.spec.leaseDurationSeconds * 1000 - 10);
  });

  test("a released Lease is taken as soon as it is read", async (context) => {
    const [lease] = await restored("format-1/lease-released");
    const [read, write] = await takeOver(context, lease);
    expect([read.method, write.method]).toEqual(["GET", "PUT"]);
  });
});
