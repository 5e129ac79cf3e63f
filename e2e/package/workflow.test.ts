import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parse } from "yaml";
import { temporaryFolder } from "../../src/testing/tether.js";
import { MAIN } from "../support/cli.js";
import { applyDiff, blocksUnder } from "../support/manual.js";
import { run } from "./commands.js";

// The commands of the CI workflow that `oncrd init` writes, on each commit of a project's life, in order.

const folder = temporaryFolder();
const project = join(folder.path, "my-operator");
const CONTROLLER = join(project, "controllers/greeting.ts");
const git = async (...args) =>
  (
    await run(
      project,
      "git",
      "-c",
      `include.path=${join(import.meta.dirname, "../support/gitconfig")}`,
      ...args,
    )
  ).trim();

/** Commits the project, and returns the commit that was the last before. */
async function commit(): Promise<string> {
  const base = await git("rev-parse", "HEAD");
  await git("add", "--all");
  await git("commit", "--message", "Next");
  return base;
}

/** Runs the workflow's commands from the one that matches `first`, in the shell that GitHub uses. */
async function workflow(directory: string, base: string, first: RegExp): Promise<string> {
  const { steps } = parse(readFileSync(join(directory, ".github/workflows/ci.yaml"), "utf8")).jobs.check;
  const commands = steps.flatMap((step) => step.run ?? []);
  const script = commands.slice(commands.findIndex((command) => first.test(command))).join("\n");
  const variables = [`BASE=${base}`, `RUNNER_TEMP=${mkdtempSync(join(folder.path, "runner-"))}`];
  return run(directory, "env", ...variables, "bash", "-ec", script);
}

const CHECK = /oncrd crds/;

beforeAll(async () => {
  mkdirSync(project);
  await git("init", "--initial-branch", "main");
  await git("remote", "add", "origin", project);
  await git("commit", "--allow-empty", "--message", "Begin");
  await run(folder.path, process.execPath, MAIN, "init", project);
  await run(project, "npm", "install");
});
afterAll(folder.remove);

test("the commit that adds the project passes, in a shallow clone", async () => {
  const base = await commit();
  const clone = join(folder.path, "clone");
  await git("clone", "--depth", "1", `file://${project}`, clone);
  expect(await workflow(clone, base, /^npm ci$/)).toMatch(/\d+ passed.*wrote build.*no CRD to compare with/s);
});

test("the commit that adds the first CRD passes", async () => {
  const whole = readFileSync(CONTROLLER);
  const task = 'import { defineTask } from "oncrd";\nexport default defineTask({ name: "idle", run() {} });';
  writeFileSync(CONTROLLER, task);
  await commit();
  writeFileSync(CONTROLLER, whole);
  expect(await workflow(project, await commit(), CHECK)).toMatch(/wrote build.*no CRD to compare with/s);
});

test("a field that is renamed in place fails it", async () => {
  writeFileSync(CONTROLLER, readFileSync(CONTROLLER, "utf8").replaceAll(/\bwho\b/g, "recipient"));
  const base = await commit();
  await expect(workflow(project, base, CHECK)).rejects.toThrow(/would lose.*spec\.who/s);
  await git("reset", "--hard", base);
});

test("a base that cannot be fetched fails it", async () => {
  await expect(workflow(project, "1".repeat(40), CHECK)).rejects.toThrow("not our ref");
});

test.each([
  ["Release 2: add v1", /^npm run lint$/],
  ["Release 3: store v1", CHECK],
  ["Release 4: drop v1alpha1", /^npm run lint$/],
])("the edits of %j in the docs pass it", async (heading, first) => {
  for (const { language, text } of blocksUnder("how-to/ship-a-new-api-version.md", heading))
    if (language === "diff") applyDiff(project, text);
  expect(await workflow(project, await commit(), first)).toContain(
    "No change would lose or refuse stored data",
  );
});
