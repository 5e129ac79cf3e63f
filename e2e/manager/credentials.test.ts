import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer, request as secureRequest } from "node:https";
import { connect } from "node:net";
import { delimiter, dirname, join } from "node:path";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, afterEach, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import type { Access } from "../../src/kube/credentials/access.js";
import { hostAccess, serviceAccountAccess } from "../../src/kube/credentials/host.js";
import { HttpTransport } from "../../src/kube/transport.js";
import { project } from "../support/cli.js";
import { startProxy } from "../support/proxy.js";
import { base64, controllerOf, kubeconfigText, listening, manage, writeCertificate } from "./support.js";

// A self-signed certificate is its own authority.
const certificates = project({}, afterAll);
const carol = writeCertificate(certificates, "carol/O=system:masters");
const cluster = await startCluster({ apiServerArgs: [`--client-ca-file=${certificates}/tls.crt`] });
afterAll(() => cluster.stop());
afterEach(() => void vi.unstubAllEnvs());

const admin = parse(readFileSync(cluster.kubeconfig, "utf8"));
const [direct, { token }] = [admin.clusters[0].cluster, admin.users[0].user];
const ca = Buffer.from(direct["certificate-authority-data"], "base64").toString();
const EXEC = "client.authentication.k8s.io/v1";

const write = (entry: object, user: object, files = {}) =>
  join(project({ config: kubeconfigText(entry, user), ...files }), "config");

/** Returns a function that asks the server whom it takes these credentials for. */
function session(access: string | Promise<Access>) {
  const read = typeof access === "string" ? hostAccess({ kubeconfig: access }) : access;
  const transport = new HttpTransport(() => read);
  onTestFinished(() => transport.close());
  const path = "/apis/authentication.k8s.io/v1/selfsubjectreviews";
  const { signal } = new AbortController();
  return async () =>
    (await transport.request({ method: "POST", path, body: {}, signal, guard() {} })).status.userInfo;
}
const whoIs = async (access: string | Promise<Access>) => (await session(access)()).username;

async function account(name: string) {
  const path = "/api/v1/namespaces/default/serviceaccounts";
  await cluster.request("POST", path, { metadata: { name } });
  const issued = await cluster.request("POST", `${path}/${name}/token`, { spec: {} });
  return { token: issued.status.token, username: `system:serviceaccount:default:${name}` };
}

/** A plugin that counts its runs in a file, and prints what the file `answer` holds. */
const plugin = (answer: string) => ({
  answer,
  "plugin.sh": 'cd "$(dirname "$0")"; echo "$GREETING $KUBERNETES_EXEC_INFO" >> runs; cat answer',
});
function withPlugin(answer: string, user = {}, more = {}) {
  const folder = project(plugin(answer));
  const env = [{ name: "GREETING", value: "hello" }];
  const exec = { apiVersion: EXEC, command: "sh", args: [join(folder, "plugin.sh")], env, ...more };
  const runs = () => readFileSync(join(folder, "runs"), "utf8").trim().split("\n");
  return { folder, runs, kubeconfig: write(direct, { exec, ...user }) };
}
const credential = (status: object) => JSON.stringify({ apiVersion: EXEC, kind: "ExecCredential", status });

test("a token works, and one connection carries one request after another", async () => {
  const proxy = await startProxy(cluster);
  onTestFinished(() => proxy.stop());
  const ask = session(proxy.kubeconfig);
  for (let count = 0; count < 10; count++) expect((await ask()).username).toBe("admin");
  expect(proxy.connections.total).toBe(1);
});

test("a token file is read again when the server refuses it, and after a minute in any case", async () => {
  const rotated = await account("rotated");
  const kubeconfig = write(direct, { tokenFile: "token" }, { token: "expired" });
  const rotate = (text: string) => writeFileSync(join(dirname(kubeconfig), "token"), text);
  const ask = session(kubeconfig);
  await expect(ask()).rejects.toMatchObject({ code: 401 });
  rotate("");
  await expect(ask()).rejects.toThrow("token is empty");
  rotate(`${token}\r\n`);
  expect((await ask()).username).toBe("admin");
  rotate(rotated.token);
  const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now() + 61_000);
  onTestFinished(() => clock.mockRestore());
  await waitFor(async () => (await ask()).username === rotated.username);
});

