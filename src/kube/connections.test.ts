import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Connections } from "./connections.js";
import type { Access, Credentials } from "./credentials/access.js";
import { kubeconfigCredentials } from "./credentials/authenticate.js";
import { HttpTransport } from "./transport.js";

afterEach(() => void vi.useRealTimers());

const accessWith = (credentials: Access["credentials"], more = {}): Access => ({
  server: new URL("https://127.0.0.1:6443"),
  namespace: "default",
  credentials,
  ...more,
});
const token = (authorization: string, more = {}): Credentials => ({
  headers: { authorization },
  tls: {},
  ...more,
});

/** A server that accepts one connection and says nothing. */
async function silentServer() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const connected = once(server, "connection").then(([socket]: Socket[]) => ({
    closed: new Promise((resolve) =>
      socket
        .on("error", () => {})
        .on("close", resolve)
        .resume(),
    ),
  }));
  return { port: (server.address() as AddressInfo).port, connected };
}

test("the last credentials serve while a file cannot be read, until they are refused", async () => {
  const read = vi.fn().mockResolvedValueOnce(token("old")).mockRejectedValue(new Error("token is empty"));
  const access = accessWith(read);
  const connections = new Connections(async () => access);
  await connections.renew();
  const route = await connections.renew();
  expect(route.credentials.headers).toEqual({ authorization: "old" });
  await expect(connections.renew(route)).rejects.toThrow("token is empty");
});

test.for([
  [5_000, 5_000],
  [3_600_000, 60_000],
  [-5_000, 60_000],
])("credentials that expire in %i ms are read again after %i ms", async ([lifeMs, ageMs]) => {
  vi.useFakeTimers();
  const access = accessWith(async () => token("a", { expiresAt: Date.now() + lifeMs }));
  const connections = new Connections(async () => access);
  await connections.renew();
  vi.advanceTimersByTime(ageMs - 1);
  expect(connections.current).toBeDefined();
  vi.advanceTimersByTime(1);
  expect(connections.current).toBeUndefined();
});

test.for([
  ["a token", true, {}, {}],
  ["a TLS option", false, { tls: { servername: "api.test" } }, {}],
  ["a server", false, {}, { server: new URL("https://[::1]:6443") }],
  ["a proxy", false, {}, { proxy: { url: "http://127.0.0.1:3128", optional: false } }],
] as const)("a newer access with %s of its own keeps the pool: %s", async ([, kept, credentials, more]) => {
  let access = accessWith(async () => token("old"));
  const connections = new Connections(async () => access);
  const before = await connections.renew();
  access = accessWith(async () => token("new", credentials), more);
  const after = await connections.renew();
  expect(after.credentials.headers).toEqual({ authorization: "new" });
  expect(after.options.agent === before.options.agent).toBe(kept);
});

test.for([
  ["no answer within 120 s", () => vi.advanceTimersByTime(120_000)],
  ["the connection was closed", (connections: Connections) => connections.close()],
] as const)("a plugin that hangs is killed: %s", async ([why, end]) => {
  const { port, connected } = await silentServer();
  const hang = `process.on("SIGTERM", () => {}); require("net").connect(${port}, "127.0.0.1")`;
  const access = accessWith(
    kubeconfigCredentials({}, { exec: { command: process.execPath, args: ["-e", hang] } }),
  );
  const connections = new Connections(async () => access);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const renewal = connections.renew();
  const { closed } = await connected;
  end(connections);
  await expect(renewal).rejects.toThrow(`cannot get credentials: ${why}`);
  await closed;
});

test.for([
  ["http", "it was silent for 30 s"],
  ["socks5", "it was silent for 30 s"],
  ["http", "the connection was closed"],
  ["socks5", "the connection was closed"],
])("a silent %s proxy is left: %s", async ([scheme, why]) => {
  const { port, connected } = await silentServer();
  const proxy = { url: `${scheme}://me:s3cret@127.0.0.1:${port}`, optional: false };
  const transport = new HttpTransport(async () => accessWith(async () => token("a"), { proxy }));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const request = transport.request({ path: "/version", signal: new AbortController().signal });
  const { closed } = await connected;
  if (why.includes("silent")) vi.advanceTimersByTime(30_000);
  else transport.close();
  await expect(request).rejects.toThrow(`the proxy ${scheme}://127.0.0.1:${port} gave no tunnel: ${why}`);
  await closed;
});

test("a proxy that may be left out is given 5 s, and an error tells of both ways", async () => {
  const { port, connected } = await silentServer();
  // Nothing listens on the port of a connection's own end, and nothing else can take it meanwhile.
  const held = connect((await silentServer()).port, "127.0.0.1");
  onTestFinished(() => void held.destroy());
  await once(held, "connect");
  const server = new URL(`https://127.0.0.1:${held.localPort}`);
  const proxy = { url: `http://127.0.0.1:${port}`, optional: true };
  const transport = new HttpTransport(async () => accessWith(async () => token("a"), { server, proxy }));
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const request = transport.request({ path: "/version", signal: new AbortController().signal });
  await connected;
  vi.advanceTimersByTime(5_000);
  await expect(request).rejects.toThrow(
    /it was silent for 5 s. Nor is the server reached directly: .*ECONNREFUSED/,
  );
});

test("an access that changes during a renewal is taken up after it", async () => {
  const accessOf = (token) => ({
    server: new URL("http://127.0.0.1:1"),
    credentials: async () => ({ headers: { token }, tls: {} }),
  });
  let access = accessOf("old");
  const connections = new Connections(async () => access);
  const underWay = connections.renew();
  access = accessOf("new");
  await Promise.all([underWay, connections.renewAfresh()]);
  expect(connections.current.credentials.headers).toEqual({ token: "new" });
});
