import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { makeCertificate } from "../../src/servers/webhooks/certificate/make.js";
import { base64 } from "../manager/support.js";
import { install, servedBy } from "./installation.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const DAY_MS = 86_400_000;
const inDays = (days: number) => new Date(Date.now() + days * DAY_MS);
const SECRETS = (namespace: string) => `/api/v1/namespaces/${namespace}/secrets/cert`;

/** The stored format, written out. */
const storedSecret = (namespace: string, { ca, cert, key }) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: {
    namespace,
    name: "cert",
    labels: { "app.kubernetes.io/managed-by": "oncrd" },
    annotations: {
      "oncrd.dev/webhook-service": `${namespace}/hooks`,
      "oncrd.dev/serving-since": "2026-01-01T00:00:00.000Z",
    },
  },
  type: "Opaque",
  data: { "ca.crt": base64(ca), "tls.crt": base64(cert), "tls.key": base64(key) },
});

/** Waits until they all serve the Secret's certificate, which is not `old`. */
const agreeOnNew = (operator, replicas, old?: string) =>
  waitFor(
    async () => {
      const stored = await operator.stored();
      const served = await Promise.all(replicas.map(servedBy));
      return stored["tls.crt"] !== old && served.every((each) => each === stored["tls.crt"]) && stored;
    },
    { timeoutMs: 90_000 },
  );

const working = (operator) => waitFor(() => operator.write("first", 1).then(() => true));

test.concurrent("replicas agree on one certificate, and a CRD that comes later gets its CA", async (context) => {
  const operator = await install(context, cluster, "first", { confined: true });
  const replicas = await Promise.all([operator.start(), operator.start()].map(operator.ready));
  const stored = await agreeOnNew(operator, replicas);
  expect(await operator.bundles()).toEqual([stored["ca.crt"], stored["ca.crt"]]);
  expect(await cluster.get(operator.secret)).toMatchObject({
    type: "Opaque",
    metadata: { annotations: { "oncrd.dev/webhook-service": "first/hooks" } },
  });
  expect(Object.keys(stored)).toEqual(["ca.crt", "tls.crt", "tls.key"]);

  await cluster.installCRD(operator.crd);
  await working(operator);
  await waitFor(() => operator.write("short", -1).catch(({ message }) => message.includes("too short")));

  // As `kubectl replace` or a sync does.
  const [validating] = operator.configurations;
  await cluster.delete(validating);
  await cluster.apply(validating);
  await context.expect.poll(operator.bundles).toEqual(Array(3).fill(stored["ca.crt"]));
  expect(await operator.stored()).toEqual(stored);
  for (const replica of replicas) {
    const { code, stderr } = await replica.stop();
    expect(code).toBe(0);
    expect(replica.lines({ level: /warn|error/ })).toEqual([]);
    for (const key of [stored["tls.key"].split("\n")[2], base64(stored["tls.key"]).slice(60, 120)])
      expect(stderr).not.toContain(key);
  }
  expect(replicas.map(({ stdout }) => stdout)).toContain("loaded X.509\n");
});

test.concurrent("a renewal waits until its CA is trusted everywhere, and fails no request", async (context) => {
  const operator = await install(context, cluster, "renewal");
  const old = await makeCertificate([operator.host], { notBefore: inDays(-300), notAfter: inDays(65) });
  await cluster.apply(storedSecret("renewal", old));
  const crd = structuredClone(operator.crd);
  crd.spec.conversion.webhook.clientConfig.caBundle = base64(old.ca);
  await cluster.installCRD(crd);
  // Without the right to patch the CRD, the renewal cannot go on.
  const role = operator.roles.at(-1);
  await cluster.apply({
    ...role,
    rules: role.rules.filter(({ apiGroups }) => apiGroups[0] !== "apiextensions.k8s.io"),
  });

  const replicas = await Promise.all([operator.start(), operator.start()].map(operator.ready));
  for (const replica of replicas) await replica.waitForLine({ level: "warn", error: /oncrd rbac/ });
  await working(operator);
  const writes = operator.stream();
  await waitFor(async () => (await operator.stored())["next.crt"]);
  await writes.more(20);
  expect(await Promise.all(replicas.map(servedBy))).toEqual([old.cert, old.cert]);

  await cluster.apply(role);
  const renewed = await agreeOnNew(operator, replicas, old.cert);
  await writes.more(20);
  expect(renewed["ca.crt"]).toContain(old.ca);
  expect(await operator.bundles()).toEqual(Array(3).fill(renewed["ca.crt"]));

  // An hour on, the old CA goes.
  const annotations = { "oncrd.dev/serving-since": inDays(-1 / 24).toISOString() };
  await cluster.request("PATCH", SECRETS("renewal"), { metadata: { annotations } });
  await context.expect.poll(operator.bundles).toEqual(Array(3).fill(renewed["ca.crt"].replace(old.ca, "")));
  await writes.more(20);
  expect(await writes.end()).toEqual([]);
});

