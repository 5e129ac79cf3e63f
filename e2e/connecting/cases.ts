import { base64, kubeconfigText } from "../manager/support.js";
import type { Pair } from "./certificates.js";
import { PROXY_LOGIN_IN_URL } from "./servers.js";
import {
  ANONYMOUS,
  apiCa,
  apiHost,
  carol,
  cluster,
  dan,
  direct,
  erin,
  expiredJwt,
  intermediate,
  issuer,
  jwt,
  leaf,
  NOT_LOOPBACK,
  port,
  proxy,
  ROBOT,
  root,
  sibling,
  stranger,
  token,
} from "./stage.js";

/** The user that the server sees, some of that user's fields, or oncrd's error. */
export type Outcome = string | { readonly username: string } | RegExp;

interface Case {
  /** Default: the API server itself. */
  readonly cluster?: object;
  /** Default: the administrator's token. */
  readonly user?: object;
  /** Beside the kubeconfig, whose name is `config`. */
  readonly files?: Record<string, string>;
  /** The files in KUBECONFIG. */
  readonly list?: readonly string[];
  readonly context?: string;
  readonly env?: Record<string, string>;
  readonly gives: Outcome;
  /** What a proxy is asked for. Default: nothing. */
  readonly through?: string;
  /** Files that are then written again, while oncrd goes on running. */
  readonly rotated?: { readonly files: Record<string, string>; readonly gives: Outcome };
  /** A difference that is kept: its case in docs/operating/connecting.md, and what kubectl gives. */
  readonly but?: readonly [difference: string, kubectl: string];
}

export const REFUSED = "(refused)";

const [byAddress, byName, byIpv6, far] = [
  `127.0.0.1:${port.chain}`,
  `localhost:${port.chain}`,
  `[::1]:${port.ipv6}`,
  `${NOT_LOOPBACK}:${port.chain}`,
];
const at = (host: string, more = {}, ca = root.cert) => ({
  server: `https://${host}`,
  "certificate-authority-data": base64(ca),
  ...more,
});
const named = (name: string, host = byAddress) => at(host, { "tls-server-name": name });
const proxied = (url: string, host = byName, more = {}) => ({
  cluster: at(host, { "proxy-url": url, ...more }),
  through: host,
});
const inline = ({ cert, key }: Omit<Pair, "path">) => ({
  "client-certificate-data": base64(cert),
  "client-key-data": base64(key),
});
const provider = (name: string, config: object) => ({ "auth-provider": { name, config } });
const oidc = (idToken: string, more = {}) =>
  provider("oidc", { "idp-issuer-url": issuer, "client-id": "c", "id-token": idToken, ...more });

const V1 = "client.authentication.k8s.io/v1";
const answer = (status: object, apiVersion = V1) =>
  JSON.stringify({ apiVersion, kind: "ExecCredential", status });
const script = (text: string, more = {}) => ({
  exec: { apiVersion: V1, interactiveMode: "IfAvailable", command: "sh", args: ["-c", text], ...more },
});
const printing = (text: string, more = {}, before = "") =>
  script(`${before} printf %s "$ANSWER"`, { env: [{ name: "ANSWER", value: text }], ...more });
const robot = answer({ token: jwt });
/** A plugin that answers only if KUBERNETES_EXEC_INFO has this value at this path. */
const insisting = (path: string, value: unknown, more = {}) => {
  const check = `require("assert").deepEqual(JSON.parse(process.env.KUBERNETES_EXEC_INFO).${path}, ${JSON.stringify(value)})`;
  return script("", {
    command: process.execPath,
    args: ["-e", `${check}; console.log('${robot}')`],
    ...more,
  });
};

const lists = {
  first: JSON.stringify({
    "current-context": "one",
    contexts: [
      { name: "one", context: { cluster: "c", user: "u" } },
      { name: "two", context: { cluster: "c", user: "other" } },
    ],
  }),
  empty: "",
  broken: "users: [",
  "deep/second": kubeconfigText(direct, { tokenFile: "token" }),
  "deep/token": jwt,
  others: JSON.stringify({ users: [{ name: "other", user: inline(dan) }] }),
  twice: kubeconfigText(direct, { token }).replace(/"users":\[(.*?)\]/, '"users":[$1,$1]'),
};

