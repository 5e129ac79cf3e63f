import { createHash } from "node:crypto";
import { type Handler, respond } from "./http-server.js";

/**
 * The page at `/`: self-contained and read-only. It polls `statusz` beside it, so it works behind a proxy.
 * Its source is in `status-page/`, and is loaded at the first visit.
 */
export const serveStatusPage: Handler = async (_, response) => {
  const { html, style, script } = await import("./status-page.generated.js");
  const page = html.replace("</style>", (end) => style + end).replace("</script>", (end) => script + end);
  respond(response, 200, page, {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": policyFor(style, script),
  });
};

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
