import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { readdir } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { watch } from "chokidar";
import { expect, onTestFinished, test, vi } from "vitest";
import { recheckOf } from "./recheck.js";
import { scan, signatureOf } from "./scan.js";
import { followDirectory } from "./snapshots.js";

vi.mock("chokidar", { spy: true });
vi.mock("node:fs/promises", { spy: true });

const configMap = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n`;
// Shorter than the periodic rescan, so that only the watch can make these tests pass.
const soon = (read) => expect.poll(read, { timeout: 20_000 });

const isCurrent = (directory, snapshot) => recheckOf(directory, snapshot)();

function sandbox() {
  const root = fs.mkdtempSync(join(tmpdir(), "oncrd-stacks-"));
  onTestFinished(() => fs.rmSync(root, { recursive: true }));
  const at = (path) => join(root, path);
  const place = (path) => {
    fs.mkdirSync(dirname(at(path)), { recursive: true });
    return at(path);
  };
  return {
    at,
    write: (path, text) => fs.writeFileSync(place(path), text),
    remove: (path) => fs.rmSync(at(path), { recursive: true }),
    link(path, target) {
      fs.symlinkSync(target, place(`${path}_tmp`));
      fs.renameSync(at(`${path}_tmp`), at(path));
    },
  };
}

function follow(directory) {
  const [snapshots, warnings, stop] = [[], [], new AbortController()];
  const log = { warn: (message, fields) => warnings.push({ message, ...fields }) };
  const done = followDirectory(directory, (snapshot) => snapshots.push(snapshot), log, stop.signal);
  onTestFinished(() => {
    stop.abort();
    return done;
  });
  const view = ({ error, folders }) =>
    error ??
    Object.fromEntries(
      [...folders].map(([name, { manifests, errors }]) => [
        name,
        [...manifests.map((each) => each.name), ...errors],
      ]),
    );
  return { snapshots, warnings, seen: () => snapshots.map(view), latest: () => snapshots.map(view).at(-1) };
}

test("manifests are found at any depth and in any case, and editors' files are not", async () => {
  const { at, write, link } = sandbox();
  for (const file of ["a.YML", "b.Yaml", "c.JSON", "deep/er/d.yml"])
    write(`web/${file}`, configMap(`m${file[0]}`));
  for (const file of [".a.yaml.swp", "a.yaml~", "#a.yaml#", "4913", "a.yaml.tmp", "._a.yaml", "README.md"]) {
    write(`web/${file}`, "{{");
  }
  link("web/.#a.yaml", "someone@host.1234");
  write(".git/x.yaml", "{{");
  write("stray.yaml", configMap("stray"));
  const { latest, warnings } = follow(at(""));
  await soon(latest).toEqual({ web: ["ma", "mb", "mc", "md"] });
  expect(warnings).toEqual([{ message: "ignoring files that are in no subfolder", files: ["stray.yaml"] }]);
});

test("what cannot be read is an error of its stack, never an absence", async () => {
  const { at, write, link } = sandbox();
  write("big/a.yaml", "");
  fs.truncateSync(at("big/a.yaml"), 2 ** 30);
  link("dangling/a.yaml", "nowhere");
  link("linked", "nowhere");
  link("loop/again", ".");
  write("pipe/README", "");
  execFileSync("mkfifo", [at("pipe/a.yaml")]);
  write("Web App/a.yaml", configMap("a"));
  await soon(follow(at("")).latest).toEqual({
    big: ["big/a.yaml: larger than 8 MiB. Split it."],
    dangling: [expect.stringContaining("dangling/a.yaml: ENOENT")],
    linked: [expect.stringContaining("linked: ENOENT")],
    loop: ["loop/again: a link leads back to a folder above it"],
    pipe: ["pipe/a.yaml: not a regular file"],
    "Web App": ["a", expect.stringContaining("Rename the folder")],
  });
});

test.each([
  ["the directory", "", "web", "web/"],
  ["one stack", "web/", "a.yaml", ""],
])("a ConfigMap mounted as %s is followed through each swap", async (_what, mount, visible, inner) => {
  const { at, write, link, remove } = sandbox();
  write(`${mount}..1/${inner}a.yaml`, configMap("v1"));
  link(`${mount}..data`, "..1");
  link(mount + visible, `..data/${visible}`);
  const { latest, seen } = follow(at(""));
  for (const version of [1, 2, 3]) {
    await soon(latest).toEqual({ web: [`v${version}`] });
    write(`${mount}..${version + 1}/${inner}a.yaml`, configMap(`v${version + 1}`));
    link(`${mount}..data`, `..${version + 1}`);
    remove(`${mount}..${version}`);
  }
  expect(seen().every(({ web }) => /^v\d$/.test(web.join()))).toBe(true);
});

test("a link above the directory may be swapped, as git-sync does", async () => {
  const { at, write, link } = sandbox();
  for (const revision of ["one", "two"]) write(`${revision}/stacks/web/a.yaml`, configMap(revision));
  link("current", "one");
  const { latest } = follow(at("current/stacks"));
  await soon(latest).toEqual({ web: ["one"] });
  link("current", "two");
  await soon(latest).toEqual({ web: ["two"] });
  write("two/stacks/web/b.yaml", configMap("three"));
  await soon(latest).toEqual({ web: ["two", "three"] });
});

test("a directory that is missing is an error until it appears", async () => {
  const { at, write } = sandbox();
  const { latest } = follow(at("stacks"));
  await soon(latest).toMatch(/^cannot read the directory: ENOENT/);
  write("stacks/web/a.yaml", configMap("a"));
  await soon(latest).toEqual({ web: ["a"] });
});

test("a watch that fails is logged, closed and begun again", async () => {
  const { at, write } = sandbox();
  write("web/a.yaml", configMap("a"));
  vi.mocked(watch).mockClear();
  const { latest, warnings } = follow(at(""));
  await soon(latest).toEqual({ web: ["a"] });
  const [{ value: first }] = vi.mocked(watch).mock.results;
  first.emit("error", new Error("ENOSPC"));
  await soon(() => vi.mocked(watch).mock.calls.length).toBe(2);
  expect(first.closed).toBe(true);
  expect(warnings).toMatchObject([
    { message: "the directory watch failed", cause: "ENOSPC", retryInMs: 1000 },
  ]);
  write("web/b.yaml", configMap("b"));
  await soon(latest).toEqual({ web: ["a", "b"] });
});

test("only so many paths are watched, and one that goes makes room", async () => {
  const { at, write } = sandbox();
  write("web/a.yaml", configMap("a"));
  vi.mocked(watch).mockClear();
  follow(at(""));
  await soon(() => vi.mocked(watch).mock.calls.length).toBe(1);
  const [[root, { ignored }]] = vi.mocked(watch).mock.calls;
  const answers = Array.from({ length: 20_001 }, (_, n) => ignored(join(root, `web/${n}`)));
  expect([answers[0], answers.at(-1), ignored(join(root, "web/0"))]).toEqual([false, true, false]);
  vi.mocked(watch).mock.results[0].value.emit("all", "unlink", join(root, "web/0"));
  expect(ignored(join(root, "web/new"))).toBe(false);
});

test("a folder that keeps changing is not read, delays no other, and allows no prune", async () => {
  const { at, write } = sandbox();
  write("busy/a.yaml", configMap("a"));
  write("calm/b.yaml", configMap("b"));
  const writer = setInterval(() => fs.appendFileSync(at("busy/a.yaml"), "# more\n"), 5);
  onTestFinished(() => clearInterval(writer));
  const { latest, snapshots } = follow(at(""));
  await soon(latest).toEqual({ calm: ["b"] });
  clearInterval(writer);
  expect(await isCurrent(at(""), snapshots[0])).toBe(false);
  await soon(latest).toEqual({ busy: ["a"], calm: ["b"] });
  expect(snapshots.at(-1).folders.get("calm")).toBe(snapshots[0].folders.get("calm"));
});

test("a snapshot stops being current at once, before the watch has seen the change", async () => {
  const { at, write } = sandbox();
  write("web/a.yaml", configMap("a"));
  const { latest, snapshots } = follow(at(""));
  await soon(latest).toEqual({ web: ["a"] });
  expect(await isCurrent(at(""), snapshots[0])).toBe(true);
  write("web/a.yaml", configMap("b"));
  expect(await isCurrent(at(""), snapshots[0])).toBe(false);
});

test("a scan of many files answers for several deletes, but not past an event or for long", async () => {
  const { at, write } = sandbox();
  for (let n = 0; n < 100; n++) write(`web/${n}.yaml`, "# none");
  const signature = signatureOf(await scan(at("")));
  let [events, now] = [0, 0];
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const [stirred, late, spent] = [0, 1, 2].map((n) =>
    recheckOf(at(""), { signature, events: () => (n === 0 ? events : 0) }),
  );
  for (const check of [stirred, late, spent]) expect(await check()).toBe(true);
  write("web/new.yaml", "# none");
  const answers = [];
  for (let n = 0; n < 7; n++) answers.push(await spent());
  expect(answers).toEqual([true, true, true, true, true, true, false]);
  events++;
  expect(await stirred()).toBe(false);
  now += 1000;
  expect(await late()).toBe(false);
});

test("a stack with too many files is refused, and leaves room for the others", async () => {
  const { at, write } = sandbox();
  for (const stack of ["many", "more", "web"]) write(`${stack}/a.yaml`, configMap("a"));
  const names = Array.from({ length: 50_000 }, (_, n) => `${n}.yaml`);
  vi.mocked(readdir).mockImplementation(async (path) =>
    [at("many"), at("more")].includes(path) ? names : fs.readdirSync(path),
  );
  onTestFinished(() => vi.mocked(readdir).mockReset());
  const { listings } = await scan(at(""));
  expect([...listings.values()].flatMap(({ entries }) => entries)).toMatchObject([
    { path: "many", error: "more than 50000 files and folders. Move some out." },
    { path: "more" },
    { path: "web/a.yaml" },
  ]);
});
