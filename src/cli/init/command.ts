import { lstatSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import { unlessThrows } from "../../input/unless-throws.js";
import { InputError } from "../../input/validation.js";
import { escapeControls, messageOf } from "../../telemetry/logger.js";
import { shellWord } from "../terminal.js";
import { packageRoot, packSelf } from "./pack.js";

const TEMPLATE_NAME = "my-operator";
const TARBALL = join("vendor", "oncrd.tgz");

/** `oncrd init`: writes a small project into `directory`, or nothing at all if a file is in the way. */
export async function init(directory: string): Promise<void> {
  if (directory === "") throw new InputError('Give a folder for the project, or "." for this one.');
  const files = readTemplates(projectName(directory));
  try {
    refuseObstacles(directory, [...files.keys(), TARBALL]);
    files.set(TARBALL, await packSelf());
    writeAll(directory, files);
  } catch (error) {
    if (error instanceof InputError) throw error;
    const where = JSON.stringify(directory);
    throw new InputError(`Cannot write a project into ${where}: ${messageOf(error)}. Choose another folder.`);
  }
  const operand = directory.startsWith("-") ? `./${directory}` : directory;
  const enter = resolve(directory) === process.cwd() ? [] : [`  cd ${shellWord(operand)}`];
  const lines = [`Wrote a project into ${directory}. Next:`, "", ...enter, "  npm install", "  npm run dev"];
  console.log(lines.map(escapeControls).join("\n"));
}

/** The folder's name, made fit to name an npm package, an image, a Helm release and a namespace. */
export function projectName(directory: string): string {
  const words = basename(resolve(directory)).normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const name = words
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^[^a-z]+/, "")
    .slice(0, 40)
    .replace(/-$/, "");
  // A package called "oncrd" would resolve imports of "oncrd" to itself.
  return name === "" || name === "oncrd" ? TEMPLATE_NAME : name;
}

function readTemplates(name: string): Map<string, string | Buffer> {
  const folder = join(packageRoot(), "templates");
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).sort();
  return new Map(
    paths
      .filter((path) => statSync(join(folder, path)).isFile())
      .map((path) => [
        // npm leaves every .gitignore out of a package.
        path === "gitignore" ? ".gitignore" : path,
        readFileSync(join(folder, path), "utf8").replaceAll(TEMPLATE_NAME, name),
      ]),
  );
}

function refuseObstacles(directory: string, paths: readonly string[]): void {
  const obstacles = new Set(paths.map((path) => obstacleTo(resolve(directory, path))));
  const found = [...obstacles].filter((path) => path !== undefined).map((path) => relative(".", path));
  if (found.length === 0) return;
  const [verb, them] = found.length === 1 ? ["is", "it"] : ["are", "them"];
  throw new InputError(
    `Nothing was written, as ${found.join(", ")} ${verb} in the way. Move ${them}, or choose another folder.`,
  );
}

/** What is at `file` already, even a broken link, or what stands where one of its folders must go. */
function obstacleTo(file: string): string | undefined {
  for (let path = file; path !== dirname(path); path = dirname(path)) {
    if (!unlessThrows(() => lstatSync(path))) continue;
    return path !== file && statSync(path, { throwIfNoEntry: false })?.isDirectory() ? undefined : path;
  }
  return undefined;
}

function writeAll(directory: string, files: ReadonlyMap<string, string | Buffer>): void {
  const written: string[] = [];
  try {
    for (const [path, content] of files) {
      const file = resolve(directory, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content, { flag: "wx" });
      written.push(file);
    }
  } catch (error) {
    // Half a project would be in the way of the next attempt.
    for (const file of written) rmSync(file);
    throw error;
  }
}
