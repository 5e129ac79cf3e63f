import { hash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { brokenLinks } from "../../scripts/broken-links.js";
import { startCluster } from "../../src/testing/index.js";
import { temporaryFolder } from "../../src/testing/tether.js";
import { ROOT, startCli } from "../support/cli.js";
import { objectOf, standInCRD } from "../support/crds.js";
import { gitUrl, pack, run } from "./commands.js";

const CONTROLLER = `
import { defineController, resource } from "oncrd";

const Widgets = resource<{ spec: { size: number } }>("widgets.example.com");

export default defineController({
  name: "widgets",
  requiresCRD: Widgets,
  reconcile: (widget, { log }) => log.info("measured", { size: widget.spec.size.toFixed(1) }),
});`;

const EVERY_EXPORT = `
import { Manager } from "oncrd";
import { kubeConfigOf } from "oncrd/client-node";
import bundled from "oncrd/controllers";
import { Secrets } from "oncrd/kinds";
import { type Cluster, startCluster } from "oncrd/testing";

export const start: () => Promise<Cluster> = startCluster;
console.log(new Manager({ controllers: bundled }).constructor.name, bundled.map(({ name }) => name).join(), Secrets.name, kubeConfigOf.name);`;

const MODELS = `
import type { V1ConfigMap } from "@kubernetes/client-node";
import { defineController, resource } from "oncrd";

export default defineController({
  name: "maps",
  for: resource<V1ConfigMap>("configmaps"),
  reconcile: (map, { log }) => log.info("read", { size: map.data?.size?.trim() }),
});`;

const CLIENT_NODE = `
import { CoreV1Api } from "@kubernetes/client-node";
import { defineTask } from "oncrd";
import { kubeConfigOf } from "oncrd/client-node";

export default defineTask({
  name: "reader",
  async run(ctx) {
    const { metadata } = await kubeConfigOf(ctx).makeApiClient(CoreV1Api).readNamespace({ name: "default" });
    ctx.log.info("read", { found: metadata?.name });
  },
});`;

const { devDependencies } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));

const folder = temporaryFolder();
let tarball: string;
beforeAll(async () => {
  tarball = await pack(folder.path);
});
afterAll(folder.remove);

/** The compiler leaves what it once made of a source that has gone. */
const isStale = (name) =>
  /^dist\/.*\.(js|ts|map)$/.test(name) &&
  !existsSync(join(ROOT, name.slice(5).replace(/(\.d)?\.[jt]s(\.map)?$/, ".ts")));

/** The digest of each file, and whether it is executable. */
function contentsOf(root: string) {
  const files = readdirSync(root, { recursive: true, encoding: "utf8" }).filter(
    (name) => statSync(join(root, name)).isFile() && !isStale(name),
  );
  const describeFile = (path) => [hash("sha256", readFileSync(path)), Boolean(statSync(path).mode & 0o100)];
  return Object.fromEntries(files.map((name) => [name, describeFile(join(root, name))]));
}

