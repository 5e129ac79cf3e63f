import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, expect, test, vi } from "vitest";
import { InputError } from "../../input/validation.js";
import { hostAccess } from "./host.js";

const folder = mkdtempSync(join(tmpdir(), "oncrd-kubeconfig-"));
afterAll(() => rmSync(folder, { recursive: true }));
afterEach(() => void vi.unstubAllEnvs());

const text = (cluster = "server: https://127.0.0.1:6443", user = "token: s3cret") => `current-context: prod
contexts:
- name: prod
  context: { cluster: prod, user: admin, namespace: ops }
clusters:
- name: prod
  cluster: { ${cluster} }
users:
- name: admin
  user: { ${user} }
`;
const withCluster = (fields: string) => text(`server: https://127.0.0.1:6443, ${fields}`);
const withUser = (fields: string) => text(undefined, fields);

async function read(content: string | Buffer, context?: string) {
  const kubeconfig = join(folder, "config");
  writeFileSync(kubeconfig, content);
  const { server, namespace, credentials } = await hostAccess({ kubeconfig, context });
  return { server: server.href, namespace, headers: (await credentials(false)).headers };
}

test.for([
  ["a BOM", `\uFEFF${text()}`],
  ["CRLF", text().replaceAll("\n", "\r\n")],
  ["CR", text().replaceAll("\n", "\r")],
  ["UTF-16", Buffer.from(`\uFEFF${text()}`, "utf16le")],
  ["a second document", `---\n${text()}---\nother: thing\n`],
  ["a second document that is broken", `${text()}---\n\tother: [\n`],
  ["a repeated key", withUser("token: old, token: s3cret")],
  ["a user called no", text().replace("user: admin", "user: no").replace("name: admin", 'name: "no"')],
  ["fields that are null or empty", withUser('token: s3cret, exec: null, as: "", client-key-data: null')],
  ["a line break after the token", withUser('token: "s3cret\\n"')],
] as const)("a kubeconfig with %s reads as a clean one", async ([, content]) => {
  expect(await read(content)).toEqual({
    server: "https://127.0.0.1:6443/",
    namespace: "ops",
    headers: { Authorization: "Bearer s3cret" },
  });
});

test.for([
  ["is not valid YAML at line 2 (tab as indent)", "users:\n\ttoken: s3cret"],
  ["is not valid YAML at line 2 (unexpected token)", "  users: []\ntoken: s3cret"],
  ["is not a kubeconfig", "s3cret"],
  ["an alias that is unknown", "users: *s3cret"],
  ["there is no current-context", ""],
  ['there is no user "admin"', text().replace("name: admin", "name: other")],
  ["names no cluster", text().replace("cluster: prod, ", "")],
  ["server must be an https:// URL", text("server: me:s3cret@127.0.0.1")],
  ["proxy-url must be", withCluster("proxy-url: me:s3cret@127.0.0.1")],
  ["must be true or false", withCluster("insecure-skip-tls-verify: s3cret")],
  ["is not a PEM certificate", withCluster("certificate-authority-data: s3cret")],
  [
    "and insecure-skip-tls-verify",
    withCluster("certificate-authority-data: s3cret, insecure-skip-tls-verify: true"),
  ],
  ["cannot read the certificate-authority", withCluster("certificate-authority: absent.crt")],
  ["cannot read the tokenFile", withUser("tokenFile: absent")],
  ["both client-key and client-key-data", withUser("client-key: a, client-key-data: s3cret")],
  ["has no client-key", withUser("client-certificate-data: s3cret")],
  ["client-key-data must be a string", withUser("client-key-data: { s3cret: 1 }")],
  ["the token has a line break", withUser('token: "s3cret\\nmore"')],
  ["both a token and a username", withUser("token: s3cret, username: me")],
  ["as-groups must be a list", withUser("as: me, as-groups: s3cret")],
  ["cannot read the client-key (ENOENT)", withUser("client-key: s3cret")],
  ["the tokenFile is over 1 MiB", withUser("tokenFile: /dev/zero")],
  ["is over 4 MiB", `${text()}#${"s3cret".repeat(1e6)}`],
  ["more than 100000 lines", `${text()}x: |\n s3cret${"\n".repeat(1e6)} a`],
  ["nested more than 200 levels deep", `users: ${"[".repeat(1e6)}s3cret`],
  ["args must be a list", withUser("exec: { command: a, args: s3cret }")],
  ["env must be a list of names", withUser("exec: { command: a, env: { A: s3cret } }")],
  ["interactiveMode must be", withUser("exec: { command: a, interactiveMode: s3cret }")],
  ["exec has no command", withUser("exec: { args: [s3cret] }")],
])("a flawed kubeconfig is refused by name, with no value quoted: %s", async ([why, content]) => {
  const error = await read(content).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).toContain(why);
  expect(error.message).toContain(join(folder, "config"));
  expect(error.message).not.toContain("s3cret");
});

test.for([
  ["YAML", text()],
  ["YAML on one line", text().replace(/\s+/g, " ")],
  ["JSON", JSON.stringify({ users: [{ user: { token: "s3cret" } }] })],
  ["base64", btoa(text())],
])("%s in a path's place is refused in one line that quotes none of it", async ([, content]) => {
  const advice =
    "names no file, and seems to hold a kubeconfig's text. Write that to a file, and give its path.";
  await expect(hostAccess({ kubeconfig: content })).rejects.toThrow(
    new InputError(`the kubeconfig option ${advice}`),
  );
  vi.stubEnv("KUBECONFIG", content);
  await expect(hostAccess({})).rejects.toThrow(new InputError(`KUBECONFIG ${advice}`));
});

test("a path that is missing is named", async () => {
  const kubeconfig = "/absent/My Clusters/prod-eu.yaml";
  await expect(hostAccess({ kubeconfig })).rejects.toThrow(`no kubeconfig at ${kubeconfig}.`);
});

test("a context whose name is a number can be chosen", async () => {
  expect(await read(text().replace("name: prod", "name: 2024"), "2024")).toMatchObject({ namespace: "ops" });
});

test("a username with no password has an empty one", async () => {
  expect((await read(withUser("username: me"))).headers).toEqual({ Authorization: `Basic ${btoa("me:")}` });
});

test("over plain HTTP, credentials are for this machine alone", async () => {
  expect((await read(text("server: http://127.0.0.1:8001"))).headers).toEqual({
    Authorization: "Bearer s3cret",
  });
  expect((await read(text("server: http://127.0.0.1.invalid"))).headers).toEqual({});
});