test.concurrent("a deleted or spoiled Secret is made again, with no failed request", async (context) => {
  const operator = await install(context, cluster, "repair");
  await cluster.installCRD(operator.crd);
  const replicas = [await operator.ready(operator.start())];
  const first = await agreeOnNew(operator, replicas);
  await working(operator);
  const writes = operator.stream();

  await cluster.delete(operator.secret);
  replicas.push(await operator.ready(operator.start()));
  const second = await agreeOnNew(operator, replicas, first["tls.crt"]);

  await cluster.request("PATCH", SECRETS("repair"), { data: { "ca.crt": base64("spoiled") } });
  await agreeOnNew(operator, replicas, second["tls.crt"]);
  await writes.more(10);
  expect(await writes.end()).toEqual([]);
});

test.concurrent("a replica is replaced with no failed request, though the Service learns of it late", async (context) => {
  const operator = await install(context, cluster, "rolling", { keepAlive: true });
  await cluster.installCRD(operator.crd);
  const leaving = await operator.ready(operator.start("--webhook-shutdown-delay=10s"));
  await working(operator);
  const writes = operator.stream();
  await operator.ready(operator.start());

  leaving.signal("SIGTERM");
  await leaving.waitForLine({ message: "a stage has stopped", stage: "catalog" });
  await writes.more(10);
  operator.endpoints.delete(leaving);
  expect(await leaving.exited).toMatchObject({ code: 0 });
  await writes.more(10);
  expect(await writes.end()).toEqual([]);
});

test.concurrent("another's Secret is never written, and is served once it is usable", async (context) => {
  const operator = await install(context, cluster, "foreign");
  const theirs = await cluster.apply({ ...operator.secret, data: { password: base64("hunter2") } });
  const replica = operator.start();
  await replica.waitForLine({
    level: "warn",
    error: /"cert" has no usable tls.crt and tls.key, and oncrd did not make it/,
  });
  expect(await (await replica.fetch("/readyz")).text()).toContain("[-]webhook-certificate failed");
  expect(await cluster.get(operator.secret)).toEqual(theirs);

  const { cert, key } = await makeCertificate([operator.host], {
    notBefore: inDays(-300),
    notAfter: inDays(1),
  });
  const issued = await cluster.apply({
    ...operator.secret,
    data: { "tls.crt": base64(cert), "tls.key": base64(key) },
  });
  expect(await servedBy(await operator.ready(replica))).toBe(cert);
  expect(await replica.stop()).toMatchObject({ code: 0, stdout: "" });
  expect(await cluster.get(operator.secret)).toEqual(issued);
  expect(await operator.bundles()).toEqual(["", ""]);
});

test.concurrent("its CA goes into nothing that calls another Service, or that cert-manager fills", async (context) => {
  const operator = await install(context, cluster, "others");
  const [validating, mutating] = structuredClone(operator.configurations);
  const crd = structuredClone(operator.crd);
  crd.spec.conversion.webhook.clientConfig.service.namespace = "elsewhere";
  const [own] = validating.webhooks;
  const service = { ...own.clientConfig.service, name: "another" };
  validating.webhooks.push({ ...own, name: "another.example.com", clientConfig: { service } });
  mutating.metadata.annotations = { "cert-manager.io/inject-ca-from": "others/cert" };
  await cluster.apply([validating, mutating]);
  await cluster.installCRD(crd);
  const replica = await operator.ready(operator.start());
  await replica.waitForLine({ message: /^leaving a caBundle alone/, name: crd.metadata.name });
  expect(await operator.bundles()).toEqual([(await operator.stored())["ca.crt"], "", "", ""]);
});
