import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { request } from "node:https";
import { connect as connectPlain, createServer } from "node:net";
import { join } from "node:path";
import { connect } from "node:tls";
import { defineWebhook } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { project } from "../support/cli.js";
import { objectOf, standInCRD } from "../support/crds.js";
import { base64, configMap, gate, launch, listening, manage, writeCertificate } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const allow = defineWebhook({ path: "/allow", admit: () => ({ allowed: true }) });
const review = JSON.stringify({
  apiVersion: "admission.k8s.io/v1",
  kind: "AdmissionReview",
  request: { uid: "u" },
});
const portOf = (address: string) => Number(address.split(":")[1]);

async function serve(context, controllers) {
  const folder = project({}, context.onTestFinished);
  const { cert } = writeCertificate(folder, "webhooks");
  const options = { controllers, webhookBindAddress: "127.0.0.1:0", webhookCertDir: folder };
  const running = await manage(context, cluster, options);
  /** Resolves with the status and the body. */
  async function send(path: string, body: string | Buffer, more = {}): Promise<[number, string]> {
    const url = `https://${await running.address("webhooks")}${path}`;
    const outgoing = request(url, { method: "POST", ca: cert, agent: false, ...more });
    // Left open, as the server may answer a large body before it has all been sent.
    outgoing.on("error", () => {}).write(body);
    if (typeof body === "string") outgoing.end();
    const [response] = await once(outgoing, "response");
    return [response.statusCode, (await response.toArray()).join("")];
  }
  return { ...running, cert, send };
}

test.concurrent("a controller starts on a version that needs this same process's conversion webhook", async (context) => {
  const folder = project({}, context.onTestFinished);
  const { cert } = writeCertificate(folder, "conversion");
  // Stands in for a Service, which sends nothing to a pod until it is ready.
  let endpoint: number | undefined;
  const service = createServer((socket) => {
    if (!endpoint) return void socket.destroy();
    const pod = connectPlain(endpoint, "127.0.0.1").on("error", () => socket.destroy());
    socket
      .on("error", () => pod.destroy())
      .pipe(pod)
      .pipe(socket);
  });
  context.onTestFinished(() => void service.close());
  const clientConfig = {
    url: `https://127.0.0.1:${await listening(service)}/convert`,
    caBundle: base64(cert),
  };
  const crd = standInCRD("lengths.example.com", {
    versions: ["v1", "v2"],
    conversion: { strategy: "Webhook", webhook: { clientConfig, conversionReviewVersions: ["v1"] } },
  });
  await cluster.installCRD(standInCRD("lengths.example.com", { versions: ["v1", "v2"] }));
  await cluster.apply(objectOf(crd, "rope", { spec: { metres: 2 } }));
  await cluster.installCRD(crd);
  const inV2 = "/apis/example.com/v2/namespaces/default/lengths/rope";
  await waitFor(() =>
    cluster.request("GET", inV2).then(
      () => false,
      ({ code }) => code === 500,
    ),
  );

  const cli = launch(
    context,
    `export default [
      defineWebhook({ path: "/convert", convert({ spec, ...rest }, apiVersion) {
        if (spec.metres < 0) throw new Error("a length cannot be negative");
        return { ...rest, spec: apiVersion.endsWith("v2") ? { cm: spec.metres * 100 } : { metres: spec.cm / 100 } };
      } }),
      defineController({
        name: "lengths",
        requiresCRD: resource("lengths.example.com", { versions: ["v2"] }),
        reconcile: ({ spec }, { log }) => log.info("measured", spec),
      }),
    ];`,
    ["--webhook-bind-address=127.0.0.1:0", `--webhook-cert-dir=${folder}`],
    { kubeconfig: cluster.kubeconfig },
  );
  await waitFor(async () => (await cli.fetch("/readyz")).ok);
  await cli.waitForState("lengths", "starting");
  endpoint = portOf(await cli.address("webhooks"));
  await cli.waitForLine({ message: "measured", cm: 200 }, { timeoutMs: 90_000 });

  await cluster.request("PATCH", inV2, { spec: { cm: 50 } });
  expect((await cluster.get(objectOf(crd, "rope")))?.spec).toEqual({ metres: 0.5 });
  await cluster.request("PATCH", inV2.replace("v2", "v1"), { spec: { metres: -1 } });
  await expect(cluster.request("GET", inV2)).rejects.toThrow("failed: the hook threw an error");
  await cli.waitForLine({ message: "convert failed", error: "a length cannot be negative" });
  expect(await cli.stop()).toMatchObject({ code: 0 });
});

