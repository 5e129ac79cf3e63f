import { execFileSync } from "node:child_process";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test } from "vitest";
import { stringify } from "yaml";
import { ARCHIVE } from "./envtest.js";
import { findProgram, PROGRAMS } from "./programs.js";

let folder: string;
let server: Server;
let env: NodeJS.ProcessEnv;
let archive: Buffer;
let routes: Record<string, (response) => void>;
let requested: string[];
let progress: string[];

const find = (name = "etcd") => findProgram(name, env, (line) => progress.push(line));
const cached = () => readdirSync(join(folder, "cache/oncrd"));

function script(directory, name, body = `echo ${name}`) {
  mkdirSync(join(folder, directory), { recursive: true });
  writeFileSync(join(folder, directory, name), `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return join(folder, directory, name);
}

beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), "oncrd-programs-"));
  for (const name of PROGRAMS) script("controller-tools/envtest", name);
  writeFileSync(join(folder, "controller-tools/envtest/padding"), randomBytes(400_000));
  archive = execFileSync("tar", ["-czf", "-", "-C", folder, "controller-tools"]);
  const hash = createHash("sha512").update(archive).digest("hex");

  [requested, progress] = [[], []];
  server = createServer(({ url }, response) => {
    requested.push(url);
    (routes[url] ?? (() => response.writeHead(404).end()))(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${server.address().port}`;
  const index = { releases: { "v1.34.1": { [ARCHIVE]: { hash, selfLink: `${origin}/release` } } } };
  routes = {
    "/index.yaml": (response) => response.end(stringify(index)),
    // GitHub redirects to its storage.
    "/release": (response) => response.writeHead(302, { location: "/archive" }).end(),
    "/archive": (response) => response.end(archive),
  };
  env = {
    PATH: join(folder, "path"),
    XDG_CACHE_HOME: join(folder, "cache"),
    ONCRD_ENVTEST_INDEX: `${origin}/index.yaml`,
  };
});

afterEach(() => {
  server.close().closeAllConnections();
  rmSync(folder, { recursive: true });
});

test("KUBEBUILDER_ASSETS comes before PATH, and PATH before the cache", async () => {
  env.KUBEBUILDER_ASSETS = join(folder, "assets");
  for (const directory of ["cache/oncrd/kubernetes-1.34/bin", "path", "assets"]) {
    const path = script(directory, "etcd");
    expect(await find()).toBe(path);
  }
  expect(requested).toEqual([]);
  expect(progress).toEqual(Array(2).fill(expect.stringContaining("etcd is not in KUBEBUILDER_ASSETS")));
});

test("a folder with a program's name is not that program", async () => {
  mkdirSync(join(folder, "path/etcd"), { recursive: true });
  const path = script("cache/oncrd/kubernetes-1.34/bin", "etcd");
  expect(await find()).toBe(path);
});

test("without micromamba the envtest release is downloaded once, with progress shown", async () => {
  for (const name of PROGRAMS) expect(execFileSync(await find(name), { encoding: "utf8" })).toBe(`${name}\n`);
  expect(requested).toEqual(["/index.yaml", "/release", "/archive"]);
  expect(progress.at(-1)).toBe("0.4 MB (100%)");
  expect(cached()).toEqual(["kubernetes-1.34"]);
});

test("installations that race all end with the same working program", async () => {
  const paths = await Promise.all([find(), find(), find()]);
  expect(new Set(paths).size).toBe(1);
  expect(execFileSync(paths[0], { encoding: "utf8" })).toBe("etcd\n");
  expect(cached()).toEqual(["kubernetes-1.34"]);
});

test.each([
  [
    "a changed archive",
    "/archive",
    (response) => response.end(Buffer.concat([archive, Buffer.of(0)])),
    /SHA-512 \w+, but the index says/,
  ],
  ["a missing archive", "/archive", (response) => response.writeHead(404).end(), /release answered 404/],
  [
    "a download that breaks off",
    "/archive",
    (response) =>
      response.writeHead(200, { "content-length": 9999 }).write("half", () => response.socket.end()),
    /stopped after \d+ bytes/,
  ],
  [
    "a login page for an index",
    "/index.yaml",
    (response) => response.end("<html>Log in</html>"),
    /does not list envtest-/,
  ],
  ["a server that hangs up", "/index.yaml", (response) => response.destroy(), /cannot reach http:\/\/127/],
])("%s is named, and nothing is installed", async (_, path, answer, message) => {
  routes[path] = answer;
  const error = await find().catch((thrown) => thrown);
  expect(error.message).toMatch(message);
  expect(error.message).toContain("set KUBEBUILDER_ASSETS");
  expect(cached()).toEqual([]);
});

test("a mirror's credentials stay out of the message", async () => {
  const index = env.ONCRD_ENVTEST_INDEX;
  for (const url of [`${index}?token=hunter2`, index.replace("//", "//me:hunter2@")]) {
    env.ONCRD_ENVTEST_INDEX = url;
    const { message } = await find().catch((thrown) => thrown);
    expect(message).toContain(index);
    expect(message).not.toContain("hunter2");
  }
});

test("micromamba, if present, installs from conda-forge alone and nothing is downloaded", async () => {
  env.PATH += ":/bin";
  const etcd = join(folder, "controller-tools/envtest/etcd");
  script(
    "path",
    "micromamba",
    `echo "$@" > '${folder}/args'; mkdir -p "$5/bin"; cp '${etcd}' "$5/bin/oncrd-probe"`,
  );
  // A name that the machine's own /bin cannot have.
  expect(await find("oncrd-probe")).toBe(join(folder, "cache/oncrd/kubernetes-1.34/bin/oncrd-probe"));
  expect(readFileSync(join(folder, "args"), "utf8")).toContain(
    "--override-channels -c conda-forge kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16",
  );
  expect(requested).toEqual([]);
});

test("where conda-forge has no build for the platform, the envtest release is downloaded", async () => {
  // Like the real one, it says why only without --quiet.
  const cause = "critical libmamba Could not solve for environment specs";
  script("path", "micromamba", `case "$*" in *--quiet*) ;; *) echo '${cause}' >&2 ;; esac; exit 1`);
  for (const name of PROGRAMS) expect(execFileSync(await find(name), { encoding: "utf8" })).toBe(`${name}\n`);
  expect(progress).toContainEqual(expect.stringContaining("conda-forge has no build for"));
  expect(cached()).toEqual(["kubernetes-1.34"]);
});

test("any other failure of micromamba is quoted", async () => {
  script("path", "micromamba", "echo 'no such channel' >&2; exit 1");
  await expect(find()).rejects.toThrow("no such channel");
  expect(cached()).toEqual([]);
});

test("kube-controller-manager is in no envtest release, and the message says where to get it", async () => {
  await expect(find("kube-controller-manager")).rejects.toThrow(
    /^There is no kube-controller-manager: .* micromamba is not on PATH. Install micromamba, or put/,
  );
  script("path", "micromamba", "echo 'nothing provides it' >&2; exit 1");
  await expect(find("kube-controller-manager")).rejects.toThrow(`has no build for ${process.platform}`);
  expect([requested, cached()]).toEqual([[], []]);
});

test("kube-controller-manager is installed beside a cache that the envtest release has filled", async () => {
  const etcd = await find();
  const copy = `/bin/mkdir -p "$5/bin"; /bin/cp '${etcd}' "$5/bin/kube-controller-manager"`;
  script("path", "micromamba", copy);
  const path = await find("kube-controller-manager");
  script("path", "micromamba", "exit 1");
  expect([await find("kube-controller-manager"), await find()]).toEqual([path, etcd]);
});
