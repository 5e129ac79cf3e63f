import {
  copyFileSync,
  cpSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { startCluster, waitFor } from "../../src/testing/index.js";
import { temporaryFolder } from "../../src/testing/tether.js";
import { MAIN, startCli } from "../support/cli.js";
import { leftIn, processesNaming } from "../support/leftovers.js";
import { run } from "./commands.js";

const folder = temporaryFolder();
const project = join(folder.path, "Hello Operator");
const read = (file) => readFileSync(join(project, file), "utf8");
const hasHelm = await run(folder.path, "helm", "version").then(Boolean, () => false);

beforeAll(async () => {
  await run(folder.path, process.execPath, MAIN, "init", "Hello Operator");
  await run(project, "npm", "install");
});
afterAll(folder.remove);

test("the project's tests pass as written", async () => {
  expect(await run(project, "npm", "test")).toMatch(/Tests +5 passed \(5\)/);
});

test("its linter passes as written, and finds a slip", async () => {
  await run(project, "npm", "run", "lint");
  const slip = join(project, "controllers/slip.ts");
  writeFileSync(slip, "export const same = (a: number) => a === a;");
  onTestFinished(() => rmSync(slip));
  await expect(run(project, "npm", "run", "lint")).rejects.toThrow("noSelfCompare");
});

test("a second init is refused in one line", async () => {
  await expect(run(project, "npx", "--no", "oncrd", "init", ".")).rejects.toThrow(
    /\n[^\n]*Nothing was written, as .*package\.json.* are in the way[^\n]*\n*$/,
  );
});

test("under its dev script, the commands of its README do what it says, and Ctrl-C leaves nothing behind", async () => {
  const [program, ...args] = JSON.parse(read("package.json")).scripts.dev.split(" ");
  const TMPDIR = mkdtempSync(join(folder.path, "tmp-"));
  const main = join(project, "node_modules/.bin", program);
  const dev = startCli(args, { main, cwd: project, env: { TMPDIR } });
  const [, exports, statusUrl] = await waitFor(() => /(export .*)[\s\S]*(http:\S+)/.exec(dev.stdout), {
    timeoutMs: 120_000,
    description: "the banner",
  });
  const shell = (command) =>
    run(project, "sh", "-c", `${exports} KUBECACHEDIR='${folder.path}/cache'\n${command}`);

  const [apply, wait, get, patch, explain] = read("README.md").split("```sh\n")[2].split("\n");
  await shell(`${apply} && ${wait}`);
  expect(await shell("kubectl get greetings")).toMatch(/NAME +READY +AGE\nhello +True /);
  expect(await shell(get)).toContain("Hello, world!");
  await expect(shell(patch)).rejects.toThrow("spec.who must be somebody");
  expect(await shell(`${explain} ${statusUrl}`)).toContain("hello-greeting");

  const ofModules = () => processesNaming(join(project, "node_modules/oncrd/dist"));
  expect(ofModules()).not.toEqual([]);
  expect((await dev.stop("SIGINT")).code).toBe(0);
  expect(readdirSync(TMPDIR)).toEqual([]);
  await waitFor(() => [...leftIn(TMPDIR), ...ofModules()].length === 0);
});

describe("built elsewhere by the first stage of its Dockerfile", () => {
  const app = join(folder.path, "app");
  const built = (file) => join(app, "build", file);
  const rules = () => parse(readFileSync(built("values.yaml"), "utf8")).rbac.rules;

  beforeAll(async () => {
    cpSync(project, app, { recursive: true, filter: (path) => !/\/(node_modules|test)$/.test(path) });
    const [, firstStage] = read("Dockerfile").split(/^FROM /m);
    for (const [, command] of firstStage.matchAll(/^RUN (.*)$/gm)) await run(app, "sh", "-c", command);
  });

  test.skipIf(!hasHelm)("the chart takes its values, and registers its webhook", async () => {
    const chart = "node_modules/oncrd/manifests/chart";
    const yaml = await run(
      app,
      "helm",
      "template",
      "hello",
      chart,
      "-f",
      "build/values.yaml",
      "-f",
      "values.yaml",
    );
    const objects = parseAllDocuments(yaml).map((document) => document.toJS());
    const all = (kind) => objects.filter((object) => object?.kind === kind);
    expect(all("Deployment")[0].spec.template.spec.containers[0].image).toBe("hello-operator:0.1.0");
    expect(all("ClusterRole").flatMap((role) => role.rules)).toEqual(expect.arrayContaining(rules()));
    expect(all("ValidatingWebhookConfiguration")[0].webhooks).toMatchObject([
      { rules: [{ resources: ["greetings"] }] },
    ]);
  });

  test("its one file, of at most 3 MB, greets with the rights that the build wrote", async () => {
    const main = join(folder.path, "operator.mjs");
    copyFileSync(built("operator.mjs"), main);
    expect(statSync(main).size).toBeLessThanOrEqual(3_000_000);

    const cluster = await startCluster();
    onTestFinished(cluster.stop);
    const kubeconfig = await cluster.kubeconfigFor({ rules: rules() });
    const cli = startCli(["run", "--webhook-bind-address=0"], { main, cwd: folder.path, kubeconfig });
    await cluster.installCRD(readFileSync(built("crds/greetings.example.com.yaml"), "utf8"));
    await cluster.apply(read("sample.yaml"));
    await cluster.waitForCondition(read("sample.yaml"), "Ready");
    expect((await cluster.get("configmaps", { name: "hello-greeting" })).data.message).toBe("Hello, world!");
    expect((await cli.stop()).code).toBe(0);
    expect(cli.lines({ level: /warn|error/ })).toEqual([]);
  });
});