test.concurrent("the API server's requests are admitted, changed and refused, in a standby too", async (context) => {
  const admit = defineWebhook({
    path: "/admit",
    async admit({ object, userInfo }, { client }) {
      const { name } = object.metadata;
      if (name === "refused") return { allowed: false, message: "not that name" };
      if (name === "thrown") throw new Error("out of order");
      if (name === "undecided") return undefined as never;
      const namespace = await client.get("namespaces", { name: "default" });
      const value = { by: `${userInfo.username} in ${namespace?.metadata.name} ✓` };
      return { allowed: true, patch: [{ op: "add", path: "/data", value }] };
    },
  });
  const folder = project({}, context.onTestFinished);
  const { cert } = writeCertificate(folder, "admission");
  const spec = { holderIdentity: "other", leaseDurationSeconds: 900 };
  await cluster.apply({
    apiVersion: "coordination.k8s.io/v1",
    kind: "Lease",
    metadata: { name: "admit" },
    spec,
  });
  const { manager, address, lines } = await manage(context, cluster, {
    controllers: [admit],
    webhookBindAddress: "127.0.0.1:0",
    webhookCertDir: folder,
    leaderElect: true,
    leaderElectionId: "admit",
  });
  await cluster.apply({
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "MutatingWebhookConfiguration",
    metadata: { name: "admit" },
    webhooks: [
      {
        name: "admit.example.com",
        clientConfig: { url: `https://${await address("webhooks")}/admit`, caBundle: base64(cert) },
        rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["CREATE"] }],
        objectSelector: { matchLabels: { test: "admit" } },
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 30,
      },
    ],
  });
  const create = (name: string) =>
    cluster.request("POST", "/api/v1/namespaces/default/configmaps?dryRun=All", configMap(name, "admit"));
  expect(await waitFor(async () => (await create("fine")).data)).toEqual({ by: "admin in default ✓" });
  await expect(create("refused")).rejects.toMatchObject({
    code: 403,
    message: expect.stringContaining("not that name"),
  });
  await expect(create("thrown")).rejects.toMatchObject({
    code: 500,
    message: expect.not.stringContaining("out of order"),
  });
  expect(lines({ message: "admit failed", error: "out of order" })).toHaveLength(1);
  await expect(create("undecided")).rejects.toThrow("admit must return { allowed }");
  expect(lines({ message: "admit failed", webhook: "/admit" })).toHaveLength(2);
  expect(manager.status().leader).toBe(false);
});

test.concurrent("the certificate is reloaded after a symlink swap or a rewrite, and kept while the pair is broken", async (context) => {
  // As the kubelet lays out a Secret.
  const folder = project({}, context.onTestFinished);
  function mount(name: string) {
    mkdirSync(join(folder, name));
    writeCertificate(join(folder, name), name);
    symlinkSync(name, join(folder, "..data_tmp"));
    renameSync(join(folder, "..data_tmp"), join(folder, "..data"));
  }
  mount("first");
  for (const file of ["tls.crt", "tls.key"]) symlinkSync(`..data/${file}`, join(folder, file));
  const options = { controllers: [allow], webhookBindAddress: "127.0.0.1:0", webhookCertDir: folder };
  const { address, lines } = await manage(context, cluster, options);
  async function served() {
    const socket = connect({
      host: "127.0.0.1",
      port: portOf(await address("webhooks")),
      rejectUnauthorized: false,
    });
    await once(socket, "secureConnect");
    const { subject } = new X509Certificate(socket.getPeerCertificate().raw);
    socket.destroy();
    return subject;
  }
  expect(await served()).toBe("CN=first");
  mount("second");
  await waitFor(async () => (await served()) === "CN=second");

  const third = writeCertificate(project({}, context.onTestFinished), "third");
  const before = lines({ level: "warn" }).length;
  writeFileSync(join(folder, "tls.crt"), third.cert);
  await waitFor(() =>
    lines({ level: "warn" })
      .slice(before)
      .some(({ error }) => /does not belong/.test(`${error}`)),
  );
  expect(await served()).toBe("CN=second");
  writeFileSync(join(folder, "tls.key"), third.key);
  await waitFor(async () => (await served()) === "CN=third");
});

test.concurrent("a webhook can be added and removed after start, and a stop waits for its answer", async (context) => {
  const { manager, send, lines, stop, waitForLine } = await serve(context, []);
  await manager.elected;
  expect(lines({ message: "listening" })).toEqual([]);
  const [asked, decided] = [gate(), gate()];
  manager.add(allow);
  manager.add(
    defineWebhook({
      path: "/slow",
      async admit() {
        asked.open();
        await decided.opened;
        return { allowed: true, warnings: ["at last"] };
      },
    }),
  );
  expect((await send("/allow", review))[0]).toBe(200);
  await manager.remove("/allow");
  expect((await send("/allow", review))[0]).toBe(404);

  const answer = send("/slow", review);
  await asked.opened;
  const stopped = stop();
  await waitForLine({ message: "shutting down" });
  await waitFor(() =>
    send("/allow", review).then(
      () => false,
      () => true,
    ),
  );
  decided.open();
  expect(JSON.parse((await answer)[1]).response).toEqual({ uid: "u", allowed: true, warnings: ["at last"] });
  await stopped;
});

test.concurrent("a malformed or oversized review gets a 4xx and harms nothing", async (context) => {
  const convert = defineWebhook({ path: "/convert", convert: (object) => object, admit: undefined } as never);
  const { send, lines } = await serve(context, [allow, convert]);
  const conversion = (objects: unknown) =>
    JSON.stringify({ kind: "ConversionReview", request: { uid: "u", desiredAPIVersion: "a/v1", objects } });
  for (const path of ["/allow", "/convert"]) {
    for (const body of ["", "{", "null", "[]", '{"request":{}}', conversion([null]), conversion("x")])
      expect((await send(path, body))[0], `${path} ${body}`).toBe(400);
  }
  expect(await send("/convert", review)).toEqual([400, "the body is not a valid ConversionReview\n"]);
  expect((await send("/convert", conversion([])))[0]).toBe(200);
  expect((await send("/allow", "", { method: "PUT" }))[0]).toBe(405);
  const tooLarge = 64 * 1024 * 1024 + 1;
  expect((await send("/allow", Buffer.alloc(1), { headers: { "content-length": tooLarge } }))[0]).toBe(413);
  expect((await send("/allow", Buffer.alloc(tooLarge)))[0]).toBe(413);
  expect((await send("/allow", review))[0]).toBe(200);
  expect(lines({ level: "error" })).toEqual([]);
});

test.concurrent("a client that never shakes hands is dropped", async (context) => {
  const { address, send } = await serve(context, [allow]);
  const socket = connectPlain(portOf(await address("webhooks")), "127.0.0.1").on("error", () => {});
  await new Promise((resolve) => socket.resume().on("close", resolve));
  expect((await send("/allow", review))[0]).toBe(200);
});