describe("installed from npm pack", () => {
  const user = join(folder.path, "user");
  const installed = join(user, "node_modules/oncrd");
  const tsc = (...args) =>
    run(user, "node_modules/.bin/tsc", "--strict", "--module", "nodenext", "--types", "node", ...args);

  beforeAll(async () => {
    mkdirSync(user);
    writeFileSync(join(user, "package.json"), '{ "type": "module" }');
    writeFileSync(join(user, "widgets.ts"), CONTROLLER);
    const tools = ["typescript", "@types/node"].map((name) => `${name}@${devDependencies[name]}`);
    await run(user, "npm", "install", "--engine-strict", tarball, ...tools);
  });

  test("every package that it installs accepts each Node that it supports", async () => {
    const { engines } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"));
    const npm = (await run(user, "which", "npm")).trim();
    // The oldest of each line. npm judges by `process.version`, and --engine-strict makes its warning an error.
    for (const version of [...engines.node.match(/\d+\.\d+\.\d+/g), "24.0.0", "26.0.0"]) {
      const pretend = `data:text/javascript,Object.defineProperty(process,"version",{value:"v${version}"})`;
      await run(user, "node", "--import", pretend, npm, "ci", "--dry-run", "--engine-strict");
    }
  });

  test("a git URL installs the very same files, so the rest holds for it too", async () => {
    const other = join(folder.path, "other");
    mkdirSync(other);
    writeFileSync(join(other, "package.json"), "{}");
    await run(other, "npm", "install", await gitUrl(folder.path));
    expect(contentsOf(join(other, "node_modules/oncrd"))).toEqual(contentsOf(installed));
    expect(await run(other, "node_modules/.bin/oncrd", "--help")).toContain("init");
  });

  test("its CLI runs a user's TypeScript controller as the CRD comes and goes", async () => {
    const cluster = await startCluster();
    onTestFinished(cluster.stop);
    const main = join(user, "node_modules/.bin/oncrd");
    const cli = startCli(["run", "widgets.ts"], { main, cwd: user, kubeconfig: cluster.kubeconfig });
    await cli.waitForState("widgets", "waiting", { reason: "CRDNotFound" });
    const crd = standInCRD("widgets.example.com");
    await cluster.apply([crd, objectOf(crd, "a", { spec: { size: 3 } })]);
    await cli.waitForLine({ message: "measured", name: "a", size: "3.0" });
    await cluster.uninstallCRD("widgets.example.com");
    await cli.waitForState("widgets", "waiting", { starts: 1 });
    expect((await cli.stop()).code).toBe(0);
  });

  test("all five exports type-check, their declarations included, and load", async () => {
    writeFileSync(join(user, "exports.ts"), EVERY_EXPORT);
    await tsc("--outDir", "out", "exports.ts", "widgets.ts");
    expect(await run(user, "node", "out/exports.js")).toMatch(/^Manager .*mirror.* secrets kubeConfigOf$/m);
  });

  test("client-node's models are there for a project that does not ask for them", async () => {
    writeFileSync(join(user, "models.ts"), MODELS);
    await tsc("--noEmit", "models.ts");
  });

  test("a hook's KubeConfig suits client-node's generated APIs, in its type and on a server", async () => {
    writeFileSync(join(user, "reader.ts"), CLIENT_NODE);
    const [cluster] = await Promise.all([startCluster(), tsc("--noEmit", "reader.ts")]);
    onTestFinished(cluster.stop);
    const main = join(user, "node_modules/.bin/oncrd");
    const cli = startCli(["run", "reader.ts"], { main, cwd: user, kubeconfig: cluster.kubeconfig });
    expect(await cli.waitForLine({ message: "read" })).toMatchObject({ found: "default" });
  });

  test("a user's mistake is a type error", async () => {
    writeFileSync(join(user, "mistake.ts"), CONTROLLER.replace("spec.size.", "spec.colour."));
    await expect(tsc("--noEmit", "mistake.ts")).rejects.toThrow("Property 'colour' does not exist");
  });

  const filesIn = (folder, ending) =>
    readdirSync(join(installed, folder), { recursive: true, encoding: "utf8" })
      .map((name) => join(folder, name))
      .filter((name) => name.endsWith(ending) && !name.startsWith("node_modules") && !isStale(name));

  test("every link of its README and its other pages leads to a file that it holds", () => {
    const pages = filesIn(".", ".md");
    expect(pages).toEqual(expect.arrayContaining(["README.md", "SECURITY.md", "docs/tutorial.md"]));
    expect(pages.flatMap((page) => brokenLinks(join(installed, page)))).toEqual([]);
  });

  test("its source and declaration maps lead to sources that it holds", () => {
    const maps = filesIn("dist", ".map");
    expect(maps).toEqual(expect.arrayContaining(["dist/src/index.js.map", "dist/src/index.d.ts.map"]));
    const sources = maps.flatMap((map) =>
      JSON.parse(readFileSync(join(installed, map), "utf8")).sources.map((source) =>
        join(installed, map, "..", source),
      ),
    );
    expect(sources.filter((source) => !existsSync(source))).toEqual([]);
  });

  test("it holds the chart, the status page and no test of ours, and its init writes a project", async () => {
    expect(existsSync(join(installed, "manifests/chart/Chart.yaml"))).toBe(true);
    expect(existsSync(join(installed, "dist/src/servers/status-page.generated.js"))).toBe(true);
    for (const folder of ["dist", "src", "controllers"])
      expect(readdirSync(join(installed, folder), { recursive: true }).join()).not.toContain(".test");
    await run(user, "node_modules/.bin/oncrd", "init", "fresh");
    const expected = readdirSync(join(ROOT, "templates")).map((name) =>
      name.replace("gitignore", ".gitignore"),
    );
    expect(readdirSync(join(user, "fresh")).sort()).toEqual([...expected, "vendor"].sort());
    expect(readdirSync(join(user, "fresh/.github/workflows"))).toEqual(["ci.yaml"]);
  });
});

test.for([
  ["1.4", "shares it", ["1"]],
  ["2", "keeps it, and oncrd gets its own", ["2", "1"]],
])("a project that has client-node %s %s", async ([version, , majors], context) => {
  const { path, remove } = temporaryFolder();
  context.onTestFinished(remove);
  writeFileSync(join(path, "package.json"), "{}");
  await run(path, "npm", "install", "--package-lock-only", `@kubernetes/client-node@${version}`);
  // The lockfile says what would be installed.
  await run(path, "npm", "install", "--package-lock-only", tarball);
  const { packages } = JSON.parse(readFileSync(join(path, "package-lock.json"), "utf8"));
  const copies = Object.keys(packages).filter((folder) => folder.endsWith("/@kubernetes/client-node"));
  expect(packages["node_modules/oncrd"].dependencies).toHaveProperty(["@kubernetes/client-node"]);
  expect(copies.map((folder) => packages[folder].version.split(".")[0])).toEqual(majors);
});