export const CASES: Record<string, Case> = {
  "the root, for a server that sends its chain": { cluster: at(byAddress), gives: "admin" },
  "an intermediate alone": { cluster: at(byAddress, {}, intermediate.cert), gives: "admin" },
  "an intermediate alone, for a server that sends no chain": {
    cluster: at(`127.0.0.1:${port.leafAlone}`, {}, intermediate.cert),
    gives: "admin",
  },
  "the root alone, for a server that sends no chain": {
    cluster: at(`127.0.0.1:${port.leafAlone}`),
    gives: /issuer|unable to verify/,
  },
  "the server's own certificate": { cluster: at(byAddress, {}, leaf.cert), gives: "admin" },
  "another intermediate of the same root": { cluster: at(byAddress, {}, sibling.cert), gives: /issuer/ },
  "a bundle with comments and CRLF, in a file": {
    cluster: { server: `https://${byAddress}`, "certificate-authority": "pki/ca" },
    files: { "pki/ca": `# ours\n${sibling.cert}\n# theirs\n${intermediate.cert}`.replaceAll("\n", "\r\n") },
    gives: "admin",
  },
  "no authority": { cluster: { server: cluster.server }, gives: /self-signed/ },
  "insecure-skip-tls-verify": {
    cluster: { server: cluster.server, "insecure-skip-tls-verify": true },
    gives: "admin",
  },
  "insecure-skip-tls-verify with an authority": {
    cluster: { ...direct, "insecure-skip-tls-verify": true },
    gives: /Keep one/,
  },
  "a certificate with a common name alone": {
    cluster: at(`localhost:${port.nameless}`),
    gives: "admin",
    but: ["a server's certificate with no subject alternative name", REFUSED],
  },

  "tls-server-name": { cluster: named("api.test"), gives: "admin" },
  "a wrong tls-server-name": { cluster: named("other.test"), gives: /does not match/ },
  "an address in tls-server-name": { cluster: named("192.0.2.1", byName), gives: "admin" },
  "a wrong address in tls-server-name": { cluster: named("192.0.2.2"), gives: /does not match/ },
  "an address of version 6 in tls-server-name": { cluster: named("::1"), gives: "admin" },

  "an IPv6 server": { cluster: at(byIpv6), gives: "admin" },
  "an IPv6 server with another's certificate": {
    cluster: at(`[::1]:${port.namelessIpv6}`),
    gives: /does not match/,
  },
  "a path prefix": { cluster: at(`127.0.0.1:${port.prefixed}/k8s/c-1`), gives: "admin" },
  "a path prefix with a slash and a query": {
    cluster: at(`127.0.0.1:${port.prefixed}/k8s/c-1/?a=b`),
    gives: "admin",
  },
  "a scheme in capitals": { cluster: { ...direct, server: `HTTPS://${apiHost}` }, gives: "admin" },
  "no scheme": {
    cluster: { server: `127.0.0.1:${port.kubectlProxy}` },
    gives: /server must be/,
    but: ["a `server` with no scheme", "admin"],
  },
  "plain HTTP to this machine": {
    cluster: { server: `http://127.0.0.1:${port.plain}` },
    gives: "admin",
    but: ["`http://` to a loopback address", ANONYMOUS],
  },
  "plain HTTP to another": { cluster: { server: `http://${NOT_LOOPBACK}:${port.plain}` }, gives: ANONYMOUS },
  "plain HTTP to another, with impersonation": {
    cluster: { server: `http://${NOT_LOOPBACK}:${port.kubectlProxy}` },
    user: { as: "fay" },
    gives: "fay",
  },

  "a wrong token": { user: { token: "s3cret" }, gives: /Unauthorized/ },
  "a token file that rotates": {
    user: { tokenFile: "token" },
    files: { token: `${token}\r\n` },
    gives: "admin",
    rotated: { files: { token: jwt }, gives: ROBOT },
  },
  "an empty token file": { user: { tokenFile: "token" }, files: { token: "\n" }, gives: /is empty/ },
  "a token file of 2 MiB": {
    user: { tokenFile: "token" },
    files: { token: token + "\n".repeat(2 ** 21) },
    gives: /tokenFile is over 1 MiB/,
    but: ["input past a [limit](#limits)", "admin"],
  },
  "a missing token file": { user: { tokenFile: "token" }, gives: /cannot read the tokenFile/ },
  "a token beside a missing token file": { user: { token, tokenFile: "token" }, gives: "admin" },
  "token-file": { user: { "token-file": "token" }, files: { token }, gives: /Rename it to tokenFile/ },
  "token-file beside a token": {
    user: { token, "token-file": "token" },
    files: { token },
    gives: /Rename it to tokenFile/,
    but: ["`token-file` beside other credentials", "admin"],
  },
  "a username, which the server ignores": { user: { username: "me", password: "s3cret" }, gives: ANONYMOUS },
  "a token and a username": { user: { token, username: "me" }, gives: /Keep one/ },

  "a client certificate": { user: inline(carol), gives: "carol" },
  "a client certificate with its chain": {
    user: inline({ cert: erin.cert + intermediate.cert, key: erin.key }),
    gives: "erin",
  },
  "a client certificate and key in one file that rotates": {
    user: { "client-certificate": "pki/pair", "client-key": "./pki/pair" },
    files: { "pki/pair": carol.cert + carol.key },
    gives: "carol",
    rotated: { files: { "pki/pair": dan.key + dan.cert }, gives: "dan" },
  },
  "a client certificate and a token": { user: { ...inline(carol), token }, gives: "carol" },
  "a stranger's client certificate": { user: inline(stranger), gives: /Unauthorized/ },
  "a client certificate with another's key": {
    user: inline({ cert: carol.cert, key: dan.key }),
    gives: /does not belong/,
  },
  "a client key alone, beside a token": {
    user: { token, "client-key-data": base64("s3cret") },
    gives: "admin",
  },

  impersonation: {
    user: {
      token,
      as: "fay",
      "as-uid": "7",
      "as-groups": ["a", "b"],
      "as-user-extra": { "example.com/why(not)": ["x", "y"] },
    },
    gives: {
      username: "fay",
      uid: "7",
      groups: ["a", "b", "system:authenticated"],
      extra: { "example.com/why(not)": ["x", "y"] },
    },
  },
  "impersonation beyond ASCII": {
    user: { token, as: "zoë", "as-groups": ["開発"] },
    gives: { username: "zoë", groups: ["開発", "system:authenticated"] },
  },
  "impersonation of groups alone": { user: { token, "as-groups": ["a"] }, gives: /need a user/ },
  "impersonation without the right": { user: { token: jwt, as: "fay" }, gives: /cannot impersonate/ },

  "a plugin's token": { user: printing(robot), gives: ROBOT },
  "a plugin's certificate": {
    user: printing(answer({ clientCertificateData: carol.cert, clientKeyData: carol.key })),
    gives: "carol",
  },
  "a plugin's certificate with no key": {
    user: printing(answer({ token, clientCertificateData: carol.cert })),
    gives: /only one of/,
  },
  "a plugin's token that has expired by our clock": {
    user: printing(answer({ token: jwt, expirationTimestamp: "2001-01-01T00:00:00Z" })),
    gives: ROBOT,
  },
  "a plugin's answer in YAML": {
    user: printing(`apiVersion: ${V1}\nkind: ExecCredential\nstatus:\n  token: ${jwt}\n`),
    gives: ROBOT,
  },
  "a plugin of v1beta1": {
    user: printing(answer({ token: jwt }, `${V1}beta1`), {
      apiVersion: `${V1}beta1`,
      interactiveMode: undefined,
    }),
    gives: ROBOT,
  },
  "a plugin with no token": { user: printing(answer({})), gives: /neither a token nor a certificate/ },
  "a plugin with no status": { user: printing('{"token":"s3cret"}'), gives: /not an ExecCredential/ },
  "a plugin that prints a bare token": { user: printing("s3cret"), gives: /not a JSON object/ },
  "a plugin that answers and then fails": {
    user: script(`echo '${robot}'; exit 3`),
    gives: /from sh: it ended with exit code 3/,
  },
  "a plugin that is not installed": {
    user: script("", { command: "no-such-plugin", installHint: "Ask the team." }),
    gives: /from no-such-plugin: it is not installed. Ask the team/,
  },
  "a plugin that reads its input": { user: printing(robot, {}, "cat;"), gives: ROBOT },
  "a plugin that needs a terminal": {
    user: printing(robot, { interactiveMode: "Always" }),
    gives: /not a terminal/,
  },
  "a plugin that inherits the environment": {
    user: script('echo "$ANSWER"'),
    env: { ANSWER: robot },
    gives: ROBOT,
  },
  "a plugin that reads what it is asked for": {
    user: insisting("spec", { interactive: false }),
    gives: ROBOT,
  },
  "a plugin that reads the cluster": {
    cluster: {
      server: cluster.server,
      "certificate-authority": "ca",
      extensions: [{ name: "client.authentication.k8s.io/exec", extension: { a: 1 } }],
    },
    files: { ca: `${apiCa.trim()}\n` },
    user: insisting(
      "spec.cluster",
      { server: cluster.server, "certificate-authority-data": base64(`${apiCa.trim()}\n`), config: { a: 1 } },
      { provideClusterInfo: true },
    ),
    gives: ROBOT,
  },
  "a plugin by a path from the kubeconfig": {
    user: script("", { command: "./plugin", args: [] }),
    files: { plugin: `#!/bin/sh\necho '${robot}'` },
    gives: ROBOT,
  },
  "a plugin beside a token": { user: { token, ...printing(robot) }, gives: "admin" },
  "a plugin with impersonation": { user: { as: "fay", ...printing(answer({ token })) }, gives: "fay" },
  "a plugin of v1 with no interactiveMode": {
    user: printing(robot, { interactiveMode: undefined }),
    gives: ROBOT,
    but: ["a plugin with no `interactiveMode`, or an old or mismatched `apiVersion`", REFUSED],
  },
  "a plugin that answers in another version": {
    user: printing(answer({ token: jwt }, `${V1}alpha1`)),
    gives: ROBOT,
    but: ["a plugin with no `interactiveMode`, or an old or mismatched `apiVersion`", REFUSED],
  },

  oidc: { user: oidc(jwt), gives: ROBOT },
  "oidc with an expired token": {
    user: oidc(expiredJwt),
    gives: /has expired. Use the exec plugin "kubectl oidc-login"/,
  },
  "oidc with an expired token and a refresh token": {
    user: oidc(expiredJwt, { "refresh-token": "s3cret" }),
    gives: /has expired. Use the exec plugin/,
    but: ["an `oidc` token that has expired", ROBOT],
  },
  "an unknown auth-provider": {
    user: provider("acme", { "access-token": jwt }),
    gives: /none of oidc, gcp and azure/,
  },
  gcp: {
    user: provider("gcp", { "access-token": jwt, expiry: "2201-01-01T00:00:00Z" }),
    gives: ROBOT,
    but: ["the `gcp` and `azure` auth-providers", REFUSED],
  },
  "gcp with a command": {
    user: provider("gcp", {
      "access-token": "s3cret",
      expiry: "2001-01-01T00:00:00Z",
      "cmd-path": "echo",
      "cmd-args": `'{"credential":{"access_token":"${jwt}"}}'`,
      "token-key": "{.credential.access_token}",
      "expiry-key": "{.credential.token_expiry}",
    }),
    gives: ROBOT,
    but: ["the `gcp` and `azure` auth-providers", REFUSED],
  },
  "gcp with a command that prints no JSON": {
    user: provider("gcp", {
      "cmd-path": "echo",
      "cmd-args": "s3cret",
      "token-key": "{.a}",
      "expiry-key": "{.b}",
    }),
    gives: /the cmd-path of the gcp auth-provider gave no token/,
  },
  "azure with a refused token, and a command whose answer needs a JSONPath filter": {
    user: provider("azure", {
      "access-token": "s3cret",
      "cmd-path": "echo",
      "cmd-args": `'{"tokens":[{"for":"other","value":"s3cret"},{"for":"aks","value":"${jwt}"}]}'`,
      "token-key": "{.tokens[?(@.for=='aks')].value}",
      "expiry-key": "{.expiresOn}",
    }),
    gives: ROBOT,
    but: ["the `gcp` and `azure` auth-providers", REFUSED],
  },
  azure: {
    user: provider("azure", { "access-token": jwt, "expires-on": "7300000000" }),
    gives: ROBOT,
    but: ["the `gcp` and `azure` auth-providers", REFUSED],
  },
  "azure with an expired token": {
    user: provider("azure", { "access-token": "s3cret", "expires-on": "1" }),
    gives: /Use the exec plugin "kubelogin"/,
  },
  "a plugin inside an auth-provider": {
    user: provider("exec", printing(robot)),
    gives: /exec does not belong in an auth-provider's config. Move it up to the user/,
  },
  "a token file inside an auth-provider": {
    user: provider("tokenFile", { tokenFile: "token" }),
    files: { token },
    gives: /tokenFile does not belong in an auth-provider's config/,
  },

  "an HTTP proxy": { ...proxied(proxy.http), gives: "admin" },
  "an HTTP proxy, to an address": { ...proxied(proxy.http, byAddress), gives: "admin" },
  "an HTTP proxy, with a client certificate": {
    cluster: { ...direct, "proxy-url": proxy.http },
    user: inline(carol),
    through: apiHost,
    gives: "carol",
  },
  "an HTTP proxy, to an intermediate's server": {
    ...proxied(proxy.http, byName, { "certificate-authority-data": base64(intermediate.cert) }),
    gives: "admin",
  },
  "an HTTP proxy, to a name that the certificate lacks": {
    ...proxied(proxy.http, `other.test:${port.chain}`),
    gives: /does not match/,
  },
  "an HTTP proxy, to an address that the certificate lacks": {
    ...proxied(proxy.http, `127.0.0.2:${port.chain}`),
    gives: /does not match/,
  },
  "an HTTP proxy, with tls-server-name": {
    ...proxied(proxy.http, `other.test:${port.chain}`, { "tls-server-name": "192.0.2.1" }),
    gives: "admin",
  },
  "an HTTP proxy, to an IPv6 server": { ...proxied(proxy.http, byIpv6), gives: "admin" },
  "an HTTP proxy on IPv6": { ...proxied(proxy.ipv6), gives: "admin" },
  "an HTTP proxy's password": { ...proxied(`http://${PROXY_LOGIN_IN_URL}@${proxy.login}`), gives: "admin" },
  "an HTTP proxy's wrong password": {
    ...proxied(`http://me:s3cret@${proxy.login}`),
    through: undefined,
    gives: /gave no tunnel: it answered 407/,
  },
  "an HTTP proxy that forbids": {
    ...proxied(proxy.forbidding),
    through: undefined,
    gives: /gave no tunnel: it answered 403/,
  },
  "an HTTP proxy that hangs up": { ...proxied(proxy.closing), through: undefined, gives: /gave no tunnel/ },
  "an HTTP proxy, to plain HTTP": {
    cluster: { server: `http://127.0.0.1:${port.kubectlProxy}`, "proxy-url": proxy.http },
    through: `127.0.0.1:${port.kubectlProxy}`,
    gives: "admin",
    but: ["`http://` through a proxy", REFUSED],
  },
  "an HTTPS proxy of the cluster's authority": { ...proxied(proxy.https, byAddress), gives: "admin" },
  "an HTTPS proxy of an unknown authority": {
    cluster: { ...direct, "proxy-url": proxy.https },
    gives: /gave no tunnel: .*issuer/,
  },
  "a SOCKS proxy, which resolves the name": { ...proxied(proxy.socks), gives: "admin" },
  "a SOCKS proxy, to a name that the certificate lacks": {
    ...proxied(proxy.socks, `other.test:${port.chain}`),
    gives: /does not match/,
  },
  "a SOCKS proxy, to an IPv6 server": { ...proxied(proxy.socks, byIpv6), gives: "admin" },
  "a SOCKS proxy on IPv6": { ...proxied(proxy.socksIpv6, byAddress), gives: "admin" },
  "a SOCKS proxy's password": {
    ...proxied(`socks5://${PROXY_LOGIN_IN_URL}@${proxy.socksLogin}`),
    gives: "admin",
  },
  "a SOCKS proxy's wrong password": {
    ...proxied(`socks5://me:s3cret@${proxy.socksLogin}`),
    through: undefined,
    gives: /gave no tunnel: .*Authentication failed/,
  },

  HTTPS_PROXY: { cluster: at(far), env: { HTTPS_PROXY: proxy.http }, through: far, gives: "admin" },
  "https_proxy with a password and no scheme": {
    cluster: at(far),
    env: { https_proxy: `${PROXY_LOGIN_IN_URL}@${proxy.login}` },
    through: far,
    gives: "admin",
  },
  "HTTPS_PROXY before https_proxy": {
    cluster: at(far),
    env: { HTTPS_PROXY: proxy.socks, https_proxy: proxy.forbidding },
    through: far,
    gives: "admin",
  },
  "HTTPS_PROXY that forbids": {
    cluster: at(far),
    env: { HTTPS_PROXY: proxy.forbidding },
    gives: /it answered 403/,
  },
  "HTTPS_PROXY and a loopback address": { env: { HTTPS_PROXY: proxy.http }, gives: "admin" },
  "HTTP_PROXY and ALL_PROXY, to HTTPS": {
    cluster: at(far),
    env: { HTTP_PROXY: proxy.http, ALL_PROXY: proxy.http },
    gives: "admin",
  },
  "HTTP_PROXY, to plain HTTP": {
    cluster: { server: `http://${NOT_LOOPBACK}:${port.kubectlProxy}` },
    env: { HTTP_PROXY: proxy.http },
    gives: "admin",
    but: ["`http://` through a proxy", REFUSED],
  },
  "NO_PROXY with the address": {
    cluster: at(far),
    env: { HTTPS_PROXY: proxy.http, NO_PROXY: `a.test, ${NOT_LOOPBACK}` },
    gives: "admin",
  },
  "no_proxy with a network": {
    cluster: at(far),
    env: { HTTPS_PROXY: proxy.http, no_proxy: `${NOT_LOOPBACK}/8` },
    gives: "admin",
  },
  "NO_PROXY with another port": {
    cluster: at(far),
    env: { HTTPS_PROXY: proxy.http, NO_PROXY: `${NOT_LOOPBACK}:1` },
    through: far,
    gives: "admin",
  },
  "proxy-url before HTTPS_PROXY and NO_PROXY": {
    ...proxied(proxy.http, far),
    env: { HTTPS_PROXY: proxy.forbidding, NO_PROXY: "*" },
    gives: "admin",
  },
  "HTTPS_PROXY in a pod, to another cluster": {
    cluster: at(far),
    env: { HTTPS_PROXY: proxy.http, KUBERNETES_SERVICE_HOST: "127.0.0.1" },
    through: far,
    gives: "admin",
  },
  "HTTPS_PROXY in a pod, to its own server": {
    cluster: at(far),
    env: { HTTPS_PROXY: proxy.forbidding, KUBERNETES_SERVICE_HOST: NOT_LOOPBACK },
    gives: "admin",
    but: ["`HTTPS_PROXY` in a pod", REFUSED],
  },
  "HTTPS_PROXY in a pod, which forbids another cluster": {
    cluster: at(far),
    env: { HTTPS_PROXY: proxy.forbidding, KUBERNETES_SERVICE_HOST: "127.0.0.1" },
    gives: "admin",
    but: ["`HTTPS_PROXY` in a pod", REFUSED],
  },
  "proxy-url in a pod, which forbids": {
    ...proxied(proxy.forbidding),
    through: undefined,
    env: { KUBERNETES_SERVICE_HOST: "127.0.0.1" },
    gives: /it answered 403/,
  },

  "a list, in which the first name wins": {
    files: lists,
    list: ["missing", "first", "empty", "", "deep/second", "config"],
    gives: ROBOT,
  },
  "a list in another order": { files: lists, list: ["first", "config", "deep/second"], gives: "admin" },
  "a list and a context": { files: lists, list: ["config", "others", "first"], context: "two", gives: "dan" },
  "a list with a broken file": { files: lists, list: ["config", "broken"], gives: /not valid YAML/ },
  "a context that no file has": { context: "two", gives: /there is no context "two"/ },
  "a flaw in another user": {
    files: {
      config: kubeconfigText(direct, { token }).replace(
        '"users":[',
        '"users":[{"name":"v","user":{"token":[]}},',
      ),
    },
    gives: "admin",
    but: ["a name that is twice in one file, or a flaw in a field that is not used", REFUSED],
  },
  "a name that one file has twice": {
    files: lists,
    list: ["twice"],
    gives: "admin",
    but: ["a name that is twice in one file, or a flaw in a field that is not used", REFUSED],
  },
};
