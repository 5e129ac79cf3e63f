import type { IncomingMessage, ServerResponse } from "node:http";
import type { ExplainQuery, Explanation } from "../definitions/explanation.js";
import { InputError } from "../input/validation.js";
import type { Status } from "../supervisor/status.js";
import { escapeControls } from "../telemetry/logger.js";
import { type Handler, queryOf, respond } from "./http-server.js";

/** Where `kubectl exec` and `port-forward` come from. A mesh's proxy uses others of 127/8 for anyone's requests. */
const LOOPBACK = ["127.0.0.1", "::1", "::ffff:127.0.0.1"];
const NOT_LOOPBACK =
  'objects are shown only to 127.0.0.1 and ::1. Use "kubectl port-forward", or "oncrd explain" through "kubectl exec".\n';

export interface StatusDocuments {
  status(withHistory: boolean): Status;
  /** Checks its query. */
  explain(query: ExplainQuery): Explanation;
}

export function statusRoute(path: string, { status, explain }: StatusDocuments): Handler | undefined {
  if (path === "/statusz")
    return (request, response) => respondJson(response, status(queryOf(request).has("history")));
  if (path !== "/statusz/objects") return undefined;
  return (request, response) => {
    // This server has no authentication, and names and errors are not for the whole network.
    if (!LOOPBACK.includes(request.socket.remoteAddress ?? "")) return respond(response, 403, NOT_LOOPBACK);
    try {
      respondJson(response, explain(parametersOf(request)));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      respond(response, 400, `${escapeControls(error.message)}\n`);
    }
  };
}

function parametersOf(request: IncomingMessage): Record<string, string> {
  const query = queryOf(request);
  const repeated = [...query.keys()].find((name) => query.getAll(name).length > 1);
  if (repeated !== undefined) throw new InputError(`${JSON.stringify(repeated)} is given twice`);
  return Object.fromEntries(query);
}

function respondJson(response: ServerResponse, document: object): void {
  respond(response, 200, JSON.stringify(document), { "content-type": "application/json" });
}
