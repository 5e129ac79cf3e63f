// Checks the links of all Markdown, and then the TypeScript blocks of README.md and docs/. Given pages, it checks only those.
// Each block must type-check as a module of its own, against the declarations in dist/. A block lies beside the
// example's controllers, and may import them. One whose first line is a comment with a path under examples/ must
// instead be a part of that file. The blocks of a page called tutorial.md are saved one by one into the template's
// project, which must type-check after each.
import { spawnSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import { brokenLinks } from "./broken-links.js";
import { writeSteps } from "./tutorial-steps.js";

const root = fileURLToPath(new URL("..", import.meta.url));

function pagesIn(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return /^(\.|node_modules$|dist$)/.test(entry.name) ? [] : pagesIn(path);
    return entry.name.endsWith(".md") ? [relative(".", path)] : [];
  });
}

/** Each block's source is padded with empty lines, so that its line numbers are the page's. */
function blocksOf(page) {
  if (!existsSync(page)) throw new Error(`${page} does not exist`);
  const blocks = [];
  let open;
  for (const [index, line] of readFileSync(page, "utf8").split(/\r?\n/).entries()) {
    const [, fence, language] = /^\s*(`{3,}|~{3,})\s*([^\s`]*)[^`]*$/.exec(line) ?? [];
    if (open && fence?.startsWith(open.fence) && !language) open = undefined;
    else if (open) open.source += `${line}\n`;
    else if (fence) {
      open = { page, fence, line: index + 1, source: "\n".repeat(index + 1) };
      if (/^(ts|typescript)$/i.test(language)) blocks.push(open);
    }
  }
  if (open) throw new Error(`${page}:${open.line}: this code block is never closed`);
  return blocks;
}

/** Whether the block quotes a file of an example, which `npm test` type-checks. Throws if it misquotes it. */
function isQuotation({ page, line, source }) {
  const [, path, quoted] = /^\s*\/\/ (examples\/\S+)\n(.*)$/s.exec(source) ?? [];
  if (!path) return false;
  if (readFileSync(join(root, path), "utf8").includes(quoted)) return true;
  throw new Error(`${page}:${line}: this code block is not in ${path}. Copy it from there.`);
}

/** Throws the compiler's errors, each with its place on a page. */
function compile(blocks, folder) {
  // The blocks see the package as a user does, and beyond it everything that the checkout has installed.
  const project = join(folder, "project");
  cpSync(join(root, "examples/webapp"), project, { recursive: true });
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  mkdirSync(join(project, "node_modules"));
  symlinkSync(root, join(project, "node_modules/oncrd"));
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
  const isStep = ({ page }) => basename(page) === "tutorial.md";
  const pages = writeSteps(blocks.filter(isStep), join(root, "templates"), project);
  for (const [index, block] of blocks.entries()) {
    if (isStep(block) || isQuotation(block)) continue;
    const file = `controllers/${index}.mts`;
    writeFileSync(join(project, file), block.source);
    pages.set(file, block.page);
  }
  const { rootDir, outDir, declaration, declarationMap, ...options } = JSON.parse(
    readFileSync(join(root, "tsconfig.json")),
  ).compilerOptions;
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions: options }));
  const args = [join(root, "node_modules/typescript/bin/tsc"), "--noEmit", "--pretty", "false"];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd: project, encoding: "utf8" });
  const place = (_, file, line, column) => `${pages.get(file) ?? file}:${line}:${column}`;
  if (status !== 0) throw new Error((stdout + stderr).replace(/^(\S+)\((\d+),(\d+)\)/gm, place).trim());
}

const folder = mkdtempSync(join(tmpdir(), "oncrd-docs-"));
try {
  if (!existsSync(join(root, "dist"))) throw new Error('dist/ is missing. Run "npm run build" first.');
  const given = process.argv.slice(2);
  const manual = [relative(".", join(root, "README.md")), ...pagesIn(join(root, "docs"))];
  const pages = given.length > 0 ? given : manual;
  const blocks = pages.flatMap(blocksOf);
  const broken = (given.length > 0 ? given : pagesIn(root)).flatMap(brokenLinks);
  if (broken.length > 0) throw new Error(broken.join("\n"));
  if (blocks.length === 0) throw new Error(`No TypeScript block in ${pages.join(", ")}`);
  compile(blocks, folder);
  console.log(`TypeScript blocks checked: ${blocks.length}`);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  rmSync(folder, { recursive: true });
}
