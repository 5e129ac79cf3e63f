import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { Manager } from "oncrd";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll, afterEach, expect, onTestFinished, test, vi } from "vitest";
import { parse } from "yaml";
import type { Access } from "../../src/kube/credentials/access.js";
import { hostAccess, serviceAccountAccess } from "../../src/kube/credentials/host.js";
import { HttpTransport } from "../../src/kube/transport.js";
import { AUTHORITY, issue } from "../connecting/certificates.js";
import { PROXY_LOGIN, PROXY_LOGIN_IN_URL, Servers } from "../connecting/servers.js";
import { project } from "../support/cli.js";
import { startProxy } from "../support/proxy.js";
import { base64, configMap, controllerOf, kubeconfigText, launch, manage } from "./support.js";

const cluster = await startCluster();
afterAll(() => cluster.stop());
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const admin = parse(readFileSync(cluster.kubeconfig, "utf8"));
const [direct, { token }] = [admin.clusters[0].cluster, admin.users[0].user];
const ca = Buffer.from(direct["certificate-authority-data"], "base64").toString();
const servers = new Servers(cluster.server, ca);
afterAll(() => servers.stop());
const pki = project({}, afterAll);
const intermediate = issue(pki, "intermediate", AUTHORITY, issue(pki, "root", AUTHORITY));
const leaf = issue(pki, "leaf", "subjectAltName=IP:127.0.0.1,IP:0.0.0.0", intermediate);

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

async function account(name: string) {
  const path = "/api/v1/namespaces/default/serviceaccounts";
  await cluster.request("POST", path, { metadata: { name } });
  const issued = await cluster.request("POST", `${path}/${name}/token`, { spec: {} });
  return { token: issued.status.token, username: `system:serviceaccount:default:${name}` };
}

/** A plugin that counts its runs in a file, and prints what the file `answer` holds. */
function withPlugin(status: object, first = "") {
  const folder = project({ "plugin.sh": `cd "$(dirname "$0")"; echo >> runs; ${first} cat answer` });
  const answer = (next: object) => writeFileSync(join(folder, "answer"), JSON.stringify({ status: next }));
  answer(status);
  const exec = { command: "sh", args: [join(folder, "plugin.sh")] };
  const runs = () => readFileSync(join(folder, "runs"), "utf8").length;
  return { answer, runs, kubeconfig: write(direct, { exec }) };
}

function advanceClocks(ms: number): void {
  for (const clock of [performance, Date]) {
    const later = clock.now() + ms;
    vi.spyOn(clock, "now").mockReturnValue(later);
  }
}

const MODULE = 'export default defineController({ name: "a", for: Own("a"), reconcile() {} });';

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
  advanceClocks(61_000);
  expect((await ask()).username).toBe(rotated.username);
});

test("a client certificate serves on while only one of its two files has been replaced", async () => {
  const [before, after] = ["before", "after"].map((name) => issue(pki, name, "extendedKeyUsage=clientAuth"));
  const user = { "client-certificate": "crt", "client-key": "key", token };
  const kubeconfig = write(direct, user, { crt: before.cert, key: before.key });
  const ask = session(kubeconfig);
  await ask();
  writeFileSync(join(dirname(kubeconfig), "crt"), after.cert);
  advanceClocks(61_000);
  expect((await ask()).username).toBe("admin");
});

test("a pod trusts an intermediate, ignores HTTPS_PROXY, and picks up its rotated token", async () => {
  const { token: issued, username } = await account("pod");
  // It leads to this machine, but is no loopback address, which would never have a proxy.
  vi.stubEnv("KUBERNETES_SERVICE_HOST", "0.0.0.0");
  vi.stubEnv("KUBERNETES_SERVICE_PORT", String(await servers.gateway(leaf)));
  vi.stubEnv("HTTPS_PROXY", `http://127.0.0.1:${await servers.httpProxy({ refusal: 403 })}`);
  for (const name of ["NO_PROXY", "no_proxy"]) vi.stubEnv(name, undefined);
  const folder = project({ token: "expired", "ca.crt": intermediate.cert, namespace: "operators" });
  const access = serviceAccountAccess(folder);
  expect((await access).namespace).toBe("operators");
  const ask = session(access);
  await expect(ask()).rejects.toMatchObject({ code: 401 });
  writeFileSync(join(folder, "token"), "a".repeat(2 ** 21));
  await expect(ask()).rejects.toThrow("token is over 1 MiB");
  writeFileSync(join(folder, "token"), issued);
  await waitFor(async () => (await ask()).username === username);
  await expect(serviceAccountAccess(project({}))).rejects.toThrow("Set automountServiceAccountToken");
});

test("a plugin is run again only when its answer is refused or has expired", async () => {
  const { kubeconfig, answer, runs } = withPlugin({ token: "revoked" });
  const ask = session(kubeconfig);
  await expect(ask()).rejects.toMatchObject({ code: 401 });
  answer({ token, expirationTimestamp: new Date(Date.now() + 3_600_000) });
  expect((await ask()).username).toBe("admin");
  answer({ token });
  const before = runs();
  for (const [minutes, more] of [
    [2, 0],
    [60, 1],
    [600, 1],
  ]) {
    advanceClocks(minutes * 60_000);
    await Promise.all([ask(), ask()]);
    expect(runs()).toBe(before + more);
  }
});

