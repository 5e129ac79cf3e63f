// The API server, certificates, gateways and proxies that the cases are played on.
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { networkInterfaces } from "node:os";
import { startCluster, waitFor } from "oncrd/testing";
import { afterAll } from "vitest";
import { parse } from "yaml";
import { project } from "../support/cli.js";
import { AUTHORITY, issue } from "./certificates.js";
import { Servers } from "./servers.js";

export const ANONYMOUS = "system:anonymous";
export const HAS_IPV6 = Object.values(networkInterfaces()).some((list) =>
  list.some((each) => each.address === "::1"),
);
/** It leads to this machine, and yet Go sends it through HTTPS_PROXY, as it does no loopback address. */
export const NOT_LOOPBACK = "0.0.0.0";

const pki = project({}, afterAll);
const NAMES = `subjectAltName=DNS:localhost,DNS:api.test,IP:127.0.0.1,IP:::1,IP:${NOT_LOOPBACK},IP:192.0.2.1`;
export const root = issue(pki, "root", AUTHORITY);
export const intermediate = issue(pki, "intermediate", AUTHORITY, root);
export const sibling = issue(pki, "sibling", AUTHORITY, root);
export const leaf = issue(pki, "leaf", NAMES, intermediate);
const nameless = issue(pki, "localhost", "extendedKeyUsage=serverAuth", root);
const CLIENT = "extendedKeyUsage=clientAuth";
export const [carol, dan] = ["carol", "dan"].map((name) => issue(pki, name, CLIENT, root));
export const erin = issue(pki, "erin", CLIENT, intermediate);
export const stranger = issue(pki, "stranger", CLIENT);

export const cluster = await startCluster({ apiServerArgs: [`--client-ca-file=${root.path}.crt`] });
afterAll(() => cluster.stop());
const admin = parse(readFileSync(cluster.kubeconfig, "utf8"));
export const [direct, { token }] = [admin.clusters[0].cluster, admin.users[0].user];
export const apiCa = atob(direct["certificate-authority-data"]);
export const apiHost = new URL(cluster.server).host;

const ACCOUNTS = "/api/v1/namespaces/default/serviceaccounts";
await cluster.request("POST", ACCOUNTS, { metadata: { name: "robot" } });
export const jwt = (await cluster.request("POST", `${ACCOUNTS}/robot/token`, { spec: {} })).status.token;
export const ROBOT = "system:serviceaccount:default:robot";
export const expiredJwt = `e30.${Buffer.from('{"exp":1}').toString("base64url")}.s3cret`;

// So that a request without credentials differs from one that fails.
await cluster.apply({
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind: "ClusterRoleBinding",
  metadata: { name: "anonymous-whoami" },
  roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "system:basic-user" },
  subjects: [{ apiGroup: "rbac.authorization.k8s.io", kind: "User", name: ANONYMOUS }],
});
await waitFor(() => cluster.kubectl("auth", "whoami", `--as=${ANONYMOUS}`));

export const servers = new Servers(cluster.server, apiCa);
afterAll(() => servers.stop());
const chain = { cert: leaf.cert + intermediate.cert, key: leaf.key };
const ipv6 = { host: HAS_IPV6 ? "::1" : "127.0.0.1" };
export const port = {
  chain: await servers.gateway(chain),
  leafAlone: await servers.gateway(leaf),
  nameless: await servers.gateway(nameless),
  ipv6: await servers.gateway(chain, ipv6),
  namelessIpv6: await servers.gateway(nameless, ipv6),
  prefixed: await servers.gateway(chain, { prefix: "/k8s/c-1" }),
  plain: await servers.gateway(),
  kubectlProxy: await servers.gateway(undefined, { token }),
};
export const proxy = {
  http: `http://127.0.0.1:${await servers.httpProxy()}`,
  https: `https://localhost:${await servers.httpProxy({ tls: chain })}`,
  login: `127.0.0.1:${await servers.httpProxy({ login: true })}`,
  forbidding: `http://127.0.0.1:${await servers.httpProxy({ refusal: 403 })}`,
  closing: `http://127.0.0.1:${await servers.listen(createServer((socket) => socket.end()))}`,
  ipv6: `http://[::1]:${await servers.httpProxy(ipv6)}`,
  socks: `socks5://127.0.0.1:${await servers.socksProxy()}`,
  socksLogin: `127.0.0.1:${await servers.socksProxy({ login: true })}`,
  socksIpv6: `socks5://[::1]:${await servers.socksProxy(ipv6)}`,
};

export const issuer = `http://127.0.0.1:${await servers.oidcIssuer(jwt)}`;
