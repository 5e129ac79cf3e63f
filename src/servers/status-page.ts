import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { type Handler, respond } from "./http-server.js";

/**
 * The page at `/`: self-contained and read-only. It polls `statusz` beside it, so it works behind a proxy.
 * Its files are read for each visit, so a process that nobody looks at holds none of them.
 */
export const serveStatusPage: Handler = async (_, response) => {
  const [html, style, script] = await Promise.all([read("index.html"), read("style.css"), read("script.js")]);
  const page = html.replace("</style>", (end) => style + end).replace("</script>", (end) => script + end);
  respond(response, 200, page, {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": policyFor(style, script),
  });
};

async function read(name: string): Promise<string> {
  const packageRoot = dirname(createRequire(import.meta.url).resolve("oncrd/package.json"));
  const text = await readFile(join(packageRoot, "status-page", name), "utf8");
  // A browser does the same before it checks a hash, and Git on Windows may have written CRLF.
  return text.replaceAll("\r\n", "\n");
}

/** Allows the page its own script and style, and requests to its own server. */
function policyFor(style: string, script: string): string {
  const hashOf = (source: string): string =>
    `'sha256-${createHash("sha256").update(source).digest("base64")}'`;
  return [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "connect-src 'self'",
    "img-src data:",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ].join("; ");
}
