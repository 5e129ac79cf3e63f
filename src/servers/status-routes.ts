import type { IncomingMessage, ServerResponse } from "node:http";
import type { ExplainQuery, Explanation } from "../definitions/explanation.js";
import { InputError } from "../input/validation.js";
import type { Status } from "../supervisor/status.js";
import { escapeControls } from "../telemetry/logger.js";
import { type Handler, queryOf, respond } from "./http-server.js";
import { isLocalRequest } from "./local-request.js";

const NOT_LOCAL =
  'objects are shown only to 127.0.0.1 and ::1, and only if the URL names one of those or localhost. Use "kubectl port-forward", or "oncrd explain" through "kubectl exec".\n';

export interface StatusDocuments {
  status(withHistory: boolean): Status;
  /** Checks its query. */
  explain(query: ExplainQuery): Explanation;
}

/** This server has no authentication, and the names of objects and the text of errors are not for the whole network. */
export function statusRoute(path: string, { status, explain }: StatusDocuments): Handler | undefined {
  if (path === "/statusz") {
    return (request, response) => {
      const document = status(queryOf(request).has("history"));
      respondJson(response, isLocal(request) ? document : withoutMessages(document));
    };
  }
  if (path !== "/statusz/objects") return undefined;
  return (request, response) => {
    if (!isLocal(request)) return respond(response, 403, NOT_LOCAL);
    try {
      respondJson(response, explain(parametersOf(request)));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      respond(response, 400, `${escapeControls(error.message)}\n`);
    }
  };
}

function isLocal({ socket, headers }: IncomingMessage): boolean {
  return isLocalRequest(socket.remoteAddress, headers.host);
}

/** Any message may quote an error: a hook's, a credential plugin's, or that of another row in its group. */
function withoutMessages(status: Status): Status {
  const text = JSON.stringify(status, (field, value) => (field === "message" ? undefined : value));
  return { ...JSON.parse(text), messagesWithheld: true };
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
