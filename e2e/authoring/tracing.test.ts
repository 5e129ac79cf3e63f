import { SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-node";
import { TerminalError } from "oncrd";
import { waitFor } from "oncrd/testing";
import { expect } from "vitest";
import { start } from "./one-controller.js";
import { startSuite } from "./support.js";

const { test } = await startSuite();

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();

const TRACING = { tracing: true };
const spansIn = ({ namespace }) =>
  exporter.getFinishedSpans().filter(({ attributes }) => attributes["k8s.namespace.name"] === namespace);
const rootsIn = (scope) => spansIn(scope).filter(({ parentSpanContext }) => !parentSpanContext);
const childrenOf = (span) =>
  exporter
    .getFinishedSpans()
    .filter(({ parentSpanContext }) => parentSpanContext?.spanId === span.spanContext().spanId);

test("each reconcile is a trace, with its causes, its requests and the user's own spans", async ({
  scope,
}) => {
  await scope.configMaps.create("a", { data: { size: "1" } });
  const run = await start(
    scope,
    {
      async reconcile({ data }, { client, log }) {
        log.info("working");
        await client.get("secrets", scope.key("none"));
        await trace.getTracer("user").startActiveSpan("own", async (span) => {
          await client.apply("secrets", { metadata: scope.key("child"), stringData: data });
          span.end();
        });
      },
    },
    TRACING,
  );
  await waitFor(() => rootsIn(scope).length === 1);
  await scope.configMaps.patch("a", { data: { size: "2" } });
  const [first, second] = await waitFor(() => rootsIn(scope).length === 2 && rootsIn(scope));

  const { traceId, spanId } = second.spanContext();
  const line = run.logs.findLast(({ message }) => message === "working");
  expect(first.spanContext().traceId).not.toBe(traceId);
  expect(line).toMatchObject({ trace_id: traceId, span_id: spanId });
  expect(run.manager.explain({ name: "a" }).objects[0].reconciles[0].traceId).toBe(traceId);
  expect([second.name, second.attributes]).toEqual([
    "reconcile c",
    {
      "k8s.namespace.name": scope.namespace,
      "oncrd.controller": "c",
      "oncrd.resource": "configmaps",
      "oncrd.object.name": "a",
      "oncrd.reconcile.id": line.reconcileID,
      "oncrd.reconcile.causes": ["changed: data.size"],
      "oncrd.reconcile.outcome": "success",
    },
  ]);
  const [get, own] = childrenOf(second);
  const url = new URL(get.attributes["url.full"]);
  expect(url.pathname).toBe(`/api/v1/namespaces/${scope.namespace}/secrets/none`);
  expect(get.attributes).toMatchObject({
    "server.address": "127.0.0.1",
    "server.port": Number(url.port),
    "error.type": "404",
  });
  expect([get, own, ...childrenOf(own)]).toMatchObject([
    { name: "get secrets", kind: SpanKind.CLIENT, attributes: { "http.response.status_code": 404 } },
    { name: "own" },
    { name: "apply secrets", attributes: { "oncrd.object.name": "child", "http.response.status_code": 200 } },
  ]);
});

test("a reconcile that fails or times out is an error, and onError's requests belong to it", async ({
  scope,
}) => {
  for (const name of ["hangs", "throws"]) await scope.configMaps.create(name);
  await start(
    scope,
    {
      timeoutMs: 50,
      reconcile: ({ metadata }) =>
        metadata.name === "hangs" ? new Promise(() => {}) : Promise.reject(new TerminalError("no")),
      onError: (object, _, { client }) => client.get("configmaps", object),
    },
    { ...TRACING, maxRetries: 0 },
  );
  const roots = await waitFor(() => rootsIn(scope).length === 2 && rootsIn(scope));
  expect(roots.map(({ status, attributes }) => [status, attributes["oncrd.reconcile.outcome"]])).toEqual([
    [{ code: SpanStatusCode.ERROR, message: "it took longer than timeoutMs" }, "timeout"],
    [{ code: SpanStatusCode.ERROR, message: "no" }, "error"],
  ]);
  await waitFor(() => roots.every((root) => childrenOf(root)[0]?.name === "get configmaps"));
});

test("an effect is a span with its outcome, and the spans that it makes fall under it", async ({ scope }) => {
  await scope.configMaps.create("a");
  async function reconcile(_, { effect }) {
    await effect("create", () => trace.getTracer("user").startSpan("query").end());
    await effect("grant", () => Promise.reject(new Error("no"))).catch(() => {});
  }
  await start(scope, { reconcile }, TRACING);
  const [create, grant] = childrenOf(await waitFor(() => rootsIn(scope)[0]));
  expect([create, ...childrenOf(create), grant]).toMatchObject([
    { name: "effect create", attributes: { "oncrd.effect.outcome": "success" } },
    { name: "query" },
    { name: "effect grant", status: { code: SpanStatusCode.ERROR, message: "no" } },
  ]);
});

test("without the option there is no span, although an SDK is registered", async ({ scope }) => {
  await scope.configMaps.create("a");
  const run = await start(scope, { reconcile: (object, { client }) => client.get("configmaps", object) });
  await waitFor(() => run.manager.explain({ name: "a" }).objects[0].reconciles[0]?.outcome === "success");
  expect(spansIn(scope)).toEqual([]);
});
