import { once } from "node:events";
import { createServer } from "node:http";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { listPages } from "./pages.js";
import { HttpTransport } from "./transport.js";

beforeEach(() => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  return () => vi.useRealTimers();
});

const request = { path: "/things", signal: new AbortController().signal };

/** A transport to a server that says only what the test has it say. */
async function open(scheme = "http") {
  const server = createServer().on("clientError", () => {});
  await once(server.listen(0, "127.0.0.1"), "listening");
  const transport = new HttpTransport(async () => ({
    server: new URL(`${scheme}://127.0.0.1:${server.address().port}`),
    credentials: async () => ({ headers: {}, tls: {} }),
  }));
  onTestFinished(() => {
    transport.close();
    server.close().closeAllConnections();
  });
  return { server, transport };
}

/** The clock goes from timer to timer until none is left. Returns how long that took. */
function secondsUntilGivenUp() {
  const from = performance.now();
  vi.runAllTimers();
  return (performance.now() - from) / 1000;
}

test.for([
  ["list", 65, "http", (transport) => listPages(transport, request, () => {})],
  ["watch", 35, "http", (transport) => transport.watch(request, () => {})],
  ["get", 35, "http", (transport) => transport.request(request)],
  ["handshake", 35, "https", (transport) => transport.request({ ...request, guard() {} })],
])("a %s may be silent for %i s", async ([, seconds, scheme, send]) => {
  const { server, transport } = await open(scheme);
  const call = send(transport);
  await once(server, "connection");
  expect(secondsUntilGivenUp()).toBe(seconds);
  await expect(call).rejects.toThrow(`the server was silent for ${seconds} s`);
});

test("silence counts from the last that was heard", async () => {
  const { server, transport } = await open();
  const call = transport.watch(request, () => server.emit("heard"));
  const [, response] = await once(server, "request");
  for (let events = 0; events < 3; events++) {
    vi.advanceTimersByTime(30_000);
    response.write("{}\n");
    await once(server, "heard");
  }
  expect(secondsUntilGivenUp()).toBe(35);
  await expect(call).rejects.toThrow("the server was silent for 35 s");
});

test.for([200, 500])("an answer of %i leaves no timer", async (code) => {
  const { server, transport } = await open();
  server.on("request", (_, response) => response.writeHead(code).end("{}"));
  await Promise.allSettled([transport.request(request)]);
  expect(vi.getTimerCount()).toBe(0);
});

test("a raw request has no limit of time", async () => {
  const { server, transport } = await open();
  const call = transport.raw({ ...request, method: "GET", text: undefined });
  const [, response] = await once(server, "request");
  vi.runAllTimers();
  response.end("late");
  expect(await call).toBe("late");
});