test("the pod's service account works, and its rotated token is picked up", async () => {
  const { token: issued, username } = await account("pod");
  vi.stubEnv("KUBERNETES_SERVICE_HOST", "127.0.0.1");
  vi.stubEnv("KUBERNETES_SERVICE_PORT", new URL(cluster.server).port);
  const folder = project({ token: "expired", "ca.crt": ca, namespace: "operators" });
  const access = serviceAccountAccess(folder);
  expect((await access).namespace).toBe("operators");
  const ask = session(access);
  await expect(ask()).rejects.toMatchObject({ code: 401 });
  writeFileSync(join(folder, "token"), issued);
  await waitFor(async () => (await ask()).username === username);
  await expect(serviceAccountAccess(project({}))).rejects.toThrow("Set automountServiceAccountToken");
});

test("a client certificate works as data, as relative paths and from a plugin", async () => {
  const data = { "client-certificate-data": base64(carol.cert), "client-key-data": base64(carol.key) };
  expect(await whoIs(write(direct, data))).toBe("carol");
  const files = { "pki/ca": ca, "pki/crt": carol.cert, "pki/key": carol.key };
  const paths = { "client-certificate": "pki/crt", "client-key": "./pki/key" };
  expect(
    await whoIs(write({ server: cluster.server, "certificate-authority": "pki/ca" }, paths, files)),
  ).toBe("carol");
  const answer = credential({ clientCertificateData: carol.cert, clientKeyData: carol.key });
  expect(await whoIs(withPlugin(answer).kubeconfig)).toBe("carol");
});

test("a plugin is told what it is asked for, and is run again only when its token is refused", async () => {
  const expirationTimestamp = "2201-01-01T00:00:00Z";
  const { kubeconfig, folder, runs } = withPlugin(
    credential({ token: "revoked", expirationTimestamp }),
    {},
    {
      provideClusterInfo: true,
    },
  );
  const ask = session(kubeconfig);
  await expect(ask()).rejects.toMatchObject({ code: 401 });
  writeFileSync(join(folder, "answer"), credential({ token, expirationTimestamp }));
  expect((await ask()).username).toBe("admin");
  const before = runs().length;
  const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now() + 61_000);
  onTestFinished(() => clock.mockRestore());
  await Promise.all([ask(), ask()]);
  expect(runs()).toHaveLength(before);
  expect(JSON.parse(runs()[0].replace(/^hello /, ""))).toEqual({
    apiVersion: EXEC,
    kind: "ExecCredential",
    spec: { interactive: false, cluster: direct },
  });
});

test("a plugin that fails is named, and what it printed is not", async () => {
  const failure = (answer: string, more = {}) =>
    whoIs(withPlugin(answer, {}, more).kubeconfig).catch(({ message }) => message);
  expect(await failure(`token ${token}`)).toBe("cannot get credentials from sh: its answer is not JSON");
  expect(await failure(`{"token":"${token}"}`)).toBe(
    "cannot get credentials from sh: its answer is not an ExecCredential",
  );
  expect(await failure("", { args: ["-c", "echo log in first >&2; exit 1"] })).toBe(
    "cannot get credentials from sh: log in first",
  );
  expect(await failure("", { command: "no-such-plugin", installHint: "Get it from the team." })).toBe(
    "cannot get credentials from no-such-plugin: it is not installed. Get it from the team.",
  );
  expect(await whoIs(withPlugin("not run, since there is a token", { token }).kubeconfig)).toBe("admin");
});

test("an auth-provider's token is used while it has not expired", async () => {
  const { token: idToken, username } = await account("provided");
  const user = { "auth-provider": { name: "oidc", config: { "id-token": idToken } } };
  expect(await whoIs(write(direct, user))).toBe(username);
});

test("impersonation sends the user, uid, groups and extras", async () => {
  const user = {
    token,
    as: "dave",
    "as-uid": "7",
    "as-groups": ["a", "b"],
    "as-user-extra": { "example.com/why": ["test"] },
  };
  expect(await session(write(direct, user))()).toEqual({
    username: "dave",
    uid: "7",
    groups: ["a", "b", "system:authenticated"],
    extra: { "example.com/why": ["test"] },
  });
});

