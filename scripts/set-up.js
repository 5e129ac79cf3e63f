// Takes a fresh clone to the point where the tests and the demo can run. It has no dependencies.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const readJson = (...path) => JSON.parse(readFileSync(join(root, ...path), "utf8"));

function fail(message) {
  console.error(`set-up: ${message}`);
  process.exit(1);
}

function run(description, command, ...args) {
  // Standard output belongs to the command that follows the set-up.
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: ["ignore", 2, 2] });
  if (status !== 0) fail(`${description} failed${error ? `: ${error.message}` : ""}`);
}

function checkNode() {
  const least = readJson("package.json").engines.node.replace(">=", "");
  if (process.versions.node.localeCompare(least, "en", { numeric: true }) < 0) {
    fail(`oncrd needs Node ${least} or later, and this is ${process.versions.node}`);
  }
}

/** Compares versions and not times, as switching branches touches the lock file. */
function dependenciesAreCurrent() {
  // npm writes this file last, so an interrupted install has none.
  if (!existsSync(join(root, "node_modules/.package-lock.json"))) return false;
  return Object.entries(readJson("package-lock.json").packages).every(([path, { version, optional }]) =>
    existsSync(join(root, path, "package.json"))
      ? path === "" || readJson(path, "package.json").version === version
      : optional,
  );
}

checkNode();
if (!dependenciesAreCurrent()) {
  console.error("set-up: installing dependencies with npm ci");
  run(
    "npm ci",
    "npm",
    "ci",
    "--include=dev",
    "--prefer-offline",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
  );
}
run("embedding the status page", process.execPath, "scripts/embed-status-page.js");
run("the build", process.execPath, "node_modules/typescript/bin/tsc");

// Here, so that test files that run in parallel do not each install them.
const { CONTROLLER_MANAGER, findProgram, NoBuildError, PROGRAMS } = await import(
  "../dist/src/testing/programs.js"
);
for (const name of PROGRAMS) await findProgram(name).catch((error) => fail(error.message));
await findProgram(CONTROLLER_MANAGER).catch((error) => {
  if (!(error instanceof NoBuildError)) fail(error.message);
  console.error(
    `set-up: ${error.message} Until then nothing is garbage-collected, and tests of that are skipped.`,
  );
});
