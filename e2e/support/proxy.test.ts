import { readFileSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import https from "node:https";
import { type Cluster, startCluster, waitFor } from "oncrd/testing";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { type FaultProxy, faults, isListOf, isWatchOf, startProxy } from "./proxy.js";

const CONFIG_MAPS = "/api/v1/namespaces/default/configmaps";

let cluster: Cluster;
beforeAll(async () => {
  cluster = await startCluster();
});
afterAll(() => cluster?.stop());

let count = 0;
const change = () =>
  cluster.apply({ apiVersion: "v1", kind: "ConfigMap", metadata: { name: `c${count++}` } });

describe.each(["http", "https", "h2"])("over %s", (protocol) => {
  let proxy: FaultProxy;
  beforeEach(async () => {
    proxy = await startProxy(cluster, { protocol: protocol === "http" ? "http" : "https" });
  });
  afterEach(() => proxy.stop());

  /** Makes a request on a connection of its own, and keeps what has come of it. */
  function get(path, kubeconfig = proxy.kubeconfig) {
    const { clusters, users } = parse(readFileSync(kubeconfig, "utf8"));
    const { server, "certificate-authority-data": authority = "" } = clusters[0].cluster;
    const ca = Buffer.from(authority, "base64");
    const headers = { authorization: `Bearer ${users[0].user.token}` };
    const seen = { body: "", code: undefined, headers: undefined, outcome: undefined, close: undefined };
    const broken = () => (seen.outcome ??= "broken");
    const read = (stream, code, received) => {
      Object.assign(seen, { code, headers: received });
      stream.on("data", (chunk) => (seen.body += chunk)).on("error", broken);
      stream.on("end", () => (seen.outcome ??= "ended"));
    };
    if (protocol === "h2") {
      const session = http2.connect(server, { ca }).on("error", broken).on("close", broken);
      const stream = session.request({ ":path": path, ...headers }).on("error", broken);
      stream.on("response", (received) => read(stream, received[":status"], received));
      seen.close = () => session.destroy();
    } else {
      const request = (protocol === "http" ? http : https).get(server + path, { ca, headers, agent: false });
      request.on("response", (response) => read(response, response.statusCode, response.headers));
      request.on("error", broken);
      seen.close = () => request.destroy();
    }
    onTestFinished(seen.close);
    return seen;
  }
  const settled = (seen) => waitFor(() => seen.outcome && seen);
  async function watch() {
    const { resourceVersion } = (await change()).metadata;
    const seen = get(`${CONFIG_MAPS}?watch=true&resourceVersion=${resourceVersion}`);
    await waitFor(() => seen.code);
    return seen;
  }

  test("a watch passes through and is recorded as open until its client leaves", async () => {
    const seen = await watch();
    const { metadata } = await change();
    await waitFor(() => seen.body.includes(metadata.uid));
    expect(proxy.requests).toMatchObject([
      { method: "GET", path: CONFIG_MAPS, watch: true, open: true, status: 200 },
    ]);
    expect(proxy.connections).toEqual({ total: 1, open: 1 });
    seen.close();
    await waitFor(() => !proxy.requests[0].open && proxy.connections.open === 0);
  });

  test("a rerouted kubeconfig keeps its own rights", async () => {
    const kubeconfig = proxy.reroute(await cluster.kubeconfigFor({ rules: [] }));
    expect((await settled(get(CONFIG_MAPS, kubeconfig))).code).toBe(403);
  });

  test("rules answer in turn, each as often as it was told", async () => {
    proxy.inject(isListOf("configmaps"), faults.status(429, {}, { "retry-after": "1" }), { times: 1 });
    const page = proxy.inject(/configmaps/, faults.html(502));
    const refused = await settled(get(CONFIG_MAPS));
    expect([JSON.parse(refused.body).reason, refused.headers["retry-after"]]).toEqual([
      "TooManyRequests",
      "1",
    ]);
    expect(await settled(get(CONFIG_MAPS))).toMatchObject({
      code: 502,
      body: expect.stringMatching(/^<html>/),
    });
    page.remove();
    expect((await settled(get(CONFIG_MAPS))).code).toBe(200);
  });

  test("a held request reaches the server only when released", async () => {
    const rule = proxy.inject("configmaps", faults.hold());
    const seen = get(CONFIG_MAPS);
    await waitFor(() => rule.hits.length);
    const { metadata } = await change();
    expect(seen.code).toBeUndefined();
    rule.remove();
    expect((await settled(seen)).body).toContain(metadata.uid);
  });

  test("a watch's events can be held, and then arrive", async () => {
    const held = await watch();
    const rule = proxy.interrupt(isWatchOf("configmaps"), faults.holdResponse());
    const free = await watch();
    const { metadata } = await change();
    await waitFor(() => free.body.includes(metadata.uid));
    expect(held.body).toBe("");
    rule.remove();
    await waitFor(() => held.body.includes(metadata.uid));
  });

  test("a reset breaks the connection", async () => {
    proxy.inject("configmaps", faults.reset());
    expect(await settled(get(CONFIG_MAPS))).toMatchObject({ outcome: "broken", code: undefined });
  });

  test("a silenced connection stays open and carries nothing, while a new one works", async () => {
    const silent = await watch();
    proxy.silenceConnections();
    const free = await watch();
    const { metadata } = await change();
    await waitFor(() => free.body.includes(metadata.uid));
    expect(silent).toMatchObject({ body: "", outcome: undefined });
    expect(proxy.connections.open).toBe(2);
  });

  test("an ERROR event ends an open watch", async () => {
    const seen = await watch();
    proxy.interrupt(isWatchOf("configmaps"), faults.errorEvent(410));
    expect(JSON.parse((await settled(seen)).body)).toMatchObject({ type: "ERROR", object: { code: 410 } });
  });

  test("a cut stream ends in the middle of an event", async () => {
    const seen = await watch();
    proxy.interrupt(isWatchOf("configmaps"), faults.cut());
    await change();
    expect((await settled(seen)).body).toMatch(/^\{"type":"ADDED"[^\n]+$/);
    expect(() => JSON.parse(seen.body)).toThrow(SyntaxError);
  });
});
