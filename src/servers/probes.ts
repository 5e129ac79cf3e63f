import { childOf, unlessAborted } from "../async/signals.js";
import { after } from "../async/time.js";
import { callable, InputError, matching } from "../input/validation.js";
import { type Logger, messageOf } from "../telemetry/logger.js";
import { type Handler, queryOf, respond } from "./http-server.js";
import { serveStatusPage } from "./status-page.js";
import { type StatusDocuments, statusRoute } from "./status-routes.js";

/** Fails by throwing, rejecting or returning `false`. */
export type HealthCheck = () => unknown;

const CHECK_TIMEOUT_MS = 5000;
const checkName = matching("letters, digits, dots and hyphens", /^[\w.-]+$/);

/** The checks behind `/healthz` or `/readyz`, answered in the words of Kubernetes' own probes. */
export class Probe {
  readonly #name: string;
  readonly #log: Logger;
  readonly #checks = new Map<string, HealthCheck>([["ping", () => true]]);

  constructor(name: "healthz" | "readyz", log: Logger) {
    this.#name = name;
    this.#log = log;
  }

  add(name: string, check: HealthCheck): void {
    checkName(name, "a check's name");
    callable(check, `the check "${name}"`);
    if (this.#checks.has(name)) throw new InputError(`/${this.#name} already has a check called "${name}"`);
    this.#checks.set(name, check);
  }

  /** For `/NAME`, and for `/NAME/CHECK`, which runs that check alone. */
  handlerOf(path: string): Handler | undefined {
    const [, root, only, ...rest] = path.split("/");
    if (root !== this.#name || rest.length > 0 || (only && !this.#checks.has(only))) return undefined;
    return async (request, response) => {
      const query = queryOf(request);
      const names = only ? [only] : [...this.#checks.keys()];
      const lines = await Promise.all(
        names.map(async (name) => {
          if (query.getAll("exclude").includes(name)) return `[+]${name} excluded: ok\n`;
          return (await this.#passes(name)) ? `[+]${name} ok\n` : `[-]${name} failed: reason withheld\n`;
        }),
      );
      const failed = lines.some((line) => line.startsWith("[-]"));
      if (!failed && !query.has("verbose")) return respond(response, 200, "ok");
      respond(
        response,
        failed ? 500 : 200,
        `${lines.join("")}${this.#name} check ${failed ? "failed" : "passed"}\n`,
      );
    };
  }

  async #passes(name: string): Promise<boolean> {
    const limit = childOf();
    const cancel = after(CHECK_TIMEOUT_MS, () => limit.abort());
    try {
      const result = await unlessAborted(this.#checks.get(name)?.(), limit.signal);
      if (limit.signal.aborted) throw new Error(`no answer within ${CHECK_TIMEOUT_MS / 1000} s`);
      return result !== false;
    } catch (error) {
      // Anyone who can reach the port can ask, so the cause goes to the log alone.
      this.#log.warn("a check failed", { probe: this.#name, check: name, error: messageOf(error) });
      return false;
    } finally {
      cancel();
    }
  }
}

/** The routes of the probe server. */
export function probeRoutes(probes: readonly Probe[], documents: StatusDocuments) {
  return (path: string): Handler | undefined => {
    if (path === "/") return serveStatusPage;
    return statusRoute(path, documents) ?? probes.map((probe) => probe.handlerOf(path)).find(Boolean);
  };
}
