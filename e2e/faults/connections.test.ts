import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { dirname, join } from "node:path";
import { json } from "node:stream/consumers";
import { defineController } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, expect, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import { standInCRD } from "../support/crds.js";
import { faults } from "../support/proxy.js";
import { CRD_WATCH, CRDS, createRig, expectBackoff, WIDGET_LIST, WIDGET_WATCH } from "./rig.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
// The silent connections take 35 s to be noticed, and everything else fits beside them.
vi.setConfig({ maxConcurrency: 12 });

const READ_ALL = [{ apiGroups: ["*"], resources: ["*"], verbs: ["get", "list", "watch"] }];
const tokenOf = (kubeconfig) => parse(readFileSync(kubeconfig, "utf8")).users[0].user.token;

test.concurrent.for([
  ["watching CRDs", false],
  ["polling discovery", true],
])(
  "when every connection goes silent while %s, what was missed is caught up",
  async ([, polling], context) => {
    const rig = await createRig(cluster, context);
    const late = `lates.${rig.group}`;
    if (polling) rig.proxy.inject(`/${CRDS}`, faults.status(403));
    await rig.start({ others: [defineController({ name: "late", requiresCRD: late, reconcile() {} })] });
    await rig.running.waitForState("late", "waiting", { reason: "CRDNotFound" });
    // Idle connections are just as dead, and a retry on each in turn would take 35 s more.
    await Promise.all(Array.from({ length: 10 }, () => rig.context.client.list(rig.name)));
    const [lists, watches] = [WIDGET_LIST, WIDGET_WATCH].map((match) => rig.proxy.matching(match).length);
    const silenced = rig.proxy.matching(({ open }) => open);
    rig.proxy.silenceConnections();
    await rig.change();
    await cluster.installCRD(standInCRD(late));

    // Twice the limit on silence would be a second dead connection.
    await Promise.all([
      rig.recovered(65_000),
      rig.running.waitForState("late", "running", { timeoutMs: 65_000 }),
    ]);
    await waitFor(() => silenced.every(({ open }) => !open));
    expect(rig.proxy.matching(WIDGET_LIST)).toHaveLength(lists);
    expect(rig.proxy.matching(WIDGET_WATCH).length).toBeLessThanOrEqual(watches + 2);
  },
);

test.concurrent("a write that is waiting on a silent connection is given up with the watches", async (context) => {
  const rig = await createRig(cluster, context);
  await rig.start();
  await rig.context.client.list(rig.name);
  const rule = rig.proxy.inject(({ method }) => method === "PATCH", faults.silence(), { times: 1 });
  const write = rig.context.client.patch(
    rig.name,
    { namespace: rig.namespace, name: "kept" },
    { spec: { a: 1 } },
  );
  const outcome = write.catch((error) => error.message);
  await waitFor(() => rule.hits.length > 0);
  rig.proxy.silenceConnections();

  // Until it is, it keeps a worker from catching up.
  expect(await outcome).toMatch(/silent for 35 s/);
  expect(rig.proxy.matching(({ method }) => method === "PATCH")).toHaveLength(1);
});

test.concurrent("a quiet watch is ended by the server and resumed, and is never taken for a dead one", async (context) => {
  const rig = await createRig(cluster, context);
  await rig.start();
  const open = [WIDGET_WATCH, CRD_WATCH].map((match) => rig.proxy.matching(match).at(-1));
  const [lists, states] = [rig.proxy.matching(WIDGET_LIST).length, rig.history().length];
  await waitFor(() => open.every((watch) => !watch.open), { timeoutMs: 60_000 });
  await rig.change();

  await rig.recovered();
  expect(rig.history().slice(states)).toEqual([]);
  expect(rig.proxy.matching(WIDGET_LIST)).toHaveLength(lists);
  expect(rig.running.logs.filter(({ level }) => level !== "info")).toEqual([]);
});

test.concurrent("a write whose connection is reset is not sent twice", async (context) => {
  const rig = await createRig(cluster, context);
  await rig.start();
  await rig.context.client.list(rig.name);
  const rule = rig.proxy.inject(({ method }) => method === "POST", faults.reset());
  const creating = rig.context.client.create(rig.name, {
    metadata: { namespace: rig.namespace, name: "once" },
  });
  await expect(creating).rejects.toMatchObject({ code: "ECONNRESET" });
  expect(rule.hits).toHaveLength(1);
});