test("what a plugin tells the user is shown while it waits, and a stop does not wait for it", async (context) => {
  const { kubeconfig } = withPlugin({}, "echo enter the code ABCD >&2; exec tail -f answer;");
  const cli = launch(context, MODULE, [], { kubeconfig });
  await waitFor(() => cli.stderr.includes("enter the code ABCD"));
  expect((await cli.stop()).code).toBe(0);
});

test.for(["http", "socks5"])(
  "one tunnel through a %s proxy carries one request after another",
  async (scheme) => {
    const port = await (scheme === "http" ? servers.httpProxy() : servers.socksProxy());
    const gateway = `127.0.0.1:${await servers.gateway({ ...leaf, keepAliveTimeout: 0 })}`;
    const entry = { server: `https://${gateway}`, "certificate-authority-data": base64(intermediate.cert) };
    const ask = session(write({ ...entry, "proxy-url": `${scheme}://127.0.0.1:${port}` }, { token }));
    for (let count = 0; count < 5; count++) expect((await ask()).username).toBe("admin");
    expect(servers.tunnels.filter((target) => target === gateway)).toHaveLength(1);
  },
);

test("the CLI runs through an HTTPS proxy that Node trusts, and prints no password", async (context) => {
  const proxy = issue(pki, "proxy", "subjectAltName=IP:127.0.0.1");
  const url = `https://${PROXY_LOGIN_IN_URL}@127.0.0.1:${await servers.httpProxy({ tls: proxy, login: true })}`;
  const cli = launch(context, MODULE, ["--log-level=debug"], {
    kubeconfig: write({ ...direct, "proxy-url": url }, { token }),
    env: { NODE_EXTRA_CA_CERTS: `${proxy.path}.crt`, DEBUG: "*" },
  });
  await cli.waitForState("a", "running");
  const { code, stderr } = await cli.stop();
  expect(code).toBe(0);
  expect(stderr).toContain("https-proxy-agent");
  for (const secret of ["s3cret", base64(PROXY_LOGIN), token]) expect(stderr).not.toContain(secret);
});

test("a server's path prefix is kept on lists and watches", async (context) => {
  const server = `https://127.0.0.1:${await servers.gateway(leaf, { prefix: "/k8s/c-1" })}/k8s/c-1/`;
  const kubeconfig = write({ server, "certificate-authority-data": base64(intermediate.cert) }, { token });
  const reconcile = vi.fn();
  const running = await manage(context, cluster, {
    controllers: [controllerOf("prefixed", reconcile)],
    kubeconfig,
  });
  await running.waitForState("prefixed", "running");
  await cluster.apply(configMap("prefixed", "prefixed"));
  await waitFor(() => reconcile.mock.calls.length > 0);
});

test.for([
  [false, "gzip"],
  [true, undefined],
] as const)("with disable-compression %s, a large list is encoded as %s", async ([disabled, encoding]) => {
  await cluster.apply(configMap("large", "large", { text: "a".repeat(200_000) }));
  const kubeconfig = write({ ...direct, "disable-compression": disabled }, { token });
  const transport = new HttpTransport(() => hostAccess({ kubeconfig }));
  onTestFinished(() => transport.close());
  const onResponse = vi.fn();
  const { signal } = new AbortController();
  await transport.request({
    path: "/api/v1/namespaces/default/configmaps",
    isList: true,
    signal,
    onResponse,
  });
  expect(onResponse.mock.lastCall[0].headers["content-encoding"]).toBe(encoding);
});

test("the namespace is that of the first context of its name in KUBECONFIG", async () => {
  const first = JSON.stringify({ contexts: [{ name: "x", context: { cluster: "c", namespace: "one" } }] });
  vi.stubEnv("KUBECONFIG", [join(project({ first }), "first"), write(direct, { token })].join(delimiter));
  expect((await hostAccess({})).namespace).toBe("one");
  expect((await hostAccess({ kubeconfig: write(direct, { token }) })).namespace).toBe("default");
});

test("a kubeconfig in its path's place is shown by neither the CLI, a Manager nor the test kit", async (context) => {
  const text = readFileSync(cluster.kubeconfig, "utf8");
  const { code, stderr } = await launch(context, MODULE, [], { kubeconfig: text }).exited;
  expect(code).not.toBe(0);
  expect(stderr).toMatch(/^.*KUBECONFIG names no file.*\n$/);
  expect(stderr).not.toContain(token);
  const unquoted = await launch(context, MODULE, ["--kubeconfig", "args:", "-", "--key=s3cret"], {}).exited;
  expect(unquoted.stderr).toContain("unknown option '--key'");
  expect(() => new Manager({ controllers: [], kubeconfig: Buffer.from(text) })).toThrow(
    /kubeconfig must be a string: the path of a file$/,
  );
  vi.stubEnv("KUBECONFIG", text);
  await expect(startCluster({ useExistingCluster: true })).rejects.toThrow(
    /^.*\nKUBECONFIG names no file.*$/,
  );
});
