import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { startCluster } from "../../src/testing/index.js";
import { temporaryFolder } from "../../src/testing/tether.js";
import { MAIN, startCli } from "../support/cli.js";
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
  expect(await run(project, "npm", "test")).toMatch(/Tests +3 passed \(3\)/);
});

test("its rbac.yaml is what `npm run rbac` writes", async () => {
  const shipped = read("rbac.yaml");
  await run(project, "npm", "run", "rbac");
  expect(parse(read("rbac.yaml"))).toEqual(parse(shipped));
});

test("a second init is refused in one line", async () => {
  await expect(run(project, "npx", "--no", "oncrd", "init", ".")).rejects.toThrow(
    /\n[^\n]*Nothing was written, as .*package\.json.* are in the way[^\n]*\n*$/,
  );
});

test.skipIf(!hasHelm)("the chart takes its values", async () => {
  const values = ["-f", "values.yaml", "-f", "rbac.yaml"];
  const yaml = await run(
    project,
    "helm",
    "template",
    "hello",
    "node_modules/oncrd/manifests/chart",
    ...values,
  );
  const objects = parseAllDocuments(yaml).map((document) => document.toJS());
  const find = (kind) => objects.find((object) => object?.kind === kind);
  expect(find("Deployment").spec.template.spec.containers[0].image).toBe("hello-operator:0.1.0");
  expect(find("ClusterRole").rules).toEqual(expect.arrayContaining(parse(read("rbac.yaml")).rbac.rules));
});

test("built by its Dockerfile's commands elsewhere, it greets with the rights in rbac.yaml", async () => {
  const app = join(folder.path, "app");
  cpSync(project, app, { recursive: true, filter: (path) => !/\/(node_modules|test)$/.test(path) });
  for (const [, command] of read("Dockerfile").matchAll(/^RUN (.*)$/gm)) await run(app, "sh", "-c", command);
  const [program, ...args] = JSON.parse(/^ENTRYPOINT (.*)$/m.exec(read("Dockerfile"))[1]);

  const cluster = await startCluster();
  onTestFinished(cluster.stop);
  const kubeconfig = await cluster.kubeconfigFor({ rules: parse(read("rbac.yaml")).rbac.rules });
  const cli = startCli(args, { main: join(app, "node_modules/.bin", program), cwd: app, kubeconfig });
  await cluster.installCRD(read("crds/greetings.yaml"));
  await cluster.apply(read("sample.yaml"));
  await cluster.waitForCondition(read("sample.yaml"), "Ready");
  expect(await cluster.kubectl("get", "configmap", "hello-greeting", "-o", "yaml")).toContain(
    "Hello, world!",
  );
  expect((await cli.stop()).code).toBe(0);
  expect(cli.lines({ level: /warn|error/ })).toEqual([]);
});