test.concurrent("a token that has been replaced in its file is read again at the first 401", async (context) => {
  const rig = await createRig(cluster, context);
  const first = await cluster.kubeconfigFor({ name: "rotated", rules: READ_ALL });
  const second = await cluster.kubeconfigFor({ rules: READ_ALL });
  const kubeconfig = rig.proxy.reroute(first);
  const config = parse(readFileSync(kubeconfig, "utf8"));
  const tokenFile = `${kubeconfig}.token`;
  config.users[0].user = { tokenFile };
  writeFileSync(kubeconfig, stringify(config));
  writeFileSync(tokenFile, tokenOf(first));
  await rig.start({ kubeconfig });

  // The server refuses the token of an account that has gone, once its cache of 10 s has expired.
  await cluster.delete({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "rotated" } });
  const isRefused = () =>
    rig.context.client.list("limitranges").then(
      () => false,
      ({ code }) => code === 401,
    );
  await waitFor(isRefused);
  rig.proxy.interrupt(WIDGET_WATCH, faults.reset());
  await rig.running.waitForState("widgets", "running", { reason: "ListFailed" });
  await rig.change();
  const refusedWatches = () => rig.proxy.matching(WIDGET_WATCH).filter(({ status }) => status === 401);
  await waitFor(() => refusedWatches().length >= 6);
  // Each attempt is sent twice, the second time with what the file holds by then.
  expectBackoff(refusedWatches().filter((_, index) => index % 2 === 0));
  writeFileSync(tokenFile, `${tokenOf(second)}\n`);

  expect(await rig.context.client.list(rig.name)).toHaveLength(4);
  await rig.recovered();
  expect(rig.proxy.requests.at(-1).headers.authorization).toBe(`Bearer ${tokenOf(second)}`);
  expect(JSON.stringify(rig.running.logs)).not.toContain(tokenOf(first));
});

/** Converts by changing the version alone. */
async function startConversionWebhook({ onTestFinished }) {
  const [cert, key] = ["crt", "key"].map((type) =>
    readFileSync(join(dirname(cluster.kubeconfig), `apiserver.${type}`)),
  );
  const webhook = { alive: true, conversion: undefined };
  const server = createServer({ cert, key }, async (incoming, response) => {
    const { request, ...review } = await json(incoming);
    if (!webhook.alive) return void response.destroy();
    const convertedObjects = request.objects.map((object) => ({
      ...object,
      apiVersion: request.desiredAPIVersion,
    }));
    response.setHeader("content-type", "application/json");
    response.end(
      JSON.stringify({
        ...review,
        response: { uid: request.uid, result: { status: "Success" }, convertedObjects },
      }),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const clientConfig = {
    url: `https://127.0.0.1:${server.address().port}`,
    caBundle: cert.toString("base64"),
  };
  webhook.conversion = { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } };
  return webhook;
}

test.concurrent("a dead conversion webhook stops and deletes nothing, and holds back a start", async (context) => {
  const webhook = await startConversionWebhook(context);
  const rig = await createRig(cluster, context, {
    versions: ["v2", { name: "v1", storage: true }],
    conversion: webhook.conversion,
  });
  const converted = { name: rig.name, versions: ["v2"] };
  await rig.start({ controller: { requiresCRD: converted } });
  webhook.alive = false;
  // The stored version needs no conversion, so objects can still be made and deleted in it.
  const stored = (name) => rig.path(name).replace("/v2/", "/v1/");
  await cluster.request("POST", stored(), {
    apiVersion: `${rig.group}/v1`,
    kind: "Widget",
    metadata: { name: "added" },
  });
  await cluster.request("DELETE", stored("removed"));
  const seen = new Set();
  rig.running.manager.add(
    defineController({
      name: "late",
      requiresCRD: { ...converted, labelSelector: "!own-informer" },
      reconcile: ({ metadata }) => void seen.add(metadata.name),
    }),
  );
  await rig.running.waitForState("late", "starting", { reason: "ListFailed" });
  const lateLists = () =>
    rig.proxy.matching((request) => WIDGET_LIST(request) && request.query.has("labelSelector"));
  await waitFor(() => lateLists().length >= 3);
  expectBackoff(lateLists());
  expect(rig.row("late").starts).toBe(0);
  expect(rig.deleted.filter((name) => name !== "removed")).toEqual([]);
  webhook.alive = true;

  await rig.converged(80_000);
  await waitFor(() => seen.size === 4 && rig.deleted.length > 0);
  expect(rig.deleted).toEqual(["removed"]);
  await rig.undisturbed();
});
