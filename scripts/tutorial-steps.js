// Each TypeScript block of the tutorial is a whole file of the project that `oncrd init` writes, and begins with its path.
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

function pathOf({ page, line, source }) {
  const [, path] = /^\s*\/\/ ((?:controllers|test)\/[\w.-]+\.ts)\n/.exec(source) ?? [];
  if (path) return path;
  throw new Error(`${page}:${line}: begin this block with its path, as in "// controllers/greeting.ts".`);
}

/** Writes a copy of the project as it is after each block. Returns the page that each written file comes from. */
export function writeSteps(blocks, templates, project) {
  const pages = new Map();
  for (const [index, { line }] of blocks.entries()) {
    const step = `after-line-${line}`;
    for (const folder of ["controllers", "test"])
      cpSync(join(templates, folder), join(project, step, folder), { recursive: true });
    for (const block of blocks.slice(0, index + 1)) {
      const file = `${step}/${pathOf(block)}`;
      mkdirSync(dirname(join(project, file)), { recursive: true });
      writeFileSync(join(project, file), block.source);
      pages.set(file, block.page);
    }
  }
  return pages;
}
