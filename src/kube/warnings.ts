import { RecentMap } from "../async/recent-map.js";
import { digestOf } from "../input/digest.js";
import { clip } from "../input/text.js";
import type { Logger } from "../telemetry/logger.js";
import { formatRequest, type RequestSummary } from "./request-summary.js";

const REMEMBERED = 1000;
const TEXT_BYTES = 1000;
/** A code, an agent and a quoted text. Node joins several headers with commas, as one header may. */
const WARNING = /(?:^|,) *(\d{3}) [^ ]+ "((?:[^"\\]|\\.)*)"/g;
const WITHHELD = '(withheld, as it may quote the Secret. "kubectl apply --dry-run=server" shows it)';

/** The texts in a `Warning` header. Codes other than 299 are the remarks of HTTP caches. */
export function parseWarnings(header: string): string[] {
  // Node reads a header's bytes as Latin-1.
  const matches = Buffer.from(header, "latin1").toString().matchAll(WARNING);
  return [...matches].flatMap(([, code, text]) =>
    code === "299" && text ? text.replace(/\\(.)/g, "$1") : [],
  );
}

/** Logs the warnings of one cluster, each once for a controller and a resource. */
export class WarningLog {
  readonly #log: Logger;
  readonly #seen = new RecentMap<string, true>(REMEMBERED);

  constructor(log: Logger) {
    this.#log = log;
  }

  add(controller: string, request: RequestSummary, text: string): void {
    const warning = shown(text, request);
    const digest = digestOf(controller, request.resource, warning);
    const isRepeat = this.#seen.has(digest);
    this.#seen.set(digest, true);
    if (isRepeat) return;
    this.#log.warn(`the API server warns: ${warning}`, { controller, request: formatRequest(request) });
  }
}

function shown(text: string, { resource }: RequestSummary): string {
  // A policy can quote any value, and a line of one that is badly indented becomes the name of a field.
  if (resource === "secrets") return `${/^(?:unknown|duplicate) field /.exec(text)?.[0] ?? ""}${WITHHELD}`;
  return clip(text, TEXT_BYTES);
}
