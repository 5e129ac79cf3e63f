// Joins status-page/ into a module for the compiler, so that the page goes wherever the code does, a bundle too.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const PAGE = fileURLToPath(new URL("../status-page", import.meta.url));
const STYLES = ["base", "header", "tables", "details", "narrow", "replicas"];
const IMPORT = /^import (\{[\w\s,]*\}) from "(\.[^"]+)";$/gm;
const EXPORT = /^export ((?:async function|function|const) (\w+))/gm;

// A browser makes every line end in LF before it checks a hash, and Git on Windows may have written CRLF.
const read = (path) => readFileSync(path, "utf8").replaceAll("\r\n", "\n");

/** One script from a compiled module and those that it imports, each in a scope of its own. */
function joinModules(entry) {
  const variables = new Map();
  const parts = [];
  function add(path) {
    if (variables.has(path)) return variables.get(path);
    const variable = `module${variables.size}`;
    variables.set(path, variable);
    const source = read(path);
    const exported = [...source.matchAll(EXPORT)].map(([, , name]) => name);
    const body = source
      .replace(IMPORT, (_, names, from) => `const ${names} = ${add(join(dirname(path), from))};`)
      .replace(EXPORT, "$1");
    const [unknown] = /^(?:import|export)\b.*/m.exec(body) ?? [];
    if (unknown) throw new Error(`the status page takes only named imports and exports, not: ${unknown}`);
    parts.push(`const ${variable} = (() => {\n${body}return { ${exported.join(", ")} };\n})();\n`);
    return variable;
  }
  add(entry);
  return parts.join("");
}

/** Returns nothing if it has type errors, which the compiler prints. */
function compileScript() {
  const compiler = join(
    dirname(createRequire(import.meta.url).resolve("typescript/package.json")),
    "bin/tsc",
  );
  const folder = mkdtempSync(join(tmpdir(), "oncrd-page-"));
  try {
    const { status } = spawnSync(process.execPath, [compiler, "-p", PAGE, "--outDir", folder], {
      stdio: "inherit",
    });
    return status === 0 ? joinModules(join(folder, "status-page/script/main.js")) : undefined;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const parts = {
  html: read(join(PAGE, "index.html")),
  style: STYLES.map((name) => read(join(PAGE, `styles/${name}.css`))).join(""),
  script: compileScript() ?? process.exit(1),
};
const lines = Object.entries(parts).map(
  ([part, text]) => `export const ${part}: string = ${JSON.stringify(text)};\n`,
);
writeFileSync(
  new URL("../src/servers/status-page.generated.ts", import.meta.url),
  `// Written by scripts/embed-status-page.js.\n${lines.join("")}`,
);