test("the server's certificate is checked, against tls-server-name if there is one", async () => {
  expect(await whoIs(write({ ...direct, "tls-server-name": "kubernetes.default.svc" }, { token }))).toBe(
    "admin",
  );
  await expect(whoIs(write({ ...direct, "tls-server-name": "other.example" }, { token }))).rejects.toThrow(
    "does not match",
  );
  await expect(whoIs(write({ server: cluster.server }, { token }))).rejects.toThrow("self-signed");
  expect(await whoIs(write({ server: cluster.server, "insecure-skip-tls-verify": true }, { token }))).toBe(
    "admin",
  );
});

test("proxy-url is a tunnel, with its password, which is kept open and checks the server", async (context) => {
  const tunnels: string[] = [];
  const proxy = createServer().on("connect", ({ url, headers }, socket) => {
    tunnels.push(`${url} ${headers["proxy-authorization"]}`);
    const server = connect(Number(new URL(cluster.server).port), "127.0.0.1").on("error", () =>
      socket.destroy(),
    );
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket
      .on("error", () => server.destroy())
      .pipe(server)
      .pipe(socket);
  });
  onTestFinished(() => void proxy.close());
  const entry = { ...direct, "proxy-url": `http://me:p%40ss@127.0.0.1:${await listening(proxy)}` };
  const ask = session(write(entry, { token }));
  for (let count = 0; count < 5; count++) expect((await ask()).username).toBe("admin");
  expect(tunnels).toEqual([`${new URL(cluster.server).host} Basic ${base64("me:p@ss")}`]);
  await expect(whoIs(write({ ...entry, "tls-server-name": "other.example" }, { token }))).rejects.toThrow(
    "does not match",
  );
  const running = await manage(context, cluster, {
    controllers: [controllerOf("tunnelled")],
    kubeconfig: write(entry, { token }),
  });
  await running.waitForState("tunnelled", "running");
});

test("a server's path prefix is kept on every request", async (context) => {
  const paths: string[] = [];
  const gateway = createSecureServer(
    carol,
    ({ url = "", method, headers: { host, ...headers } }, response) => {
      paths.push(url);
      const onward = secureRequest(
        cluster.server + url.replace("/k8s/c-1", ""),
        { method, headers, ca },
        (answer) => {
          response.writeHead(answer.statusCode, answer.headers).flushHeaders();
          answer.on("error", () => {}).pipe(response);
        },
      );
      onward.on("error", () => response.destroy()).end();
      response.on("close", () => onward.destroy());
    },
  );
  onTestFinished(() => void gateway.close());
  const server = `https://127.0.0.1:${await listening(gateway)}/k8s/c-1/`;
  const kubeconfig = write({ server, "certificate-authority-data": base64(carol.cert) }, { token });
  const running = await manage(context, cluster, { controllers: [controllerOf("prefixed")], kubeconfig });
  await running.waitForState("prefixed", "running");
  await waitFor(() => paths.some((path) => /configmaps.*watch=/.test(path)));
  expect(paths.filter((path) => !/^\/k8s\/c-1\/\w/.test(path))).toEqual([]);
});

test("the files of KUBECONFIG are merged: the first name wins, and a path is relative to its own file", async () => {
  const context = (name: string, user: string) => ({
    name,
    context: { cluster: "c", user, namespace: name },
  });
  const folder = project({
    first: JSON.stringify({
      "current-context": "one",
      contexts: [context("one", "u"), context("two", "other")],
    }),
    empty: "",
    "deep/second": kubeconfigText(direct, { tokenFile: "token" }),
    "deep/token": token,
    third: kubeconfigText(direct, { token: "shadowed" }).replace(
      '"users":[',
      `"users":[${JSON.stringify({
        name: "other",
        user: { token, as: "erin" },
      })},`,
    ),
  });
  vi.stubEnv(
    "KUBECONFIG",
    ["missing", "first", "empty", "deep/second", "third"].map((name) => join(folder, name)).join(delimiter) +
      delimiter,
  );
  expect([await whoIs(hostAccess({})), (await hostAccess({})).namespace]).toEqual(["admin", "one"]);
  expect(await whoIs(hostAccess({ context: "two" }))).toBe("erin");
  await expect(whoIs(hostAccess({ kubeconfig: join(folder, "third") }))).rejects.toMatchObject({ code: 401 });
});
