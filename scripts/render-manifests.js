// Writes what is derived in manifests/: the chart's version, the bundled image's values, and the plain YAML.
// With --check it writes nothing, and fails if a file differs.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { parseAllDocuments, stringify } from "yaml";

const { check } = parseArgs({ options: { check: { type: "boolean" } } }).values;
process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const read = (path) => readFileSync(path, "utf8");

function run(program, args, input) {
  try {
    return execFileSync(program, args, { encoding: "utf8", input, stdio: ["pipe", "pipe", "inherit"] });
  } catch (error) {
    console.error(error.code === "ENOENT" ? `${program} is not on PATH. Install it first.` : error.message);
    process.exit(1);
  }
}

function update(path, content) {
  if (read(path) === content) return;
  if (check) {
    console.error(`${path} is out of date. Run "npm run manifests" and commit the result.`);
    process.exitCode = 1;
  } else {
    writeFileSync(path, content);
    console.log(`wrote ${path}`);
  }
}

function edit(path, pattern, replacement) {
  const content = read(path);
  if (content.search(pattern) < 0) throw new Error(`${path} has nothing that matches ${pattern}`);
  update(path, content.replace(pattern, replacement));
}

const { version } = JSON.parse(read("package.json"));
edit("manifests/chart/Chart.yaml", /^(version|appVersion): .*/gm, `$1: ${version}`);
edit("manifests/kustomization.yaml", /newTag: .*/, `newTag: ${version}`);

const rules = run(process.execPath, ["dist/src/cli/main.js", "rbac", "--rules", "dist/controllers"]);
update(
  "manifests/bundled-values.yaml",
  `# The chart's values for the image of the bundled controllers. "npm run manifests" writes them.\n${rules}`,
);

const rendered = run(
  "helm",
  ["template", "oncrd", "manifests/chart", "-n", "oncrd-system", "-f", "-"],
  rules,
);
// Written out afresh, so that the layout does not depend on Helm's version.
const objects = parseAllDocuments(rendered).flatMap((document) => document.toJS() ?? []);
const header =
  '# Rendered from chart/ by "npm run manifests". Change the chart, or patch this with kustomize.\n';
update("manifests/oncrd.yaml", header + objects.map((object) => stringify(object)).join("---\n"));
