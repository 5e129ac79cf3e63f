import { once } from "node:events";
import { request } from "node:https";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test } from "vitest";
import { Admission } from "../../src/testing/webhooks/admission.js";
import { base64, configMap, launch, writeCertificate } from "../manager/support.js";
import { project } from "../support/cli.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());

const MIB = 2 ** 20;
const MODULE = `
  let holding = true;
  process.on("SIGUSR2", () => (holding = false));
  export default [
    defineWebhook({ path: "/admit", admit: () => ({ allowed: true }) }),
    defineWebhook({ path: "/convert", convert: (object) => object }),
    defineWebhook({ path: "/hold", async admit(_, { log }) {
      log.info("holding");
      await until(() => !holding);
      return { allowed: true };
    } }),
  ];`;

const admission = (object: string) => `{"kind":"AdmissionReview","request":{"uid":"u","object":${object}}}`;
const conversion = (objects: string, to = "a/v2") =>
  `{"kind":"ConversionReview","request":{"uid":"u","desiredAPIVersion":"${to}","objects":${objects}}}`;
const listOf = (item: string, count: number) => `[${`${item},`.repeat(count - 1)}${item}]`;
const padded = (mib: number) => `{"apiVersion":"a/v1","text":"${"x".repeat(mib * MIB)}"}`;

/** An operator with the heap that the chart's default memory gives it. */
async function operator(context) {
  const folder = project({}, context.onTestFinished);
  const { cert } = writeCertificate(folder, "bodies");
  const cli = launch(
    context,
    MODULE,
    ["--webhook-bind-address=127.0.0.1:0", `--webhook-cert-dir=${folder}`],
    {
      kubeconfig: cluster.kubeconfig,
      nodeArgs: ["--max-old-space-size=256"],
    },
  );
  const url = `https://${await cli.address("webhooks")}`;

  /** A request on a connection of its own, which is kept alive as the API server's are. */
  function open(path: string) {
    const headers = { connection: "keep-alive" };
    const outgoing = request(url + path, { method: "POST", ca: cert, agent: false, headers });
    context.onTestFinished(() => void outgoing.destroy());
    const response = new Promise((resolve) => outgoing.on("response", resolve).on("error", resolve));
    return { outgoing, response };
  }

  async function post(path: string, body: string | Buffer): Promise<number> {
    const { outgoing, response } = open(path);
    outgoing.end(body);
    const answer = await response;
    if (answer instanceof Error) throw answer;
    await once(answer.resume(), "end");
    return answer.statusCode;
  }

  /** Has the API server call /admit for the test's ConfigMaps. */
  async function register(): Promise<void> {
    const registrations = new Admission(cluster.request);
    const webhook = {
      name: "admit.example.com",
      clientConfig: { url: `${url}/admit`, caBundle: base64(cert) },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["*"] }],
      objectSelector: { matchLabels: { test: "bodies" } },
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      timeoutSeconds: 30,
    };
    context.onTestFinished(() => registrations.set([]));
    await registrations.set([
      {
        apiVersion: "admissionregistration.k8s.io/v1",
        kind: "ValidatingWebhookConfiguration",
        metadata: { name: "bodies" },
        webhooks: [webhook],
      },
    ]);
  }
  return { cli, open, post, register };
}

/** The API server writes each "<" as six bytes, and sends the object twice, so this review has 12 MiB. */
async function updateLargestConfigMap(name: string): Promise<void> {
  const path = "/api/v1/namespaces/default/configmaps";
  await cluster.request("POST", path, configMap(name, "bodies", { a: "<".repeat(MIB - 1) }));
  await cluster.request("PATCH", `${path}/${name}`, { metadata: { labels: { round: "2" } } });
}

test("a body that is too large, or would be once it is parsed, is refused", async (context) => {
  const { cli, post } = await operator(context);
  const unlike = `[${Array.from({ length: 500_000 }, (_, index) => `{"k${index}":1}`)}]`;
  for (const list of [
    listOf("{}", 5_000_000),
    unlike,
    listOf('{"34":1}', 1_000_000),
    listOf("9007199254740993", 900_000),
    "[".repeat(5_000_000),
  ]) {
    expect(await post("/admit", admission(list))).toBe(413);
    expect(await post("/convert", conversion(list))).toBe(413);
  }
  expect(await post("/admit", admission(padded(20)))).toBe(413);
  expect(await post("/convert", conversion(`[${padded(20)}]`))).toBe(200);
  const integers = `[{"apiVersion":"a/v1","ids":${listOf("9007199254740993", 300_000)}}]`;
  expect(await post("/convert", conversion(integers))).toBe(200);
  const eight = Array(8).fill(Buffer.from(conversion(`[${padded(60)}]`)));
  for (const code of await Promise.all(eight.map((body) => post("/convert", body))))
    expect([413, 429]).toContain(code);
  expect(await post("/admit", admission("{}"))).toBe(200);
  await cli.waitForLine({ level: "warn", message: "refused a review", webhook: "/admit" });
});

test("a small conversion cannot ask for a huge answer", async (context) => {
  const { post } = await operator(context);
  const objects = listOf('{"apiVersion":"a/v1"}', 10_000);
  const long = "x".repeat(100_000);
  for (const to of [`a/${long}`, `${long}/v2`, `${long.slice(0, 253)}/v2`])
    expect(await post("/convert", conversion(objects, to))).toBe(400);
  expect(await post("/convert", conversion(objects))).toBe(200);
});

test("senders that stall, and readers that do, give way to the API server's largest review", async (context) => {
  const { open, register } = await operator(context);
  await register();
  for (let count = 0; count < 8; count++) {
    const { outgoing, response } = open("/convert");
    outgoing.end(conversion(`[${padded(16)}]`));
    expect((await response).on("error", () => {}).statusCode).toBe(200);
  }
  const stalled = Array.from({ length: 8 }, () => open("/convert"));
  for (const { outgoing } of stalled)
    await new Promise((resolve) => outgoing.write(" ".repeat(10 * MIB), resolve));
  expect(await stalled[0].response).toMatchObject({ statusCode: 429, headers: { "retry-after": "1" } });
  await updateLargestConfigMap("stalled");
});

test("while hooks are at work on all that fits, the API server is told to try again, and does", async (context) => {
  const { cli, post, register } = await operator(context);
  await register();
  const held = [];
  for (let isFull = false; !isFull; ) {
    const count = held.length + 1;
    held.push(post("/hold", admission(padded(5))).finally(() => (isFull = true)));
    await waitFor(() => isFull || cli.lines({ message: "holding" }).length === count);
  }
  expect(await held.pop()).toBe(429);
  const updated = updateLargestConfigMap("patient");
  await cli.waitForLine({ message: "refused a review", webhook: "/admit" });
  cli.process.kill("SIGUSR2");
  await updated;
  expect(new Set(await Promise.all(held))).toEqual(new Set([200]));
});
