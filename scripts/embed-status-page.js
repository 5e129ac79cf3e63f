// Joins status-page/ into a module for the compiler, so that the page goes wherever the code does, a bundle too.
import { readFileSync, writeFileSync } from "node:fs";

// A browser makes every line end in LF before it checks a hash, and Git on Windows may have written CRLF.
const read = (name) =>
  readFileSync(new URL(`../status-page/${name}`, import.meta.url), "utf8").replaceAll("\r\n", "\n");
const files = { html: "index.html", style: "style.css", script: "script.js" };
const lines = Object.entries(files).map(
  ([part, name]) => `export const ${part}: string = ${JSON.stringify(read(name))};\n`,
);
writeFileSync(
  new URL("../src/servers/status-page.generated.ts", import.meta.url),
  `// Written by scripts/embed-status-page.js.\n${lines.join("")}`,
);
